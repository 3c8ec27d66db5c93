"""Large solves that factor in float32 first: where that pays, and where the work is wasted."""

from functools import partial

import numpy as np
import scipy.fft
import scipy.linalg

from bench import residuals
from bench.case import Problem, SpeedCase, Target
from bench.cases import linalg
from bench.inputs import Array, Inputs, drawn


def with_condition(inputs: Inputs, n: int, condition: float) -> Array:
    """Return U diag(s) Vᵀ with geometrically spaced s.

    Random signs and cosine transforms make dense orthogonal factors far sooner than a QR does.
    """
    a = np.diag(inputs.rng.permutation(np.geomspace(1, 1 / condition, n)))
    for _ in range(4):
        a = scipy.fft.dct(a * inputs.rng.choice([-1.0, 1.0], n), norm="ortho").T
    return inputs.arrange(a)


def solve(inputs: Inputs, n: int) -> Problem:
    return linalg.solve(inputs, n).against("numpy")


def solve_ill_conditioned(inputs: Inputs, n: int) -> Problem:
    a, b = with_condition(inputs, n, 1e12), inputs.right_hand_sides(n, 1)
    calls = linalg.calls("solve", scipy.linalg.solve, a, b)
    return Problem(calls, partial(residuals.solution, a, b)).against("numpy")


SIZES = drawn(1000, 5000, count=4)

CASES = [
    SpeedCase("mixed/solve", solve, SIZES, Target(2.2)),
    SpeedCase("mixed/solve_1e12", solve_ill_conditioned, SIZES, Target(worst_ratio=0.9)),
]
