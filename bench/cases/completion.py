"""Models of matrices with gaps. They have no peers, so each is timed against itself.

A fit of ten times the entries, in ten times the rows, must take at most twice as long as ten small
fits. Each result must recover the planted matrix, to within the noise on its entries.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse

from bench.case import OURS, Problem, SpeedCase, Target
from bench.inputs import Array, Inputs, Shape
from bench.residuals import THRESHOLD
from gramian import decomposition

_RANK, _NOISE, _PER_ROW = 5, 0.3, 100

# Fits, and returns the error of the estimates.
Job = Callable[[], float]


class _Planted:
    """A square matrix with entries of size 1, some of which are seen through noise."""

    def __init__(self, rng: np.random.Generator, left: Array, right: Array, count: int) -> None:
        n = len(left)
        rows, columns = np.divmod(np.unique(rng.integers(0, n * n, count)), n)
        values = (left[rows] * right[columns]).sum(axis=1) + rng.normal(0, _NOISE, len(rows))
        self.x: Any = scipy.sparse.csr_array((values, (rows, columns)), (n, n))
        self.at = rng.integers(0, n, (2, 5000))
        self.truth = (left[self.at[0]] * right[self.at[1]]).sum(axis=1)

    def error(self, estimate: Callable[..., Array]) -> float:
        return float(np.sqrt(np.mean((estimate(*self.at) - self.truth) ** 2)))


def _factors(rng: np.random.Generator, entries: int) -> Array:
    return rng.normal(0, _RANK**-0.25, (3, entries // _PER_ROW, _RANK))


def soft_impute(rng: np.random.Generator, entries: int) -> Job:
    u, v, _ = _factors(rng, entries)
    p = _Planted(rng, u, v, entries)
    return lambda: p.error(decomposition.SoftImpute().fit(p.x).estimate)


def symmetric(rng: np.random.Generator, entries: int) -> Job:
    u = _factors(rng, entries)[0]
    p = _Planted(rng, u, u, entries)
    return lambda: p.error(decomposition.SymmetricFactorization().fit(p.x).estimate)


def shared(rng: np.random.Generator, entries: int) -> Job:
    u, v, w = _factors(rng, entries)
    p, signs = _Planted(rng, u, v, 2 * entries // 3), _Planted(rng, u, w, entries // 3).x.sign()
    x: Any = {("a", "b"): p.x, ("a", "c"): signs}
    model = decomposition.SharedFactorization(loss={("a", "c"): "logistic"})
    return lambda: p.error(partial(model.fit(x).estimate, ("a", "b")))


def glove(rng: np.random.Generator, entries: int) -> Job:
    u, v, _ = _factors(rng, entries)
    p, model = _Planted(rng, u, v, entries), decomposition.GloVe()
    p.x.data = 100 * np.exp(p.x.data)
    return lambda: p.error(lambda i, j: np.log(model.fit(p.x).estimate(i, j) / 100))


def generalized(rng: np.random.Generator, entries: int) -> Job:
    """Twenty columns of each type, with a fifth of the cells missing."""
    truth = rng.standard_normal((entries // 64, 3)) @ rng.standard_normal((3, 20 * 7)) / 3**0.5
    s = (truth + rng.normal(0, _NOISE, truth.shape)).reshape(-1, 7, 20)
    x = np.hstack([s[:, 0], s[:, 1] > 0, s[:, 2:6].argmax(1), np.digitize(s[:, 6], [-1, 0, 1])])
    x[rng.random(x.shape) < 0.2] = np.nan
    types = np.repeat(["real", "binary", "categorical", "ordinal"], 20).tolist()
    model, gaps = decomposition.GeneralizedLowRank(column_types=types), np.isnan(x[:, :20])
    return lambda: float(np.std((model.fit_transform(x)[:, :20] - truth[:, :20])[gaps]))


def _growth(
    make: Callable[[np.random.Generator, int], Job], inputs: Inputs, entries: int
) -> Problem:
    large, small = make(inputs.rng, entries), make(inputs.rng, entries // 10)
    calls = {OURS: large, "ten small": lambda: max(small() for _ in range(10))}
    return Problem(calls, lambda error: THRESHOLD * error / _NOISE)


def _sizes(entries: int, inputs: Inputs) -> list[Shape]:
    return [{"entries": 200_000 if inputs.settings.quick else entries}]


CASES = [
    SpeedCase(
        f"models/completion/{make.__name__}",
        partial(_growth, make),
        partial(_sizes, 300_000 if make is generalized else 1_000_000),
        Target(worst_ratio=0.5),
    )
    for make in (soft_impute, generalized, shared, symmetric, glove)
]
