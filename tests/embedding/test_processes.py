"""fastfit as a guest in someone else's process."""

import os
import signal

import pytest

posix = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs POSIX")


def test_calls_from_many_threads_at_once(run, backend):
    code = """
    from concurrent.futures import ThreadPoolExecutor

    X = np.random.default_rng(0).normal(size=(600_000, 4))

    def answers(_):
        line = ff.linregress(X.ravel()[:1_200_000], X.ravel()[1_200_000:])
        study = ff.bias_variance([5, 50], 2000, rng=1)
        return line.slope, *ff.pca(X).explained_variance, *study.flexible.mean

    with ThreadPoolExecutor(12) as callers:
        print(len(set(callers.map(answers, range(36)))))
    """
    assert run(code, FASTFIT_BACKEND=backend) == "1"


@pytest.mark.parametrize("method", [pytest.param("fork", marks=posix), "spawn"])
def test_children_after_use(run, backend, method):
    code = f"""
    import multiprocessing

    if __name__ == "__main__":
        job()
        child = multiprocessing.get_context("{method}").Process(target=job)
        child.start()
        job()
        child.join()
        print(child.exitcode)
    """
    assert run(code, FASTFIT_BACKEND=backend, OPENBLAS_NUM_THREADS="1") == "0"


@pytest.mark.parametrize("earlier", ["job()", ""])
def test_calls_at_interpreter_exit(run, backend, earlier):
    code = f"""
    import atexit

    atexit.register(lambda: (job(), print("done")))
    {earlier}
    """
    assert run(code, FASTFIT_BACKEND=backend) == "done"


@posix
@pytest.mark.parametrize(
    "call",
    [
        "ff.linregress(row, np.broadcast_to(row, (200_000, len(row))), axis=1)",
        "ff.pca(np.broadcast_to(row[:64], (10**10, 64)))",
        "ff.bias_variance([1000], 10**10, keep=False)",
    ],
)
def test_ctrl_c_ends_a_call_that_would_take_minutes(start, finish, backend, call):
    code = f"""
    import threading

    row = np.arange(5e6)
    threading.Timer(1, print, ["running"], dict(flush=True)).start()
    try:
        {call}
    except KeyboardInterrupt:
        job()
        print("usable")
    """
    warm_up = "import fastfit, numpy; fastfit.pca(numpy.eye(64)); fastfit.bias_variance()\n"
    process = start(
        code, before=warm_up + "fastfit.linregress([1, 2], [1, 2])", FASTFIT_BACKEND=backend
    )
    assert process.stdout.readline() == "running\n"
    process.send_signal(signal.SIGINT)
    assert finish(process) == "usable"


def test_no_global_setting_changes(run, backend):
    pytest.importorskip("numba")
    code = """
    import warnings, numba, scipy.linalg, scipy.special, scipy.stats, threadpoolctl

    def settings():
        config = {name: repr(value) for name, value in vars(numba.config).items() if name.isupper()}
        pools = {pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
        ours = np.geterr(), np.get_printoptions(), np.getbufsize(), np.random.get_state()[2]
        return ours, config, pools, dict(os.environ), list(warnings.filters)

    before = settings()
    job()
    ff.pca(np.random.default_rng(0).normal(size=(3000, 300))), ff.bias_variance(), ff.crossover()
    print(settings() == before)
    """
    assert run(code, FASTFIT_BACKEND=backend) == "True"


def test_a_workers_limit_keeps_calls_on_one_thread(run, backend):
    code = """
    import threading

    job()
    print(ff.info()["threads"], threading.active_count())
    """
    assert run(code, FASTFIT_BACKEND=backend, FASTFIT_THREADS="", OMP_NUM_THREADS="1") == "1 1"
