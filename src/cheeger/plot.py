"""Matplotlib pictures of graphs and results. Each function draws on `ax`, or on a new figure, and returns the axes."""

from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

from cheeger.clustering.hierarchy import Hierarchy
from cheeger.clustering.result import Clustering
from cheeger.clustering.scan import PhiScan
from cheeger.clustering.summary import shown_name, worst_first
from cheeger.cuts.sweep import sweep_profile
from cheeger.graph.contract import contract
from cheeger.graph.core import as_graph
from cheeger.linalg.spectrum import fiedler
from cheeger.linalg.spectrum import spectrum as lowest_eigenpairs
from cheeger.runtime.extras import require
from cheeger.runtime.threads import serial_blas

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["brackets", "clusters", "graph", "hierarchy", "scan", "spectrum", "sweep"]

_BLUE, _RED, _GREY = "#2b6cb0", "#c2361f", "#8a9099"
_STATUS_COLORS = {"certified": "#1a7f5a", "undecided": "#c98a00", "weak": _RED}
_MOST_VERTICES, _MOST_CLUSTERS, _MOST_LABELS = 1000, 300, 40
_MOST_EIGENVALUES = 100  # Beyond this many clusters, the plot shows the start of the spectrum and no gap.


def brackets(result: Clustering, ax: "Axes | None" = None) -> "Axes":
    """Plot each cluster's bounds on inside conductance against its outside conductance. Top left is good."""
    ax = _axes(ax)
    outside, upper = result.outside, result.inside_upper
    lower, many = np.fmin(result.inside_lower, upper), result.k > 500
    groups = [("", _BLUE, np.ones(result.k, bool))]
    if result.threshold is not None:
        groups = [(status, color, result.status == status) for status, color in _STATUS_COLORS.items()]
        ax.axhline(result.threshold, color=_GREY, linestyle="--", linewidth=1, label="threshold")
    for status, color, chosen in groups:
        if chosen.any():
            x, low, high = np.unique([outside[chosen], lower[chosen], upper[chosen]], axis=1)
            ax.vlines(x, low, high, color=color, linewidth=0.3 if many else 1.5, alpha=0.6, rasterized=many)
            ax.plot(x, high, "o", color=color, markersize=2 if many else 5, label=status, rasterized=many)
    for i in worst_first(result)[: 0 if many else 3 if result.k > 12 else None]:
        _label(ax, result.cluster_names[i], (outside[i], upper[i]), xytext=(5, 3))
    bounds = np.concatenate([lower, upper, [0.1, result.threshold or 1]])
    least = 10 ** np.floor(np.log10(bounds[bounds > 0].min()))
    if (bounds > 0).all():
        ax.set(yscale="log", ylim=(least * 0.8, 1.4))
    else:
        ax.set_yscale("symlog", linthresh=least, linscale=0.5)
        ax.set_ylim(-0.3 * least, 1.4)
    ax.set(xlabel="outside conductance", ylabel="inside conductance: lower bound to weakest cut")
    if result.threshold is not None:
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, frameon=False, columnspacing=1, handlelength=1)
    return ax


def spectrum(source: Any, k: int | None = None, ax: "Axes | None" = None) -> "Axes":
    """Plot the lowest eigenvalues and shade the gap after the k-th.

    `source` is a `Clustering`, whose k is the default; a result of `cheeger.spectrum`; or a graph. For the last two
    the default is the widest gap.
    """
    ax = _axes(ax)
    values = source.values if hasattr(source, "residuals") else None
    if isinstance(source, Clustering):
        k = source.k if k is None else k
        source = source.graph
    if values is None:
        source = as_graph(source)
        values = lowest_eigenpairs(source, min(source.n, max(12, min(k or 0, _MOST_EIGENVALUES) + 6))).values
    values = np.asarray(values, float)
    k = int(np.diff(values, append=values[-1]).argmax()) + 1 if k is None else k
    ax.plot(np.arange(1, len(values) + 1), values, "o", color=_BLUE, markersize=5 if len(values) < 50 else 2)
    if 0 < k < len(values):
        ax.axhspan(values[k - 1], values[k], color=_RED, alpha=0.15, linewidth=0, label=f"gap after k = {k}")
        ax.axvline(k + 0.5, color=_RED, linewidth=1)
        ax.legend(frameon=False)
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="index", ylabel="eigenvalue")
    return ax


