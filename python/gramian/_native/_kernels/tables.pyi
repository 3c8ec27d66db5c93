# Low-rank models of tables with mixed columns; see cpp/lowrank/table.hpp.
from gramian._arrays import Array
from gramian._native._kernels.lowrank import CompressedEntries

# Solves the rows of `left` in place. Returns the loss, and its gradient and diagonal curvature in
# `right`.
def fit_table_rows(
    cells: CompressedEntries,
    kinds: Array,
    firsts: Array,
    right: Array,
    alpha: float,
    steps: int,
    tolerance: float,
    left: Array,
    /,
) -> tuple[float, Array, Array]: ...
