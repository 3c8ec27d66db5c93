"""`gramian.factor` against the nearest thing in SciPy."""

import copy
from functools import partial

import numpy as np
import scipy.linalg

from bench import residuals
from bench.case import OURS, Problem, SpeedCase, Target
from bench.inputs import Array, Inputs, drawn
from gramian import factor


def lu_solve(inputs: Inputs, n: int) -> Problem:
    """One solve with factors that are already there."""
    a, b = inputs.general(n, n), inputs.right_hand_sides(n, 1)
    calls = {
        OURS: partial(factor.LU(a).solve, b),
        "scipy": partial(scipy.linalg.lu_solve, scipy.linalg.lu_factor(a), b),
    }
    return Problem(dict(calls), partial(residuals.solution, a, b))


def cholesky_update(inputs: Inputs, n: int) -> Problem:
    """SciPy has no update, so it factors the changed matrix. Ours pays for two copies."""
    a, v = inputs.positive_definite(n), inputs.right_hand_sides(n, 1) / n**0.5
    changed, before = a + np.outer(v, v), factor.Cholesky(a)
    calls = {
        OURS: lambda: copy.copy(before).update(v).upper,
        "scipy": lambda: scipy.linalg.cholesky(changed),
    }
    return Problem(calls, lambda upper: residuals.product(changed, upper.mT, upper))


def qr_append(inputs: Inputs, n: int) -> Problem:
    """Eight more rows for a tall matrix, then a least-squares solve."""
    a, b = inputs.general(4 * n + 8, n), inputs.right_hand_sides(4 * n + 8, 1)
    old, new = a[:-8], a[-8:]
    ours, (q, r) = factor.QR(old), scipy.linalg.qr(old, mode="economic")

    def by_scipy() -> Array:
        longer_q, longer_r = scipy.linalg.qr_insert(q, r, new, len(old))
        return np.asarray(scipy.linalg.solve_triangular(longer_r, longer_q.T @ b))

    calls = {OURS: lambda: copy.copy(ours).append_rows(new).solve(b), "scipy": by_scipy}
    return Problem(calls, partial(residuals.least_squares, a, b))


def report(inputs: Inputs, n: int) -> Problem:
    """LAPACK's expert driver also refines, and returns rcond and both errors."""
    a, b = inputs.general(n, n), inputs.general(n, 1)
    expert = getattr(scipy.linalg.lapack, "dgesvx" if a.dtype == np.float64 else "sgesvx")
    calls = {OURS: lambda: factor.solve(a, b).x, "scipy": lambda: expert(a, b)[7]}
    return Problem(calls, partial(residuals.solution, a, b))


SIZES = drawn(100, 1500, count=4)

CASES = [
    SpeedCase("factor/lu_solve", lu_solve, SIZES, Target()),
    SpeedCase("factor/update", cholesky_update, SIZES, Target(3)),
    SpeedCase("factor/append_rows", qr_append, SIZES, Target()),
    SpeedCase("factor/report", report, SIZES, Target(1.5)),
]
