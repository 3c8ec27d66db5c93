# Factorization of observed entries. Factors are float64 with contiguous rows; see cpp/lowrank.
from collections.abc import Sequence
from typing import TypeAlias

from gramian._arrays import Array

class CompressedEntries:
    starts: Array
    columns: Array
    values: Array
    weights: Array | None
    def __init__(
        self,
        rows: Array,
        columns: Array,
        values: Array,
        weights: Array | None,
        height: int,
        width: int,
        /,
    ) -> None: ...
    def transposed(self) -> CompressedEntries: ...

# Entries, the other factor, the loss, the offset and the background.
_Term: TypeAlias = tuple[CompressedEntries, Array, int, float, float]
# Factor, rates, l2 and the rows' total weights.
_Side: TypeAlias = tuple[Array, Array, Array, Array]

# Returns the loss and the penalty.
def improve_rows(
    terms: Sequence[_Term],
    factor: Array,
    l2: Array,
    method: int,
    steps: int,
    relaxation: float,
    l1: float,
    positive: bool,
    /,
) -> tuple[float, float]: ...
def loss_gradient(terms: Sequence[_Term], factor: Array, gradient: Array, /) -> float: ...
def pair_scores(left: Array, right: Array, rows: Array, columns: Array, /) -> Array: ...
def stochastic_epoch(term: _Term, left: _Side, right: _Side, step: float, seed: int, /) -> None: ...
def factor_gram(factor: Array, /) -> Array: ...
def transform_factor(factor: Array, transform: Array, /) -> None: ...
