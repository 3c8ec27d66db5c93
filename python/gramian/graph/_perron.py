"""The largest eigenvalue of a graph, and its non-negative vector."""

import math
import numbers
from typing import Any

import numpy as np
import scipy.sparse.linalg
from scipy.sparse.csgraph import connected_components

from gramian._arrays import Array
from gramian.graph._adjacency import Graph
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


def cyclic_part(matrix: Any) -> Any:
    """Drop the edges that lie on no cycle. That changes no eigenvalue, and ends Jordan chains."""
    groups, part = components(matrix), matrix.copy()
    part.data[np.repeat(groups, np.diff(part.indptr)) != groups[part.indices]] = 0
    part.eliminate_zeros()
    return part


def directed_pair(matrix: Any, shift: float) -> tuple[float, Array]:
    """Return the left Perron pair. A positive shift parts it from others of equal modulus."""
    start = np.ones(matrix.shape[0])
    try:
        values, vectors = power_iteration(matrix.T, shift=-shift, v0=start, tol=_TOLERANCE)
    except scipy.sparse.linalg.ArpackNoConvergence:
        if len(start) < 3:
            values, vectors = np.linalg.eig(matrix.T.toarray())
        else:
            basis = min(len(start), 64)
            values, vectors = scipy.sparse.linalg.eigs(
                matrix.T, 1, which="LR", v0=start, ncv=basis, tol=_TOLERANCE
            )
    best = values.real.argmax()
    return float(values[best].real), np.abs(vectors[:, best])


def spectral_radius(graph: Graph) -> float:
    if graph.is_symmetric and graph.size > 1 and graph.largest:
        return float(eigsh(graph.matrix, 1, which="LA", tol=_TOLERANCE)[0][0])
    cyclic = cyclic_part(graph.matrix)
    if not cyclic.nnz:
        return 0.0
    # The radius is a sort of mean of the degrees along cycles.
    degrees = cyclic.sum(axis=1)
    return directed_pair(cyclic, np.exp(np.log(degrees[degrees > 0]).mean()) / 2)[0]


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
