"""Results as text and as JSON."""

import json
from dataclasses import asdict

from bench.inputs import Settings
from bench.machine import Machine
from bench.results import Figure, MemoryRow, Result, Row, SpeedRow, wrong_libraries


def header(settings: Settings, machine: Machine) -> str:
    ours = machine.gramian
    versions = ", ".join(f"{name} {version}" for name, version in machine.versions.items())
    blas = ", ".join(" ".join(filter(None, pool.values())) for pool in machine.blas)
    overrides = " ".join(f"{name}={value}" for name, value in machine.overrides.items())
    return (
        f"seed {settings.seed}, {settings.dtype}, {settings.order} order, "
        f"threads: {ours['threads']}{', quick' if settings.quick else ''}\n"
        f"{machine.cpu}: FMA peak {machine.peak_flops / 1e9:.0f} GFLOP/s, "
        f"memory {machine.bytes_per_second / 1e9:.0f} GB/s\n"
        f"gramian {ours['version']} ({ours['instruction_set']}), {versions}; BLAS: {blas}\n"
        f"overrides in the environment: {overrides or 'none'}"
    )


def details(result: Result) -> str:
    """Tabulate a case, with a line per shape."""
    rows = [_cells(row) for row in result.rows]
    titles = list(dict.fromkeys(title for row in rows for title in row))
    lines = [[result.name, *titles[1:]], *([row.get(t, "") for t in titles] for row in rows)]
    width = max(26, *(len(line[0]) for line in lines))
    table = [f"{line[0]:<{width}}" + "".join(f"{c:>11}" for c in line[1:]) for line in lines]
    notes = [f"    {n}" for row in result.rows if isinstance(row, SpeedRow) for n in row.notes]
    return "\n".join(table + notes)


def summary(results: list[Result]) -> str:
    """Tabulate a run, with a line per case."""
    width = max(len(result.name) for result in results)
    lines = ["Summary: means are geometric, targets are in brackets, and * marks a miss"]
    for result in results:
        figures = "".join(f"{_describe(figure):<24}" for figure in result.figures)
        lines.append(f"{result.name:<{width}}  {result.verdict:<8}{figures}".rstrip())
    return "\n".join(lines)


def to_json(settings: Settings, machine: Machine, results: list[Result]) -> str:
    cases = [asdict(result) | {"verdict": result.verdict} for result in results]
    run = {"settings": asdict(settings), "machine": asdict(machine), "cases": cases}
    return json.dumps(run, indent=1) + "\n"


def _cells(row: Row) -> dict[str, str]:
    cells = {"shape": "  " + " ".join(f"{name}={size}" for name, size in row.shape.items())}
    if isinstance(row, MemoryRow):
        sizes = row.extra_bytes | {"allowed": row.allowed_bytes}
        cells |= {title: _quantity(size, "bytes") for title, size in sizes.items()}
    else:
        cells |= {library: _duration(seconds) for library, seconds in row.seconds.items()}
        cells["ratio"] = _quantity(row.ratio, "ratio")
        shares = {"FMA peak": row.peak_share, "bandwidth": row.bandwidth_share}
        cells |= {title: _quantity(share, "share") for title, share in shares.items() if share}
    return cells | dict.fromkeys(wrong_libraries(row), "WRONG")


def _describe(figure: Figure) -> str:
    bound = figure.at_most if figure.at_least is None else figure.at_least
    target = "" if bound is None else f" [{_quantity(bound, figure.unit)}]"
    return (
        f"{figure.name} {_quantity(figure.value, figure.unit)}{target}{'' if figure.met else '*'}"
    )


def _quantity(value: float, unit: str) -> str:
    if unit == "bytes":
        return f"{value / 1e6:.0f} MB"
    return f"{value:.0%}" if unit == "share" else f"{value:.2f}x"


def _duration(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{seconds * 1e6:.2f} us"
    return f"{seconds * 1e3:.2f} ms" if seconds < 1 else f"{seconds:.2f} s"
