"""Distances between neighbours, as scikit-learn and Scanpy store them."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

pytest.importorskip("sklearn")

from sklearn.neighbors import kneighbors_graph

import cheeger
from cheeger.sklearn import ExpanderClustering

POINTS = np.random.default_rng(0).normal(size=(120, 5)) + 5 * (np.arange(120) >= 60)[:, None]


@pytest.mark.parametrize("include_self", [False, True])
def test_precomputed_neighbours_give_the_graph_of_the_points(include_self):
    distances = kneighbors_graph(POINTS, 17, mode="distance", include_self=include_self)
    given = ExpanderClustering(2, affinity="precomputed_nearest_neighbors").fit(distances).affinity_matrix_.toarray()
    np.testing.assert_allclose(given, ExpanderClustering(2).fit(POINTS).affinity_matrix_.toarray(), atol=1e-9)
    assert given[np.arange(120), kneighbors_graph(POINTS, 1).indices].all()


def test_a_frame_of_affinities_is_a_matrix():
    frame = pd.DataFrame(sp.block_diag([np.ones((3, 3))] * 2).toarray() + 0.01, columns=list("abcdef"))
    assert sorted(ExpanderClustering(2, affinity="precomputed").fit(frame).clustering_.to_sets(), key=min) == [
        set("abc"),
        set("def"),
    ]


@pytest.mark.parametrize("key", ["distances", "pca_distances", "knn"])
def test_anndata_distances_are_converted_only_on_request(key):
    distances = kneighbors_graph(POINTS, 10, mode="distance")
    adata = pytest.importorskip("anndata").AnnData(POINTS, obsp={key: distances}, uns={"pca": {"distances_key": "knn"}})
    with pytest.raises(ValueError, match="weights_are='distances'"):
        cheeger.anndata.partition(adata, 2, obsp=key)
    result = cheeger.anndata.partition(adata, 2, obsp=key, weights_are="distances")
    assert result.graph.to_scipy()[0, distances.indices[0]] == pytest.approx(1 / distances.data[0])
    assert result.sizes.tolist() == [60, 60]
