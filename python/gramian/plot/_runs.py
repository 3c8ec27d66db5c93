"""Plots of what `gramian.optimize` records."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from gramian._arrays import Array
from gramian.optimize import History
from gramian.plot._axes import add_legend, grid_around, labelled

_AXES = {"iteration": "iteration", "time": "seconds", "evaluations": "evaluations"}
_LARGEST = 1e150  # Axes and contours overflow well before floats do.


def _history_of(run: Any) -> Any:
    return getattr(run, "history", run)


def _named(runs: Any) -> Mapping[object, Any]:
    """A result is itself a mapping, so it is told from a mapping of results by its history."""
    if isinstance(_history_of(runs), History) or not isinstance(runs, Iterable):
        runs = [runs]
    if not isinstance(runs, Mapping):
        runs = list(runs)
        names = [getattr(run, "method", "run") for run in runs]
        named = enumerate(zip(names, runs, strict=True), 1)
        runs = {(f"{name} {i}" if names.count(name) > 1 else name): run for i, (name, run) in named}
    if not runs or not all(isinstance(_history_of(run), History) for run in runs.values()):
        raise TypeError("runs must be a result of gramian.optimize, or a list or dict of them.")
    return dict(runs)


def _histories(runs: Any) -> dict[object, History]:
    return {name: _history_of(run) for name, run in _named(runs).items()}


def _finite(values: list[Array]) -> Array:
    joined = np.concatenate(values)
    return np.asarray(joined[np.isfinite(joined)])


def _least_value(runs: Iterable[Any]) -> float:
    """An iterate that breaks a constraint can lie below the optimum, so answers count first."""
    answers = [run.history.objective[-1:] for run in runs if getattr(run, "success", False)]
    return float(
        _finite(answers or [_history_of(run).objective for run in runs]).min(initial=np.inf)
    )


def convergence(
    runs: Any,
    by: str = "iteration",
    *,
    gradient: bool = False,
    optimum: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot how far each run's objective is from the optimum, on a logarithmic scale.

    Parameters
    ----------
    runs : OptimizeResult, or a list or dict of them
        The keys of a dict name the runs.
    by : {"iteration", "time", "evaluations"}
    gradient : bool
        Plot the gradient's norm instead.
    optimum : float, optional
        By default, the least answer of a run that succeeded, or else the least value of any.
        Values that reach it are drawn at rounding level.
    """
    if by not in _AXES:
        raise ValueError(f"by must be one of {', '.join(map(repr, _AXES))}, not {by!r}.")
    histories = _histories(runs := _named(runs))
    optimum = _least_value(runs.values()) if optimum is None else optimum
    ax = labelled(ax, _AXES[by], "gradient norm" if gradient else "|objective − optimum|")
    lines = []
    for history in histories.values():
        with np.errstate(invalid="ignore"):
            gaps = history.gradient_norm if gradient else abs(history.objective - optimum)
        gaps = np.where(gaps < _LARGEST, gaps, np.nan)
        noise = 0 if gradient else np.finfo(float).eps * abs(optimum)
        floor = noise or gaps[gaps > 0].min(initial=1) / 10
        along = np.arange(len(history)) if by == "iteration" else getattr(history, by)
        lines += ax.plot(along, np.maximum(gaps, floor), marker="." if len(history) < 60 else "")
    ax.set_yscale("log")
    add_legend(ax, lines, histories)
    return ax


def _histogram(values: dict[object, Array], bins: Array, name: str, ax: Axes | None) -> Axes:
    ax = labelled(ax, name, "share of iterations")
    width, bars = 0.9 * np.diff(bins) / len(values), []
    for i, each in enumerate(values.values()):
        shares = np.histogram(each, bins)[0] / max(len(each), 1)
        bars.append(ax.bar(bins[:-1] + i * width, shares, width, align="edge"))
    add_legend(ax, bars, values)
    return ax


def step_sizes(runs: Any, *, ax: Axes | None = None) -> Axes:
    """Draw a histogram of the steps that each run took. `runs` are as for `convergence`."""
    steps = {name: h.step[1:][h.step[1:] > 0] for name, h in _histories(runs).items()}
    every = _finite(list(steps.values()))
    low, high = (every.min(), every.max()) if len(every) else (1, 1)
    ax = _histogram(steps, np.geomspace(low / 1.5, high * 1.5, 16), "step", ax)
    ax.set_xscale("log")
    return ax


def evaluations(runs: Any, *, ax: Axes | None = None) -> Axes:
    """Draw a histogram of the calls of the objective in an iteration, for `runs` as above."""
    counts = {name: np.diff(h.evaluations) for name, h in _histories(runs).items()}
    most = max(each.max(initial=1) for each in counts.values())
    bins = np.arange(0, most + 2 + most // 50, 1 + most // 50) - 0.5
    ax = _histogram(counts, bins, "evaluations in an iteration", ax)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return ax


def path(fun: Callable[[Array], Any], runs: Any, *, size: int = 80, ax: Axes | None = None) -> Axes:
    """Draw the iterates of runs in two variables over the contours of their objective.

    `fun` is called at each point of a grid that is `size` wide. `runs` are as for `convergence`.
    """
    trails = {}
    for name, history in _histories(runs).items():
        if history.x is None or history.x.shape[1] != 2:
            raise ValueError(f"A path needs the iterates of two variables, and {name!r} has not.")
        trails[name] = history.x[(np.abs(history.x) < _LARGEST).all(axis=1)]
    across, up = grid_around(np.concatenate(list(trails.values())), size)

    def height(point: Array) -> float:
        found = fun(point)
        value = found[0] if isinstance(found, tuple) else found  # with its gradient
        return float(np.asarray(value).item())

    with np.errstate(all="ignore"):
        heights = np.ma.masked_invalid(np.apply_along_axis(height, 2, np.dstack([across, up])))
    ax = labelled(ax, "x[0]", "x[1]")
    if heights.count():
        # Quantiles spread the lines evenly, however steep the walls.
        levels = np.unique(np.quantile(heights.compressed(), np.linspace(0.05, 0.98, 16) ** 2))
        ax.contour(across, up, heights, levels, colors="0.7", linewidths=0.7, linestyles="solid")
    lines = [ax.plot(*trail.T, marker=".", markersize=4)[0] for trail in trails.values()]
    add_legend(ax, lines, trails)
    return ax
