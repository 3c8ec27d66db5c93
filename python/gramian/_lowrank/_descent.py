"""Gradient descent with Nesterov's momentum, at a bold driver's pace."""

from collections.abc import Callable, Iterator

import numpy as np

from gramian._arrays import Array


def descend(evaluate: Callable[[Array], tuple[float, Array]], x: Array) -> Iterator[float]:
    """Move x downhill, in place, and yield the objective after each step that is kept.

    `evaluate` returns the objective at a point, and its gradient over its guessed curvature.
    """
    value, direction = evaluate(x)
    step, run = 0.5, 0
    behind = x.copy()
    while step > 1e-12:
        plain = x - step * direction
        trial = plain + run / (run + 3) * (plain - behind)
        trial_value, trial_direction = evaluate(trial)
        if not trial_value <= value:
            # Momentum is the likelier cause of a rise, until it has been dropped.
            step, run = step * (0.8 if run else 0.5), 0
            continue
        np.copyto(x, trial)
        value, direction, behind = trial_value, trial_direction, plain
        step, run = step * 1.05, run + 1
        yield value
    while True:
        yield value
