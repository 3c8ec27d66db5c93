"""Clusters around medians."""

from typing import Any

from gramian.cluster._base import CentreModel


class KMedians(CentreModel):
    """Partition dense or sparse rows so as to minimize their Manhattan distances to the centers.

    A center holds the weighted median of each column in its cluster, which wild entries do not
    move. `predict`, `transform` and `score` use the Manhattan distance too.

    Parameters
    ----------
    n_clusters, init, n_init, max_iter, tol, verbose, random_state
        As in `KMeans`. "k-means++" draws rows in proportion to their Manhattan distances. The
        default `tol` is 0, since wild entries would inflate the variance that it multiplies.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (clusters, features)
    labels_ : ndarray of shape (samples,)
    inertia_ : float
        The weighted sum of Manhattan distances to the nearest centers.
    n_iter_ : int

    Examples
    --------
    >>> KMedians(2, random_state=0).fit([[0], [1], [5], [100], [101], [120]]).cluster_centers_
    array([[101.],
           [  1.]])
    """

    _is_manhattan = True

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 0.0,
        verbose: int = 0,
        random_state: Any = None,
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
