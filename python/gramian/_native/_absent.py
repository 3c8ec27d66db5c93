"""Stands in for a missing compiled module: every kernel declines its arguments."""

from collections.abc import Callable

compiler = "none"


def get_num_threads() -> int:
    return 1


def __getattr__(name: str) -> Callable[..., None]:
    if name.startswith("__"):
        raise AttributeError(name)
    return lambda *arguments: None
