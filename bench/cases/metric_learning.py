"""ITML against metric-learn, on the same pairs, prior and bounds."""

from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import sklearn.utils

from bench.case import OURS, Problem, SpeedCase, Target
from bench.inputs import Inputs, Shape
from bench.residuals import THRESHOLD
from gramian.metric_learning import ITML, logdet_divergence


def _metric_learn() -> Any:
    """metric-learn 0.7 passes scikit-learn an argument by its old name."""
    checks = import_module("metric_learn._util")
    for name in ("check_array", "check_X_y"):
        check = getattr(sklearn.utils, name)
        setattr(checks, name, partial(_renamed, check))
    return import_module("metric_learn")


def _renamed(check: Any, *args: Any, force_all_finite: bool = True, **options: Any) -> Any:
    return check(*args, ensure_all_finite=force_all_finite, **options)


def itml(inputs: Inputs, n: int, d: int, classes: int) -> Problem:
    y = np.arange(n) % classes
    draw = inputs.rng.standard_normal
    x = inputs.arrange(draw((n, d)) + 3 / d**0.5 * draw((classes, d))[y])
    drawn = ITML(prior="identity", random_state=0).fit(x, y)
    pairs, signs, bounds = x[drawn.pairs_], drawn.pair_labels_, drawn.bounds_
    z = pairs[:, 0] - pairs[:, 1]

    def objective(model: Any) -> float:
        a = model.get_mahalanobis_matrix()
        ratios = ((z @ a) * z).sum(axis=1) / np.where(signs > 0, *bounds**2)
        missed = ratios[signs * (ratios - 1) > 0]
        return logdet_divergence(a, np.eye(d)) + float((missed - np.log(missed) - 1).sum())

    calls = {OURS: partial(ITML(prior="identity", bounds=bounds).fit, pairs, signs)}
    calls["metric-learn"] = partial(_metric_learn().ITML().fit, pairs, signs, bounds**2)
    aim = objective(calls["metric-learn"]())
    return Problem({**calls}, lambda model: THRESHOLD * max(objective(model) / aim - 1, 0) / 1e-6)


def _shapes(_: Inputs) -> list[Shape]:
    sizes = [(180, 13, 3), (600, 4, 2), (1500, 60, 4), (900, 250, 3)]
    return [{"n": n, "d": d, "classes": classes} for n, d, classes in sizes]


CASES = [SpeedCase("itml", itml, _shapes, Target(20))] if find_spec("metric_learn") else []
