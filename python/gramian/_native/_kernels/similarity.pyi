# Distances and kernel matrices. With `single`, results are float32.
from typing import TypeAlias

from gramian._arrays import Array
from gramian._data import Features

# The kind, gamma, coef0 and degree; see cpp/similarity/kernel.hpp.
_Kernel: TypeAlias = tuple[int, float, float, float]

def kernel_matrix(kernel: _Kernel, x: Features, y: Features | None, single: bool, /) -> Array: ...
def kernel_apply(
    kernel: _Kernel, x: Features, y: Features, coef: Array, single: bool, /
) -> Array: ...
def kernel_diagonal(kernel: _Kernel, x: Features, /) -> Array: ...

# (k + diag(ridge))⁻¹ y, destroying k, or None if that is numerically singular.
def solve_kernel_system(k: Array, ridge: Array, y: Array, /) -> Array | None: ...
def convert_similarities(conversion: int, a: Array, /) -> Array: ...
