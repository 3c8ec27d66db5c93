"""Time Gramian against its peers, check every result, and compare the figures with the targets.

The exit status is 1 if an answer was wrong. A missed target is only reported. For fair ratios,
run with OPENBLAS_CORETYPE and OPENBLAS_L2_SIZE unset: they can hold the peers to slower kernels.
"""

import argparse
import secrets
from collections.abc import Sequence
from pathlib import Path

from bench import cases, machine, memory, report, speed
from bench.case import Case, SpeedCase
from bench.inputs import Settings
from bench.results import Result


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_args(arguments)
    if options.seed < 0:
        parser.error("--seed cannot be negative")
    if options.threads is not None and options.threads < 1:
        parser.error("--threads must be at least 1")
    if not options.output.parent.is_dir():
        parser.error(f"--output: there is no directory {options.output.parent}")
    selected = cases.matching(options.pattern)
    if not selected:
        parser.error(f"no case matches {' or '.join(options.pattern)}; --list names them all")
    if options.list:
        print("\n".join(case.name for case in selected))
        return 0

    settings = Settings(options.seed, options.dtype, options.order, options.threads, options.quick)
    with machine.equal_threads(settings.threads):
        results = _run(selected, settings, options.output)
    if results:
        print(f"\n{report.summary(results)}\n\nWrote {options.output} (seed {settings.seed})")
    return int(any(result.verdict == "wrong" for result in results))


def _run(selected: list[Case], settings: Settings, output: Path) -> list[Result]:
    host = machine.measure()
    print(report.header(settings, host), flush=True)
    results = []
    for case in selected:
        if isinstance(case, SpeedCase):
            results.append(speed.run(case, settings, host))
        elif memory.SUPPORTED:
            results.append(memory.run(case, settings))
        else:
            print(f"\n{case.name}: skipped, since measuring peak memory needs Linux")
            continue
        print(f"\n{report.details(results[-1])}", flush=True)
        # Written after every case, so that an interrupted run keeps what it measured.
        output.write_text(report.to_json(settings, host, results))
    return results


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    add("pattern", nargs="*", help="part of a case's name, with * as a wildcard (default: all)")
    add("--list", action="store_true", help="name the matching cases and run nothing")
    add("--seed", type=int, default=secrets.randbelow(10**6), help="default: a fresh one")
    add("--dtype", choices=["float64", "float32"], default="float64")
    add("--order", choices=["C", "F"], default="C")
    add("--threads", type=int, help="for Gramian and its peers alike (default: all cores)")
    add("--quick", action="store_true", help="a third of the sizes, and fewer rounds")
    add("--output", type=Path, default=Path("bench-results.json"), help="default: %(default)s")
    return parser
