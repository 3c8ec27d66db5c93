# Sparse principal components.
from collections.abc import Callable

from gramian._arrays import Array

def fit_sparse_pca(
    z: Array,
    alpha: float,
    atoms: Array,
    loadings: Array,
    tol: float,
    max_iter: int,
    on_iteration: Callable[[float], object] | None,
    /,
) -> tuple[Array, Array, tuple[str, str, Array]]: ...
