"""Methods for general constraints. Each is a generator of iterates, which one driver runs."""

from functools import partial

from gramian.optimize._constrained._barrier import log_barrier
from gramian.optimize._constrained._driver import solve
from gramian.optimize._constrained._kkt import kkt_residuals
from gramian.optimize._constrained._penalties import augmented_lagrangian, quadratic_penalty
from gramian.optimize._constrained._sequential import newton, sequential_lp, sequential_qp
from gramian.optimize._problem import Method

__all__ = ["CONSTRAINED_METHODS", "kkt_residuals"]

CONSTRAINED_METHODS: dict[str, Method] = {
    "sqp": partial(solve, sequential_qp),
    "slp": partial(solve, sequential_lp, patience=20),
    "newton-kkt": partial(solve, newton),
    "penalty": partial(solve, quadratic_penalty),
    "augmented-lagrangian": partial(solve, augmented_lagrangian),
    "barrier": partial(solve, log_barrier, is_interior=True),
}
