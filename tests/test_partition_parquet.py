import contextlib
import json

import graphs
import networkx as nx
import numpy as np
import oracles
import polars as pl
import psutil
import pytest
import scipy.sparse as sp
from polars.testing import assert_frame_equal
from sklearn.metrics import adjusted_rand_score

pytest.importorskip("distributed")

from distributed import Client

import cheeger
from cheeger import Graph, cli
from cheeger.clustering.contracted import ContractedSearch
from cheeger.distributed import partition_parquet, pipeline, workers
from cheeger.multilevel.louvain import modularity
from cheeger.runtime.progress import listening

FIGURES = ["size", "outside", "inside_lower", "inside_upper", "verdict"]


class InProcess:
    """Stands in for Dask where only the method is under test, with room for `capacity` bytes."""

    slots = 2

    def __init__(self, capacity):
        self.capacity = capacity

    def run(self, stage, step, items, *shared):
        return [step(item, *shared) for item in items]


@pytest.fixture(scope="module")
def client():
    with workers.local_cluster(2, "1GB") as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def clustered(tmp_path, monkeypatch):
    def run(matrix, capacity, **options):
        monkeypatch.setattr(pipeline, "connected", lambda *_: contextlib.nullcontext(InProcess(capacity)))
        result = partition_parquet(write(tmp_path, matrix), tmp_path / "out", **options)
        return result, labels_of(result, matrix.shape[0])

    return run


def write(folder, matrix):
    upper = sp.triu(matrix).tocoo()
    edges = pl.DataFrame({"source": upper.row, "target": upper.col, "weight": upper.data})
    edges.sample(fraction=1, shuffle=True, seed=0).write_parquet(folder / "edges.parquet", row_group_size=5000)
    return folder / "edges.parquet"


def labels_of(result, n):
    vertices = pl.read_parquet(result.vertices_path)
    labels = np.full(n, -1)
    labels[vertices["vertex"]] = vertices["cluster"].fill_null(-1)
    return labels


def was_contracted(result):
    return any("of contraction" in note for note in result.notes)


def assert_audited(result, matrix, labels):
    expected = cheeger.audit(matrix, labels).to_polars("cluster")
    clusters = pl.read_parquet(result.clusters_path).sort("cluster")
    assert clusters["cluster"].to_list() == list(range(result.k))
    assert_frame_equal(clusters[FIGURES], expected[FIGURES], rel_tol=1e-9, abs_tol=0)


@pytest.mark.parametrize("options", [{}, {"k": 5}, {"resolution": 3}])
def test_a_graph_that_fits_gets_the_clusters_of_one_process(client, options, tmp_path):
    matrix = sp.block_diag([graphs.grid(30, 30), graphs.path(2), sp.eye_array(1)], format="csr")
    result = partition_parquet(write(tmp_path, matrix), tmp_path / "out", **options, scheduler=client)
    labels = labels_of(result, matrix.shape[0])
    assert oracles.same_partition(labels, cheeger.partition(matrix, **options, certify=False).labels)
    assert result.unassigned == 3
    assert_audited(result, matrix, labels)


@pytest.mark.parametrize(
    ("sizes", "inside", "outside"),
    [([40] * 100, 12, 2), ([*range(20, 90)], 10, 8), ([400] * 10, 9, 7)],
    ids=["dense", "faint and small", "like a tree"],
)
def test_planted_blocks_survive_contraction(clustered, sizes, inside, outside):
    matrix, truth = graphs.planted(sizes, inside, outside)
    result, labels = clustered(matrix, 3e6)
    expected = cheeger.partition(matrix, certify=False).labels
    assert was_contracted(result)
    assert adjusted_rand_score(truth, labels) > adjusted_rand_score(truth, expected) - 0.02 > 0.9
    assert oracles.are_connected(matrix, labels)
    assert_audited(result, matrix, labels)


def test_blocks_that_no_worker_can_hold_are_found_but_not_certified(clustered):
    matrix, truth = graphs.planted([2000] * 3, 12, 3)
    result, labels = clustered(matrix, 2.5e6)
    assert adjusted_rand_score(truth, labels) > 0.98
    assert result.too_large == [0, 1, 2]


@pytest.mark.parametrize("options", [{"resolution": 1}, {"k": 12}])
@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_a_mesh_gets_connected_clusters_at_any_scale(clustered, options, scale):
    matrix = graphs.reweighted(graphs.grid(70, 70), 1)
    result, labels = clustered(matrix * scale, 1.5e6, effort=0, **options)
    expected = cheeger.partition(matrix, certify=False, **options).labels
    csr = Graph(matrix).csr
    assert was_contracted(result)
    assert labels.min() == 0
    assert result.k == options.get("k", result.k)
    assert oracles.are_connected(matrix, labels)
    assert modularity(csr, labels.astype(np.int32), 1.0) > 0.98 * modularity(csr, expected.astype(np.int32), 1.0)


def test_moves_empty_none_of_k_clusters(clustered, monkeypatch):
    """A cluster of one group is the likeliest to lose all its vertices, more so at density 0."""
    monkeypatch.setattr(ContractedSearch, "k_clusters", lambda self, k, _: np.maximum(k - 1 - np.arange(self.csr.n), 0))
    monkeypatch.setattr(ContractedSearch, "k_level", lambda *_: (0.0, 0.0))
    result, labels = clustered(graphs.expander(4000), 1.5e6, k=12, effort=0)
    assert was_contracted(result)
    assert result.k == len(set(labels)) == 12


