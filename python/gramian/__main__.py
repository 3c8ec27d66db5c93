"""Run a Python program with Gramian patched into numpy.linalg and scipy.linalg.

Forked child processes inherit the patch; spawned ones run without it. NumPy and SciPy are loaded
before the program starts, so set variables such as OMP_NUM_THREADS outside it.
"""

import argparse
import atexit
import os
import sys

from gramian._launch import launch
from gramian._patch import Patch
from gramian._report import Report


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m gramian",
        usage="%(prog)s [-h] [--report] (script | -m module) [argument ...]",
        description=__doc__,
        allow_abbrev=False,
    )
    parser.add_argument(
        "--report",
        action="store_true",
        help="at exit, list on stderr the calls of this process that Gramian served, "
        "those that fell back, and why",
    )
    parser.add_argument("-m", dest="is_module", action="store_true", help="run a module")
    parser.add_argument("program", nargs=argparse.REMAINDER, help="what to run, and its arguments")
    options = parser.parse_args()
    if not options.program:
        parser.error("name a script, or a module after -m")
    if not (options.is_module or os.path.exists(options.program[0])):
        parser.error(f"can't open file {options.program[0]!r}: no such file or directory")
    return options


def _print_report(report: Report, process: int) -> None:
    if os.getpid() == process:  # a forked child inherits exit handlers
        print(report, file=sys.__stderr__)


def main() -> None:
    options = _parse()
    report = Report()
    if options.report:
        # Registered first, it runs last: after the program's traceback, threads and handlers.
        atexit.register(_print_report, report, os.getpid())
    Patch(report.counting if options.report else None)
    launch(options.program[0], options.program[1:], is_module=options.is_module)


if __name__ == "__main__":
    main()
