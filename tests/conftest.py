"""Settings and fixtures for the whole suite."""

import os
from pathlib import Path

import pytest

# A test of a kernel must not pass because NumPy did the work.
os.environ.setdefault("GRAMIAN_FALLBACK", "error")
# OpenBLAS only checks answers here, and its idle threads would spin on the cores that ours need.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Sixteen threads must really be sixteen, even on two cores.
os.environ.setdefault("GRAMIAN_OVERSUBSCRIBE", "1")

pytest.register_assert_rewrite("support")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of reference data sets that GRAMIAN_DATA names."""
    folder = os.environ.get("GRAMIAN_DATA")
    if not folder:
        pytest.skip("GRAMIAN_DATA is not set")
    return Path(folder)


@pytest.fixture
def rng():
    import numpy as np  # Only after OPENBLAS_NUM_THREADS is set.

    return np.random.default_rng(0)


@pytest.fixture(params=["float64", "float32"])
def dtype(request):
    return request.param


@pytest.fixture(params=["C", "F"])
def order(request):
    return request.param
