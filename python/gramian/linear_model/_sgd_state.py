"""The array in which the SGD kernel keeps what `partial_fit` needs to go on.

It holds a summary of the columns and then, for each run, a clock and some matrices. Each matrix has
a row per output, with the intercept last. Pickles hold this array: when its layout or meaning
changes, raise `VERSION`.
"""

from typing import Any

import numpy as np

from gramian._arrays import Array
from gramian._native import kernels
from gramian._native.flags import SCHEDULES
from gramian.linear_model._sgd_settings import Settings

VERSION = 1

_SAMPLES, _STEPS = range(2)  # the first entries of a clock
_ITERATE, _AVERAGE, _L1_DUE, _L1_PAID = range(4)  # the first matrices


def fresh_state(runs: int, coef: Array) -> Array:
    """Return the state that starts from the coefficients which the kernel is given."""
    return np.zeros(kernels.sgd_state_size(runs, len(coef) // runs, coef.shape[1]))


def _parts(state: Array, runs: int, rows: int, columns: int) -> tuple[Array, Array]:
    """Return views of the clocks (run, entry) and the matrices (matrix, run, output, column)."""
    start = kernels.sgd_state_size(0, 0, columns)
    clock_size = kernels.sgd_state_size(1, 0, columns) - start
    by_run = state[start:].reshape(runs, -1)
    matrices = by_run[:, clock_size:].reshape(runs, -1, rows // runs, columns + 1)
    return by_run[:, :clock_size], matrices.swapaxes(0, 1)


def _method(settings: Settings) -> tuple[float, ...]:
    """What gives the averages, moments and scales in a state their meaning."""
    automatic = SCHEDULES[int(settings["schedule"])] == "auto"
    own = settings["loss"] if automatic else settings["average_from"]
    return automatic, own, settings["rule"], settings["batch_size"]


def resumed_state(
    model: Any, settings: Settings, runs: int, coef: Array, intercept: Array
) -> Array:
    """Return a copy of the model's state that takes in what the user has changed since.

    The schedule keeps its place, unless the method itself has changed.
    """
    version = getattr(model, "state_version_", 0)
    if version > VERSION:
        raise ValueError(
            f"This {type(model).__name__} was saved by a newer Gramian: its state has format "
            f"{version}, and this Gramian reads formats up to {VERSION}. It can still predict. To "
            "train it further, upgrade Gramian, or call fit with warm_start=True."
        )
    if version < VERSION:
        return fresh_state(runs, coef)
    old = model.state_origin_
    if (
        (old["runs"], old["coef"].size) != (runs, coef.size)
        or _method(old["settings"]) != _method(settings)
        or model.t_ <= 1
    ):
        return fresh_state(runs, coef)

    state = np.array(model.state_, dtype=np.float64)
    moved, shifted = coef - old["coef"], intercept - old["intercept"]
    is_edited = np.count_nonzero(moved) or np.count_nonzero(shifted)
    if is_edited or model.t_ != old["t"] or settings["l1"] != old["settings"]["l1"]:
        clocks, matrices = _parts(state, runs, *coef.shape)
        # The model on show may be an average. The iterate keeps its lead over it.
        matrices[_ITERATE] += np.c_[moved, shifted].reshape(matrices.shape[1:])
        matrices[_AVERAGE] = np.c_[coef, intercept].reshape(matrices.shape[1:])
        # An old debt to the L1 penalty would hold at zero what the user has just set free.
        matrices[[_L1_DUE, _L1_PAID]] = 0
        if model.t_ != old["t"]:
            clocks[:, _SAMPLES] = model.t_ - 1
            clocks[:, _STEPS] = (model.t_ - 1) / settings["batch_size"]
    return state


def keep_state(model: Any, state: Array, settings: Settings, runs: int) -> None:
    """Store the state, beside what the model showed then, by which later changes are found."""
    model.state_ = state
    model.state_version_ = VERSION
    model.state_origin_ = {
        "settings": settings,
        "runs": runs,
        "coef": model.coef_.copy(),
        "intercept": model.intercept_.copy(),
        "t": model.t_,
    }
