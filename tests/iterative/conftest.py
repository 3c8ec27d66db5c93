"""The forms that a matrix can arrive in, and matrices whose spectra are known."""

import numpy as np
import pytest
import scipy.sparse
from scipy.sparse.linalg import aslinearoperator


def _wide_indices(a):
    a = scipy.sparse.csr_array(a)
    a.indices, a.indptr = a.indices.astype("i8"), a.indptr.astype("i8")
    return a


def _repeated_and_unsorted(a):
    a = scipy.sparse.csr_array(a)
    rows = np.tile(np.repeat(np.arange(a.shape[0]), np.diff(a.indptr)), 2)
    order = np.argsort(rows, kind="stable")
    parts = np.tile(a.data / 2, 2)[order], np.tile(a.indices, 2)[order], 2 * a.indptr
    return scipy.sparse.csr_array(parts, shape=a.shape)


FORMS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, axis=1)[:, ::2],
    "reversed": lambda a: a[::-1].copy()[::-1],
    "csr": scipy.sparse.csr_array,
    "csc": scipy.sparse.csc_matrix,
    "coo": scipy.sparse.coo_array,
    "int64": _wide_indices,
    "repeated": _repeated_and_unsorted,
    "operator": aslinearoperator,
}


@pytest.fixture(params=FORMS)
def form(request):
    return FORMS[request.param]


@pytest.fixture
def grid():
    """Makes the Laplacian of a grid with fixed edges, and its eigenvalues in rising order."""

    def make(*sides):
        a, values = scipy.sparse.csr_array((1, 1)), np.zeros(1)
        for n in sides:
            path = scipy.sparse.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(n, n))
            a = scipy.sparse.kronsum(a, path, format="csr")
            values = np.add.outer(
                values, 4 * np.sin(np.arange(1, n + 1) * np.pi / (2 * n + 2)) ** 2
            )
        return a, np.sort(values.ravel())

    return make


@pytest.fixture
def with_spectrum(rng):
    """Makes a symmetric matrix, or given a shape any matrix, with the given spectrum."""

    def make(values, shape=None):
        sizes = shape or (len(values),)
        bases = [np.linalg.qr(rng.standard_normal((n, len(values))))[0] for n in sizes]
        a = (bases[0] * values) @ bases[-1].T
        return a if shape else (a + a.T) / 2

    return make
