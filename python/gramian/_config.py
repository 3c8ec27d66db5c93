"""What this installation is and how it is set up."""

from typing import Any, Literal, overload

from gramian import _native
from gramian._threads import get_num_threads

__version__ = "0.3.0"


@overload
def show_config(mode: Literal["stdout"] = "stdout") -> None: ...
@overload
def show_config(mode: Literal["dicts"]) -> dict[str, Any]: ...
def show_config(mode: str = "stdout") -> dict[str, Any] | None:
    """Print the version, instruction set, thread count and compiler.

    Parameters
    ----------
    mode : {"stdout", "dicts"}
        With "dicts", return them as a dictionary instead.

    Examples
    --------
    >>> show_config(mode="dicts")["threads"] >= 1
    True
    """
    config = {
        "version": __version__,
        "instruction_set": _native.instruction_set,
        "available_instruction_sets": list(_native.available_instruction_sets),
        "threads": get_num_threads(),
        "compiler": _native.kernels.compiler,
    }
    if mode == "dicts":
        return config
    if mode != "stdout":
        raise ValueError(f"mode must be 'stdout' or 'dicts', not {mode!r}")
    for key, value in config.items():
        print(f"{key + ':':28}{', '.join(value) if isinstance(value, list) else value}")
    return None
