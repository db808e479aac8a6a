"""Cluster, audit and repair the neighbour graph of an AnnData, in the manner of Scanpy's tools.

Each function writes labels to `adata.obs[key_added]`, each cell's cluster's verdict to `adata.obs[key_added +
"_verdict"]`, and each cluster's figures to `adata.uns[key_added]`, in types that an .h5ad file can hold. It returns
 the `Clustering`, whose vertices are the `obs_names`.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from cheeger.clustering.audit import audit as audit_graph
from cheeger.clustering.partition import partition as partition_graph
from cheeger.clustering.repair import repair as repair_graph
from cheeger.clustering.result import Clustering
from cheeger.clustering.summary import summary_lines
from cheeger.clustering.verdicts import VERDICTS
from cheeger.graph.core import Graph
from cheeger.graph.wording import examples
from cheeger.io.table.titles import words

if TYPE_CHECKING:
    from anndata import AnnData

__all__ = ["audit", "partition", "repair"]


def partition(
    adata: "AnnData", k: int | None = None, *, key_added: str = "cheeger", neighbors_key: str | None = None,
    obsp: str | None = None, weights_are: str | None = None, **options: Any,
) -> Clustering:  # fmt: skip
    """Find k clusters of cells, or choose k. `options` go to `cheeger.partition`.

    The graph is that of `scanpy.pp.neighbors`, unless `neighbors_key` or `obsp` names another. `weights_are` is as
    in `Graph`.
    """
    result = partition_graph(_graph(adata, neighbors_key, obsp, weights_are), k, **options)
    return _annotate(adata, key_added, result, _labels(result))


def audit(
    adata: "AnnData", key: str, threshold: float | None = None, *, key_added: str | None = None,
    neighbors_key: str | None = None, obsp: str | None = None, weights_are: str | None = None, **options: Any,
) -> Clustering:  # fmt: skip
    """Audit the clusters in `adata.obs[key]`, which stay as they are. `options` go to `cheeger.audit`.

    `adata.obs[key_added]`, by default `key + "_audit"`, says on which side of its cluster's weakest cut each cell is:
    "cut off" or "main". With a `threshold`, only the cuts of weak clusters are marked.
    """
    import pandas as pd

    if (key_added := key_added or f"{key}_audit") == key:
        raise ValueError(f"key_added would overwrite the clusters in obs[{key!r}]; choose another")
    result = audit_graph(_graph(adata, neighbors_key, obsp, weights_are), _column(adata, key), threshold, **options)
    marked = np.ones(result.k, bool) if threshold is None else result.status == "weak"
    sides = np.where(result.labels < 0, -1, result.brackets.side & np.append(marked, False)[result.labels])
    return _annotate(adata, key_added, result, pd.Categorical.from_codes(sides, ["main", "cut off"]))


def repair(
    adata: "AnnData", key: str, phi: float | None = None, *, key_added: str | None = None,
    neighbors_key: str | None = None, obsp: str | None = None, weights_are: str | None = None, **options: Any,
) -> Clustering:  # fmt: skip
    """Repair the clusters in `adata.obs[key]`, by default into `key + "_repaired"`. See `cheeger.repair`."""
    result = repair_graph(_graph(adata, neighbors_key, obsp, weights_are), _column(adata, key), phi, **options)
    return _annotate(adata, key_added or f"{key}_repaired", result, _labels(result))


def _graph(adata: "AnnData", neighbors_key: str | None, obsp: str | None, weights_are: str | None) -> Graph:
    if obsp is not None and neighbors_key is not None:
        raise ValueError("give neighbors_key or obsp, not both")
    if obsp is None:
        usual = "connectivities" if neighbors_key is None else f"{neighbors_key}_connectivities"
        obsp = adata.uns.get(neighbors_key or "neighbors", {}).get("connectivities_key", usual)
    if obsp not in adata.obsp:
        others = f", or pass obsp= one of {examples(list(adata.obsp))}" if len(adata.obsp) else ""
        raise ValueError(f"adata.obsp has no graph {obsp!r}; run scanpy.pp.neighbors first{others}")
    recorded = [entry.get("distances_key") for entry in adata.uns.values() if isinstance(entry, Mapping)]
    if weights_are is None and (obsp in recorded or {"dist", "distance", "distances"}.intersection(words(obsp))):
        remedy = "use the connectivities, or pass weights_are='distances' to convert them"
        raise ValueError(f"obsp[{obsp!r}] holds distances, where smaller is closer; {remedy}")
    # Barcodes repeat in merged samples, and then only positions tell the cells apart.
    names = adata.obs_names if adata.obs_names.is_unique else None
    return Graph(adata.obsp[obsp], symmetrize="max", names=names, weights_are=weights_are)


def _column(adata: "AnnData", key: str) -> np.ndarray:
    if key not in adata.obs:
        raise ValueError(f"adata.obs has no column {key!r}; it has {examples(list(adata.obs), 12) or 'none'}")
    return adata.obs[key].to_numpy(object)


def _labels(result: Clustering) -> Any:
    import pandas as pd

    return pd.Categorical.from_codes(result.labels, _cluster_names(result))


def _cluster_names(result: Clustering) -> Any:
    import pandas as pd

    return pd.Index(list(map(str, result.cluster_names.tolist())), dtype=object)


def _annotate(adata: "AnnData", key: str, result: Clustering, per_cell: Any) -> Clustering:
    import pandas as pd

    figures = {name: values for name, values in result.columns("cluster").items() if not name.startswith("cluster")}
    table = pd.DataFrame(figures, index=_cluster_names(result))
    table["verdict"] = table["verdict"].astype("category")
    parameters = {"method": result.method, "keep_degrees": result.keep_degrees}
    parameters |= {"min_side": result.min_side, "effort": result.effort}
    if result.threshold is not None:
        table["status"], parameters["threshold"] = table["status"].astype("category"), result.threshold
    adata.obs[key] = per_cell
    codes = np.append(pd.Categorical(result.verdicts, VERDICTS).codes, -1)[result.labels]
    adata.obs[f"{key}_verdict"] = pd.Categorical.from_codes(codes, VERDICTS)
    adata.uns.pop(f"{key}_colors", None)  # Scanpy's colours for the categories that were there before.
    adata.uns[key] = {
        "clusters": table,
        "summary": "\n".join(summary_lines(result)),
        "failure_probability": result.failure_probability,
        "params": parameters,
    }
    return result
