"""The smoothest eigenvectors of a graph's normalized Laplacian, one component at a time.

With N = D^-½ A D^-½, they are the leading eigenvectors of N. Each component has one with the
eigenvalue 1, which is known: D^½ 1. Self-loops are ignored.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator

from gramian._algebra import leading_pairs, product
from gramian._arrays import Array
from gramian._kernel_axes import is_few, symmetrized
from gramian._native import kernels
from gramian._trouble import raise_first
from gramian.graph._adjacency import Graph, read_graph
from gramian.iterative._inverse import shifted_inverses
from gramian.iterative._operator import Operator, as_operator
from gramian.iterative._settings import WHICH, finite, no_convergence

_NAME = "The affinity matrix"
_SHIFT = 1e-9  # makes the Laplacian definite
_FAINT = 1e-6  # of an edge beside its ends' degrees, or a degree beside its component's largest

Pairs = tuple[Array, Array]


@dataclass(frozen=True)
class Spectrum:
    """Of one component: falling eigenvalues of D⁻¹A, and their vectors, orthonormal under D."""

    nodes: Array
    values: Array
    vectors: Array


class NormalizedGraph:
    """A checked graph, whose `n_components` does not count the `isolated` nodes."""

    weights: Any  # A, dense or sparse
    matrix: Any  # N, dense or sparse

    def __init__(self, affinity: Any, *, is_symmetric: bool) -> None:
        self.unit = 1.0  # of `weights` and `degrees`
        if isinstance(affinity, np.ndarray):
            labels = self._read_dense(affinity, is_symmetric)
        else:
            labels = self._read_sparse(read_graph(affinity, undirected=True, name=_NAME))
        self.size = len(labels)
        self.isolated = np.flatnonzero(self.degrees == 0)
        self._sizes = np.bincount(labels)
        self._nodes = np.argsort(labels, kind="stable")
        self._ends = self._sizes.cumsum()
        self._by_size = np.argsort(-self._sizes, kind="stable")
        self.n_components = len(self._sizes) - len(self.isolated)
        # Each node's component, numbered from the largest. Isolated nodes come last.
        self.ranks = np.argsort(self._by_size)[labels]

    def spectra(self, count: int, tol: float) -> list[Spectrum]:
        """Return enough pairs of each component to hold the `count` leading ones of the graph."""
        each, found = max(count - self.n_components, 0) + 1, []
        for label in self._by_size[: self.n_components]:
            nodes = self._nodes[self._ends[label] - self._sizes[label] : self._ends[label]]
            found.append(self._spectrum(nodes, min(each, len(nodes)), tol))
        return found

    def count_clumps(self) -> int:
        """Count the parts of a dense graph that at most a faint edge joins."""
        labels = kernels.dense_components(self.weights, self.degrees, _FAINT)
        return len(np.unique(labels[self.degrees > 0]))

    def _read_dense(self, a: Array, is_symmetric: bool) -> Array:
        try:
            self.weights = a if is_symmetric else symmetrized(a)
            self.matrix, self.degrees, entries = kernels.normalize_dense(self.weights)
        except ValueError:
            entries = -1
        if entries < 0:  # The reader names the edge at fault, or rescales.
            return self._read_sparse(read_graph(a, undirected=True, name=_NAME))
        if entries < a.size / 8:
            self.matrix = scipy.sparse.csr_array(kernels.compress_graph(self.matrix), a.shape)
        return kernels.dense_components(self.weights, self.degrees, None)

    def _read_sparse(self, graph: Graph) -> Array:
        graph, unit = graph.rescaled()
        self.weights, self.unit = graph.matrix, unit
        entries, self.degrees = kernels.normalize_sparse(graph.parts)
        self.matrix = scipy.sparse.csr_array((entries, *graph.parts[1:]), self.weights.shape)
        if not entries.all():
            self.matrix = self.matrix.copy()
            self.matrix.eliminate_zeros()
        return np.asarray(connected_components(self.matrix, connection="strong")[1])

    def _spectrum(self, nodes: Array, count: int, tol: float) -> Spectrum:
        degrees = self.degrees[nodes]
        roots, volume = np.sqrt(degrees), degrees.sum()
        values, vectors = np.ones(count), np.full((len(nodes), count), volume**-0.5)
        if count > 1:
            part = self.matrix if len(nodes) == self.size else _restricted(self.matrix, nodes)
            values[1:], others = _further_pairs(part, roots * volume**-0.5, count - 1, tol)
            faint = np.flatnonzero(degrees < _FAINT * degrees.max())
            vectors[:, 1:] = others / roots[:, None]
            if len(faint):
                is_noise = np.abs(others[faint]) < _FAINT**0.5
                self._mend(nodes, faint, is_noise, values[1:], vectors[:, 1:])
        return Spectrum(nodes, values, vectors)

    def _mend(self, nodes: Array, faint: Array, is_noise: Array, values: Array, u: Array) -> None:
        """Dividing by a tiny degree magnifies errors, so take such entries from u = D⁻¹A u / λ."""
        steps = scipy.sparse.coo_array(self.weights[nodes[faint]][:, nodes])
        steps.data[steps.col == faint[steps.row]] = 0
        steps.data /= self.degrees[nodes[faint]][steps.row]
        divisors = np.where(np.abs(values) > 0.01, values, np.inf)
        u[faint] = np.where(is_noise, 0, u[faint])
        for _ in range(8):
            u[faint] = np.where(is_noise, steps @ u / divisors, u[faint])


def _restricted(matrix: Any, nodes: Array) -> Any:
    if isinstance(matrix, np.ndarray):
        return matrix.take(nodes, axis=0).take(nodes, axis=1)
    return matrix[nodes][:, nodes]


def complement(basis: Array, unit: Array) -> tuple[Array, Array]:
    """Reflect an orthonormal basis so that one column is `unit`. Return the others, and which."""
    cosines = product(unit[None], basis)[0]
    nearest = np.abs(cosines).argmax()
    others = np.flatnonzero(np.arange(len(cosines)) != nearest)
    mirror = unit + np.copysign(1, cosines[nearest]) * basis[:, nearest]
    shares = cosines[others] / (1 + abs(cosines[nearest]))
    return basis.take(others, axis=1) - mirror[:, None] * shares, others


def _further_pairs(matrix: Any, known: Array, count: int, tol: float) -> Pairs:
    """Return the leading pairs of a connected graph's N, other than the `known` vector."""
    size, is_dense = len(known), isinstance(matrix, np.ndarray)
    found: Pairs | None
    if size < 3 * count + 100 or (is_dense and not is_few(count, size)):
        found = leading_pairs(matrix if is_dense else matrix.toarray(), count + 1)
    elif is_dense:
        # It gets about the time of a factorization.
        found = kernels.triangle_pairs(
            matrix, False, count + 1, tol, 3 + size // (30 * count + 300)
        )
    else:
        found = _by_lanczos(matrix, count + 1, tol)
    if found is None:
        values, vectors = _by_inverse(matrix, known, count, tol)
    else:
        vectors, others = complement(found[1], known)
        values = found[0][others]
    falling = np.argsort(-values, kind="stable")
    return np.minimum(values[falling], 1), vectors.take(falling, axis=1)


