# Reading graphs, and cutting them. A graph is the (data, indices, indptr) of a square CSR matrix.
from gramian._arrays import Array

# Whether it is canonical, admissible and symmetric, and its largest weight.
def inspect_graph(graph: tuple[Array, Array, Array], /) -> tuple[bool, bool, bool, float]: ...
def compress_graph(dense: Array, /) -> tuple[Array, Array, Array]: ...

# The objectives count from 0: normalized cut, ratio cut, ratio association.
def partition_graph(
    graph: tuple[Array, Array, Array], objective: int, parts: int, seed: int, /
) -> Array: ...
def cut_value(
    graph: tuple[Array, Array, Array], objective: int, parts: int, labels: Array, /
) -> float: ...
