"""`gramian.scipy.linalg` against SciPy."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.linalg

import gramian.scipy.linalg
from bench import residuals
from bench.case import OURS, Problem, SpeedCase, Target
from bench.inputs import Array, Inputs, drawn


def calls(name: str, *arguments: Any, **options: Any) -> dict[str, Callable[[], Any]]:
    return {
        library: partial(getattr(module, name), *arguments, **options)
        for library, module in {OURS: gramian.scipy.linalg, "scipy": scipy.linalg}.items()
    }


def _system(name: str, inputs: Inputs, a: Array, factors: Any = None) -> Problem:
    b = inputs.right_hand_sides(a.shape[-1], 1)
    operand = a if factors is None else factors
    return Problem(calls(name, operand, b), partial(residuals.solution, a, b))


def solve(inputs: Inputs, n: int) -> Problem:
    return _system("solve", inputs, inputs.general(n, n))


def solve15(inputs: Inputs, n: int) -> Problem:
    a, b = inputs.general(n, n), inputs.right_hand_sides(n, 15)
    return Problem(calls("solve", a, b), partial(residuals.solution, a, b))


def solve_positive_definite(inputs: Inputs, n: int) -> Problem:
    return _system("solve", inputs, inputs.positive_definite(n))


def solve_symmetric(inputs: Inputs, n: int) -> Problem:
    a = inputs.general(n, n)
    return _system("solve", inputs, inputs.arrange(a + a.mT))


def solve_in_band(below: int | None, above: int | None, inputs: Inputs, n: int) -> Problem:
    """Build a system for which SciPy's `solve` has a shortcut. None leaves a side full."""
    a = inputs.positive_definite(n)
    band = np.tril(np.triu(a, -n if below is None else -below), n if above is None else above)
    return _system("solve", inputs, inputs.arrange(band))


def solve_triangular(inputs: Inputs, n: int) -> Problem:
    return _system("solve_triangular", inputs, inputs.arrange(np.triu(inputs.positive_definite(n))))


def lu_solve(inputs: Inputs, n: int) -> Problem:
    a = inputs.general(n, n)
    return _system("lu_solve", inputs, a, scipy.linalg.lu_factor(a))


def cho_solve(inputs: Inputs, n: int) -> Problem:
    a = inputs.positive_definite(n)
    return _system("cho_solve", inputs, a, scipy.linalg.cho_factor(a))


def inv(inputs: Inputs, n: int) -> Problem:
    a = inputs.general(n, n)
    return Problem(calls("inv", a), partial(residuals.inverse, a))


def det(inputs: Inputs, n: int) -> Problem:
    a = inputs.near_permutation(n)
    expected = np.linalg.det(a.astype(np.float64))
    return Problem(calls("det", a), partial(residuals.determinant, a, expected))


def lu(inputs: Inputs, n: int) -> Problem:
    a = inputs.general(n, n)
    return Problem(calls("lu", a), lambda factors: residuals.product(a, *factors))


def lu_factor(inputs: Inputs, n: int) -> Problem:
    a, b = inputs.general(n, n), inputs.right_hand_sides(n, 1)
    return Problem(
        calls("lu_factor", a),
        lambda factors: residuals.solution(a, b, scipy.linalg.lu_solve(factors, b)),
    )


def cholesky(inputs: Inputs, n: int) -> Problem:
    a = inputs.positive_definite(n)
    return Problem(
        calls("cholesky", a), lambda upper: residuals.product(a, upper.mT, np.triu(upper))
    )


def cho_factor(inputs: Inputs, n: int) -> Problem:
    a, b = inputs.positive_definite(n), inputs.right_hand_sides(n, 1)
    return Problem(
        calls("cho_factor", a),
        lambda factors: residuals.solution(a, b, scipy.linalg.cho_solve(factors, b)),
    )


def qr(inputs: Inputs, n: int) -> Problem:
    a = inputs.general(n, n)
    return Problem(calls("qr", a), lambda factors: residuals.qr(a, *factors))


def qr_pivoted(inputs: Inputs, n: int) -> Problem:
    a = inputs.general(n, n)
    return Problem(
        calls("qr", a, pivoting=True), lambda found: residuals.qr(a[:, found[2]], *found[:2])
    )


def lstsq(inputs: Inputs, n: int) -> Problem:
    a, b = inputs.general(2 * n, n), inputs.right_hand_sides(2 * n, 1)
    return Problem(calls("lstsq", a, b), lambda found: residuals.least_squares(a, b, found[0]))


SIZES = drawn(4, 2000, count=9)
SOLVERS = (solve, solve15, solve_triangular, lu_solve, cho_solve, lstsq, inv, det)
FACTORIZATIONS = (lu, lu_factor, cholesky, cho_factor, qr, qr_pivoted)
BANDS = {"diagonal": (0, 0), "tridiagonal": (1, 1), "upper": (0, None), "lower": (None, 0)}

CASES = [
    *(
        SpeedCase(f"scipy/{build.__name__}", build, SIZES, Target(2))
        for build in (*SOLVERS, *FACTORIZATIONS)
    ),
    *(
        SpeedCase(f"scipy/{build.__name__}", build, SIZES, Target())
        for build in (solve_positive_definite, solve_symmetric)
    ),
    *(
        SpeedCase(f"scipy/solve_{name}", partial(solve_in_band, *band), SIZES, Target())
        for name, band in BANDS.items()
    ),
]
