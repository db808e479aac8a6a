"""Cluster, audit and repair the neighbour graph of an AnnData, in the manner of Scanpy's tools.

Each function writes categorical columns to `adata.obs`, and its figures and every parameter to `adata.uns[key_added]`,
in types that an .h5ad file can hold. It returns the result, whose vertices are the `obs_names`. With `copy=True` it
leaves `adata` alone and returns an annotated copy instead.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from cheeger.anndata.categories import piece_names, text_index
from cheeger.anndata.cells import Restriction, chosen_cells, obs_column
from cheeger.anndata.record import RandomState, all_arguments, annotate, parameters_of, store
from cheeger.clustering.audit import audit as audit_graph
from cheeger.clustering.hierarchy import Hierarchy
from cheeger.clustering.hierarchy import hierarchy as hierarchy_of_graph
from cheeger.clustering.partition import partition as partition_graph
from cheeger.clustering.repair import repair as repair_graph
from cheeger.clustering.result import Clustering

if TYPE_CHECKING:
    from anndata import AnnData

__all__ = ["audit", "hierarchy", "partition", "repair"]


def partition(
    adata: "AnnData",
    k: int | None = None,
    *,
    resolution: float | None = None,
    restrict_to: Restriction = None,
    random_state: RandomState = 0,
    key_added: str | None = None,
    neighbors_key: str | None = None,
    obsp: str | None = None,
    weights_are: str | None = None,
    copy: bool = False,
    **options: Any,
) -> "Clustering | AnnData":
    """Find clusters of cells: k of them, those at a resolution, or by default the best supported ones.

    Parameters
    ----------
    adata : AnnData
    k : int, optional
    resolution : float, optional
        As in `scanpy.tl.leiden`: higher values give more clusters. It cannot be given with `k`.
    restrict_to : (str, list), optional
        A column of `adata.obs` and some of its categories. Only those cells are clustered, and get labels such as
        "3,0" and "3,1". The others keep their label in that column.
    random_state : int, RandomState, Generator or None
        The seed, or where to draw it from. None draws a fresh one.
    key_added : str, optional
        The column of clusters: "cheeger" by default, or "cheeger_R" with `restrict_to`. Each cell's cluster's verdict
        goes to the column `key_added + "_verdict"`.
    neighbors_key, obsp : str, optional
        Which graph to use, if not the one that `scanpy.pp.neighbors` stores by default.
    weights_are : str, optional
        As in `Graph`.
    copy : bool
        Whether to return an annotated copy of `adata`.
    **options
        For `cheeger.partition`.

    Returns
    -------
    Clustering, or with `copy` an AnnData

    Examples
    --------
    >>> from anndata import AnnData
    >>> adata = AnnData(np.ones((6, 1)), obsp={"connectivities": np.kron(np.eye(2), np.ones((3, 3)))})
    >>> partition(adata, copy=True).obs["cheeger"].tolist()
    ['0', '0', '0', '1', '1', '1']
    """
    cells = chosen_cells(adata, neighbors_key, obsp, weights_are, restrict_to)
    arguments = all_arguments(partition_graph, random_state, k=k, resolution=resolution, **options)
    result = partition_graph(cells.graph, **arguments)
    if cells.prefix:
        result = replace(result, cluster_names=np.array([f"{cells.prefix}{i}" for i in range(result.k)], object))
    key = key_added or ("cheeger_R" if cells.prefix else "cheeger")
    return annotate(adata, copy, key, cells, result, cells.column(result.labels), arguments)


def hierarchy(
    adata: "AnnData",
    *,
    restrict_to: Restriction = None,
    random_state: RandomState = 0,
    key_added: str | None = None,
    neighbors_key: str | None = None,
    obsp: str | None = None,
    weights_are: str | None = None,
    copy: bool = False,
    **options: Any,
) -> "Hierarchy | AnnData":
    """Find nested clusterings of the cells, and write a column for each, from the coarse "cheeger_level_0" on.

    The parameters are those of `partition`. `key_added` replaces "cheeger_level", which is "cheeger_level_R" with
    `restrict_to`. The entry in `.uns` has the frame `levels`, and the name of the `default` level's column.

    >>> from anndata import AnnData
    >>> adata = AnnData(np.ones((6, 1)), obsp={"connectivities": np.kron(np.eye(2), np.ones((3, 3)))})
    >>> hierarchy(adata).k.tolist(), list(adata.obs)
    ([2], ['cheeger_level_0'])
    """
    import pandas as pd

    cells = chosen_cells(adata, neighbors_key, obsp, weights_are, restrict_to)
    arguments = all_arguments(hierarchy_of_graph, random_state, **options)
    tree = hierarchy_of_graph(cells.graph, **arguments)
    key = key_added or ("cheeger_level_R" if cells.prefix else "cheeger_level")
    columns = {f"{key}_{i}": cells.column(labels) for i, labels in enumerate(tree.levels)}
    figures = {"k": tree.k, "lowest_resolution": tree.resolutions[:, 0], "highest_resolution": tree.resolutions[:, 1]}
    figures |= {"modularity": tree.modularity, "stability": tree.stability}
    entry = {
        "levels": pd.DataFrame(figures, index=pd.Index(list(columns), dtype=object)),
        "default": f"{key}_{tree.default}",
        "summary": "\n".join(tree.summary_lines()),
        "params": parameters_of("hierarchy", key, cells, arguments),
    }
    target = store(adata.copy() if copy else adata, key, columns, entry)
    return target if copy else tree


def audit(
    adata: "AnnData",
    key: str,
    threshold: float | None = None,
    *,
    random_state: RandomState = 0,
    key_added: str | None = None,
    neighbors_key: str | None = None,
    obsp: str | None = None,
    weights_are: str | None = None,
    copy: bool = False,
    **options: Any,
) -> "Clustering | AnnData":
    """Audit the clusters in `adata.obs[key]`, which stay as they are. `options` go to `cheeger.audit`.

    `adata.obs[key_added]`, by default `key + "_audit"`, says on which side of its cluster's weakest cut each cell is:
    "cut off" or "main". With a `threshold` that holds for weak clusters, and the cells of the others are "certified"
    or "undecided". The other keywords are as in `partition`.

    >>> from anndata import AnnData
    >>> adata = AnnData(obs={"type": [*"TTB"]}, obsp={"connectivities": np.ones((3, 3))})
    >>> audit(adata, "type", 0.1, copy=True).obs["type_audit"].tolist()
    ['certified', 'certified', 'certified']
    """
    import pandas as pd

    if (key_added := key_added or f"{key}_audit") == key:
        raise ValueError(f"key_added would overwrite the clusters in obs[{key!r}]; choose another")
    cells = chosen_cells(adata, neighbors_key, obsp, weights_are)
    arguments = all_arguments(audit_graph, random_state, threshold=threshold, **options)
    result = audit_graph(cells.graph, obs_column(adata, key).to_numpy(object), **arguments)
    categories, codes = ["main", "cut off"], result.brackets.side.astype(int)
    if threshold is not None:
        categories += ["certified", "undecided"]
        decided = np.select([result.status == "certified", result.status == "undecided"], [2, 3], 0)
        per_cell = np.append(decided, 0)[result.labels]
        codes = np.where(per_cell > 0, per_cell, codes)
    column = pd.Categorical.from_codes(np.where(result.labels < 0, -1, codes), categories)
    return annotate(adata, copy, key_added, cells, result, column, arguments | {"key": key})


def repair(
    adata: "AnnData",
    key: str,
    phi: float | None = None,
    *,
    random_state: RandomState = 0,
    key_added: str | None = None,
    neighbors_key: str | None = None,
    obsp: str | None = None,
    weights_are: str | None = None,
    copy: bool = False,
    **options: Any,
) -> "Clustering | AnnData":
    """Repair the clusters in `adata.obs[key]`, by default into `key + "_repaired"`. `options` go to `cheeger.repair`.

    A cluster that stays whole keeps its label, and the pieces of "3" are "3.1", "3.2" and so on, from the largest.
    Categories keep their order. The other keywords are as in `partition`.

    >>> from anndata import AnnData
    >>> adata = AnnData(obs={"leiden": [*"000011"]}, obsp={"connectivities": np.kron(np.eye(3), np.ones((2, 2)))})
    >>> repair(adata, "leiden", 0.1, copy=True).obs["leiden_repaired"].tolist()
    ['0.1', '0.1', '0.2', '0.2', '1', '1']
    """
    import pandas as pd

    cells = chosen_cells(adata, neighbors_key, obsp, weights_are)
    arguments = all_arguments(repair_graph, random_state, phi=phi, **options)
    given = obs_column(adata, key)
    result = repair_graph(cells.graph, given.to_numpy(object), **arguments)
    names, categories = piece_names(given, result)
    result = replace(result, cluster_names=names)
    column = pd.Categorical.from_codes(result.labels, text_index(names)).reorder_categories(text_index(categories))
    return annotate(adata, copy, key_added or f"{key}_repaired", cells, result, column, arguments | {"key": key})
