"""The second chance for a call that a kernel declined: clean its arrays, or hand it to the peer."""

import os
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeVar, cast

from gramian._arrays import Array, Unsupported

Result = TypeVar("Result")


class FallbackError(RuntimeError):
    """Raised in place of a fallback when ``GRAMIAN_FALLBACK=error``."""

    __module__ = "gramian"


class Peer:
    """The functions of NumPy or SciPy that a face mirrors, as they were before any patching."""

    def __init__(self, module: ModuleType, clean: Callable[..., list[Array]]) -> None:
        self.name = module.__name__
        self.originals = dict(vars(module))
        self._clean = clean

    def fall_back(self, name: str, reason: str, /, *arguments: Any, **options: Any) -> Any:
        if os.environ.get("GRAMIAN_FALLBACK") == "error":
            raise FallbackError(
                f"{name} would fall back to {self.name} ({reason}), and GRAMIAN_FALLBACK=error"
            )
        return self.originals[name](*arguments, **options)

    def retry(
        self, ours: Callable[..., Result], check: Callable[..., None], /, *arrays: Any, **options: Any
    ) -> Result:
        """Call `ours` again with clean arrays, once `check` has found their shapes in order."""
        try:
            cleaned = self._clean(*arrays)
        except Unsupported as reason:
            return cast(Result, self.fall_back(ours.__name__, str(reason), *arrays, **options))
        check(*cleaned)
        return ours(*cleaned, **options)
