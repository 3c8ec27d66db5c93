# Factorization machines.
from collections.abc import Callable

from gramian._arrays import Array
from gramian._data import Features

def fit_machines(
    x: Features,
    y: Array,
    weights: Array | None,
    is_logistic: bool,
    n_factors: int,
    seed: int,
    tol: float,
    max_iter: int,
    on_iteration: Callable[[float], object] | None,
    /,
) -> tuple[Array, Array, Array, Array, list[tuple[str, str, Array]]]: ...
def machine_scores(
    x: Features, offsets: Array, intercepts: Array, coef: Array, factors: Array, /
) -> Array: ...
