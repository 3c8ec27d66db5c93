"""Decompositions under scikit-learn's names. Those that Gramian lacks are scikit-learn's own."""

from gramian._public import mirror
from gramian.decomposition._generalized import GeneralizedLowRank as GeneralizedLowRank
from gramian.decomposition._glove import GloVe as GloVe
from gramian.decomposition._kernel_pca import KernelPCA as KernelPCA
from gramian.decomposition._nmf import NMF as NMF
from gramian.decomposition._nmf_function import (
    non_negative_factorization as non_negative_factorization,
)
from gramian.decomposition._pca import PCA as PCA
from gramian.decomposition._shared import SharedFactorization as SharedFactorization
from gramian.decomposition._soft_impute import SoftImpute as SoftImpute
from gramian.decomposition._soft_impute import singular_value_threshold as singular_value_threshold
from gramian.decomposition._sparse_pca import SparsePCA as SparsePCA
from gramian.decomposition._symmetric import SymmetricFactorization as SymmetricFactorization
from gramian.decomposition._truncated_svd import TruncatedSVD as TruncatedSVD

OWN: tuple[str, ...] = (
    "GeneralizedLowRank",
    "GloVe",
    "KernelPCA",
    "NMF",
    "PCA",
    "SharedFactorization",
    "SoftImpute",
    "SparsePCA",
    "SymmetricFactorization",
    "TruncatedSVD",
    "non_negative_factorization",
    "singular_value_threshold",
)
__all__, __getattr__ = mirror(__name__, OWN, "sklearn.decomposition")
