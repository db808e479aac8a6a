from inspect import signature

import graphs
import numpy as np
import oracles
import pytest
import scipy.sparse as sp

import cheeger

anndata = pytest.importorskip("anndata")
pd = pytest.importorskip("pandas")

CELL_TYPES = ["T cell"] * 20 + ["B/plasma"] * 10 + [None]


@pytest.fixture
def adata():
    """Three populations and a cell without neighbours, stored as Scanpy stores them."""
    connectivities = sp.csr_matrix(sp.block_diag([graphs.clique_ring(3, 10), [[0]]]), dtype=np.float32)
    obs = pd.DataFrame({"type": pd.Categorical(CELL_TYPES)}, index=[f"AAAC-{i}" for i in range(31)])
    uns = {"neighbors": {"connectivities_key": "connectivities"}}
    return anndata.AnnData(np.ones((31, 2)), obs, obsp={"connectivities": connectivities}, uns=uns)


def round_trip(adata, folder):
    adata.write_h5ad(folder / "cells.h5ad")
    return anndata.read_h5ad(folder / "cells.h5ad")


def test_partition_survives_a_round_trip(adata, tmp_path):
    adata = round_trip(adata, tmp_path)
    result, back = cheeger.anndata.partition(adata, 3), round_trip(adata, tmp_path)
    assert oracles.same_partition(back.obs["cheeger"].cat.codes, np.arange(31) // 10)
    assert back.obs["cheeger"].cat.categories.tolist() == back.uns["cheeger"]["clusters"].index.tolist() == [*"012"]
    assert back.obs["cheeger"].isna().tolist() == [False] * 30 + [True]
    assert np.array_equal(back.uns["cheeger"]["clusters"]["inside_lower"], result.inside_lower)
    assert repr(result).startswith(back.uns["cheeger"]["summary"])


def test_audit_marks_the_cut_of_the_weak_cluster_only(adata, tmp_path):
    result, back = cheeger.anndata.audit(adata, "type", 0.05), round_trip(adata, tmp_path)
    assert back.uns["type_audit"]["clusters"]["status"].to_dict() == {"B/plasma": "certified", "T cell": "weak"}
    assert back.obs_names[back.obs["type_audit"] == "cut off"].tolist() == result.weakest_cut(1).members.tolist()
    assert back.obs["type_audit"].value_counts().to_dict() == {
        "main": 10,
        "cut off": 10,
        "certified": 10,
        "undecided": 0,
    }
    assert back.obs["type"].tolist()[:-1] == CELL_TYPES[:-1]


def test_repair_splits_the_merged_populations(adata, tmp_path):
    cheeger.anndata.repair(adata, "type", 0.05)
    assert oracles.same_partition(round_trip(adata, tmp_path).obs["type_repaired"].cat.codes, np.arange(31) // 10)


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::anndata.ImplicitModificationWarning")
def test_views_repeated_barcodes_and_other_graphs(adata):
    adata.obs_names = ["same"] * 31
    adata.obsp["bb_connectivities"] = sp.csr_matrix(sp.triu(adata.obsp.pop("connectivities")))
    view = adata[:20]
    cheeger.anndata.partition(view, 2, neighbors_key="bb", key_added="halves")
    assert oracles.same_partition(view.obs["halves"], np.arange(20) // 10)
    assert "halves" in view.uns
    assert "halves" not in adata.uns


def test_a_missing_graph_or_column_is_named_and_nothing_is_written(adata):
    with pytest.raises(ValueError, match="no column 'leiden'; it has 'type'"):
        cheeger.anndata.audit(adata, "leiden")
    with pytest.raises(ValueError, match="would overwrite"):
        cheeger.anndata.audit(adata, "type", key_added="type")
    with pytest.raises(ValueError, match=r"run scanpy\.pp\.neighbors first, or pass obsp= one of 'connectivities'"):
        cheeger.anndata.partition(adata, obsp="spatial")
    assert (list(adata.obs), list(adata.uns)) == (["type"], ["neighbors"])


def test_undecided_cells_are_told_from_certified_ones():
    matrix = sp.csr_matrix(sp.block_diag([graphs.cycle(40), graphs.clique(5), graphs.barbell(8)]))
    adata = anndata.AnnData(obs={"type": ["ring"] * 40 + ["tight"] * 5 + ["two"] * 16}, obsp={"connectivities": matrix})
    cheeger.anndata.audit(adata, "type", 0.04, effort=0)
    found = adata.obs.groupby("type")["type_audit"].agg(lambda column: "/".join(sorted(set(column))))
    assert found.tolist() == ["undecided", "certified", "cut off/main"]
    cheeger.anndata.audit(adata, "type")
    assert adata.obs["type_audit"].cat.categories.tolist() == ["main", "cut off"]


@pytest.mark.parametrize(
    ("merged", "whole", "categories"),
    [
        (0, 1, ["0.1", "0.2", "1"]),
        ("10", "9", ["10.1", "10.2", "9"]),
        (3.0, 1.0, ["1", "3.1", "3.2"]),
        ("T", "B", ["B", "T.1", "T.2"]),
        ("3", "3.1", ["3.2", "3.3", "3.1"]),
    ],
)
def test_pieces_are_named_after_their_cluster(adata, merged, whole, categories):
    adata.obs["given"] = pd.Categorical([merged] * 20 + [whole] * 10 + [None])
    result = cheeger.anndata.repair(adata, "given", 0.05)
    column = adata.obs["given_repaired"]
    assert column.cat.categories.tolist() == categories
    assert set(column[20:30]) == {str(whole).removesuffix(".0")}
    assert column[:30].tolist() == result.cluster_names[result.labels[:30]].tolist()
    assert adata.uns["given_repaired"]["clusters"]["size"].to_dict() == dict.fromkeys(categories, 10)


def test_a_restriction_takes_no_cell_s_label_away(adata):
    adata.obs["group"] = [2] * 20 + [10] * 5 + [np.nan] * 5 + [2]
    cheeger.anndata.partition(adata, 2, restrict_to=("group", [2]))
    column = adata.obs["cheeger_R"]
    assert column.cat.categories.tolist() == ["2,0", "2,1", "2,2", "10"]
    assert column.cat.codes.tolist() == [0] * 10 + [1] * 10 + [3] * 5 + [-1] * 5 + [2]
    assert adata.obs["cheeger_R_verdict"].notna().tolist() == [True] * 20 + [False] * 11


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"restrict_to": "type"}, "a column and its categories"),
        ({"restrict_to": ("type", ["NK"])}, "no category 'NK'; restrict to some of 'B/plasma', 'T cell'"),
        ({"restrict_to": ("type", [])}, "has no cell"),
        ({"random_state": -1}, "random_state must be"),
        ({"random_state": 1, "seed": 2}, "not both"),
        ({"k": 2, "resolution": 1}, "not both"),
    ],
)
def test_bad_options_are_named(adata, options, cause):
    with pytest.raises(ValueError, match=cause):
        cheeger.anndata.partition(adata, **options)
    assert list(adata.obs) == ["type"]


