import graphs
import networkx as nx
import numpy as np
import oracles
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist

pytest.importorskip("sklearn")

from sklearn import datasets
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.neighbors import KNeighborsTransformer, kneighbors_graph
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from cheeger import verify
from cheeger.sklearn import ExpanderClustering

BLOBS = datasets.make_blobs(300, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)


@parametrize_with_checks([ExpanderClustering(), ExpanderClustering(2)])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("data", "least"),
    [
        (datasets.load_digits(return_X_y=True), 0.85),
        (datasets.load_iris(return_X_y=True), 0.7),
        (datasets.make_moons(500, noise=0.07, random_state=0), 0.99),
        (datasets.make_circles(500, noise=0.05, factor=0.5, random_state=0), 0.99),
        (BLOBS, 0.99),
    ],
    ids=["digits", "iris", "moons", "circles", "blobs"],
)
def test_the_defaults_find_the_classes(data, least):
    points, classes = data
    assert adjusted_rand_score(classes, ExpanderClustering(classes.max() + 1).fit_predict(points)) >= least


def test_a_pipeline_exposes_certificates_that_verify():
    points, classes = datasets.load_wine(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), ExpanderClustering(3))
    assert adjusted_rand_score(classes, pipeline.fit_predict(points)) >= 0.75
    model = pipeline[-1]
    assert model.n_clusters_ == len(model.outside_) == 3
    assert ((model.inside_lower_ > 0) & (model.inside_lower_ <= model.inside_upper_)).all()
    assert verify(model.affinity_matrix_, model.clustering_)


def test_the_number_of_clusters_is_chosen_if_not_given():
    assert oracles.same_partition(ExpanderClustering().fit_predict(BLOBS[0]), BLOBS[1])


def test_precomputed_distances_give_the_clusters_of_the_points():
    points, model = datasets.make_moons(200, noise=0.1, random_state=0)[0], ExpanderClustering(4)
    expected = model.fit_predict(points)
    model.set_params(affinity="precomputed_nearest_neighbors")
    assert np.array_equal(model.fit_predict(pairwise_distances(points)), expected)
    assert np.array_equal(make_pipeline(KNeighborsTransformer(n_neighbors=30), model).fit_predict(points), expected)


@pytest.mark.parametrize("form", [lambda matrix: matrix, lambda matrix: matrix.toarray(), nx.from_scipy_sparse_array])
def test_a_precomputed_graph_is_used_as_it_is(form):
    model = ExpanderClustering(3, affinity="precomputed").fit(form(graphs.clique_ring(3, 6)))
    assert oracles.same_partition(model.labels_, np.arange(18) // 6)
    assert model.outside_ == pytest.approx(1 / 16)


def test_a_one_sided_neighbour_graph_is_accepted():
    with pytest.warns(UserWarning, match="not symmetric"):
        labels = ExpanderClustering(3, affinity="precomputed").fit_predict(kneighbors_graph(BLOBS[0], 8))
    assert oracles.same_partition(labels, BLOBS[1])


def test_repeated_points_and_far_outliers_are_assigned():
    points = np.vstack([np.zeros((30, 2)), BLOBS[0] + 50, [[1e9, 1e9]]])
    labels = ExpanderClustering(4).fit_predict(points)
    assert oracles.same_partition(labels[:-1], np.r_[[3] * 30, BLOBS[1]])
    assert labels.min() == 0


@pytest.mark.parametrize("bad", [{"n_clusters": 301}, {"n_clusters": 0}, {"n_neighbors": 0}, {"affinity": "rbf"}])
def test_a_bad_parameter_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        ExpanderClustering(**bad).fit(BLOBS[0])


@pytest.mark.parametrize("form", ["points", "sparse", "distances"])
def test_repeated_points_stay_together_and_do_not_hide_the_groups(form):
    truth = np.arange(300) // 150
    answers = np.random.default_rng(0).binomial(2, 0.5, (300, 2)) + 3.0 * truth[:, None]
    given = {"points": answers, "sparse": sp.csr_array(answers), "distances": cdist(answers, answers)}[form]
    model = ExpanderClustering(2, metric="precomputed" if form == "distances" else "euclidean").fit(given)
    assert adjusted_rand_score(truth, model.labels_) == 1


def test_resolution_reaches_partition():
    points = np.random.default_rng(0).random((400, 2))
    assert ExpanderClustering(resolution=0.1).fit(points).n_clusters_ < 6
    assert ExpanderClustering(resolution=4).fit(points).n_clusters_ > 15
    with pytest.raises(ValueError, match="n_clusters or resolution, not both"):
        ExpanderClustering(2, resolution=1).fit(points)
