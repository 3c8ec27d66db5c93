"""Clustering under scikit-learn's names. Those that Gramian lacks are scikit-learn's own."""

from gramian._public import mirror
from gramian.cluster._coclustering import BregmanCoclustering as BregmanCoclustering
from gramian.cluster._kernel_kmeans import KernelKMeans as KernelKMeans
from gramian.cluster._kmeans import KMeans as KMeans
from gramian.cluster._kmedians import KMedians as KMedians
from gramian.cluster._spectral import SpectralClustering as SpectralClustering
from gramian.cluster._spectral import spectral_clustering as spectral_clustering

OWN: tuple[str, ...] = (
    "BregmanCoclustering",
    "KMeans",
    "KMedians",
    "KernelKMeans",
    "SpectralClustering",
    "spectral_clustering",
)
__all__, __getattr__ = mirror(__name__, OWN, "sklearn.cluster")
