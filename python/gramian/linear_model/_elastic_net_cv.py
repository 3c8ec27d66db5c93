"""Elastic nets that choose their penalty by cross-validation."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
import sklearn.linear_model
from numpy.typing import ArrayLike
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from gramian._arrays import Array
from gramian._data import Features, features, numeric_targets, sample_weights, shape_of, take_rows
from gramian._native import kernels
from gramian._progress import heed, progress_if
from gramian.linear_model._base import LinearRegressor, fitting, in_precision_of
from gramian.linear_model._folds import Split, divide
from gramian.linear_model._paths import alpha_grid, count_alphas, enet_path, lasso_path
from gramian.linear_model._squares import NO_FOLDS, Descent


class _PathSearch(LinearRegressor):
    def __init__(
        self,
        *,
        eps: float = 1e-3,
        alphas: int | ArrayLike = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        copy_X: bool = True,
        cv: Any = None,
        verbose: bool | int = False,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self.eps = eps
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.tol = tol
        self.copy_X = copy_X
        self.cv = cv
        self.verbose = verbose
        self.n_jobs = n_jobs
        self.positive = positive
        self.random_state = random_state
        self.selection = selection

    @fitting
    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: Any
    ) -> Self:
        """Score each penalty on each split, and refit the best. `params` are routed to `cv`."""
        x = features(self, X, reset=True)
        rows, columns = shape_of(x)
        y = numeric_targets(self, y, rows)
        weights = sample_weights(sample_weight, rows)
        ratios, name = self._l1_ratios(), type(self).__name__
        splits = divide(self.cv, X, y, self._for_splitter(sample_weight, params))
        solves = len(ratios) * count_alphas(self.alphas)
        # Folds that partition the rows share one reading of the data with the refit.
        folds, load = (NO_FOLDS, 1) if isinstance(splits, list) else (splits, solves)
        whole = kernels.ElasticNet(x, y, weights, self.fit_intercept, folds, load)
        grids = np.array(
            [alpha_grid(whole, self.alphas, r, self.eps, self.positive) for r in ratios]
        )
        trials = (
            self._separate_trials(x, y, weights, splits, solves)
            if isinstance(splits, list)
            else ((whole, fold) for fold in range(folds.max() + 1))
        )

        with progress_if(self.verbose, name) as advance:
            descent = Descent(self.positive, self.tol, self.max_iter, advance)
            outcomes, scores, zeros = [], [], np.zeros(columns)
            for problem, fold in trials:
                for grid, ratio in zip(grids, ratios, strict=True):
                    path = descent.follow(problem, grid, ratio, zeros, fold)
                    outcomes.append(path.outcome)
                    scores.append(path.held_out_errors)
            errors = np.moveaxis(np.reshape(scores, (-1, *grids.shape)), 0, -1)
            if np.isnan(errors).all():
                raise ValueError("sample_weight is zero on every row that cv tests on")
            best, step = divmod(int(np.nanmean(errors, axis=-1).argmin()), grids.shape[1])
            alpha = grids[best, step : step + 1]
            path = descent.follow(whole, alpha, ratios[best], path.coef[step])
        heed(name, [*outcomes, path.outcome])

        coef, intercept = in_precision_of(X, x, path.coef, path.intercept)
        self.coef_, self.intercept_ = coef[0], intercept[0] if self.fit_intercept else 0.0
        self.alpha_, self.mse_path_ = alpha[0], errors.squeeze()
        self.alphas_ = grids if len(ratios) > 1 and np.ndim(self.alphas) == 0 else grids[0]
        if hasattr(self, "l1_ratio"):
            self.l1_ratio_ = ratios[best]
        self.dual_gap_, self.n_iter_ = coef.dtype.type(path.gaps[0]), int(path.sweeps[0])
        self.solver_, self.objective_history_ = path.method, path.history
        return self

    def _l1_ratios(self) -> Array:
        ratios = np.array(getattr(self, "l1_ratio", 1.0), dtype=np.float64, ndmin=1)
        if ratios.ndim != 1 or not ratios.size or not ((ratios >= 0) & (ratios <= 1)).all():
            raise ValueError(f"l1_ratio must be one or more numbers from 0 to 1, not {ratios}")
        return ratios

    def _for_splitter(self, sample_weight: Any, params: dict[str, Any]) -> dict[str, Any]:
        if sklearn.get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", sample_weight=sample_weight, **params)
            return dict(routed.splitter.split)
        if params:
            raise ValueError(
                f"fit takes {', '.join(params)} only after "
                "sklearn.set_config(enable_metadata_routing=True)"
            )
        return {}

    def _separate_trials(
        self, x: Features, y: Array, weights: Array | None, splits: list[Split], solves: int
    ) -> Iterator[tuple["kernels.ElasticNet", int]]:
        """Give a problem for each split, whose fold 1 is the rows to test on."""
        for train, test in splits:
            rows, folds = np.concatenate([train, test]), np.repeat([0, 1], [len(train), len(test)])
            data = take_rows(x, rows), y[rows], None if weights is None else weights[rows]
            yield kernels.ElasticNet(*data, self.fit_intercept, folds, solves), 1

    def get_metadata_routing(self) -> Any:
        """Return the router that takes metadata, such as groups, from `fit` to `cv`."""
        mapping = MethodMapping().add(caller="fit", callee="split")
        router = MetadataRouter(owner=self).add_self_request(self)
        return router.add(splitter=check_cv(self.cv), method_mapping=mapping)


class LassoCV(_PathSearch):
    """`ElasticNetCV` with ``l1_ratio=1``.

    Examples
    --------
    >>> X = [[0], [1], [2], [3], [4], [5]]
    >>> float(LassoCV(alphas=[0.01, 1], cv=3).fit(X, [0, 2, 4, 6, 8, 10]).alpha_)
    0.01
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = (
        sklearn.linear_model.LassoCV._parameter_constraints
    )
    path = staticmethod(lasso_path)