def sweep(g: Any, vector: Any = None, ax: "Axes | None" = None) -> "Axes":
    """Plot the conductance of every threshold cut of `vector`, by default the Fiedler vector, and mark the best."""
    g = as_graph(g)
    vector = np.asarray(fiedler(g).vector if vector is None else vector, float)
    if vector.shape != (g.n,) or not np.isfinite(vector).all():
        raise ValueError(f"vector needs one finite number for each of the {g.n:,} vertices")
    order, cuts, before = sweep_profile(g.csr, vector)
    after = np.cumsum(g.csr.mass[order[::-1]])[-2::-1]
    if not (proper := np.minimum(before, after) > 0).any():
        raise ValueError("the graph has no cut with edges at vertices on both sides")
    shares, values = before[proper] / g.csr.mass.sum(), cuts[proper] / np.minimum(before, after)[proper]
    ax, best = _axes(ax), values.argmin()
    ax.plot(shares, values, color=_BLUE, linewidth=1.2)
    ax.plot(shares[best], values[best], "o", color=_RED, label=f"best cut: {values[best]:.3g}")
    ax.set(xlabel="share of the volume below the threshold", ylabel="conductance")
    ax.set_yscale("log" if values[best] > 0 else "linear")
    ax.legend(frameon=False)
    return ax


def graph(source: Any, ax: "Axes | None" = None) -> "Axes":
    """Draw a graph, or a `Clustering` in colours with the cuts of its weak clusters in red.

    A clustering of more than 1,000 vertices is drawn by `clusters` instead.
    """
    result = source if isinstance(source, Clustering) else None
    g = as_graph(source) if result is None else result.graph
    if g.n > _MOST_VERTICES:
        if result is None:
            raise ValueError(f"{g.n:,} vertices are too many to draw; plot partition(g) to see the graph's clusters")
        return clusters(result, ax)
    ax, edges = _axes(ax), sp.triu(g.csr.to_scipy()).tocoo()
    labels = np.zeros(g.n, int) if result is None else result.labels
    inner = labels[edges.row] == labels[edges.col]
    points = _layout(edges, np.where(inner, 1.0, 2.5))
    _draw_edges(ax, points, edges.row, edges.col, color=_GREY, linewidth=0.6, alpha=0.4)
    if result is not None and result.threshold is not None:
        side, weak = result.brackets.side, np.append(result.status == "weak", False)[labels]
        cut = inner & weak[edges.row] & (side[edges.row] != side[edges.col])
        _draw_edges(ax, points, edges.row[cut], edges.col[cut], color=_RED, linewidth=2)
    colors = _cluster_colors(labels)
    ax.scatter(
        points[:, 0],
        points[:, 1],
        s=np.clip(4000 / g.n, 10, 80),
        c=colors,
        edgecolors="white",
        linewidths=0.5,
        zorder=2,
    )
    for vertex in range(g.n if g.n <= _MOST_LABELS else 0):
        _label(ax, g.names[vertex], points[vertex], xytext=(5, 3))
    return ax


def clusters(result: Clustering, ax: "Axes | None" = None) -> "Axes":
    """Draw the 300 largest clusters as discs by size, with lines by the weight between them, coloured by any status."""
    ax, shown = _axes(ax), np.argsort(-result.sizes, kind="stable")[:_MOST_CLUSTERS]
    if result.k == 0:
        return ax
    groups = np.full(result.k + 1, len(shown))
    groups[shown] = np.arange(len(shown))
    edges = sp.triu(contract(result.graph.csr, groups[result.labels], len(shown) + 1).to_scipy()[:-1, :-1]).tocoo()
    strength = np.sqrt(edges.data / edges.data.max(initial=0))
    points = _layout(edges, 1 / (0.25 + strength))
    _draw_edges(ax, points, edges.row, edges.col, color=_GREY, linewidth=0.2 + 4 * strength, alpha=0.5)
    colors = _cluster_colors(shown) if result.threshold is None else [_STATUS_COLORS[x] for x in result.status[shown]]
    areas = 15 + min(1200, 12000 / len(shown)) * result.sizes[shown] / result.sizes.max()
    ax.scatter(points[:, 0], points[:, 1], s=areas, c=colors, edgecolors="white", zorder=2)
    for place, i in enumerate(shown if len(shown) <= _MOST_LABELS else []):
        _label(ax, result.cluster_names[i], points[place], xytext=(0, areas[place] ** 0.5 / 2 + 2), ha="center")
    if len(shown) < result.k:
        ax.set_title(f"The {len(shown)} largest of {result.k:,} clusters")
    return ax


