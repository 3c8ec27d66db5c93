"""Gives objects from private modules their public address, so that pickles outlive a move."""

import inspect
import sys
from collections.abc import Iterable


def publish(module_name: str, names: Iterable[str]) -> None:
    """Make the named functions and classes of a public module say that they live there."""
    for name in names:
        public = getattr(sys.modules[module_name], name)
        # Doctest passes over a method that is not where its class is.
        methods = filter(inspect.isfunction, vars(public).values())
        for member in (public, *methods):
            member.__module__ = module_name
