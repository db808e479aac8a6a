import json
from functools import partial
from pathlib import Path

import graphs
import numpy as np
import oracles
import pandas as pd
import polars as pl
import psutil
import pytest
import scipy.sparse as sp
from listing import settled
from polars.testing import assert_frame_equal

pytest.importorskip("distributed")

from distributed import Client

import cheeger
from cheeger import Graph
from cheeger.distributed import audit_parquet, split_parquet
from cheeger.distributed.workers import local_cluster
from cheeger.runtime.progress import listening

MEMORY_LIMIT = 700_000_000
FIGURES = ["size", "outside", "inside_lower", "inside_upper", "exact", "weakest_cut_size", "verdict"]


@pytest.fixture(scope="module")
def client():
    with local_cluster(2, MEMORY_LIMIT) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


def write(folder, edges, labels):
    for name, table in (("edges", edges), ("labels", labels)):
        pl.DataFrame(table).write_parquet(folder / f"{name}.parquet", row_group_size=1000)
    return folder / "edges.parquet", folder / "labels.parquet", folder / "out"


def write_graph(folder, matrix, labels):
    upper = sp.triu(matrix).tocoo()
    edges = pl.DataFrame({"source": upper.row, "target": upper.col, "weight": upper.data})
    return write(
        folder, edges.sample(fraction=1, shuffle=True, seed=0), {"vertex": range(len(labels)), "cluster": labels}
    )


def tables(result):
    return pl.read_parquet(result.clusters_path).sort("cluster"), pl.read_parquet(result.vertices_path).sort("vertex")


@pytest.fixture(scope="module")
def mixed():
    """Clusters for each kind of certificate, with loops, a disconnected cluster and unassigned vertices."""
    sizes = [*range(1, 40), 200, 400, 900]
    matrix, labels = graphs.planted(sizes, 10, 0.3)
    labels[labels == 30], labels[::97] = 31, -1
    matrix = graphs.reweighted(matrix, 1) + sp.diags_array(0.5 * (np.arange(len(labels)) % 50 == 0))
    return sp.csr_array(matrix), labels


def assert_same_as_one_process(result, matrix, labels, **options):
    expected, (clusters, vertices) = cheeger.audit(matrix, labels, 0.2, **options), tables(result)
    assert clusters["cluster"].to_list() == expected.cluster_names.tolist()
    assert_frame_equal(
        clusters[[*FIGURES, "status"]], expected.to_polars("cluster")[[*FIGURES, "status"]], rel_tol=1e-9, abs_tol=0
    )
    assert clusters["weakest_link"].to_numpy() == pytest.approx(expected.weakest_link, nan_ok=True)
    assert vertices["in_splitting_cut"].fill_null(False).to_list() == expected.splitting_side.tolist()
    assert vertices["cluster"].fill_null(-1).to_list() == labels.tolist()
    assert vertices["in_weakest_cut"].fill_null(False).to_list() == expected.brackets.side.tolist()
    assert (result.k, result.unassigned, result.weak) == (
        expected.k,
        expected.unassigned,
        sum(expected.status == "weak"),
    )
    assert result.failure_probability == expected.failure_probability


@pytest.mark.parametrize("keep_degrees", [False, True])
def test_an_audit_gives_the_answers_of_one_process(client, mixed, keep_degrees, tmp_path):
    paths = write_graph(tmp_path, *mixed)
    result = audit_parquet(*paths, 0.2, keep_degrees=keep_degrees, scheduler=client.scheduler.address)
    assert_same_as_one_process(result, *mixed, keep_degrees=keep_degrees)
    assert sorted(path.name for path in paths[2].iterdir()) == ["clusters", "summary.json", "vertices"]
    assert json.loads((paths[2] / "summary.json").read_text()) == result.to_dict()
    assert f"{result.weak} weak" in repr(result).splitlines()[1]
    assert sum(result.verdicts.values()) == result.k


