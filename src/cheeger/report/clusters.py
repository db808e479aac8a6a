"""What the page knows of one clustering. `assets/data.js` reads it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cheeger.clustering.result import Clustering
from cheeger.clustering.summary import is_weighted, rounded_down, rounded_up, worst_first
from cheeger.graph.contract import contract
from cheeger.report.drawings import drawings
from cheeger.report.findings import cluster_tones, kinds, link_text
from cheeger.report.lists import heaviest_lists, name_order
from cheeger.report.packing import texts_of


def cluster_data(result: Clustering, order: np.ndarray, budget: int) -> dict[str, Any]:
    """Return columns per cluster and per vertex, and each cluster's lists.

    The page numbers the vertices by their place in `order`. Lists of each sort have `budget` items in all.
    """
    places = np.argsort(order)
    tones, by_cut = cluster_tones(result), worst_first(result)
    gravity = np.where(result.sizes == 1, tones.max(initial=0) + 1, tones)  # Single vertices have nothing to show.
    discs, lines = drawings(result)

    def cut(side: np.ndarray, conductance: np.ndarray) -> dict[str, Any]:
        sizes = np.bincount(result.labels[side], minlength=result.k)
        return {
            "side": side[order],
            "size": sizes,
            "conductance": _texts(np.where(sizes > 0, conductance, 1), rounded_up),
            "edges": _crossing_edges(result, side, places, budget),
        }

    return {
        "threshold": None if result.threshold is None else float(result.threshold),
        "minSide": float(result.min_side),
        "certified": result.has_certificates,
        "kinds": [kind._asdict() for kind in kinds(result)],
        "worstFirst": by_cut[np.argsort(gravity[by_cut], kind="stable")],
        "name": texts_of(result.cluster_names),
        "nameRank": np.argsort(name_order(result.cluster_names)),
        "tone": tones,
        "size": result.sizes,
        "outside": _texts(result.outside, "{:.3g}".format),
        "lower": _texts(result.inside_lower, rounded_down),
        "upper": _texts(result.inside_upper, rounded_up),
        "leaky": result.inside_upper < result.outside,
        "links": _weakest_links(result, places) if is_weighted(result.graph) else None,
        "label": result.labels[order] + 1,  # 0 for unassigned.
        "disc": discs[order],
        "lines": lines,
        "ties": _ties(result, budget),
        "cuts": {
            "weakest": cut(result.brackets.side, result.inside_upper),
            "splitting": cut(result.splitting_side, result.splits.conductance),
        },
    }


def _texts(values: np.ndarray, text: Callable[[float], str]) -> np.ndarray:
    """Bounds are rounded here, where it can be done in the safe direction. Small clusters share a few values."""
    distinct, which = np.unique(values, return_inverse=True)
    return np.array(list(map(text, distinct.tolist())), object)[which]


def _weakest_links(result: Clustering, places: np.ndarray) -> dict[str, Any]:
    """A single vertex has no link, and the page does not read its entries."""
    tails, heads = places[result.weakest_link_ends.T]
    weights = np.nan_to_num(result.weakest_link)
    return {"weights": weights, "texts": _texts(weights, link_text), "tails": tails, "heads": heads}


def _crossing_edges(result: Clustering, side: np.ndarray, places: np.ndarray, budget: int) -> dict[str, np.ndarray]:
    """Return each cluster's edges from `side` to the rest of it."""
    labels, rows = result.labels, np.flatnonzero(side)
    rows = rows[np.argsort(places[rows])]
    arcs = result.graph.csr.to_scipy()[rows].tocoo()
    crossing = ~side[arcs.col] & (labels[arcs.col] == labels[rows][arcs.row])
    tails, heads, weights = rows[arcs.row[crossing]], arcs.col[crossing], arcs.data[crossing] * result.graph.unit
    lists = heaviest_lists(labels[tails], result.k, weights, budget, tails=places[tails], heads=places[heads])
    return lists | {"totalWeights": np.bincount(labels[tails], weights, result.k)}


def _ties(result: Clustering, budget: int) -> dict[str, np.ndarray]:
    """Return each cluster's neighbours, with the weight of the edges to each."""
    arcs = contract(result.graph.csr, result.labels + 1, result.k + 1).to_scipy()[1:, 1:].tocoo()
    return heaviest_lists(arcs.row, result.k, arcs.data * result.graph.unit, budget, heads=arcs.col)
