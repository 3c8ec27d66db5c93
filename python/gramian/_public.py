"""Gives objects from private modules their public address, so that pickles outlive a move."""

import inspect
import sys
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any


def publish(module_name: str, names: Iterable[str]) -> None:
    """Make the named functions and classes of a public module say that they live there."""
    for name in names:
        public = getattr(sys.modules[module_name], name)
        # Doctest passes over a method that is not where its class is.
        methods = filter(inspect.isfunction, vars(public).values())
        for member in (public, *methods):
            member.__module__ = module_name


def mirror(
    module_name: str, own: Iterable[str], peer_name: str
) -> tuple[list[str], Callable[[str], Any]]:
    """Publish a module's `own` names, and return an `__all__` and a `__getattr__` for it.

    They add the names that only the peer module has.
    """
    publish(module_name, own)
    peer = import_module(peer_name)
    names = list(dict.fromkeys([*own, *peer.__all__]))

    def borrow(name: str) -> Any:
        if name not in names:
            raise AttributeError(f"module {module_name!r} has no attribute {name!r}")
        return getattr(peer, name)

    return names, borrow
