"""The single-cell workflow beside the real Scanpy, on the blood cells that come with it."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
import scanpy as sc
from sklearn.metrics import adjusted_rand_score

import cheeger

LEIDEN = {"flavor": "igraph", "n_iterations": 2}


@pytest.fixture
def adata():
    adata = sc.datasets.pbmc68k_reduced()
    sc.tl.leiden(adata, **LEIDEN)
    return adata


@pytest.mark.parametrize("resolution", [0.3, 1, 2])
def test_resolution_and_categories_are_leiden_s(adata, resolution):
    theirs = sc.tl.leiden(adata, resolution, random_state=5, copy=True, **LEIDEN)
    ours = cheeger.anndata.partition(adata, resolution=resolution, random_state=5, key_added="leiden", copy=True)
    categories = ours.obs["leiden"].cat.categories.tolist()
    assert categories == list(map(str, range(len(categories))))
    assert len(categories) == pytest.approx(theirs.obs["leiden"].nunique(), rel=0.2)
    assert adjusted_rand_score(ours.obs["leiden"], theirs.obs["leiden"]) > 0.7
    for name in ("resolution", "random_state"):
        assert ours.uns["leiden"]["params"][name] == theirs.uns["leiden"]["params"][name]


@pytest.mark.parametrize("restriction", [("leiden", ["3"]), ("leiden", ["1", "0"]), ("bulk_labels", ["Dendritic"])])
def test_a_restriction_is_labelled_as_by_scanpy(adata, restriction):
    sc.tl.leiden(adata, restrict_to=restriction, **LEIDEN)
    result = cheeger.anndata.partition(adata, resolution=1, restrict_to=restriction)
    ours, theirs = adata.obs["cheeger_R"], adata.obs["leiden_R"]

    def stems(labels):
        return [label.partition(",")[0] for label in labels]

    assert stems(ours) == stems(theirs)
    assert list(dict.fromkeys(stems(ours.cat.categories))) == list(dict.fromkeys(stems(theirs.cat.categories)))
    numbers = [label.partition(",")[2] for label in ours.cat.categories if "," in label]
    assert numbers == list(map(str, range(len(numbers))))
    inside = adata.obs[restriction[0]].isin(restriction[1])
    assert result.graph.names.tolist() == adata.obs_names[inside].tolist()
    assert adjusted_rand_score(ours[inside], theirs[inside]) > 0.5


def test_a_graph_under_another_key_is_found(adata):
    sc.pp.neighbors(adata, 20, method="gauss", key_added="wide")
    result = cheeger.anndata.partition(adata, 5, neighbors_key="wide")
    assert 2 * result.graph.m == adata.obsp["wide_connectivities"].nnz
    with pytest.raises(ValueError, match="holds distances"):
        cheeger.anndata.partition(adata, obsp="wide_distances")


def test_audit_repair_and_rare_types_end_to_end(adata, tmp_path):
    sc.tl.leiden(adata, 0.2, **LEIDEN)
    checked = cheeger.anndata.audit(adata, "leiden", 0.1)
    weak = set(map(str, checked.cluster_names[checked.status == "weak"]))
    assert set(adata.obs["leiden"][adata.obs["leiden_audit"] == "cut off"]) == weak != set()

    assert (cheeger.anndata.repair(adata, "leiden", 0.1).inside_lower >= 0.1).all()
    stems = [label.partition(".")[0] for label in adata.obs["leiden_repaired"].cat.categories]
    assert list(dict.fromkeys(stems)) == adata.obs["leiden"].cat.categories.tolist()
    uncertified = set(adata.obs["leiden"][adata.obs["leiden_audit"] != "certified"])
    assert weak <= {stem for stem in stems if stems.count(stem) > 1} <= uncertified

    cheeger.anndata.hierarchy(adata)
    levels = adata.uns["cheeger_level"]["levels"].index
    progenitors = adata.obs["bulk_labels"] == "CD34+"
    its_cluster = [adata.obs[level] == adata.obs[level][progenitors].iloc[0] for level in levels]
    assert any(np.array_equal(cells, progenitors) for cells in its_cluster)

    plt.switch_backend("agg")
    sc.pl.umap(adata, color=["leiden_audit", "leiden_repaired", "leiden_audit_verdict", levels[0]], show=False)
    plt.close("all")
    sc.tl.rank_genes_groups(adata, "leiden_repaired", method="wilcoxon")
    adata.write_h5ad(tmp_path / "cells.h5ad")
    back = sc.read_h5ad(tmp_path / "cells.h5ad")
    assert back.obs["leiden_repaired"].tolist() == adata.obs["leiden_repaired"].tolist()
    assert back.uns["leiden_repaired"]["params"]["phi"] == 0.1
