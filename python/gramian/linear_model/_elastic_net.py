"""Least squares with an L1 penalty, alone or beside an L2 one."""

from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse
import sklearn.linear_model
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin
from sklearn.utils.metadata_routing import UNUSED

from gramian._data import features, numeric_targets, sample_weights, shape_of
from gramian._native import kernels
from gramian._progress import heed, progress_if
from gramian.linear_model._base import LinearRegressor, fitting, in_precision_of
from gramian.linear_model._paths import enet_path, starting_point
from gramian.linear_model._squares import NO_FOLDS, Descent, each_target


class ElasticNet(MultiOutputMixin, LinearRegressor):  # type: ignore[misc]
    """Minimize ``mean (y - X w - b)² / 2 + alpha (l1_ratio ‖w‖₁ + (1 - l1_ratio) ‖w‖² / 2)``.

    Parameters
    ----------
    alpha : float, default 1.0
    l1_ratio : float, default 0.5
    fit_intercept : bool, default True
    max_iter : int, default 1000
        Rounds of descent, which may average ten sweeps over the columns that are in play.
    tol : float, default 1e-4
        The fit ends with a duality gap below this share of the objective.
    warm_start : bool, default False
        Start from the last fit.
    positive : bool, default False
        Keep the coefficients nonnegative.
    verbose : bool, default False
        Show a progress bar.
    precompute, copy_X, random_state, selection
        Hints that change nothing. A Gram matrix is formed from X when that pays.

    Attributes
    ----------
    coef_ : ndarray of shape (features,) or (targets, features)
    intercept_, dual_gap_ : float or ndarray of shape (targets,)
    n_iter_ : int, or a list with one for each target
        Sweeps.
    objective_history_ : ndarray, or a list with one for each target
    solver_ : {"gram", "working-sets"}

    Examples
    --------
    >>> ElasticNet(alpha=2).fit([[1, 0], [-1, 0]], [2, -2]).coef_.round(6)
    array([0.5, 0. ])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **sklearn.linear_model.ElasticNet._parameter_constraints,
        "verbose": ["verbose"],
    }
    __metadata_request__fit: ClassVar[dict[str, str]] = {"check_input": UNUSED}
    path = staticmethod(enet_path)

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        precompute: Any = False,
        max_iter: int = 1000,
        copy_X: bool = True,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        verbose: bool | int = False,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.copy_X = copy_X
        self.tol = tol
        self.warm_start = warm_start
        self.positive = positive
        self.random_state = random_state
        self.selection = selection
        self.verbose = verbose

    @fitting
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        check_input: bool = True,
    ) -> Self:
        """Fit to a target, or to each column of `y`. Input is checked whatever `check_input` is."""
        x = features(self, X, reset=True)
        rows, columns = shape_of(x)
        y = numeric_targets(self, y, rows, multi_output=True)
        weights = sample_weights(sample_weight, rows)
        targets, name = each_target(y), type(self).__name__
        starts = np.zeros((len(targets), columns))
        if self.warm_start and "coef_" in vars(self):
            starts = starting_point(np.atleast_2d(self.coef_), starts.shape, "warm_start's coef_")

        alphas, paths = np.array([self.alpha], dtype=np.float64), []
        with progress_if(self.verbose, name) as advance:
            descent = Descent(self.positive, self.tol, self.max_iter or 1000, advance)
            for k, target in enumerate(targets):
                problem = kernels.ElasticNet(x, target, weights, self.fit_intercept, NO_FOLDS, 1)
                paths.append(descent.follow(problem, alphas, self.l1_ratio, starts[k]))
        heed(name, [path.outcome for path in paths])

        path = paths[0]
        if len(paths) == 1:
            coef, intercept = in_precision_of(X, x, path.coef, path.intercept)
            self.coef_, self.dual_gap_ = coef[0], coef.dtype.type(path.gaps[0])
            self.n_iter_: Any = int(path.sweeps[0])
            self.objective_history_: Any = path.history
        else:
            coef, intercept, gaps, sweeps = map(np.concatenate, list(zip(*paths, strict=True))[:4])
            self.coef_, intercept = in_precision_of(X, x, coef, intercept)
            self.dual_gap_ = gaps.astype(self.coef_.dtype)
            self.n_iter_ = sweeps.astype(int).tolist()
            self.objective_history_ = [path.history for path in paths]
        self.intercept_ = (
            0.0 if not self.fit_intercept else intercept if y.ndim > 1 else intercept[0]
        )
        self.solver_ = path.method
        return self

    @property
    def sparse_coef_(self) -> Any:
        """`coef_` in CSR form, with a row for each target."""
        as_array = sklearn.get_config().get("sparse_interface") == "sparray"
        kind = scipy.sparse.csr_array if as_array else scipy.sparse.csr_matrix
        return kind(np.atleast_2d(self.coef_))


class Lasso(ElasticNet):
    """Minimize ``mean (y - X w - b)² / 2 + alpha ‖w‖₁``: `ElasticNet` with ``l1_ratio=1``.

    Examples
    --------
    >>> Lasso(alpha=0.5).fit([[1, 0], [-1, 0]], [2, -2]).coef_.round(6)
    array([1.5, 0. ])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        name: rule for name, rule in ElasticNet._parameter_constraints.items() if name != "l1_ratio"
    }

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        precompute: Any = False,
        copy_X: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        verbose: bool | int = False,
    ) -> None:
        super().__init__(
            alpha,
            l1_ratio=1.0,
            fit_intercept=fit_intercept,
            precompute=precompute,
            copy_X=copy_X,
            max_iter=max_iter,
            tol=tol,
            warm_start=warm_start,
            positive=positive,
            random_state=random_state,
            selection=selection,
            verbose=verbose,
        )
