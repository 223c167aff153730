import pytest


@pytest.fixture
def dd():
    """`dask.dataframe`, on a scheduler that runs tasks in turn, as the CUDA simulator needs."""
    dask = pytest.importorskip("dask")
    with dask.config.set(scheduler="synchronous"):
        yield pytest.importorskip("dask.dataframe")
