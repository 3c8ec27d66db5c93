"""The second chance for a call that a kernel declined: clean its arrays, or hand it to the peer."""

import functools
import inspect
import os
from collections.abc import Callable
from contextvars import ContextVar
from types import ModuleType
from typing import Any, TypeVar, cast

from gramian._arrays import Array, Unsupported
from gramian._stand_in import StandIn

Result = TypeVar("Result")

# Whoever counts the present call puts a list here, and learns why the call fell back.
reasons: ContextVar[list[str]] = ContextVar("reasons")

_signature = functools.cache(inspect.signature)


class FallbackError(RuntimeError):
    """Raised in place of a fallback when ``GRAMIAN_FALLBACK=error``."""


def _without_defaults(function: Callable[..., Any], options: dict[str, Any]) -> dict[str, Any]:
    """A foreign array's version of a function may lack an option: Dask's `qr` has no `mode`."""
    defaults = {name: entry.default for name, entry in _signature(function).parameters.items()}

    def is_default(name: str, value: Any) -> bool:
        return name in defaults and type(value) is type(defaults[name]) and value == defaults[name]

    return {name: value for name, value in options.items() if not is_default(name, value)}


class Peer:
    """The functions of NumPy or SciPy that a face mirrors, as they were before any patching."""

    def __init__(self, module: ModuleType, clean: Callable[..., list[Array]]) -> None:
        self.name = module.__name__
        self.originals = dict(vars(module))
        self._module = module
        self._clean = clean

    def fall_back(self, name: str, reason: str, /, *arguments: Any, **options: Any) -> Any:
        reasons.get([]).append(reason)
        if os.environ.get("GRAMIAN_FALLBACK") == "error":
            raise FallbackError(
                f"{name} would fall back to {self.name} ({reason}), and GRAMIAN_FALLBACK=error"
            )
        original, present = self.originals[name], getattr(self._module, name)
        if isinstance(present, StandIn) and present == original:
            return present.call_original(*arguments, **options)
        return original(*arguments, **options)

    def retry(
        self,
        ours: Callable[..., Result],
        check: Callable[..., None],
        /,
        *arrays: Any,
        **options: Any,
    ) -> Result:
        """Call `ours` again with clean arrays, once `check` has found their shapes in order."""
        try:
            cleaned = self._clean(*arrays)
        except Unsupported as unsupported:
            reason = str(unsupported)
        else:
            check(*cleaned)
            return ours(*cleaned, **options)
        # Outside the handler, lest the peer's errors be chained to ours.
        return cast(Result, self.hand_over(ours, reason, *arrays, **options))

    def hand_over(
        self, ours: Callable[..., Any], reason: str, /, *arrays: Any, **options: Any
    ) -> Any:
        """Fall back from `ours`, passing on only the options that were changed."""
        return self.fall_back(ours.__name__, reason, *arrays, **_without_defaults(ours, options))
