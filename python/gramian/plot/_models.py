"""Plots of fitted models."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_array, check_consistent_length, column_or_1d

from gramian.linalg import svdvals
from gramian.plot._axes import add_legend, grid_around, labelled

_MOST_NAMES = 10


def decision_boundary(
    model: Any, X: Any, y: ArrayLike | None = None, *, size: int = 300, ax: Axes | None = None
) -> Axes:
    """Colour the plane by what a classifier or clusterer of two features predicts, under X.

    Points take the colour of `y`, or of their prediction. The grid is `size` wide.
    """
    points = check_array(X, dtype=[np.float64, np.float32], input_name="X")
    if points.shape[1] != 2:
        raise ValueError(f"A decision boundary needs 2 features, but X has {points.shape[1]}.")
    across, up = grid_around(points.astype(np.float64), size)
    names = list(getattr(X, "columns", ["feature 0", "feature 1"]))
    grid: Any = np.column_stack([across.ravel(), up.ravel()]).astype(points.dtype)
    if hasattr(X, "columns"):  # The model may know its columns by name.
        grid = type(X)(dict(zip(names, grid.T, strict=True)))
    labels = column_or_1d(model.predict(X) if y is None else y)
    check_consistent_length(points, labels)
    classes, numbers = np.unique(np.concatenate([labels, model.predict(grid)]), return_inverse=True)
    if len(classes) > 100:
        raise ValueError(f"There are {len(classes)} labels: is the model a regressor?")
    few = len(classes) <= 10
    colours = colormaps["tab10" if few else "turbo"](
        np.arange(len(classes)) if few else np.linspace(0, 1, len(classes))
    )

    ax = labelled(ax, *names)
    regions = numbers[len(labels) :].reshape(across.shape)
    shades = ListedColormap(1 - (1 - colours) * 0.3)
    ax.pcolormesh(across, up, regions, cmap=shades, vmin=-0.5, vmax=len(classes) - 0.5)
    ax.scatter(
        points[:, 0],
        points[:, 1],
        c=colours[numbers[: len(labels)]],
        s=14,
        edgecolors="w",
        linewidths=0.4,
    )
    if few:
        add_legend(ax, [Patch(color=colour) for colour in colours], classes)
    return ax


def regularization_path(
    alphas: ArrayLike,
    coefs: ArrayLike,
    names: Sequence[object] | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Plot each coefficient against the penalty, as `lasso_path` returns them.

    `coefs` has a row for each feature. The ten largest are coloured and named.
    """
    penalties, paths = column_or_1d(alphas), check_array(coefs, input_name="coefs")
    named = [f"feature {j}" for j in range(len(paths))] if names is None else list(names)
    if paths.shape != (len(named), len(penalties)):
        raise ValueError(
            f"coefs must have a row for each of {len(named)} names and a column for each of "
            f"{len(penalties)} alphas, but has shape {paths.shape}."
        )
    sizes = np.abs(paths).max(axis=1)
    order = np.argsort(-sizes, kind="stable")[: max(np.count_nonzero(sizes), 1)]
    ax = labelled(ax, "alpha", "coefficient")
    ax.plot(penalties, paths[order[_MOST_NAMES:]].T, color="0.8", linewidth=0.8)
    lines = ax.plot(penalties, paths[order[:_MOST_NAMES]].T)
    add_legend(ax, lines, [named[j] for j in order[:_MOST_NAMES]])
    ax.set_xscale("log" if (penalties > 0).all() else "linear")
    return ax


def spectrum(values: Any, *, ax: Axes | None = None) -> Axes:
    """Plot, from the largest down: values, a matrix's singular values, or those of a fitted model.

    The scale is logarithmic if all are positive.
    """
    name = "value"
    for attribute in ("singular_values_", "eigenvalues_"):
        if hasattr(values, attribute):
            values, name = getattr(values, attribute), attribute[:-2].replace("_", " ")
    if hasattr(values, "fit"):
        raise ValueError(
            f"This {type(values).__name__} has no singular_values_ or eigenvalues_. Is it fitted?"
        )
    values = check_array(values, dtype=np.float64, ensure_2d=False, input_name="values")
    if values.ndim == 2:
        values, name = svdvals(values), "singular value"
    ax = labelled(ax, "rank", name)
    ax.plot(np.arange(1, len(values) + 1), np.sort(values)[::-1], marker=".")
    ax.set_yscale("log" if (values > 0).all() else "linear")
    return ax
