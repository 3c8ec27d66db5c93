"""Input checks for models: what users hold, as kernels read it.

Clean arrays pass in a microsecond or two. Kernels look for NaN, bad weights and malformed sparse
structure in the passes that they make anyway. All that is unusual goes to scikit-learn's checks,
which convert it or say what is wrong.
"""

from gramian._data._features import Features, as_matrix, features, is_single, shape_of, take_rows
from gramian._data._targets import class_labels, numeric_targets, sample_weights

__all__ = [
    "Features",
    "as_matrix",
    "class_labels",
    "features",
    "is_single",
    "numeric_targets",
    "sample_weights",
    "shape_of",
    "take_rows",
]