@pytest.mark.parametrize("keep_degrees", [False, True])
def test_a_split_certifies_every_piece_and_stays_within_clusters(client, keep_degrees, tmp_path):
    matrix, labels = graphs.clique_ring(60, 8), np.arange(480) // 48
    result = split_parquet(*write_graph(tmp_path, matrix, labels), 0.2, keep_degrees=keep_degrees, scheduler=client)
    clusters, vertices = tables(result)
    assert vertices["cluster"].to_list() == (np.arange(480) // 8 * 8).tolist()
    assert vertices["parent"].to_list() == labels.tolist()
    assert result.certified == result.k == 60
    expected = cheeger.audit(matrix, vertices["cluster"].to_numpy(), keep_degrees=keep_degrees)
    assert_frame_equal(clusters[FIGURES], expected.to_polars("cluster")[FIGURES])


def test_a_split_gives_the_pieces_of_one_process(client, tmp_path):
    parts = [graphs.reweighted(graphs.grid(side, 2 * side), 1) for side in range(3, 15)] + [graphs.expander(900)]
    matrix, labels = sp.block_diag(parts, format="csr"), np.repeat(range(13), [part.shape[0] for part in parts])
    result = split_parquet(*write_graph(tmp_path, matrix, labels), 0.05, scheduler=client)
    expected = cheeger.decompose(matrix, 0.05)
    assert oracles.same_partition(tables(result)[1]["cluster"], expected.labels)
    assert (result.certified, result.failure_probability) == (expected.k, expected.failure_probability)


@pytest.mark.parametrize("weights", [None, [2, 2, 1, 3, 3, 1, 5, 1, 1], [2, 4, 1, 3, 3, 1, 5, 1, 0]])
def test_repeats_and_directions_merge_as_in_one_process(client, weights, tmp_path):
    edges = pl.DataFrame({"From": [*"abbccccdd"], "To": [*"bacaadcee"]}).cast(pl.Categorical)
    edges = edges if weights is None else edges.with_columns(score=np.array(weights))
    labels = {"Node": [*"abcde", "a"], "Community": ["007", "007", "007", "7", "7", "007"]}
    clusters, _ = tables(audit_parquet(*write(tmp_path, edges, labels), scheduler=client))
    expected = cheeger.audit(Graph(edges), dict(zip(*labels.values(), strict=True))).to_polars("cluster")
    assert_frame_equal(clusters[FIGURES], expected.sort("size", descending=True)[FIGURES])
    assert clusters["cluster"].to_list() == ["007", "7"]


TABLES = Path(__file__).parent / "data" / "tables"


def test_a_stored_index_is_no_weight(client, tmp_path):
    import dask.dataframe as dd

    edges = pd.DataFrame({"u": [0, 1, 2, 2, 3, 4, 5], "v": [1, 2, 0, 3, 4, 5, 3]})
    dd.from_pandas(edges, npartitions=2).to_parquet(tmp_path / "dask", compute_kwargs={"scheduler": "synchronous"})
    edges.sample(frac=1, random_state=0).to_parquet(tmp_path / "shuffled.parquet")
    pd.DataFrame({"leiden": [1, 0, 1, 0, 1, 0]}, [5, 0, 4, 1, 3, 2]).to_parquet(tmp_path / "labels.parquet")
    for name in "dask", "shuffled.parquet":
        result = audit_parquet(tmp_path / name, tmp_path / "labels.parquet", tmp_path / "out", scheduler=client)
        assert tables(result)[0].select("inside_lower", "outside").rows() == [(1, 1 / 7)] * 2


def test_a_large_table_needs_no_weights(client, tmp_path):
    ring = np.arange(100_000)
    paths = write(tmp_path, {"source": ring, "target": np.roll(ring, 1)}, {"vertex": ring, "cluster": ring // 10})
    assert set(tables(audit_parquet(*paths, scheduler=client))[0]["outside"]) == {0.1}


@pytest.mark.parametrize(
    ("edges", "labels", "answers"),
    [
        (pl.read_csv(TABLES / "splink_link.csv"), pl.read_csv(TABLES / "splink_link_clusters.csv"), []),
        (
            pl.read_csv(TABLES / "splink_dedupe.csv"),
            pl.read_csv(TABLES / "splink_dedupe_clusters.csv"),
            [{"cluster": "cluster_id"}],
        ),
        (
            pl.read_csv(TABLES / "user_item.csv"),
            {"vertex": [f"{kind}Id:{i}" for kind in ("user", "movie") for i in range(1, 5)], "cluster": [*"aabbbbaa"]},
            [{"bipartite": True}],
        ),
        *(
            (
                {"u": [1, 1, 2, 2, 3, 4], "v": [1, 2, 1, 3, 4, 2], title: [0.0, 0.5, 0.25, 0.0, 0.1, 0.8]},
                {"vertex": [1, 2, 3, 4], "cluster": [0, 0, 0, 1]},
                [{"weights_are": f"{title}s"}],
            )
            for title in ("distance", "evalue")
        ),
    ],
)
def test_columns_are_chosen_as_in_one_process(client, edges, labels, answers, tmp_path):
    paths = write(tmp_path, edges, labels)
    clusters, _ = tables(settled(partial(audit_parquet, *paths, scheduler=client), answers))
    options = dict(*answers)
    labels = cheeger.read_labels(paths[1], cluster=options.pop("cluster", None))
    expected = cheeger.audit(cheeger.read_graph(paths[0], **options), labels).to_polars("cluster")
    assert_frame_equal(clusters[FIGURES], expected[FIGURES])


def test_folders_mixed_types_and_partial_labels(client, tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "_SUCCESS").touch()
    pl.DataFrame({"a": [1, 2], "b": [2.0, 3.0]}).write_parquet(tmp_path / "parts" / "0.parquet")
    pl.DataFrame({"a": [3, None], "b": [4.0, None]}).write_parquet(tmp_path / "parts" / "1.parquet")
    _, labels, out = write(tmp_path, {"unused": [0]}, {"id": ["1", "2", "3", "9"], "label": [5.0, 5.0, np.nan, 6.0]})
    result = audit_parquet(tmp_path / "parts", labels, out.as_uri(), partial=True, scheduler=client)
    assert tables(result)[0].select("cluster", "size", "outside").rows() == [(5, 2, 1 / 3), (6, 1, 0.0)]
    assert "The edges do not mention 1 labelled vertex." in result.lines()


@pytest.mark.parametrize(
    ("edges", "labels", "cause"),
    [
        ({"weight": [1.0, -2.0]}, {}, r"edges\.parquet, edge \(2, 3\): negative weight -2"),
        ({"weight": [1.0, None]}, {}, "NaN weight"),
        ({"weight": [1e-200, 1e200]}, {}, "the weight 1e-200 is under 1e-250 times the largest"),
        ({"weight": [0, 0]}, {}, "has no edges"),
        ({"target": [2, None]}, {}, r"the edge \(2, None\) lacks a vertex"),
        ({"target": [2, 4]}, {}, "labels are missing for vertices such as 4"),
        ({}, {"vertex": [1, 2, 3, 3], "cluster": [0, 0, 0, 1]}, "repeat 3 in different clusters"),
        ({}, {"cluster": [0.5, 1.0, 1.0]}, "whole numbers or text, got 0.5"),
        ({}, {"cluster": [-1, -1, None]}, "puts no vertex in a cluster"),
    ],
)
def test_bad_input_is_named_and_keeps_the_earlier_output(client, edges, labels, cause, tmp_path):
    good = {"source": [1, 2], "target": [2, 3]}, {"vertex": [1, 2, 3], "cluster": [0, 0, 1]}
    audit_parquet(*write(tmp_path, *good), scheduler=client)
    before = {path: path.is_file() and path.read_bytes() for path in (tmp_path / "out").rglob("*")}
    with pytest.raises(ValueError, match=cause):
        audit_parquet(*write(tmp_path, good[0] | edges, good[1] | labels), scheduler=client)
    assert {path: path.is_file() and path.read_bytes() for path in (tmp_path / "out").rglob("*")} == before


def test_only_our_own_earlier_output_is_replaced(client, tmp_path):
    edges, labels, out = write_graph(tmp_path, graphs.barbell(3), np.arange(6) // 3)
    audit_parquet(edges, labels, out, scheduler=client)
    assert tables(audit_parquet(edges, labels, out, 0.1, scheduler=client))[0]["status"].to_list() == ["certified"] * 2
    with pytest.raises(ValueError, match="replace its own input"):
        audit_parquet(edges, out / "vertices", out)
    (tmp_path / "clusters").mkdir()
    with pytest.raises(ValueError, match="which we did not write"):
        audit_parquet(edges, labels, tmp_path)
    with pytest.raises(FileNotFoundError):
        audit_parquet(tmp_path / "none*.parquet", labels, out)
    with pytest.raises(ValueError, match="not a Parquet file"):
        audit_parquet(out / "summary.json", labels, out)


def test_local_workers_listen_on_loopback_only(client):
    processes = [psutil.Process(), *map(psutil.Process, client.run(lambda: psutil.Process().pid).values())]
    sockets = [socket for process in processes for socket in process.net_connections() if socket.status == "LISTEN"]
    assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}
    assert "bokeh" not in client.scheduler_info()["services"]


def test_an_input_beyond_a_workers_memory_is_audited_and_a_giant_cluster_is_named(client, tmp_path):
    (tmp_path / "edges").mkdir()
    name, size = pl.format("https://example.org/" + "x" * 1000 + "/{}", pl.first()), 0
    matrix = sp.block_diag([sp.kron(sp.eye_array(3000), graphs.clique(10), "csr"), graphs.clique(400)], format="csr")
    arcs = matrix.tocoo()
    for part, rows in enumerate(np.array_split(np.random.default_rng(0).permutation(arcs.nnz), 6)):
        ends = {"source": arcs.row[rows], "target": arcs.col[rows]}
        edges = pl.DataFrame({title: pl.DataFrame(end).select(name).to_series() for title, end in ends.items()})
        edges.write_parquet(tmp_path / "edges" / f"{part}.parquet", row_group_size=5000)
        size += edges.estimated_size()
    labels = pl.DataFrame({"vertex": range(30_400)}).select(vertex=name, cluster=(pl.first() // 10).clip(0, 3000))
    labels.write_parquet(tmp_path / "labels.parquet", row_group_size=5000)
    assert size > MEMORY_LIMIT

    workers = set(client.nthreads())
    result = audit_parquet(tmp_path / "edges", tmp_path / "labels.parquet", tmp_path / "out", 0.5, scheduler=client)
    assert set(client.nthreads()) == workers
    assert (result.k, result.certified, result.too_large) == (3001, 3000, [3000])
    assert "too large for a worker: 1 cluster (3000)" in repr(result)
    clusters = pl.read_parquet(result.clusters_path).sort("cluster")
    assert clusters.select("size", "inside_lower", "status").rows()[-2:] == [
        (10, 5 / 9, "certified"),
        (400, None, "too large"),
    ]
    assert pl.scan_parquet(result.vertices_path).select(pl.len()).collect().item() == 30_400


def test_a_worker_killed_midway_changes_nothing(client, mixed, tmp_path):
    victims = [psutil.Process(min(client.run(lambda: psutil.Process().pid).values()))]

    def kill_one(stage, fraction):
        if stage.startswith("Joining second") and fraction and victims:
            victims.pop().kill()

    with listening(kill_one):
        result = audit_parquet(*write_graph(tmp_path, *mixed), 0.2, scheduler=client)
    assert not victims
    assert_same_as_one_process(result, *mixed)
