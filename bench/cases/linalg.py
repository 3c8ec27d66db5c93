"""`gramian.linalg` on square and tall matrices, against the faster of NumPy and SciPy."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.linalg

import gramian.linalg
from bench import residuals
from bench.case import OURS, Builder, Problem, SpeedCase, Target
from bench.inputs import Array, Inputs, drawn, fixed


def calls(
    name: str, scipy_equivalent: Callable[..., Any], a: Array, *others: Array
) -> dict[str, Callable[[], Any]]:
    functions = {OURS: getattr(gramian.linalg, name), "numpy": getattr(np.linalg, name)}
    # SciPy computes float32 input in float32, which is less work than we and NumPy do.
    if a.dtype == np.float64:
        functions["scipy"] = scipy_equivalent
    return {library: partial(function, a, *others) for library, function in functions.items()}


def cholesky(inputs: Inputs, n: int) -> Problem:
    a = inputs.positive_definite(n)
    return Problem(
        calls("cholesky", partial(scipy.linalg.cholesky, lower=True), a),
        lambda lower: residuals.product(a, np.tril(lower), lower.mT),
    )


def solve(inputs: Inputs, n: int, right_hand_sides: int = 1) -> Problem:
    a, b = inputs.general(n, n), inputs.right_hand_sides(n, right_hand_sides)
    return Problem(calls("solve", scipy.linalg.solve, a, b), partial(residuals.solution, a, b))


def slogdet(inputs: Inputs, n: int) -> Problem:
    a = inputs.near_permutation(n)
    expected = np.linalg.det(a.astype(np.float64))
    return Problem(
        calls("slogdet", _slogdet_by_scipy, a),
        lambda found: residuals.determinant(a, expected, found[0] * np.exp(found[1])),
    )


def _slogdet_by_scipy(a: Array) -> tuple[float, float]:
    """SciPy has no `slogdet`, and its `det` overflows on most large matrices."""
    lu, pivots = scipy.linalg.lu_factor(a)
    diagonal = lu.diagonal()
    flips = np.count_nonzero(pivots != np.arange(len(a))) + np.count_nonzero(diagonal < 0)
    return (-1.0) ** int(flips), np.log(np.abs(diagonal)).sum()


def inv(inputs: Inputs, n: int) -> Problem:
    a = inputs.general(n, n)
    return Problem(calls("inv", scipy.linalg.inv, a), partial(residuals.inverse, a))


def qr(inputs: Inputs, n: int, m: int | None = None) -> Problem:
    a = inputs.general(m or n, n)
    return Problem(
        calls("qr", partial(scipy.linalg.qr, mode="economic"), a),
        lambda factors: residuals.qr(a, *factors),
        bytes_read=a.nbytes if m else None,
    )


def lstsq(inputs: Inputs, m: int, n: int) -> Problem:
    a, b = inputs.general(m, n), inputs.right_hand_sides(m, 1)
    return Problem(
        calls("lstsq", scipy.linalg.lstsq, a, b),
        lambda found: residuals.least_squares(a, b, found[0]),
        bytes_read=a.nbytes,
    )


SMALL, MEDIUM, LARGE = drawn(3, 64, count=8), drawn(100, 1500, count=6), drawn(2000, 5000, count=3)
TALL = fixed((1000, 20), (100_000, 50), (1_000_000, 10))
TALL_MANY_COLUMNS = fixed((20_000, 500))
NEAR_PEAK = Target(mean_peak_share=0.7, largest_peak_share=0.8)


def _square_cases(
    name: str, build: Builder, flops_over_n_cubed: float, medium: Target, large: Target
) -> list[SpeedCase]:
    def build_counting_flops(inputs: Inputs, n: int) -> Problem:
        return replace(build(inputs, n), flops=flops_over_n_cubed * n**3)

    return [
        SpeedCase(f"{name}/small", build, SMALL, Target(3)),
        SpeedCase(f"{name}/medium", build, MEDIUM, medium),
        SpeedCase(f"{name}/large", build_counting_flops, LARGE, large),
    ]


CASES = [
    *_square_cases("cholesky", cholesky, 1 / 3, Target(2.5), NEAR_PEAK),
    *_square_cases("solve", solve, 2 / 3, Target(1.7), NEAR_PEAK),
    *_square_cases("solve15", partial(solve, right_hand_sides=15), 2 / 3, Target(1.7), NEAR_PEAK),
    *_square_cases("slogdet", slogdet, 2 / 3, Target(1.7), NEAR_PEAK),
    *_square_cases("inv", inv, 2, Target(2), Target(1.7)),
    *_square_cases("qr", qr, 8 / 3, Target(2.5), Target(1.6)),
    SpeedCase("qr/tall", qr, TALL, Target(3)),
    SpeedCase("qr/tall500", qr, TALL_MANY_COLUMNS, Target(2)),
    SpeedCase("lstsq/tall", lstsq, TALL, Target(4)),
    SpeedCase("lstsq/tall500", lstsq, TALL_MANY_COLUMNS, Target(2)),
]
