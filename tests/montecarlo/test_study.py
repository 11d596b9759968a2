import pickle
import signal
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import fastfit as ff
from fastfit import memory
from fastfit.backends import is_available
from fastfit.montecarlo import study
from fastfit.montecarlo.quadrature import expected_scores

MODELS = ("restricted", "flexible", "difference")


def all_distances(result):
    return np.array([getattr(result, name).distances for name in MODELS])


@pytest.mark.parametrize("metric", ["grid", "l1", "ks"])
@pytest.mark.parametrize(("mu", "sigma", "guess"), [(0, 1, 0.9), (1e6, 1e-3, 1.4), (-2, 50, 0.01)])
def test_means_agree_with_quadrature(backend, metric, mu, sigma, guess):
    sizes = [2, 3, 10, 35, 200]
    options = {"mu": mu, "sigma": sigma, "sigma_guess": guess * sigma, "metric": metric}
    result = ff.bias_variance(sizes, 40_000, keep=False, rng=3, **options)
    restricted, flexible = np.transpose([expected_scores(n, guess, metric) for n in sizes])
    for name, expected in zip(MODELS, (restricted, flexible, flexible - restricted), strict=True):
        scores, unit = getattr(result, name), sigma if metric == "grid" else 1
        assert (np.abs(scores.mean - expected / unit) < 4 * scores.stderr).all()
        assert scores.distances is None


def test_scores_are_distributed_as_in_a_plain_simulation(backend):
    samples = np.random.default_rng(0).normal(5, 2, (3000, 6, 1))
    x = np.linspace(5 - 16, 5 + 16, 500)
    result = ff.bias_variance(6, 3000, mu=5, sigma=2, sigma_guess=1.5, rng=0)
    for scores, s in ((result.restricted, 1.5), (result.flexible, samples.std(1, ddof=1))):
        plain = np.abs(stats.norm.pdf(x, samples.mean(1), s) - stats.norm.pdf(x, 5, 2)).mean(1)
        assert stats.ks_2samp(scores.distances[0], plain).pvalue > 0.001


def test_summaries_are_those_of_the_paired_distances(backend):
    kept, dropped = (ff.bias_variance([4, 900], 9000, keep=k, rng=1) for k in (True, False))
    assert_array_equal(
        kept.difference.distances, kept.flexible.distances - kept.restricted.distances
    )
    assert np.corrcoef(kept.flexible.distances[0], kept.restricted.distances[0])[0, 1] > 0.3
    for name in MODELS:
        scores = getattr(kept, name)
        assert_allclose(scores.mean, scores.distances.mean(1), rtol=1e-13)
        assert_allclose(scores.stderr, stats.sem(scores.distances, axis=1), rtol=1e-13)
        assert_array_equal(getattr(dropped, name).mean, scores.mean)


@pytest.mark.parametrize("metric", ["grid", "l1", "ks"])
def test_a_repeat_depends_only_on_seed_size_and_number(backend, metric):
    whole = all_distances(ff.bias_variance([2, 50, 1000, 3], 3001, metric=metric, rng=7))
    part = all_distances(ff.bias_variance([1000, 2, 2], 13, metric=metric, rng=7))
    assert_array_equal(part, whole[:, [2, 0, 0], :13])


def test_any_thread_count_gives_the_same_bits(backend):
    found = []
    for threads in (1, 2, 5):
        with ff.use(threads=threads):
            found.append(ff.bias_variance(repeats=5000, rng=2).to_dict())
    np.testing.assert_equal(found[1:], found[:2])


@pytest.mark.skipif(not all(map(is_available, ("numba", "c"))), reason="needs both backends")
def test_backends_agree_to_rounding():
    found = []
    for backend in ("numba", "c"):
        with ff.use(backend=backend):
            found.append(all_distances(ff.bias_variance(rng=2)))
    assert_allclose(*found, rtol=1e-10, atol=1e-13)


def test_a_long_sample_drawn_in_pieces_is_the_same_sample(backend, monkeypatch):
    whole = all_distances(ff.bias_variance([600_001, 5], 3, rng=4))
    monkeypatch.setattr(study, "_LONGEST_PIECE", 100_000)
    assert_allclose(all_distances(ff.bias_variance([600_001, 5], 3, rng=4)), whole, atol=1e-13)


