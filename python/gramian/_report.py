"""Counts the calls that reach the patch, for ``python -m gramian --report``."""

import functools
import threading
from collections import Counter
from typing import Any

from gramian._fallback import reasons
from gramian._stand_in import Function


class Report:
    """How often each patched function was served, and how often it fell back for each reason."""

    def __init__(self) -> None:
        # Each thread counts alone: a lock could be held at a fork, and hang the child.
        self._counts: dict[int, Counter[tuple[str, str]]] = {}

    def counting(self, name: str, ours: Function) -> Function:
        @functools.wraps(ours)
        def counted(*arguments: Any, **options: Any) -> Any:
            given: list[str] = []
            token = reasons.set(given)
            try:
                return ours(*arguments, **options)
            finally:
                reasons.reset(token)
                if (thread := threading.get_ident()) not in self._counts:
                    self._counts[thread] = Counter()
                self._counts[thread][name, given[0] if given else ""] += 1

        return counted

    def __str__(self) -> str:
        counts = sum(self._counts.values(), Counter[tuple[str, str]]())
        served = sum(count for (_, reason), count in counts.items() if not reason)
        lines = [f"Gramian served {served} of {counts.total()} calls."]
        for (name, reason), count in sorted(counts.items()):
            outcome = f"fell back: {reason}" if reason else "served"
            lines.append(f"{count:>10}  {name:30} {outcome}")
        return "\n".join(lines)
