"""Linear models under scikit-learn's names. Those that Gramian lacks are scikit-learn's own."""

from gramian._public import mirror
from gramian.linear_model._elastic_net import ElasticNet as ElasticNet
from gramian.linear_model._elastic_net import Lasso as Lasso
from gramian.linear_model._elastic_net_cv import ElasticNetCV as ElasticNetCV
from gramian.linear_model._elastic_net_cv import LassoCV as LassoCV
from gramian.linear_model._kernel_logistic import (
    KernelLogisticRegression as KernelLogisticRegression,
)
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
    "KernelLogisticRegression",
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
__all__, __getattr__ = mirror(__name__, OWN, "sklearn.linear_model")