@pytest.mark.parametrize("make", [lambda: 7, lambda: np.random.RandomState(1), lambda: np.random.default_rng(1), dict])
def test_the_recorded_seed_repeats_the_run(make):
    adata = anndata.AnnData(np.ones((600, 1)), obsp={"connectivities": sp.csr_matrix(graphs.expander(600))})
    labels = cheeger.anndata.partition(adata, 6, random_state=make() or None, certify=False).labels
    seed = adata.uns["cheeger"]["params"]["random_state"]
    assert np.array_equal(cheeger.anndata.partition(adata, 6, seed=seed, certify=False).labels, labels)
    assert not np.array_equal(cheeger.anndata.partition(adata, 6, certify=False).labels, labels)


@pytest.mark.parametrize(
    ("call", "given", "key"),
    [
        ("partition", {"resolution": 0.5, "regularization": 0.2, "effort": 2}, "cheeger"),
        ("hierarchy", {"random_state": 3}, "cheeger_level"),
        ("audit", {"key": "type", "threshold": 0.1, "min_side": 0.2}, "type_audit"),
        ("repair", {"key": "type", "phi": 0.1, "keep_degrees": True}, "type_repaired"),
    ],
)
def test_a_copy_records_every_parameter(adata, tmp_path, call, given, key):
    annotated = getattr(cheeger.anndata, call)(adata, **given, copy=True)
    assert (list(adata.obs), list(adata.uns)) == (["type"], ["neighbors"])
    recorded = annotated.uns[key]["params"]
    names = {name for module in (cheeger, cheeger.anndata) for name in signature(getattr(module, call)).parameters}
    assert names - set(recorded) <= {"adata", "g", "labels", "seed", "copy", "options"}
    assert (given | {"method": call, "obsp": "connectivities"}).items() <= recorded.items()
    stored = round_trip(annotated, tmp_path).uns[key]["params"]
    assert {name: stored.get(name) for name in recorded} == recorded


def test_a_new_hierarchy_replaces_every_level_of_the_last(adata, tmp_path):
    adata.obsp["deep"] = sp.csr_matrix(graphs.path(31))
    deep = cheeger.anndata.hierarchy(adata, obsp="deep")
    adata = round_trip(adata, tmp_path)
    tree = cheeger.anndata.hierarchy(adata)
    assert len(tree) < len(deep)
    assert list(adata.obs)[1:] == adata.uns["cheeger_level"]["levels"].index.tolist()
    assert [adata.obs[name].cat.codes.tolist() for name in list(adata.obs)[1:]] == [x.tolist() for x in tree.levels]
