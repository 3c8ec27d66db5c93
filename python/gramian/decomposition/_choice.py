"""Chooses between the direct method, Lanczos and a randomized sketch, by their estimated times."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from gramian._arrays import Array
from gramian._data import Features, as_matrix, shape_of
from gramian._native import kernels
from gramian.decomposition._direct import Axes, Request, direct_axes
from gramian.decomposition._levelling import levelled
from gramian.iterative._truncated import leading_singular_triplets, randomized_triplets

# A converged answer is worth this much more time than a sketch.
_PREFERENCE = 1.3
_ALWAYS_DIRECT = 64


class Sketch(NamedTuple):
    """The effort of the randomized method, where the user's parameters allow it."""

    oversamples: int
    power_steps: int


def find_axes(
    x: Features, request: Request, *, centre: bool, sketch: Sketch | None, tol: float, seed: Any
) -> Axes:
    """Return the leading right singular vectors of X, or of X less its means.

    The largest entry of each is positive, as in scikit-learn.
    """
    count = request.amount
    is_few = isinstance(count, int) and 0 < 3 * count < min(shape_of(x)) > _ALWAYS_DIRECT
    times = _times(x, int(count), sketch) if is_few else {"direct": 0.0}
    method = min(times, key=times.__getitem__)
    if method != "direct":
        return _iterate(
            x, int(count), centre, sketch if method == "randomized" else None, tol, seed
        )
    axes = direct_axes(x, request, centre=centre)
    return axes._replace(vectors=_oriented(axes.vectors))


def _iterate(
    x: Features, count: int, centre: bool, sketch: Sketch | None, tol: float, seed: Any
) -> Axes:
    rows, columns = shape_of(x)
    means, deviations = kernels.column_moments(x, None)
    x, shifts = levelled(x, means, deviations) if centre else (x, None)
    options: dict[str, Any] = {
        "means": shifts,
        "seed": 0 if seed is None else int(check_random_state(seed).randint(2**31 - 1)),
    }
    if sketch:
        # On tall data, scikit-learn's components have seen one product more than its steps say.
        steps = sketch.power_steps + (rows >= columns)
        options |= {"oversamples": sketch.oversamples, "power_steps": steps}
        _, values, vt = randomized_triplets(as_matrix(x), count, **options)
    else:
        _, values, vt = leading_singular_triplets(as_matrix(x), count, tol=tol, **options)
    scatter = rows * float(np.square(deviations).sum())
    squares = np.square(values, dtype=np.float64)
    return Axes(squares, vt.T, means, scatter, "randomized" if sketch else "lanczos")


def _times(x: Features, count: int, sketch: Sketch | None) -> dict[str, float]:
    """Estimate nanoseconds, from the shape and the number of entries alone."""
    short, long = sorted(shape_of(x))
    width = count + (sketch.oversamples if sketch else 0)
    if isinstance(x, tuple):
        entries = len(x[0])
        gram = 0.7 * entries**2 / long + 5 * short**2
        times_vector, times_block = 0.6 * entries, 0.15 * entries * (width + 4)
    else:
        gram = 0.009 * long * short**2
        times_vector, times_block = 0.2 * x.size, 0.02 * x.size * (width + 20)
        if x.dtype == np.float32:  # as are the products of its sketch
            times_block /= 2
    # Lanczos takes half as many steps on a falling spectrum, and several times more on a flat one.
    steps = 3 * count + 60
    times = {
        "direct": gram + short**2 * (0.03 * short + 0.03 * count + 12),
        "lanczos": steps * (2 * times_vector + 0.3 * short * (2 * count + 20)) + 2e5,
    }
    if sketch:
        step = 2 * times_block + 0.04 * (short + long) * width**2
        times["randomized"] = _PREFERENCE * (sketch.power_steps + 1.5) * step + 5e5
    return times


def _oriented(vectors: Array) -> Array:
    """Make the largest entry of each column positive."""
    leading = vectors[np.abs(vectors).argmax(0), np.arange(vectors.shape[1])]
    oriented: Array = np.multiply(vectors, np.copysign(1.0, leading), order="C")
    return oriented
