"""The largest eigenvalue of a graph, and its non-negative vector."""

import math
import numbers
from contextlib import suppress
from typing import Any

import numpy as np
import scipy.sparse.linalg
from scipy.sparse.csgraph import connected_components, dijkstra

from gramian._arrays import Array
from gramian.graph._adjacency import Graph
from gramian.graph._arguments import warn_unconverged
from gramian.iterative import eigsh, power_iteration

_TOLERANCE = 1e-12


def symmetric_pair(matrix: Any) -> tuple[float, Array]:
    """Return the pair on which the power iteration from equal entries would settle.

    That is the projection of ones on the leading eigenspace, which has a direction for each
    component that ties for the largest eigenvalue. Other components get exact zeros.
    """
    n = matrix.shape[0]
    if n == 1 or not matrix.nnz:
        return float(matrix.sum()), np.ones(n)
    values, vectors = eigsh(matrix, 1, which="LA", v0=np.ones(n), tol=_TOLERANCE)
    return float(values[0]), levelled(np.abs(vectors[:, 0]), components(matrix))


def levelled(vector: Array, groups: Array) -> Array:
    """Project ones on the pieces of an eigenvector, but for those that are only its error."""
    squares, sums = np.bincount(groups, vector**2), np.bincount(groups, vector)
    is_real = squares > 1e-12 * squares.max()
    factors = np.divide(sums, squares, out=np.zeros_like(sums), where=is_real)
    return np.asarray(vector * factors[groups])


def components(matrix: Any) -> Array:
    """Label the strongly connected components, which needs no transpose."""
    return np.asarray(connected_components(matrix, connection="strong")[1])


def directed_vector(matrix: Any) -> Array | None:
    """Return the left Perron vector, or None if there is no cycle."""
    groups = components(matrix)
    tails = np.repeat(np.arange(len(groups)), np.diff(matrix.indptr))
    is_inside = groups[tails] == groups[matrix.indices]
    radius, vector = _cyclic_pair(_only(matrix, is_inside))
    if not radius:
        return None
    if is_inside.all():
        return vector
    squares = np.bincount(groups, vector**2)
    is_dominant = squares > 1e-12 * squares.max()
    feeders = np.unique(tails[is_dominant[groups[matrix.indices]] & ~is_inside])
    if is_dominant.sum() > 1 and len(feeders):
        # One that leads to another scores zero, which an iteration would reach only as 1 / steps.
        leads_on = dijkstra(matrix.T, indices=feeders, unweighted=True, min_only=True) < np.inf
        matrix = _only(matrix, ~(leads_on & is_dominant[groups])[tails])
    return _directed_pair(matrix, radius / 2, radius)[1]


def spectral_radius(graph: Graph) -> float:
    matrix = graph.matrix
    if graph.is_symmetric and graph.size > 1 and graph.largest:
        return float(eigsh(matrix, 1, which="LA", tol=_TOLERANCE)[0][0])
    groups = components(matrix)
    is_inside = np.repeat(groups, np.diff(matrix.indptr)) == groups[matrix.indices]
    return _cyclic_pair(_only(matrix, is_inside))[0]


def _only(matrix: Any, is_kept: Array) -> Any:
    part = matrix.copy()
    part.data *= is_kept
    part.eliminate_zeros()
    return part


def _cyclic_pair(cyclic: Any) -> tuple[float, Array]:
    """For the edges that lie on cycles, which have all the eigenvalues and no Jordan chain."""
    degrees = cyclic.sum(axis=1)
    if not cyclic.nnz:
        return 0.0, degrees
    # The radius is a sort of mean of the degrees along cycles.
    return _directed_pair(cyclic, np.exp(np.log(degrees[degrees > 0]).mean()) / 2, degrees.max())


def _directed_pair(matrix: Any, shift: float, bound: float) -> tuple[float, Array]:
    """Return the left Perron pair. A positive shift parts it from others of equal modulus."""
    n = matrix.shape[0]
    options: dict[str, Any] = {"v0": np.ones(n), "tol": _TOLERANCE}
    with suppress(scipy.sparse.linalg.ArpackNoConvergence):
        values, vectors = power_iteration(matrix.T, shift=-shift, **options)
        return float(values[0]), np.abs(vectors[:, 0])
    if n > 2000 and matrix.nnz > 1.2 * n:  # a factorization might fill in
        with suppress(scipy.sparse.linalg.ArpackNoConvergence):
            values, vectors = scipy.sparse.linalg.eigs(
                matrix.T, 1, which="LR", ncv=64, maxiter=100, **options
            )
            return float(values[0].real), np.abs(vectors[:, 0])
    return _noda_pair(matrix.T, bound)


def _noda_pair(matrix: Any, bound: float) -> tuple[float, Array]:
    """Noda's inverse iteration, whose shift is a falling upper bound on the eigenvalue.

    Long cycles crowd a circle with eigenvalues, which no polynomial of low degree tells apart.
    """
    x, identity = np.ones(matrix.shape[0]), scipy.sparse.eye_array(matrix.shape[0], format="csc")
    for _ in range(1000):
        # The margin lets equal eigenvalues grow alike, whatever their rounding.
        shift, last, before = bound * (1 + 1e-8), bound, x
        # Without pivoting a solve only adds, so that small entries keep their digits.
        factors = scipy.sparse.linalg.splu(identity - matrix / shift, diag_pivot_thresh=0)
        for _ in range(4):
            y = factors.solve(np.maximum(x, 1e-300))
            bound = min(bound, shift * (1 - (np.maximum(x, 1e-300) / y).min()))
            x = y / y.max()
        if not (bound < last * (1 - 1e-14) or np.abs(x - before).max() > 1e-7):
            if np.abs(matrix @ x - bound * x).max() < 1e-7 * bound:
                return bound, x
            break
    warn_unconverged("The graph's leading eigenvector", "Its entries differ too much in size.")
    return bound, x


def attenuated(given: Graph, alpha: Any) -> tuple[Graph, float]:
    """Return α A for a Katz sum, and a bound below 1 on its spectral radius."""
    if alpha is not None and not (isinstance(alpha, numbers.Real) and 0 <= float(alpha) < math.inf):
        raise ValueError(f"alpha must be None or a non-negative number, not {alpha!r}.")
    graph, unit = given.rescaled()
    bound = float(graph.degrees.max())
    is_safe = alpha is not None and float(alpha) * unit * bound <= 0.9
    radius = bound if is_safe else spectral_radius(graph)
    if alpha is None:
        factor = 0.5 / (radius or bound or 1)
    else:
        factor = float(alpha) * unit
        if not factor * radius < 1 - 1e-10:
            raise ValueError(
                f"The Katz sum diverges: alpha must be less than {1 / radius / unit:.6g}, which is "
                f"one over the graph's largest eigenvalue, not {alpha!r}."
            )
    return graph.with_weights(factor * graph.parts[0]), factor * radius
