# Quadratic and linear programs; see cpp/programs/.
from typing import TypeAlias

from gramian._arrays import Array

# q, A, b, G, h, lower, upper
_Program: TypeAlias = tuple[Array, Array, Array, Array, Array, Array, Array]
# The status, the iterations, x, y, z, z_box, the objective and the gap.
_Answer: TypeAlias = tuple[int, int, Array, Array, Array, Array, float, float]

def interior_point(p: Array | None, program: _Program, tol: float, max_iter: int, /) -> _Answer: ...
