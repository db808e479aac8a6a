"""`partition` as a scikit-learn clusterer."""

import numbers
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from cheeger.clustering.partition import partition
from cheeger.graph.core import Graph
from cheeger.runtime.extras import require

require("sklearn", "cheeger.sklearn")

from sklearn.base import BaseEstimator, ClusterMixin  # noqa: E402
from sklearn.neighbors import NearestNeighbors, sort_graph_by_row_values  # noqa: E402
from sklearn.utils import Tags, check_random_state, check_scalar, check_symmetric  # noqa: E402
from sklearn.utils.validation import validate_data  # noqa: E402

_AFFINITIES = ("nearest_neighbors", "precomputed", "precomputed_nearest_neighbors")


class ExpanderClustering(ClusterMixin, BaseEstimator):
    """Cluster points or a graph, and certify how well each cluster holds together.

    Parameters
    ----------
    n_clusters : int or None
        None chooses the number from the graph.
    affinity : {"nearest_neighbors", "precomputed", "precomputed_nearest_neighbors"}
        `X` holds points; or is a graph of similarities, in any form that `Graph` accepts; or holds distances, such as
        the output of `KNeighborsTransformer`.
    n_neighbors : int
        How many neighbours each point is joined to. Weights fall with distance, and reach 0 at the next neighbour.
    metric : str or callable
        The distance between points, as in `NearestNeighbors`.
    regularization, certify
        As in `cheeger.partition`.
    random_state : int, RandomState or None
        The default gives the same clusters on every run.

    Attributes
    ----------
    labels_ : array of n_samples
        -1 marks an isolated vertex or a small stray component.
    n_clusters_ : int
    outside_, inside_lower_, inside_upper_ : arrays of n_clusters_
        Each cluster's outside conductance, and bounds on its inside conductance, in `affinity_matrix_`.
    clustering_ : Clustering
        The whole result, with each cluster's weakest cut.
    affinity_matrix_ : sparse array of shape (n_samples, n_samples)

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> model = ExpanderClustering(2).fit(make_moons(200, noise=0.05, random_state=0)[0])
    >>> model.clustering_.sizes.tolist(), bool((model.inside_lower_ > 0).all())
    ([100, 100], True)
    """

    def __init__(
        self, n_clusters: int | None = None, *, affinity: str = "nearest_neighbors", n_neighbors: int = 15,
        metric: Any = "euclidean", regularization: float = 0.1, certify: bool = True, random_state: Any = 0,
    ) -> None:  # fmt: skip
        self.n_clusters = n_clusters
        self.affinity = affinity
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.regularization = regularization
        self.certify = certify
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster `X`. `y` is ignored."""
        if self.affinity not in _AFFINITIES:
            raise ValueError(f"affinity must be one of {', '.join(map(repr, _AFFINITIES))}, got {self.affinity!r}")
        check_scalar(self.n_neighbors, "n_neighbors", numbers.Integral, min_val=1)
        graph = self._given_graph(X) if self.affinity == "precomputed" else self._neighbor_graph(X)
        if self.n_clusters is not None:
            check_scalar(self.n_clusters, "n_clusters", numbers.Integral, min_val=1, max_val=graph.n)
        seed = self.random_state
        seed = int(seed if isinstance(seed, int | np.integer) else check_random_state(seed).randint(2**31 - 1))
        self.clustering_ = partition(graph, self.n_clusters, self.regularization, certify=self.certify, seed=seed)
        self.labels_, self.n_clusters_ = self.clustering_.labels, self.clustering_.k
        return self

    @property
    def outside_(self) -> np.ndarray:
        return self.clustering_.outside

    @property
    def inside_lower_(self) -> np.ndarray:
        return self.clustering_.inside_lower

    @property
    def inside_upper_(self) -> np.ndarray:
        return self.clustering_.inside_upper

    @property
    def affinity_matrix_(self) -> sp.csr_array:
        return self.clustering_.graph.to_scipy()

    def _given_graph(self, X: Any) -> Graph:
        if sp.issparse(X) or isinstance(X, np.ndarray | list):
            X = validate_data(self, X, accept_sparse="csr", ensure_min_samples=2, ensure_non_negative=True, dtype=float)
            # Like SpectralClustering, warn of a one-sided graph, such as that of `kneighbors_graph`, and accept it.
            return Graph(check_symmetric(X), symmetrize="mean")
        graph = X if isinstance(X, Graph) else Graph(X)
        self.n_features_in_ = graph.n
        return graph

    def _neighbor_graph(self, X: Any) -> Graph:
        X = validate_data(self, X, accept_sparse="csr", ensure_min_samples=2)
        metric = self.metric if self.affinity == "nearest_neighbors" else "precomputed"
        count = min(self.n_neighbors + 1, X.shape[0] - 1)
        if metric == "precomputed" and sp.issparse(X):
            X = _with_diagonal(X)
            count = min(count, max(1, np.diff(X.indptr).min() - 1))
        distances, neighbors = NearestNeighbors(n_neighbors=count, metric=metric).fit(X).kneighbors()
        arcs = _similarities(distances).ravel(), neighbors.ravel(), np.arange(len(neighbors) + 1) * count
        return Graph(sp.csr_array(arcs, shape=(len(neighbors),) * 2), symmetrize="mean")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.affinity != "nearest_neighbors" or self.metric == "precomputed"
        tags.input_tags.positive_only = tags.input_tags.pairwise
        return tags


def _with_diagonal(distances: Any) -> Any:
    """Store a zero for each point itself. Where a row has none, scikit-learn drops its nearest neighbour instead."""
    given = sp.coo_array(distances)
    apart = given.row != given.col
    points = np.arange(min(given.shape))
    rows = np.r_[points, given.row[apart]]
    columns = np.r_[points, given.col[apart]]
    matrix = sp.csr_array((np.r_[np.zeros(len(points)), given.data[apart]], (rows, columns)), shape=given.shape)
    return sort_graph_by_row_values(matrix, warn_when_not_sorted=False)


def _similarities(distances: np.ndarray) -> np.ndarray:
    """Weigh each neighbour by how much nearer it is than the row's last, with a mean of 1 in dense and sparse regions.

    Neighbours that tie with the last get 0, so it does not matter which of them the search happened to return.
    """
    margins = distances[:, -1:].astype(np.float64) - distances
    scale = margins.mean(axis=1, keepdims=True)
    return np.divide(margins, scale, out=np.ones_like(margins), where=scale > 0)
