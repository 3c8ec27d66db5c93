# The kernel support vector machine.
from collections.abc import Callable
from typing import TypeAlias

from gramian._arrays import Array
from gramian._data import Features

_Spec: TypeAlias = tuple[int, float, float, float] | None

def svc_scaled_gamma(x: Features, weights: Array | None, /) -> float: ...
def svc_fit(
    spec: _Spec,
    x: Features,
    numbers: Array,
    classes: int,
    costs: Array,
    tol: float,
    cache_bytes: float,
    shrinking: bool,
    most_steps: int,
    on_round: Callable[[float], object] | None,
    /,
) -> tuple[Array, Array, Array, Array, Array, list[str]]: ...
def svc_decide(
    spec: _Spec, x: Features, support: Features, counts: Array, coef: Array, intercepts: Array, /
) -> Array: ...
def svc_votes(decisions: Array, classes: int, confidence: bool, /) -> Array: ...
