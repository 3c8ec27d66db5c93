"""One support vector machine per pair of classes, with the layout and signs of cpp/svm/svc.hpp."""

from collections.abc import Callable
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from gramian._algebra import product
from gramian._arrays import Array
from gramian._data import Features, as_matrix, shape_of, take_rows
from gramian._native import kernels
from gramian._similarity import KINDS, dense
from gramian.svm._shortening import shortening

# A compiled kernel, or None if the samples are kernel values.
Spec = tuple[int, float, float, float] | None
_LINEAR = KINDS["linear"]
_MOST_DENSIFIED = 1 << 24  # entries


class Settings(NamedTuple):
    tol: float
    cache_bytes: float
    shrinking: bool
    most_steps: int
    on_round: Callable[[float], object] | None


class Machines(NamedTuple):
    spec: Spec
    support: Array
    vectors: Features  # under a precomputed kernel, `support` again
    counts: Array
    coef: Array
    intercepts: Array
    normals: Array | None  # under a linear kernel, a row per pair

    def decide(self, x: Features) -> Array:
        """Return a column per pair, which is positive for its first class."""
        if self.spec and self.normals is not None:
            scores: Array = kernels.kernel_matrix(self.spec, x, np.asarray(self.normals), False)
            scores += self.intercepts
            return scores
        spec, vectors = self.spec, self.vectors
        if spec and not len(self.support):
            return np.tile(self.intercepts, (shape_of(x)[0], 1))
        return kernels.svc_decide(spec, x, vectors, self.counts, self.coef, self.intercepts)


def _centred(x: Features, weights: Array) -> tuple[Features, Array]:
    """Move the origin amid the rows with weight, in the columns that every row stores."""
    rows = np.flatnonzero(weights)
    sample = take_rows(x, rows[:: max(len(rows) // 64, 1)])
    if not isinstance(x, tuple):
        origin = np.median(as_matrix(sample), axis=0).astype(np.float64)
        return x - origin, origin
    stored = as_matrix(x)
    stored.check_format()
    origin = np.zeros(x[3])
    full = np.flatnonzero(np.bincount(x[1], minlength=x[3]) == shape_of(x)[0])
    if not len(full):
        return x, origin
    origin[full] = np.median(as_matrix(sample)[:, full].toarray(), axis=0)
    return (x[0] - origin[x[1]], *x[1:]), origin


def _normals(vectors: Features, counts: Array, coef: Array) -> Array:
    matrix, ends = as_matrix(vectors), np.cumsum(counts)
    sums = []
    for begin, end in zip(ends - counts, ends, strict=True):
        own, part = matrix[begin:end], coef[:, begin:end]
        sums.append(
            part @ own if scipy.sparse.issparse(own) or begin == end else product(part, own)
        )
    return np.array([sums[a][b - 1] + sums[b][a] for a, b in combinations(range(len(counts)), 2)])


def _as_float64(x: Features) -> Features:
    """Convert once what every prediction would otherwise convert."""
    if isinstance(x, tuple):
        data, indices, indptr, columns = x
        return data.astype(np.float64, copy=False), indices.astype(np.int32), indptr, columns
    return np.ascontiguousarray(x, np.float64)


def _refit_shortened(
    spec: Spec, x: Features, labels: Array, costs: Array, settings: Settings
) -> tuple[Array, Array, float, int] | None:
    """Return the coefficients, normal, intercept and steps of one machine, if it now converges."""
    rows, columns = shape_of(x)
    if not np.isfinite(costs).all() or (isinstance(x, tuple) and rows * columns > _MOST_DENSIFIED):
        return None
    centred, origin = _centred(dense(x), costs)
    if (change := shortening(dense(centred), float(np.median(costs)))) is None:
        return None
    short = product(dense(centred), change)
    found = kernels.svc_fit(spec, short, labels, 2, costs, *settings)
    support, _, coef, intercepts, steps, outcomes = found
    if outcomes != ["converged"]:
        return None
    beta = np.bincount(support, coef[0], rows)
    normal = product(product(beta[None], short), change.T)[0]
    return beta, normal, intercepts[0] - (normal * origin).sum(), steps[0]


def train(
    spec: Spec, x: Features, numbers: Array, classes: int, costs: Array, settings: Settings
) -> tuple[Machines, Array, set[str]]:
    """Return the machines, the steps that each took, and the ways in which they ended."""
    # Since Σβ = 0, moving the origin changes only a linear machine's intercept.
    is_linear = spec is not None and spec[0] == _LINEAR and costs.any()
    moved, origin = _centred(x, costs) if is_linear else (x, None)
    found = kernels.svc_fit(spec, moved, numbers, classes, costs, *settings)
    support, counts, coef, intercepts, steps, outcomes = found
    normals: Any = None
    if origin is not None and "diverged" not in outcomes:
        normals = _normals(take_rows(moved, support), counts, coef)
        intercepts -= (normals * origin).sum(axis=1)
    if normals is not None and "stalled" in outcomes:
        every = np.zeros((classes - 1, len(numbers)))
        every[:, support] = coef
        for pair, (a, b) in enumerate(combinations(range(classes), 2)):
            if outcomes[pair] != "stalled":
                continue
            rows = np.flatnonzero(((numbers == a) | (numbers == b)) & (costs > 0))
            labels = (numbers[rows] == b).astype(numbers.dtype)
            if refit := _refit_shortened(spec, take_rows(x, rows), labels, costs[rows], settings):
                every[np.where(labels, a, b - 1), rows], normals[pair] = refit[:2]
                intercepts[pair], steps[pair], outcomes[pair] = *refit[2:], "converged"
        used = np.flatnonzero(every.any(axis=0))
        support = used[np.argsort(numbers[used], kind="stable")].astype(support.dtype)
        counts = np.bincount(numbers[used], minlength=classes).astype(counts.dtype)
        coef = every.take(support, axis=1)
    vectors = _as_float64(take_rows(x, support)) if spec else support
    return Machines(spec, support, vectors, counts, coef, intercepts, normals), steps, set(outcomes)