def _search(a: Operator, count: int, tol: float, restarts: int, is_inverse: bool) -> Pairs | None:
    settings = WHICH.index("LM" if is_inverse else "LA"), 0, restarts, tol, None, 0, is_inverse
    values, vectors, _, is_complete = finite(kernels.eigenpairs(a.spec, count, settings, None))
    return (values, vectors) if is_complete else None


def _by_lanczos(matrix: Any, count: int, tol: float) -> Pairs | None:
    """Return None for a graph that is sooner factored: a long one, with small separators."""
    depth, width = kernels.graph_extent((matrix.data, matrix.indices, matrix.indptr))
    factoring = 1000 + width**3 / matrix.nnz + 20 * count  # in products
    if 12 * depth > factoring:
        return None
    return _search(as_operator(matrix), count, tol, 20 + int(factoring / 100), False)


def _by_inverse(matrix: Any, known: Array, count: int, tol: float) -> Pairs:
    solve = _laplacian_solver(matrix)

    def deflated(b: Array) -> Array:
        x = solve(b - known * (known * b).sum())
        return np.asarray(x - known * (known * x).sum())

    inverse = as_operator(LinearOperator(matrix.shape, deflated, dtype=np.float64))
    found = _search(inverse, count, tol, len(known), True)
    if found is None:
        raise no_convergence(len(known), count, known[:0], known[:0], "Raise eigen_tol.")
    return 1 + _SHIFT - 1 / found[0], found[1]


def _laplacian_solver(matrix: Any) -> Callable[[Array], Any]:
    """Factor (1 + shift) I - N. A dense N is overwritten."""
    if not isinstance(matrix, np.ndarray):
        laplacian = scipy.sparse.eye_array(matrix.shape[0], format="csr") - matrix
        return next(shifted_inverses(as_operator(laplacian.T), -_SHIFT))[0].matrix.matvec  # type: ignore[no-any-return]
    np.negative(matrix, out=matrix)
    matrix.flat[:: len(matrix) + 1] = 1 + _SHIFT
    factor = kernels.cholesky(matrix, True, 0, raise_first)
    return lambda b: kernels.cho_solve(factor, b, True, 0)
