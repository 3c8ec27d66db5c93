"""The measures that judge the kernels pass LAPACK, in either precision, and fail wrong answers."""

import numpy as np
import pytest
from scipy import linalg as lapack

from support import exact, ratios
from support.matrices import definite, general, right_hand_sides
from support.ratios import THRESHOLD


def every_ratio(family, dtype, spoil):
    a, tall = general(10, 10, family, dtype), general(20, 10, family, dtype)
    b, c = right_hand_sides(a, 2), right_hand_sides(tall, 2)
    symmetric = definite(10, family, dtype)
    upper, (q, r) = lapack.cholesky(symmetric), lapack.qr(tall)
    return np.array(
        [
            ratios.solution(a, b, spoil(lapack.solve(a, b))),
            ratios.inverse(a, spoil(lapack.inv(a))),
            ratios.factorization(symmetric, upper.T, spoil(upper)),
            ratios.qr(tall, spoil(q), r),
            ratios.qr(tall, q, spoil(r)),
            ratios.least_squares(tall, c, spoil(lapack.solve_triangular(r[:10], q.T[:10] @ c))),
        ]
    )


@pytest.mark.parametrize("family", ["well conditioned", "near underflow", "near overflow"])
def test_ratios_tell_right_from_wrong_at_any_scale(family, dtype):
    assert (every_ratio(family, dtype, lambda x: x) < THRESHOLD).all()
    for factor in (1 + 1e5 * ratios.unit_roundoff(dtype), 0.0, np.nan):
        assert not (every_ratio(family, dtype, lambda x, f=factor: f * x) < THRESHOLD).any()


def test_exact_answers():
    assert exact.det([[0, 2], [3, 1]]) == -6
    assert exact.det([[2, 7, 5], [3, 1, 4], [11, 10, 17]]) == 0
    assert exact.solve([[0, 2], [3, 1]], [2, 2]).tolist() == [1 / 3, 1]
    assert exact.lstsq([[1], [1]], [1, 9], mixing=[[1, 2]]).tolist() == [1, 2]
