"""Linear models under scikit-learn's names. Those that Gramian lacks are scikit-learn's own."""

from typing import Any

import sklearn.linear_model

from gramian._public import publish
from gramian.linear_model._elastic_net import ElasticNet as ElasticNet
from gramian.linear_model._elastic_net import Lasso as Lasso
from gramian.linear_model._elastic_net_cv import ElasticNetCV as ElasticNetCV
from gramian.linear_model._elastic_net_cv import LassoCV as LassoCV
from gramian.linear_model._least_squares import LinearRegression as LinearRegression
from gramian.linear_model._logistic import LogisticRegression as LogisticRegression
from gramian.linear_model._logistic_cv import LogisticRegressionCV as LogisticRegressionCV
from gramian.linear_model._paths import enet_path as enet_path
from gramian.linear_model._paths import lasso_path as lasso_path
from gramian.linear_model._poisson import PoissonRegressor as PoissonRegressor
from gramian.linear_model._ridge import Ridge as Ridge
from gramian.linear_model._ridge import RidgeClassifier as RidgeClassifier
from gramian.linear_model._ridge_cv import RidgeCV as RidgeCV
from gramian.linear_model._sgd_classifier import Perceptron as Perceptron
from gramian.linear_model._sgd_classifier import SGDClassifier as SGDClassifier
from gramian.linear_model._sgd_regressor import SGDRegressor as SGDRegressor

OWN: tuple[str, ...] = (
    "ElasticNet",
    "ElasticNetCV",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LogisticRegression",
    "LogisticRegressionCV",
    "Perceptron",
    "PoissonRegressor",
    "Ridge",
    "RidgeCV",
    "RidgeClassifier",
    "SGDClassifier",
    "SGDRegressor",
    "enet_path",
    "lasso_path",
)
publish(__name__, OWN)

__all__ = [*OWN, *(name for name in sklearn.linear_model.__all__ if name not in OWN)]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(sklearn.linear_model, name)
