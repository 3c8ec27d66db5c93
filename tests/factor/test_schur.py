import numpy as np
import pytest
from numpy.linalg import LinAlgError
from numpy.testing import assert_allclose, assert_array_equal

from gramian.factor import schur_complement
from support.matrices import definite, gaussian


@pytest.mark.parametrize("k", [0, 1, 4, 6])
def test_it_inverts_the_trailing_block_of_the_inverse(k, dtype):
    a = (gaussian(3, 6, 6) + 5 * np.eye(6)).astype(dtype)
    expected = np.linalg.inv(np.linalg.inv(a)[:, k:, k:])
    assert_allclose(schur_complement(a, k), expected, atol=100 * np.finfo(dtype).eps, strict=True)


def test_symmetry_is_kept_exactly():
    rest = schur_complement(definite(30), 11)
    assert_array_equal(rest, rest.T)


def test_a_rectangular_matrix():
    assert_allclose(schur_complement([[2, 4, 6], [1, 5, 7]], 1), [[3, 4]])


def test_errors_name_the_cause():
    with pytest.raises(LinAlgError, match="Singular"):
        schur_complement([[0, 1], [1, 0]], 1)
    with pytest.raises(ValueError, match="k is 3"):
        schur_complement(np.eye(2), 3)
