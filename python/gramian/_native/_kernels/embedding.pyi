# Neighbours, embeddings and kernel k-means. See cpp/embedding.
from typing import TypeAlias

from gramian._arrays import Array
from gramian._data import Features

_Parts: TypeAlias = tuple[Array, Array, Array]

# The rows of y, or the other rows of x, and their distances. The farthest is last.
def nearest_rows(
    is_manhattan: bool, x: Features, y: Features | None, count: int, /
) -> tuple[Array, Array]: ...

# The min-plus product of a CSR matrix and a dense one.
def extend_paths(lengths: Array, targets: Array, starts: Array, paths: Array, /) -> Array: ...

# These write or read only the lower triangle of a symmetric matrix.
def kernel_triangle(kernel: tuple[int, float, float, float], x: Features, /) -> Array: ...
def centre_triangle(a: Array, means: Array, /) -> None: ...
def triangle_product(a: Array, x: Array, /) -> Array: ...

# The largest eigenvalues, in no order, and their vectors. None unless they converge.
def triangle_pairs(
    a: Array, is_centred: bool, count: int, tolerance: float, most_restarts: int, /
) -> tuple[Array, Array] | None: ...

# D^-½ A D^-½, the degrees, and the entries left or -1 for a bad weight.
def normalize_dense(a: Array, /) -> tuple[Array, Array, int]: ...
def normalize_sparse(graph: _Parts, /) -> tuple[Array, Array]: ...

# Labels, without the edges under a share of their ends' degrees: by default, the negligible ones.
def dense_components(a: Array, degrees: Array, share: float | None, /) -> Array: ...

# The number of breadth-first levels, and the size of the widest.
def graph_extent(graph: _Parts, /) -> tuple[int, int]: ...

# The best run's labels, its sweeps, and whether it converged. `start` is empty or has labels.
def kernel_kmeans(
    k: Array, weights: Array, clusters: int, draws: Array, start: Array, max_iter: int, /
) -> tuple[Array, int, bool]: ...
