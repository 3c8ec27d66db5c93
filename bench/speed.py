"""Runs a speed case and sums it up against its target."""

from statistics import geometric_mean

from bench import timing
from bench.case import OURS, Problem, SpeedCase, Target
from bench.inputs import Settings, Shape
from bench.machine import Machine, equal_threads
from bench.results import Figure, Result, SpeedRow


def run(case: SpeedCase, settings: Settings, machine: Machine) -> Result:
    inputs = settings.inputs(case.name)
    shapes = case.shapes(inputs)
    problems = [case.build(inputs, **shape) for shape in shapes]
    with equal_threads(settings.threads):  # Building may have loaded more libraries.
        timings = timing.alternate(problems, timing.QUICK if settings.quick else timing.FULL)
    rows = [make_row(*each, machine) for each in zip(shapes, problems, timings, strict=True)]
    return Result(case.name, rows, summarize(rows, target_in_force(case.target, settings)))


def target_in_force(target: Target, settings: Settings) -> Target:
    if (settings.dtype, settings.order, settings.threads) == ("float64", "C", None):
        return target
    return Target(worst_ratio=min(target.worst_ratio, 1.0))


def make_row(
    shape: Shape, problem: Problem, timings: dict[str, timing.Timing], machine: Machine
) -> SpeedRow:
    seconds = {library: timed.median_seconds for library, timed in timings.items()}

    def share(work: float | None, limit: float) -> float | None:
        return None if work is None else work / seconds[OURS] / limit

    return SpeedRow(
        shape,
        seconds,
        residuals={library: timed.worst_residual for library, timed in timings.items()},
        ratio=min(seconds[peer] for peer in seconds if peer != OURS) / seconds[OURS],
        peak_share=share(problem.flops, machine.peak_flops),
        bandwidth_share=share(problem.bytes_read, machine.bytes_per_second),
        notes=problem.notes,
    )


def summarize(rows: list[SpeedRow], target: Target) -> list[Figure]:
    """Sum up rows that are in order of size."""
    ratios = [row.ratio for row in rows]
    figures = [
        Figure("mean", geometric_mean(ratios), "ratio", target.mean_ratio),
        Figure("worst", min(ratios), "ratio", target.worst_ratio),
    ]
    if shares := [row.peak_share for row in rows if row.peak_share is not None]:
        figures.append(Figure("peak", geometric_mean(shares), "share", target.mean_peak_share))
        if target.largest_peak_share is not None:
            figures.append(Figure("at largest", shares[-1], "share", target.largest_peak_share))
    if shares := [row.bandwidth_share for row in rows if row.bandwidth_share is not None]:
        figures.append(Figure("bandwidth", geometric_mean(shares), "share"))
    return figures