def test_pieces_are_adopted_through_other_pieces(clustered, monkeypatch):
    from cheeger.distributed import clusters

    def scrambled(stages, round_, *_):
        draws = (np.random.default_rng(shard.number).integers(4, size=shard.n) for shard in round_.shards)
        return [stages.exchange.keep(pl.DataFrame({"label": labels})) for labels in draws]

    monkeypatch.setattr(clusters, "carry_back", scrambled)
    matrix = sp.block_diag([graphs.grid(30, 30), graphs.path(2)], format="csr")
    result, labels = clustered(matrix, 4e5, effort=0)
    assert (result.k, labels[:900].min(), labels[900:].tolist()) == (4, 0, [-1, -1])
    assert oracles.are_connected(matrix[:900, :900], labels[:900])


def test_very_many_components_need_no_room_in_the_search(clustered):
    matrix = sp.block_diag([graphs.clique(4)] * 3000 + [0.001 * graphs.path(2)], format="csr")
    result, labels = clustered(matrix, 2e6)
    assert was_contracted(result)
    assert oracles.same_partition(labels[:-2], np.arange(12_000) // 4)
    assert (result.k, result.unassigned, labels.max()) == (3000, 2, 2999)


def test_more_components_than_k_share_a_cluster(clustered):
    result, labels = clustered(sp.block_diag([graphs.grid(20, 20)] * 5, format="csr"), 1e6, k=3, effort=0)
    assert np.bincount(labels).tolist() == [1200, 400, 400]
    assert any("is not connected" in note for note in result.notes)


def test_a_star_is_one_cluster(clustered):
    result, labels = clustered(graphs.star(3000), 1e6)
    assert (result.k, labels.min()) == (1, 0)


def test_a_worker_killed_midway_changes_nothing(client, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_capacity", lambda *_: 3e6)
    monkeypatch.setattr(workers, "_LEAST_CAPACITY", 0)
    path = write(tmp_path, graphs.planted([40] * 60, 12, 2)[0])
    victims = [psutil.Process(min(client.run(lambda: psutil.Process().pid).values()))]

    def kill_one(stage, fraction):
        if stage == "Contracting the graph" and fraction and victims:
            victims.pop().kill()

    calm = partition_parquet(path, tmp_path / "calm", effort=0, scheduler=client)
    with listening(kill_one):
        result = partition_parquet(path, tmp_path / "out", effort=0, scheduler=client)
    assert not victims
    assert result.k == 60
    assert np.array_equal(labels_of(result, 2400), labels_of(calm, 2400))
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["clusters", "summary.json", "vertices"]


def test_long_names_take_more_buckets_than_shards(tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "connected", lambda *_: contextlib.nullcontext(InProcess(3e6)))
    edges = pl.read_parquet(write(tmp_path, graphs.clique_ring(300, 6)))
    edges.with_columns(pl.col("source", "target").cast(str).str.zfill(500)).write_parquet(tmp_path / "long.parquet")
    result = partition_parquet(tmp_path / "long.parquet", tmp_path / "out", effort=0)
    vertices = pl.read_parquet(result.vertices_path)
    assert oracles.same_partition(vertices["cluster"], vertices["vertex"].cast(int) // 6)
    assert len(vertices) == 1800


def test_the_command_clusters_named_vertices(client, tmp_path, capsys):
    nx.to_pandas_edgelist(nx.les_miserables_graph()).to_parquet(tmp_path / "edges.parquet")
    arguments = [str(tmp_path / "edges.parquet"), "-o", str(tmp_path / "out"), "-k", "4", "--json"]
    assert cli.run(["partition-parquet", *arguments, "--scheduler", client.scheduler.address]) == 0
    assert json.loads(capsys.readouterr().out)["k"] == 4
    clusters = dict(pl.read_parquet(tmp_path / "out" / "vertices").select("vertex", "cluster").rows())
    assert clusters["Myriel"] == clusters["Napoleon"] != clusters["Gavroche"]


@pytest.mark.parametrize(
    ("edges", "options", "cause"),
    [
        ({"weight": [1.0, -2.0]}, {}, r"edges\.parquet, edge \(2, 3\): negative weight -2"),
        ({"weight": [1e-200, 1e200]}, {}, "the weight 1e-200 is under 1e-250 times the largest"),
        ({"weight": [0, 0]}, {}, "has no edges"),
        ({"target": [2, None]}, {}, r"the edge \(2, None\) lacks a vertex"),
        ({}, {"k": 4}, "k must be a whole number from 1 to 3"),
        ({}, {"k": 0}, "k must be a whole number"),
        ({}, {"k": 2, "resolution": 1}, "not both"),
        ({}, {"resolution": 0}, "above 0"),
    ],
)
def test_bad_input_is_named_and_keeps_the_earlier_output(client, edges, options, cause, tmp_path):
    good = {"source": [1, 2], "target": [2, 3]}
    pl.DataFrame(good).write_parquet(path := tmp_path / "edges.parquet")
    partition_parquet(path, tmp_path / "out", scheduler=client)
    before = {path: path.is_file() and path.read_bytes() for path in (tmp_path / "out").rglob("*")}
    pl.DataFrame(good | edges).write_parquet(path)
    with pytest.raises(ValueError, match=cause):
        partition_parquet(path, tmp_path / "out", **options, scheduler=client)
    assert {path: path.is_file() and path.read_bytes() for path in (tmp_path / "out").rglob("*")} == before


def test_more_clusters_than_groups_is_a_clear_error(clustered):
    with pytest.raises(ValueError, match="choose a lower k, or give the workers more memory"):
        clustered(graphs.grid(50, 50), 5e5, k=2000)
