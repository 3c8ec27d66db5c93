# Nonnegative factorization.
from collections.abc import Callable
from typing import TypeAlias

from gramian._arrays import Array

# β, the solver's number, l1 and l2 for W and then for V, whether the start is the user's, and a
# seed to shuffle coordinates with.
_Settings: TypeAlias = tuple[float, int, tuple[float, ...], bool, int | None]

class Surveyed:
    def __init__(self, x: Array | tuple[Array, Array, Array, int], /) -> None: ...
    # The least entry, the largest and their sum, leaving NaN out, and the number of NaN.
    def summary(self) -> tuple[float, float, float, int]: ...
    # Improves `w` and `v` in place, or without `moves_v` overwrites `w`. Returns the outcome, the
    # number of iterations and, with `moves_v`, the divergence.
    def factorize(
        self,
        w: Array,
        v: Array,
        moves_v: bool,
        settings: _Settings,
        tol: float,
        max_iter: int,
        on_iteration: Callable[[float], object] | None,
        /,
    ) -> tuple[str, int, float]: ...
