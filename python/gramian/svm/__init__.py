"""Support vector machines. Those that Gramian lacks are scikit-learn's own."""

from gramian._public import mirror
from gramian.svm._classifier import LinearSVC as LinearSVC
from gramian.svm._ranking import RankSVM as RankSVM
from gramian.svm._regressor import LinearSVR as LinearSVR
from gramian.svm._svc import SVC as SVC

OWN = ("SVC", "LinearSVC", "LinearSVR", "RankSVM")
__all__, __getattr__ = mirror(__name__, OWN, "sklearn.svm")
