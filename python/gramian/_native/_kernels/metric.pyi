# Metric learning; see cpp/learn/logdet_projections.hpp.
from collections.abc import Callable

from gramian._arrays import Array

# The metric, the multipliers, and (outcome, method, each sweep's largest change).
def project_onto_bounds(
    differences: Array,
    bounds: Array,
    gamma: float,
    tol: float,
    max_iter: int,
    on_iteration: Callable[[float], object] | None,
    /,
) -> tuple[Array, Array, tuple[str, str, Array]]: ...