def test_a_seed_acts_as_its_generator_and_a_generator_advances():
    generator = np.random.default_rng(5)
    seeded, first, second, fresh = (
        ff.bias_variance(5, 4, rng=rng).flexible.mean[0] for rng in (5, generator, generator, None)
    )
    assert seeded == first
    assert len({first, second, fresh}) == 3


def test_errors_survive_an_extreme_sigma():
    plain = ff.bias_variance(5, 100, sigma_guess=0.5, rng=0).flexible
    for sigma in (1e-170, 1e170):
        scaled = ff.bias_variance(5, 100, sigma=sigma, sigma_guess=sigma / 2, rng=0).flexible
        assert_allclose(scaled.stderr * sigma, plain.stderr, rtol=1e-13)


def test_one_repeat_has_no_error_estimate():
    scores = ff.bias_variance([3, 4], 1, rng=0).flexible
    assert_array_equal(scores.mean, scores.distances[:, 0])
    assert np.isnan(scores.stderr).all()


def test_memory_does_not_grow_with_repeats():
    def peak(repeats):
        tracemalloc.start()
        with ff.use(threads=1):
            ff.bias_variance(2, repeats, keep=False, rng=0)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    assert peak(7_000_000) < 1.3 * peak(640_000) < 16e6


def test_keeping_more_than_fits_is_refused(monkeypatch):
    with pytest.raises(ValueError, match="keep=False"):
        ff.bias_variance(repeats=10**13)
    monkeypatch.setattr(memory, "available_bytes", lambda: 1e8)
    with pytest.raises(ValueError, match=r"0\.2 GB.*keep=False"):
        ff.bias_variance(repeats=10**6)


def test_progress_adds_up_to_one():
    shares = []
    ff.bias_variance(repeats=5000, progress=shares.append)
    assert len(shares) > 9
    assert sum(shares) == pytest.approx(1)


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
@pytest.mark.parametrize("n", [10, 4_000_000_000])
def test_ctrl_c_stops_an_endless_run(n):
    code = f"""
import os, signal, threading, fastfit as ff
signal.signal(signal.SIGINT, signal.default_int_handler)
ff.bias_variance(3, 3)
threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
ff.bias_variance({n}, 10**15, keep=False)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=60)
    assert done.returncode == -signal.SIGINT
    assert b"KeyboardInterrupt" in done.stderr


def test_the_result_is_a_read_only_record():
    sizes = np.array([3, 9])
    result = ff.bias_variance(sizes, 10, rng=0)
    assert not np.shares_memory(result.sizes, sizes)
    assert not result.flexible.distances.flags.writeable
    assert "restricted" in repr(result)
    np.testing.assert_equal(pickle.loads(pickle.dumps(result)).to_dict(), result.to_dict())


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("sizes", [5, 1], ValueError),
        ("sizes", [], ValueError),
        ("sizes", [2.5], TypeError),
        ("sizes", [[3, 4]], TypeError),
        ("sizes", "10", TypeError),
        ("sizes", 2**32, ValueError),
        ("repeats", 0, ValueError),
        ("repeats", 10.0, TypeError),
        ("mu", np.nan, ValueError),
        ("sigma", 0, ValueError),
        ("sigma_guess", -1, ValueError),
        ("sigma_guess", 1e-300, ValueError),
        ("metric", "l2", ValueError),
        ("rng", -1, ValueError),
        ("rng", "seed", TypeError),
    ],
)
def test_bad_arguments_are_named(name, value, error):
    with pytest.raises(error, match=name):
        ff.bias_variance(**{name: value})


def test_the_table_has_a_row_per_size_and_model():
    pytest.importorskip("pandas")
    study = ff.bias_variance([3, 5], 10, rng=0)
    table = study.to_frame()
    assert (len(table), list(table)) == (6, ["size", "model", "mean", "stderr"])
    assert table.iloc[4].tolist() == [
        5,
        "flexible",
        study.flexible.mean[1],
        study.flexible.stderr[1],
    ]
