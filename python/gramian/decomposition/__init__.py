"""Decompositions under scikit-learn's names. Those that Gramian lacks are scikit-learn's own."""

from gramian._public import mirror
from gramian.decomposition._nmf import NMF as NMF
from gramian.decomposition._nmf_function import (
    non_negative_factorization as non_negative_factorization,
)
from gramian.decomposition._pca import PCA as PCA
from gramian.decomposition._sparse_pca import SparsePCA as SparsePCA
from gramian.decomposition._truncated_svd import TruncatedSVD as TruncatedSVD

OWN: tuple[str, ...] = ("NMF", "non_negative_factorization", "PCA", "SparsePCA", "TruncatedSVD")
__all__, __getattr__ = mirror(__name__, OWN, "sklearn.decomposition")
