"""Partitions, centralities and predictions on graphs."""

from gramian._public import publish
from gramian.graph._bisection import bisect
from gramian.graph._centrality import eigenvector_centrality, hits, katz_centrality, pagerank
from gramian.graph._links import predict_links
from gramian.graph._partition import cut_value, partition
from gramian.graph._propagation import propagate_labels

__all__ = [
    "bisect",
    "cut_value",
    "eigenvector_centrality",
    "hits",
    "katz_centrality",
    "pagerank",
    "partition",
    "predict_links",
    "propagate_labels",
]
publish(__name__, __all__)
