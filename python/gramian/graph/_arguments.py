"""Checks of the arguments that graph functions share."""

import numbers
from typing import Any

import numpy as np

from gramian._arrays import Array
from gramian._trouble import warn
from gramian.graph._adjacency import Graph

MOST_PRODUCTS = 100_000


def choice(value: Any, name: str, options: tuple[str, ...]) -> int:
    if not (isinstance(value, str) and value in options):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}.")
    return options.index(value)


def count(value: Any, name: str, most: int = 2**62) -> int:
    if not (isinstance(value, numbers.Integral) and 1 <= int(value) <= most):
        limits = "a positive integer" if most == 2**62 else f"an integer from 1 to {most}"
        raise ValueError(f"{name} must be {limits}, not {value!r}.")
    return int(value)


def fraction(value: Any, name: str) -> float:
    if not (isinstance(value, numbers.Real) and 0 <= float(value) < 1):
        raise ValueError(f"{name} must be at least 0 and less than 1, not {value!r}.")
    return float(value)


def node_weights(graph: Graph, values: Any, name: str) -> Array:
    """Return non-negative weights of which the largest is 1. None weighs all nodes alike."""
    if values is None:
        return np.ones(graph.size)
    weights = graph.per_node(values, name, 0.0)
    if weights.dtype.kind not in "biuf" or not 0 <= weights.min() <= weights.max() < np.inf:
        raise ValueError(f"{name} must hold finite, non-negative numbers.")
    if not weights.any():
        raise ValueError(f"{name} must be positive at some node.")
    return np.asarray(weights.astype(np.float64) / weights.max())


def warn_unconverged(name: str, advice: str) -> None:
    from sklearn.exceptions import ConvergenceWarning

    warn(f"{name} did not converge. {advice}", ConvergenceWarning)
