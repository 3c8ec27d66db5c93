# Multilayer perceptrons. Activations, parts and rules are numbered as in cpp/network/network.hpp.
from collections.abc import Callable, Sequence
from typing import TypeAlias

from gramian._arrays import Array

_Samples: TypeAlias = Array | tuple[Array, Array, Array, int]
# The total weight, and each column's mean, deviation and share of entries that are not zero.
_Moments: TypeAlias = tuple[float, Array, Array, Array]

def running_moments(
    x: _Samples, weights: Array | None, earlier: _Moments | None, band: float, most_fall: float, /
) -> _Moments: ...
def network_outputs(
    x: _Samples,
    coefs: list[Array],
    intercepts: list[Array],
    hidden: int,
    output: int,
    single: bool,
    /,
) -> Array: ...

class NetworkTrainer:
    def __init__(
        self,
        x: _Samples,
        weights: Array | None,
        y: Array,
        centres: Array,
        factors: Array,
        loss_units: Array,
        sizes: Sequence[int],
        hidden: int,
        output: int,
        alpha: float,
        single: bool,
        longest_batch: int,
        /,
    ) -> None: ...
    def set(self, part: int, values: Array, /) -> None: ...
    def get(self, part: int, /) -> Array: ...
    # The mean cost as minimized and as reported, and the first batch's as minimized.
    def epoch(
        self,
        rows: Array,
        batch_size: int,
        rule: int,
        rate: float,
        keep: float,
        keep_square: float,
        epsilon: float,
        steps: float,
        /,
    ) -> tuple[float, float, float]: ...
    def differentiate(self, rows: Array, /) -> float: ...
    # The outcome, the number of iterations, and the cost as minimized and as reported.
    def minimize(
        self,
        tol: float,
        max_iter: int,
        max_fun: int,
        on_iteration: Callable[[float], object] | None,
        /,
    ) -> tuple[str, int, float, float]: ...
