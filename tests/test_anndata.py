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
    assert back.obs["type_audit"].value_counts().to_dict() == {"main": 20, "cut off": 10}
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
