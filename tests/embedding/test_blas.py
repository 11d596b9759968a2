"""The limit on the threads of BLAS."""

from threadpoolctl import threadpool_info, threadpool_limits

from fastfit.backends.blas import serial_blas


def test_blas_is_serial_until_its_last_user_leaves():
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, user_api="blas"):
        first, second = serial_blas(100), serial_blas(100)
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert counts() == {1}
        second.__exit__(None, None, None)
        assert counts() == {2}
