"""Stacks of small matrices, against NumPy where it takes stacks and otherwise against SciPy."""

from dataclasses import replace
from functools import partial

import numpy as np
import scipy.linalg

from bench import residuals
from bench.case import Builder, Problem, SpeedCase, Target
from bench.cases import linalg, scipy_linalg
from bench.inputs import Inputs, Shape


def det(inputs: Inputs, n: int) -> Problem:
    a = inputs.near_permutation(n)
    expected = np.linalg.det(a.astype(np.float64))
    calls = linalg.calls("det", scipy.linalg.det, a)
    return Problem(calls, partial(residuals.determinant, a, expected))


def stacked(build: Builder, peer: str, inputs: Inputs, n: int, matrices: int) -> Problem:
    return build(replace(inputs, stack=(matrices,)), n).against(peer)


def shapes(inputs: Inputs) -> list[Shape]:
    sizes = inputs.sizes(2, 32, count=6)
    return [{"n": n, "matrices": matrices} for matrices in (100, 10_000) for n in sizes]


def _cases(peer: str, target: Target, *builders: Builder) -> list[SpeedCase]:
    return [
        SpeedCase(f"stack/{build.__name__}", partial(stacked, build, peer), shapes, target)
        for build in builders
    ]


solve15 = partial(stacked, partial(linalg.solve, right_hand_sides=15), "numpy")
OVER_NUMPY = Target(mean_ratio=10, worst_ratio=4)

CASES = [
    *_cases("numpy", OVER_NUMPY, linalg.solve, linalg.inv, det, linalg.cholesky, linalg.qr),
    SpeedCase("stack/solve15", solve15, shapes, OVER_NUMPY),
    *_cases("scipy", Target(30), scipy_linalg.lstsq, scipy_linalg.solve_triangular),
]
