"""A PCA and a line per group on a Dask cluster. Only small states leave the workers."""

import dask
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import fastfit as ff
import fastfit.dask


def main():
    rng = da.random.default_rng(0)
    X = rng.normal(size=(2_000_000, 8), chunks=(250_000, 8)) * np.arange(8, 0, -1)
    shop = rng.integers(3, size=len(X), chunks=250_000)
    sales = (1 + shop) * X[:, 0] + X[:, 7]

    scatter, moments = dask.compute(
        fastfit.dask.scatter(X), fastfit.dask.moments(X[:, 0], sales, by=shop)
    )

    deviations = np.sqrt(ff.pca(scatter, 3).explained_variance)
    lines = ff.linregress(moments)
    print("standard deviations of the first components:", deviations.round(2))
    print(lines)
    assert np.allclose(deviations, [8, 7, 6], atol=0.05)
    assert np.allclose(lines.slope, [1, 2, 3], atol=0.01)


if __name__ == "__main__":  # each worker process imports this file
    # On a real cluster, Client(address_of_its_scheduler) replaces both.
    with (
        LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster,
        Client(cluster),
    ):
        main()
