"""The parameters of the SGD estimators: which are valid, and what they tell the kernel."""

from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from sklearn.utils._param_validation import Hidden, Interval, StrOptions

from gramian._native.flags import LOSSES, SCHEDULES, STEP_RULES

Settings: TypeAlias = dict[str, float]

# Losses of all the classes' scores at once, and what each comes to with two classes.
JOINT_LOSSES = {"softmax": "logistic", "weston_watkins": "hinge"}

_OTHER_NAMES = {"squared_error": "squared", "log_loss": "logistic", **JOINT_LOSSES}
_PASSIVE_AGGRESSIVE = {"pa1", "pa2"}


def constraints(twin: Any, *, more_losses: bool = False) -> dict[str, Any]:
    """Extend the constraints of the scikit-learn class of the same name."""
    allowed = {
        **twin._parameter_constraints,
        "learning_rate": [StrOptions(set(SCHEDULES)), Hidden(StrOptions(_PASSIVE_AGGRESSIVE))],
        "eta0": [Interval(Real, 0, None, closed="neither"), None],
        "optimizer": [StrOptions(set(STEP_RULES))],
        "momentum": [Interval(Real, 0, 1, closed="left")],
        "batch_size": [Interval(Integral, 1, None, closed="left")],
    }
    if more_losses:
        allowed["loss"] = [StrOptions({*twin.loss_functions, *JOINT_LOSSES})]
    return allowed


def _schedule(model: Any) -> str:
    name: str = model.learning_rate
    if name in _PASSIVE_AGGRESSIVE:
        raise ValueError(
            f"learning_rate={name!r} is not supported. Use 'auto', which also keeps a step from "
            "overshooting its sample, or the scikit-learn estimator."
        )
    # These have a meaning only in scikit-learn's rules, so to give one is to ask for its rule.
    usual, _ = model._usual_rule
    if name == "auto" and (
        model.eta0 is not None
        or model.average > 1
        or (usual == "invscaling" and model.power_t != 0.25)
    ):
        return str(usual)
    return name


def _penalty_weights(model: Any) -> tuple[float, float]:
    if model.penalty is None:
        return 0.0, 0.0
    share = model.l1_ratio if model.penalty == "elasticnet" else float(model.penalty == "l1")
    if share is None:
        raise ValueError("penalty='elasticnet' needs a number for l1_ratio, not None.")
    return model.alpha * share, model.alpha * (1 - share)


def _seed(random_state: Any) -> int:
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    # None draws from NumPy's global stream, so that `np.random.seed` has its usual effect.
    return int((np.random if random_state is None else random_state).random() * 2**53)


def kernel_settings(model: Any) -> Settings:
    """Translate parameters that have passed their constraints, and refuse bad combinations."""
    schedule = _schedule(model)
    eta0 = model._usual_rule[1] if model.eta0 is None else model.eta0
    if schedule == "optimal":
        if model.alpha == 0:
            raise ValueError(
                "alpha must be > 0 under the 'optimal' learning_rate, which divides by it. "
                "Use learning_rate='auto' with eta0=None, or another schedule."
            )
        eta0 = model.alpha  # where the kernel finds alpha if there is no penalty
    l1, l2 = _penalty_weights(model)
    return {
        "loss": LOSSES.index(_OTHER_NAMES.get(model.loss, model.loss)),
        "epsilon": model.epsilon,
        "l1": l1,
        "l2": l2,
        "fit_intercept": int(model.fit_intercept),
        "shuffle": int(model.shuffle),
        "schedule": SCHEDULES.index(schedule),
        "eta0": eta0,
        "power_t": model.power_t,
        "rule": STEP_RULES.index(model.optimizer),
        "momentum": model.momentum,
        "batch_size": model.batch_size,
        "average_from": int(model.average),
        "patience": model.n_iter_no_change,
        "seed": _seed(model.random_state),
    }