class ElasticNetCV(_PathSearch):
    """`ElasticNet` with the penalty that has the least squared error on held-out rows.

    The parameters and attributes are those of `ElasticNet`, and these.

    Parameters
    ----------
    l1_ratio : float or array, default 0.5
    eps : float, default 1e-3
        The smallest generated penalty over the largest.
    alphas : int or array, default 100
        How many penalties to try for each ratio, or which.
    cv : int, splitter or iterable of splits, default 5
    n_jobs
        A hint that changes nothing.

    Attributes
    ----------
    alpha_, l1_ratio_ : float
    alphas_ : ndarray of shape (alphas,) or (ratios, alphas)
    mse_path_ : ndarray of shape (ratios, alphas, splits), less any axis of length 1
        NaN for a split that tests on no weight, which then has no say.

    Examples
    --------
    >>> X = [[0], [1], [2], [3], [4], [5]]
    >>> float(ElasticNetCV(l1_ratio=[0.1, 0.9], cv=3).fit(X, [0, 2, 4, 6, 8, 10]).l1_ratio_)
    0.9
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = (
        sklearn.linear_model.ElasticNetCV._parameter_constraints
    )
    path = staticmethod(enet_path)

    def __init__(
        self,
        *,
        l1_ratio: ArrayLike = 0.5,
        eps: float = 1e-3,
        alphas: int | ArrayLike = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        cv: Any = None,
        copy_X: bool = True,
        verbose: bool | int = 0,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        super().__init__(
            eps=eps,
            alphas=alphas,
            fit_intercept=fit_intercept,
            precompute=precompute,
            max_iter=max_iter,
            tol=tol,
            copy_X=copy_X,
            cv=cv,
            verbose=verbose,
            n_jobs=n_jobs,
            positive=positive,
            random_state=random_state,
            selection=selection,
        )
        self.l1_ratio = l1_ratio
