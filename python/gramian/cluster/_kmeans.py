"""Clusters around means."""

from typing import Any, ClassVar

from sklearn.utils._param_validation import StrOptions

from gramian.cluster._base import CentreModel


class KMeans(CentreModel):
    """Partition dense or sparse rows so as to minimize their squared distances to the centers.

    Parameters
    ----------
    n_clusters : int, default 8
    init : {"k-means++", "random"}, array of shape (clusters, features) or callable
        A callable takes ``(X, n_clusters, random_state)`` and returns such an array. After
        "k-means++", the default, a converged run also merges two clusters and splits another for
        as long as that lowers the inertia.
    n_init : int or "auto", default "auto"
        The best of this many runs is kept. "auto" is 10 for "random" or a callable, and else 1.
    max_iter : int, default 300
        The most iterations in a run.
    tol : float, default 1e-4
        A run stops when the squared shifts of the centers sum to this share of the mean variance
        of the columns and lower the inertia by no more than this share, or when no label changes.
    verbose : int, default 0
        Shows a progress bar.
    random_state : int or RandomState, optional
        Gives the same draws as in scikit-learn.
    copy_x, algorithm
        Hints that change nothing. X is never written to, and bounds always skip distances.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (clusters, features)
    labels_ : ndarray of shape (samples,)
        Always what `predict` returns for the same rows.
    inertia_ : float
        The weighted sum of squared distances to the nearest centers.
    n_iter_ : int

    Examples
    --------
    >>> model = KMeans(2, random_state=0).fit([[0, 0], [0, 2], [9, 0], [9, 2]])
    >>> model.cluster_centers_
    array([[9., 1.],
           [0., 1.]])
    >>> model.predict([[1, 1], [7, 3]])
    array([1, 0], dtype=int32)
    """

    _is_manhattan = False
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **CentreModel._parameter_constraints,
        "copy_x": ["boolean"],
        "algorithm": [StrOptions({"lloyd", "elkan"})],
    }

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Any = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
    ) -> None:
        super().__init__(
            n_clusters,
            init=init,
            n_init=n_init,
            max_iter=max_iter,
            tol=tol,
            verbose=verbose,
            random_state=random_state,
        )
        self.copy_x = copy_x
        self.algorithm = algorithm
