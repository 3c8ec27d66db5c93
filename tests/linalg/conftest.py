"""Fixtures for the tests of NumPy's face."""

import warnings

import pytest
from scipy.linalg import LinAlgWarning

from support.matrices import FAMILIES


@pytest.fixture(params=FAMILIES)
def family(request):
    """Each family of matrices. Only the one at the edge of singularity may draw a warning."""
    if request.param == "nearly singular":
        warnings.simplefilter("ignore", LinAlgWarning)  # pytest restores the filters.
    return request.param
