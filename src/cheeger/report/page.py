"""Fill the page's template. Rows travel as JSON and only those in view are drawn, so 100,000 clusters stay usable."""

import html
import json
import os
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from cheeger import __version__
from cheeger.clustering.result import Clustering
from cheeger.clustering.summary import cluster_table, rounded_down, rounded_up, summary_lines, worst_first
from cheeger.graph.blocks import group_by
from cheeger.graph.wording import counted
from cheeger.io.atomic import replacing

_NAMES_IN_FULL = 200_000  # The worst clusters are listed in full until this many names are used.
_MOST_NAMES, _NAMES_IF_WEAK, _FEWEST_NAMES = 2000, 20, 2  # For each side of a cut.
_EDGES_PER_CUT = 10


def write_report(result: Clustering, path: str | os.PathLike[str]) -> None:
    """Write one HTML page that needs no network: the verdict, a sortable table, and each cluster's weakest cut."""
    verdict, *summary = summary_lines(result)
    assets = {name: files(__package__).joinpath(f"page.{name}").read_text("utf-8") for name in ("html", "css", "js")}
    page = Template(assets["html"]).substitute(
        style=assets["css"],
        script=assets["js"],
        tone=_tone(result),
        verdict=html.escape(verdict),
        summary="".join(f"<li>{html.escape(line)}</li>" for line in summary),
        origin=html.escape(
            f"{counted(result.graph.n, 'vertex')}, {counted(result.graph.m, 'edge')}. "
            f"Made by {result.method} in cheeger {__version__}."
        ),
        static_table=cluster_table(result, 50).to_html(),
        # Without "<", no name can end the script element that holds it.
        data=json.dumps(_data(result), separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")


def _tone(result: Clustering) -> str:
    if result.threshold is None:
        return "weak" if (result.inside_upper == 0).any() or "splits" in result.verdicts else "plain"
    return next((status for status in ("weak", "undecided", "certified") if (result.status == status).any()), "plain")


def _data(result: Clustering) -> dict[str, Any]:
    """Return columns in cluster order. List i of a ragged column is `items[starts[i]:starts[i + 1]]`."""
    labels, side, k = result.labels, result.brackets.side, result.k
    order, weak = worst_first(result), (result.inside_upper == 0) | (result.inside_upper < (result.threshold or 0))
    most = np.where(weak, _NAMES_IF_WEAK, _FEWEST_NAMES)
    most[order[np.minimum(result.sizes[order], 2 * _MOST_NAMES).cumsum() <= _NAMES_IN_FULL]] = _MOST_NAMES
    near_starts, near = _first_of_each(np.where(side, labels, -1), k, most)
    far_starts, far = _first_of_each(np.where(side, -1, labels), k, most)

    rows = np.flatnonzero(side)
    arcs = result.graph.to_scipy()[rows].tocoo()
    crossing = np.flatnonzero(~side[arcs.col] & (labels[arcs.col] == labels[rows[arcs.row]]))
    crossing = crossing[np.argsort(-arcs.data[crossing], kind="stable")]
    edge_starts, heaviest = _first_of_each(labels[arcs.col[crossing]], k, np.minimum(most // 2, _EDGES_PER_CUT))
    tails, heads = rows[arcs.row[crossing[heaviest]]], arcs.col[crossing[heaviest]]

    named = np.unique(np.concatenate([near, far, tails, heads]))
    vertex_lists = {"near": near, "far": far, "tails": tails, "heads": heads}
    return {
        "threshold": None if result.threshold is None else float(result.threshold),
        "worstFirst": order.tolist(),
        "name": list(map(str, result.cluster_names.tolist())),
        "size": result.sizes.tolist(),
        "outside": [f"{value:.3g}" for value in result.outside.tolist()],
        "lower": list(map(rounded_down, result.inside_lower.tolist())),
        "upper": list(map(rounded_up, result.inside_upper.tolist())),
        "status": None if result.threshold is None else result.status.tolist(),
        "verdict": result.verdicts.tolist(),
        "cutSize": np.bincount(labels[side], minlength=k).tolist(),
        "edgeCount": np.bincount(labels[arcs.col[crossing]], minlength=k).tolist(),
        "vertexNames": list(map(str, result.graph.names[named].tolist())),
        **{key: np.searchsorted(named, vertices).tolist() for key, vertices in vertex_lists.items()},
        "weights": [f"{weight:.3g}" for weight in arcs.data[crossing[heaviest]].tolist()],
        "starts": {"near": near_starts.tolist(), "far": far_starts.tolist(), "edges": edge_starts.tolist()},
    }


def _first_of_each(groups: np.ndarray, count: int, most: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return (starts, items): the first `most[i]` items of each group i, leaving out group -1."""
    offsets, items = group_by(groups.astype(np.int32), count)
    sizes = np.diff(offsets)
    places = np.arange(len(items)) - np.repeat(offsets[:-1], sizes)
    return np.append(0, np.minimum(sizes, most).cumsum()), items[places < np.repeat(most, sizes)]
