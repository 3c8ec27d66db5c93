"""Neural networks. Those that Gramian lacks are scikit-learn's own."""

from gramian._public import mirror
from gramian.neural_network._classifier import MLPClassifier as MLPClassifier
from gramian.neural_network._regressor import MLPRegressor as MLPRegressor

OWN = ("MLPClassifier", "MLPRegressor")
__all__, __getattr__ = mirror(__name__, OWN, "sklearn.neural_network")
