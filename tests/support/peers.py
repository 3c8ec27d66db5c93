"""Where newer peers depart from NumPy 2.4 and SciPy 1.17, whose behaviour Gramian keeps."""

import numpy as np
import pytest
import scipy

NUMPY_2_6 = np.lib.NumpyVersion(np.__version__) >= "2.6.0"
SCIPY_1_18 = np.lib.NumpyVersion(scipy.__version__) >= "1.18.0"

scipy_deprecates_dtypes = pytest.mark.filterwarnings(
    "ignore:Calling .* with arguments of dtype=.* is deprecated in SciPy 1.18:DeprecationWarning"
)


def default_as_in_scipy_1_17(name, parameter):
    """SciPy 1.18 deprecates the `lwork` of qr, and has a sentinel to tell whether it was given."""
    if SCIPY_1_18 and (name, parameter.name) == ("qr", "lwork"):
        return None
    return parameter.default


def result_as_in_scipy_1_17(name, result, options):
    """SciPy 1.18 returns the same for one matrix as for a stack, where 1.17 has special cases."""
    if not SCIPY_1_18:
        return result
    if name == "cho_factor" and np.ndim(result[1]) == 0:
        return result[0], bool(result[1])
    if name == "qr" and options.get("mode") == "r" and isinstance(result, tuple):
        return result[0] if len(result) == 1 and result[0].ndim > 2 else result
    if name == "lstsq":
        x, residues, rank, values = result
        if residues.size and np.isnan(residues).all():  # no matrix has full rank
            residues = np.empty((*np.shape(rank), 0), residues.dtype)
        return x, residues[()], rank if np.ndim(rank) else int(rank), values
    return result
