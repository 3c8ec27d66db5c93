"""Gives objects from private modules their public address, so that pickles outlive a move."""

import sys
from collections.abc import Iterable


def publish(module_name: str, names: Iterable[str]) -> None:
    """Make the named functions and classes of a public module say that they live there."""
    for name in names:
        getattr(sys.modules[module_name], name).__module__ = module_name
