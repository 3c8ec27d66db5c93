"""What a case is made of."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

from bench.inputs import Shapes

OURS = "gramian"


@dataclass(frozen=True)
class Problem:
    """One input, each library's call on it, and the check that every result must pass.

    `flops` asks for the share of the FMA peak, and `bytes_read` for that of the memory bandwidth.
    `peer_residual` holds the peers to another standard, and `notes` are printed under the times.
    """

    calls: dict[str, Callable[[], Any]]
    residual: Callable[[Any], float]
    flops: float | None = None
    bytes_read: int | None = None
    peer_residual: Callable[[Any], float] | None = None
    notes: tuple[str, ...] = ()

    def check(self, library: str, result: Any) -> float:
        if library == OURS or self.peer_residual is None:
            return self.residual(result)
        return self.peer_residual(result)

    def against(self, peer: str) -> Self:
        """Drop every other peer."""
        return replace(self, calls={library: self.calls[library] for library in (OURS, peer)})


# Takes an `Inputs`, then the entries of a shape as keywords.
Builder = Callable[..., Problem]


@dataclass(frozen=True)
class Target:
    """Lower bounds for float64, C order and all cores. Other runs only have to match the peer."""

    mean_ratio: float | None = None
    worst_ratio: float = 1.0
    mean_peak_share: float | None = None
    largest_peak_share: float | None = None


@dataclass(frozen=True)
class SpeedCase:
    """An operation timed against its peers over a range of shapes."""

    name: str
    build: Builder
    shapes: Shapes
    target: Target


@dataclass(frozen=True)
class MemoryCase:
    """An operation that may use `copies` of its matrix, and a fixed workspace, beyond its result.

    `build` is sent to another process, so it cannot be a lambda.
    """

    name: str
    build: Builder
    shapes: Shapes
    copies: float
    workspace_bytes: int = 32_000_000
    peers: tuple[str, ...] = ("numpy",)


Case = SpeedCase | MemoryCase
