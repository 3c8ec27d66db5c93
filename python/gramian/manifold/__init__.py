"""Embeddings under scikit-learn's names. Those that Gramian lacks are scikit-learn's own."""

from gramian._public import mirror
from gramian.manifold._classical_mds import ClassicalMDS as ClassicalMDS
from gramian.manifold._isomap import Isomap as Isomap
from gramian.manifold._spectral import SpectralEmbedding as SpectralEmbedding
from gramian.manifold._spectral import spectral_embedding as spectral_embedding

OWN: tuple[str, ...] = ("ClassicalMDS", "Isomap", "SpectralEmbedding", "spectral_embedding")
__all__, __getattr__ = mirror(__name__, OWN, "sklearn.manifold")
