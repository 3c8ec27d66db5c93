# Quadratic and linear programs; see cpp/programs/.
from typing import TypeAlias

from gramian._arrays import Array

# q, A, b, G, h, lower, upper
_Program: TypeAlias = tuple[Array, Array, Array, Array, Array, Array, Array]
# The status, the iterations, x, y, z, z_box, the objective and the gap.
_Answer: TypeAlias = tuple[int, int, Array, Array, Array, Array, float, float]

def interior_point(p: Array | None, program: _Program, tol: float, max_iter: int, /) -> _Answer: ...

# The answer and, if traced, each step's basis and point, flattened. An empty `start` is the origin.
def simplex(
    program: _Program, rule: int, order: Array, start: Array, max_iter: int, traced: bool, /
) -> tuple[_Answer, Array, Array]: ...

# x, the residual's norm, whether it converged, and the iterations; None unless the arrays are clean
# and finite. No bounds means x >= 0, and a negative limit the default one.
def bounded_squares(
    a: object, b: object, max_iter: int, bounds: tuple[Array, Array] | None, /
) -> tuple[Array, float, bool, int] | None: ...

# The labels, their score, the bound, whether it settled, both after each sweep (flattened), and
# whether the gap is closed.
def dual_decomposition(
    states: Array, arities: Array, scopes: Array, scores: Array, tol: float, max_iter: int, /
) -> tuple[Array, float, float, bool, Array, bool]: ...
