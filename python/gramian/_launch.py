"""Runs a program as `python` itself would.

`runpy.run_path` and `run_module` put the old `__main__` back when they return, which is too soon
for threads and exit handlers that pickle or spawn.
"""

import builtins
import os
import pkgutil
import runpy
import sys
from importlib.machinery import SourceFileLoader, SourcelessFileLoader
from types import ModuleType, TracebackType

# What the interpreter calls for -m, and for a folder or zip file.
_run_module_as_main = runpy._run_module_as_main  # type: ignore[attr-defined]


def launch(target: str, arguments: list[str], *, is_module: bool) -> None:
    """Run `target` as `__main__`, in a process that was started with ``python -m``."""
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__builtins__=builtins)
    if sys.version_info < (3, 14):
        main.__annotations__ = {}
    sys.argv = ["-m" if is_module else target, *arguments]
    path = os.path.join(os.getcwd(), target)
    if not (is_module or sys.flags.safe_path):
        del sys.path[0]  # the working directory
    try:
        if is_module:
            _run_module_as_main(target)
        elif pkgutil.get_importer(path):
            sys.path.insert(0, path)
            _run_module_as_main("__main__", alter_argv=False)
        else:
            if not sys.flags.safe_path:
                sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
            is_compiled = path.endswith(".pyc")
            loader = (SourcelessFileLoader if is_compiled else SourceFileLoader)("__main__", path)
            vars(main).update(__file__=path, __cached__=None, __loader__=loader)
            with open(path, "rb") as file:
                code = pkgutil.read_code(file) if is_compiled else file.read()
            if isinstance(code, bytes):
                code = compile(code, path, "exec")
            exec(code, vars(main))
    except BaseException as error:
        # The interpreter must end the process itself: after Ctrl-C it does so by a signal.
        _start_traceback_at(error.__traceback__ and error.__traceback__.tb_next)
        raise


def _start_traceback_at(first: TracebackType | None) -> None:
    programs_hook = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, _: TracebackType | None) -> None:
        sys.excepthook = programs_hook
        programs_hook(kind, error.with_traceback(first), first)

    sys.excepthook = hook
