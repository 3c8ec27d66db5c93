"""NMF as a function."""

from typing import Any

from numpy.typing import ArrayLike

from gramian._arrays import Array
from gramian._data import features, is_single
from gramian._trouble import warn
from gramian.decomposition._nmf import NMF
from gramian.decomposition._nmf_data import Nonnegative
from gramian.decomposition._nmf_start import given_factor


def non_negative_factorization(
    X: ArrayLike,
    W: ArrayLike | None = None,
    H: ArrayLike | None = None,
    n_components: int | str | None = "auto",
    *,
    init: str | None = None,
    update_H: bool = True,
    solver: str = "cd",
    beta_loss: float | str = "frobenius",
    tol: float = 1e-4,
    max_iter: int = 200,
    alpha_W: float = 0.0,
    alpha_H: float | str = "same",
    l1_ratio: float = 0.0,
    random_state: Any = None,
    verbose: int = 0,
    shuffle: bool = False,
) -> tuple[Array, Array, int]:
    """Return nonnegative W and H whose product is near X, and the number of iterations.

    Parameters
    ----------
    X : array or sparse matrix of shape (samples, features)
    W, H : array, optional
        The start, with ``init="custom"``. They are not changed.
    update_H : bool, default True
        If False, `H` is kept and only W is found.
    n_components, init, solver, beta_loss, tol, max_iter, alpha_W, alpha_H, l1_ratio
    random_state, verbose, shuffle
        As in `NMF`.

    Examples
    --------
    >>> non_negative_factorization([[2, 4], [3, 6]], H=[[1, 2]], update_H=False)[0]
    array([[2.],
           [3.]])
    """
    model = NMF(
        n_components,
        init=init,
        solver=solver,
        beta_loss=beta_loss,
        tol=tol,
        max_iter=max_iter,
        random_state=random_state,
        alpha_W=alpha_W,
        alpha_H=alpha_H,
        l1_ratio=l1_ratio,
        verbose=verbose,
        shuffle=shuffle,
    )
    model._check_parameters()
    if update_H not in (True, False):
        raise ValueError(f"The 'update_H' parameter must be a bool. Got {update_H!r} instead.")
    if update_H:
        return model._fit_factors(X, W, H)[:3]
    if W is not None:
        warn("When update_H=False, the provided initial W is not used.", RuntimeWarning)
    x = features(None, X, reset=True)
    data = Nonnegative(x)
    h = given_factor(H, "H", (model._count(data.shape[1]), data.shape[1]))
    return model._encode(data, h, is_single(X, x))[:3]
