"""`partition` as a scikit-learn clusterer."""

import numbers
from dataclasses import replace
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from cheeger.clustering.partition import partition
from cheeger.clustering.result import Clustering
from cheeger.graph.core import Graph
from cheeger.runtime.extras import require

require("sklearn", "cheeger.sklearn")

from sklearn.base import BaseEstimator, ClusterMixin  # noqa: E402
from sklearn.neighbors import NearestNeighbors, sort_graph_by_row_values  # noqa: E402
from sklearn.utils import Tags, check_random_state, check_scalar, check_symmetric  # noqa: E402
from sklearn.utils.validation import validate_data  # noqa: E402

_AFFINITIES = ("nearest_neighbors", "precomputed", "precomputed_nearest_neighbors")
_ONE_CLOUD = 0.9  # With this share of the volume in one component, the others are outliers.
_FEATURELESS = 0.9  # Divisions of uniform or Gaussian points have a stability of up to about 0.85.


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
        Copies of one point count as one neighbour.
    metric : str or callable
        The distance between points, as in `NearestNeighbors`.
    resolution, regularization, certify, effort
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
    verdicts_ : array of n_clusters_
        "sound", "loose", "splits" or "single"; see `Clustering.verdicts`.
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
        metric: Any = "euclidean", resolution: float | None = None, regularization: float = 0.1, certify: bool = True,
        effort: float = 1.0, random_state: Any = 0,
    ) -> None:  # fmt: skip
        self.n_clusters = n_clusters
        self.affinity = affinity
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.resolution = resolution
        self.regularization = regularization
        self.certify = certify
        self.effort = effort
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster `X`. `y` is ignored."""
        if self.affinity not in _AFFINITIES:
            raise ValueError(f"affinity must be one of {', '.join(map(repr, _AFFINITIES))}, got {self.affinity!r}")
        check_scalar(self.n_neighbors, "n_neighbors", numbers.Integral, min_val=1)
        if self.n_clusters is not None and self.resolution is not None:
            raise ValueError("give n_clusters or resolution, not both: each decides the number of clusters")
        graph = self._given_graph(X) if self.affinity == "precomputed" else self._neighbor_graph(X)
        if self.n_clusters is not None:
            check_scalar(self.n_clusters, "n_clusters", numbers.Integral, min_val=1, max_val=graph.n)
        seed = self.random_state
        seed = int(seed if isinstance(seed, int | np.integer) else check_random_state(seed).randint(2**31 - 1))
        options: dict[str, Any] = {
            "regularization": self.regularization,
            "certify": self.certify,
            "effort": self.effort,
            "seed": seed,
        }
        if self.n_clusters is None and self.resolution is None and self.affinity != "precomputed":
            self.clustering_ = _partition_points(graph, options)
        else:
            self.clustering_ = partition(graph, self.n_clusters, resolution=self.resolution, **options)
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
    def verdicts_(self) -> np.ndarray:
        return self.clustering_.verdicts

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
        originals, copy_of = _distinct_rows(X, metric == "precomputed")
        if len(originals) < len(copy_of):
            X = X[np.ix_(originals, originals)] if metric == "precomputed" else X[originals]
        count = min(self.n_neighbors + 1, X.shape[0] - 1)
        if metric == "precomputed" and sp.issparse(X):
            X = _with_diagonal(X)
            count = min(count, max(1, np.diff(X.indptr).min() - 1))
        distances, neighbors = NearestNeighbors(n_neighbors=count, metric=metric).fit(X).kneighbors()
        return Graph(_similarities(distances, neighbors, originals, copy_of), symmetrize="mean")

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


def _partition_points(graph: Graph, options: dict[str, Any]) -> Clustering:
    """Return the default clusters, or the separate clouds of points if dividing those would only slice them.

    The neighbour graph of even a featureless cloud is far more modular than chance, but its divisions are unstable.
    """
    volumes = np.bincount(graph.components.labels, graph.degrees)
    if volumes.max() < _ONE_CLOUD * volumes.sum():
        default = partition(graph, **options | {"certify": False})
        if default.details["k_choice"]["candidates"][0]["stability"] < _FEATURELESS:
            clouds = len(np.unique(graph.components.labels[default.labels >= 0]))
            result = partition(graph, clouds, **options)
            note = (
                "The points form separate clouds, and the default division of those is not stable, so they stay whole."
            )
            return replace(result, notes=(note, *result.notes))
    return partition(graph, **options)


def _distinct_rows(X: Any, pairwise: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the first row of each distinct point, and each row's distinct point.

    Otherwise a point with many copies would have no neighbours but those, and be cut off from the rest.
    """
    if not (sp.issparse(X) and pairwise):
        keys = X @ np.random.default_rng(0).normal(size=(X.shape[1], 2)) if sp.issparse(X) else X + 0  # -0.0 is 0.0.
        rows = np.ascontiguousarray(keys).view(np.dtype((np.void, keys.itemsize * keys.shape[1]))).ravel()
        _, firsts, copy_of = np.unique(rows, return_index=True, return_inverse=True)
        if len(firsts) > 1:
            return np.sort(firsts), np.argsort(np.argsort(firsts))[copy_of]
    return np.arange(X.shape[0]), np.arange(X.shape[0])


def _similarities(distances: np.ndarray, neighbors: np.ndarray, originals: np.ndarray, copy_of: np.ndarray) -> Any:
    """Return the arcs of all rows, given the neighbours of the distinct points. Arcs lead to a point's first row.

    A neighbour weighs by how much nearer it is than the last one, times its copies. Neighbours that tie with the last
    get 0, so it does not matter which of them the search happened to return. Each row has the same total.
    """
    copies = np.bincount(copy_of)
    reach = distances[:, -1:].astype(np.float64)
    margins = reach - distances
    margins[margins.sum(axis=1) == 0] = 1.0
    weights = np.c_[margins * copies[neighbors], reach[:, 0] * (copies - 1)]
    weights *= neighbors.shape[1] / weights.sum(axis=1, keepdims=True)
    targets = originals[np.c_[neighbors, np.arange(len(originals))]]
    n = len(copy_of)
    sources = np.repeat(np.arange(n), targets.shape[1])
    arcs = sp.coo_array((weights[copy_of].ravel(), (sources, targets[copy_of].ravel())), shape=(n, n)).tocsr()
    return arcs - sp.diags_array(arcs.diagonal())
