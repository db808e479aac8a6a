"""Which cells to work on, and their graph."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cheeger.anndata.categories import label_text, natural_order, text_index
from cheeger.clustering.numbering import by_size
from cheeger.graph.core import Graph
from cheeger.graph.wording import examples, quoted
from cheeger.io.table.titles import words

if TYPE_CHECKING:
    import pandas as pd
    from anndata import AnnData

Restriction = tuple[str, Iterable[Any]] | None


class Cells(NamedTuple):
    """The cells to work on."""

    graph: Graph
    chosen: np.ndarray  # Per cell of the AnnData: whether it is in the graph.
    source: dict[str, Any]  # The parameters that chose them.
    prefix: str = ""  # With `restrict_to`: what the chosen cells' labels begin with,
    others: Any = None  # and the column in which the other cells have theirs.

    def column(self, labels: np.ndarray) -> "pd.Categorical":
        """Return the graph's `labels` as a column for all cells."""
        import pandas as pd

        if not self.prefix:
            return pd.Categorical.from_codes(labels, text_index(range(labels.max() + 1)))
        # These cells had a label, and must not lose it for having no neighbours within the restriction.
        strays = by_size(np.where(labels < 0, self.graph.components.labels, -1))
        numbers = np.where(labels < 0, labels.max() + 1 + strays, labels)
        texts = self.others.astype(object).map(label_text, na_action="ignore").to_numpy(object, copy=True)
        texts[self.chosen] = [f"{self.prefix}{number}" for number in numbers.tolist()]
        return pd.Categorical(texts, text_index(sorted(pd.unique(texts[pd.notna(texts)]), key=natural_order)))


def chosen_cells(
    adata: "AnnData",
    neighbors_key: str | None,
    obsp: str | None,
    weights_are: str | None,
    restrict_to: Restriction = None,
) -> Cells:
    obsp = _graph_key(adata, neighbors_key, obsp, weights_are)
    source: dict[str, Any] = {"neighbors_key": neighbors_key, "obsp": obsp, "weights_are": weights_are}
    matrix, chosen, prefix, others = adata.obsp[obsp], np.ones(adata.n_obs, bool), "", None
    source["restrict_to"] = None
    if restrict_to is not None:
        key, categories, chosen = _restriction(adata, restrict_to)
        matrix, prefix, others = matrix[chosen][:, chosen], f"{'-'.join(categories)},", adata.obs[key]
        source["restrict_to"] = {"key": key, "categories": categories}
    # Barcodes repeat in merged samples, and then only positions tell the cells apart.
    names = adata.obs_names[chosen] if adata.obs_names.is_unique else np.flatnonzero(chosen)
    return Cells(Graph(matrix, symmetrize="max", names=names, weights_are=weights_are), chosen, source, prefix, others)


def _graph_key(adata: "AnnData", neighbors_key: str | None, obsp: str | None, weights_are: str | None) -> str:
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
    return obsp


def _restriction(adata: "AnnData", restrict_to: Any) -> tuple[str, list[str], np.ndarray]:
    """Return the column's name, the categories as text, and which cells are in them."""
    if not isinstance(restrict_to, tuple | list) or len(restrict_to) != 2:
        raise ValueError(f"restrict_to is a column and its categories, as in ('leiden', ['3']); got {restrict_to!r}")
    key, wanted = restrict_to
    several = isinstance(wanted, Iterable) and not isinstance(wanted, str)
    categories = list(map(label_text, wanted if several else [wanted]))
    codes, present = obs_column(adata, key).factorize(sort=False)
    texts = list(map(label_text, present))
    # As in Scanpy, a category without cells is no fault.
    known = {*texts, *map(label_text, getattr(present, "categories", ()))}
    chosen = np.append(np.isin(texts, categories), False)[codes].astype(bool)
    if (unknown := [name for name in categories if name not in known]) or not chosen.any():
        fault = f"has no category {quoted(unknown[0])}" if unknown else f"has no cell in {categories}"
        raise ValueError(f"obs[{key!r}] {fault}; restrict to some of {examples(sorted(texts, key=natural_order), 12)}")
    return key, categories, chosen


def obs_column(adata: "AnnData", key: str) -> "pd.Series":
    if key not in adata.obs:
        raise ValueError(f"adata.obs has no column {key!r}; it has {examples(list(adata.obs), 12) or 'none'}")
    return adata.obs[key]