def hierarchy(tree: Hierarchy, ax: "Axes | None" = None) -> "Axes":
    """Draw the tree of clusters: a row for each level, in which each cluster is a bar below the one that contains it.

    A bar's width is its number of vertices. Colours follow the clusters of the default level.
    """
    from matplotlib.collections import PolyCollection

    ax = _axes(ax)
    order = np.lexsort(tree.levels[::-1])
    order = order[tree.levels[0][order] >= 0]
    for row, labels in enumerate(tree.levels if len(order) else []):
        starts = np.flatnonzero(np.diff(labels[order], prepend=-1))
        stops = np.r_[starts[1:], len(order)]
        shares = (stops - starts) / len(order)
        corners = [(starts, row - 0.4), (stops, row - 0.4), (stops, row + 0.4), (starts, row + 0.4)]
        bars = np.stack([np.column_stack(np.broadcast_arrays(x, y)) for x, y in corners], axis=1)
        colors: Any = _cluster_colors(tree.levels[tree.default][order[starts]]) if row >= tree.default else _GREY
        gaps = np.minimum(1.0, 100 * shares)  # A narrow bar must not vanish under its outline.
        many = len(starts) > _MOST_CLUSTERS
        ax.add_collection(PolyCollection(list(bars), facecolors=colors, edgecolors="w", lw=gaps, rasterized=many))
        for start, stop in zip(starts[shares > 0.03], stops[shares > 0.03], strict=True):
            _label(ax, labels[order[start]], ((start + stop) / 2, row), xytext=(0, 0), ha="center", va="center")
    titles = [f"{'default, ' if row == tree.default else ''}level {row}: k = {k:,}" for row, k in enumerate(tree.k)]
    ax.set_yticks(range(len(tree)), titles)
    ax.set(xlim=(0, max(len(order), 1)), ylim=(len(tree) - 0.5, -0.5), xlabel="vertices")
    return ax


def scan(found: PhiScan, ax: "Axes | None" = None) -> "Axes":
    """Plot against phi how many clusters `repair` would split, and on a second axis the weight that it would cut."""
    ax = _axes(ax)
    right: Any = ax.twinx()
    curves = [
        (ax, found.split_clusters, "o-", _BLUE, f"clusters split, of {found.given_clusters:,}"),
        (right, 100 * found.cut_share, "s--", _RED, "weight cut, % of all"),
    ]
    for axes, values, style, color, title in curves:
        axes.plot(found.phi, values, style, color=color, markersize=5, clip_on=False, label=title)
        axes.set_ylabel(title, color=color)
        axes.set_ylim(0, 1.05 * values.max() or 1)
    ax.locator_params(axis="y", integer=True)
    ax.set_xlabel("phi")
    ax.set_xlim(left=0)
    ax.legend(handles=[ax.lines[-1], right.lines[-1]], loc="upper left", frameon=False)
    return ax


def _axes(ax: "Axes | None") -> "Axes":
    return require("matplotlib.pyplot", "cheeger.plot").subplots(layout="constrained")[1] if ax is None else ax


def _label(ax: "Axes", name: Any, point: Any, **placement: Any) -> None:
    ax.annotate(shown_name(name), point, textcoords="offset points", fontsize=8, parse_math=False, **placement)


def _cluster_colors(labels: np.ndarray) -> np.ndarray:
    from matplotlib import colormaps

    strong_first = colormaps["tab20"](2 * labels % 20 + labels // 10 % 2)
    return np.where(labels[:, None] < 0, (0.1, 0.1, 0.1, 0.3), strong_first)


def _draw_edges(ax: "Axes", points: np.ndarray, tails: np.ndarray, heads: np.ndarray, **style: Any) -> None:
    from matplotlib.collections import LineCollection

    ax.add_collection(LineCollection(list(np.stack([points[tails], points[heads]], axis=1)), zorder=1, **style))
    ax.set_aspect("equal", adjustable="datalim")
    ax.margins(0.1)
    ax.set_axis_off()


@serial_blas()
def _layout(edges: sp.coo_array, lengths: np.ndarray) -> np.ndarray:
    """Return points whose distances resemble those in the graph: classical scaling, then stress majorisation."""
    distances = shortest_path(sp.csr_array((lengths, edges.coords), shape=edges.shape), directed=False)
    distances[np.isinf(distances)] = 1.2 * distances[np.isfinite(distances)].max(initial=1)
    squares = distances**2 - (distances**2).mean(axis=0)
    values, vectors = np.linalg.eigh(squares - squares.mean(axis=1, keepdims=True))
    # The noise parts vertices that have the same neighbours.
    points = vectors[:, :2] * np.abs(values[:2] / 2) ** 0.5 + np.random.default_rng(0).normal(0, 0.05, (len(values), 2))
    weights = np.divide(1, distances**2, out=np.zeros_like(distances), where=distances > 0)
    inverse = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, hermitian=True)
    for _ in range(100):
        pulls = weights * distances / np.maximum(cdist(points, points), 1e-9)
        points = inverse @ (pulls.sum(axis=1, keepdims=True) * points - pulls @ points)
    return points
