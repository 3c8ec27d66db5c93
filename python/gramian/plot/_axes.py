"""What the plots share."""

from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from gramian._arrays import Array

# A user's name for something is never mathematics or TeX.
_LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def labelled(ax: Axes | None, x: object, y: object) -> Axes:
    ax = plt.subplots(layout="constrained")[1] if ax is None else ax
    ax.set_xlabel(str(x), **_LITERAL)
    ax.set_ylabel(str(y), **_LITERAL)
    return ax


def add_legend(ax: Axes, handles: Sequence[Any], names: Iterable[object]) -> None:
    """Add to the legend. Names are set last, or one that starts with "_" would be dropped."""
    if earlier := ax.get_legend():
        handles = [*earlier.legend_handles, *handles]
        names = [*(text.get_text() for text in earlier.get_texts()), *names]
    texts = ax.legend(handles, ["name"] * len(handles), fontsize="small").get_texts()
    for text, name in zip(texts, names, strict=True):
        text.set(text=str(name), **_LITERAL)


def grid_around(points: Array, size: int) -> tuple[Array, Array]:
    """Return the coordinates of a grid that covers points of the plane, with a margin."""
    if size < 2:
        raise ValueError(f"size must be at least 2, not {size}.")
    low, high = points.min(axis=0), points.max(axis=0)
    margin = np.where(high > low, (high - low) / 8, np.maximum(abs(low) / 8, 1))
    across, up = np.meshgrid(*np.linspace(low - margin, high + margin, size).T)
    return across, up
