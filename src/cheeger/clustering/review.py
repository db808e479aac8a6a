"""The links that a person should check, in the clusters that are most in doubt."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from cheeger.clustering.frames import Tabular
from cheeger.clustering.result import Clustering
from cheeger.clustering.summary import ClusterTable, rounded_down, rounded_up, shown_name
from cheeger.graph.wording import counted
from cheeger.runtime.arguments import positive

REASONS = ("no link", "weak cut", "undecided cut", "splitting cut", "faint link")
_NO_LINK, _WEAK, _UNDECIDED, _SPLITTING, _FAINT = range(len(REASONS))


class _Rows(NamedTuple):
    """Links between vertex positions. The source is on the side that would come away."""

    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    reasons: np.ndarray  # Places in REASONS.
    side_sizes: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class ReviewQueue(Tabular):
    """The doubtful clusters of a result, worst first, with the links to check. It prints a row for each cluster.

    Its frames, `to_pandas()` and `to_polars()`, have a row for each link.

    Attributes
    ----------
    result : Clustering
    clusters : array
        The numbers of the doubtful clusters, worst first.
    min_link : float
        A link below this weight counts as faint.
    """

    result: Clustering
    clusters: np.ndarray
    min_link: float
    _rows: _Rows
    _counts: np.ndarray  # Of rows, for each of `clusters`.

    def columns(self) -> dict[str, np.ndarray]:
        """Return a row per link, as named arrays.

        Of its cluster: `rank`, from 1; `cluster` and any `cluster_name`; `size`; `inside_upper`; and `weakest_link`.
        Of the link: `reason`; `source`, which is on the side that would come away; `target`; `weight`; and
        `side_size`, the number of vertices on the source's side.
        """
        result, rows, of_clusters = self.result, self._rows, self.result.columns("cluster")
        wanted = ("cluster", "cluster_name", "size", "inside_upper", "weakest_link")
        clusters = np.repeat(self.clusters, self._counts)
        return {
            "rank": np.repeat(np.arange(1, len(self.clusters) + 1), self._counts),
            **{name: of_clusters[name][clusters] for name in wanted if name in of_clusters},
            "reason": np.array(REASONS, object)[rows.reasons],
            "source": result.graph.names[rows.sources],
            "target": result.graph.names[rows.targets],
            "weight": rows.weights,
            "side_size": rows.side_sizes,
        }

    def summary_lines(self) -> list[str]:
        threshold = self.result.threshold
        cut = "splits" if threshold is None else f"may have a cut of conductance below {threshold:.15g}"
        links = f", with {counted(len(self._rows.weights), 'link')} to check" if len(self.clusters) else ""
        return [
            f"In doubt: {len(self.clusters):,} of {counted(self.result.k, 'cluster')}{links}.",
            f"A cluster is in doubt if it is disconnected, {cut}, or hangs on a link below {self.min_link:.3g}.",
        ]

    def table(self, limit: int | None = 20) -> ClusterTable:
        """Return a row for each of the `limit` worst clusters, or for all."""
        result, links, names = self.result, self._rows, self.result.graph.names
        firsts = self._counts.cumsum() - self._counts
        rows: list[tuple[str, ...]] = [
            (
                shown_name(result.cluster_names[i]),
                f"{result.sizes[i]:,}",
                rounded_up(result.inside_upper[i]),
                rounded_down(result.weakest_link[i]),
                f"{count:,}",
                REASONS[links.reasons[first]],
                f"{shown_name(names[links.sources[first]])} to {shown_name(names[links.targets[first]])}",
            )
            for i, first, count in zip(self.clusters[:limit], firsts, self._counts, strict=False)
        ]
        headers = ("cluster", "size", "inside upper", "weakest link", "links", "reason", "check first")
        numeric = (False, True, True, True, True, False, False)
        return ClusterTable.of_worst(headers, numeric, rows, len(self.clusters))


def review_queue(result: Clustering, min_link: float | None = None) -> ReviewQueue:
    """List the doubtful clusters, such as entities that may hold false matches, with the links to check.

    A cluster is doubtful if it is disconnected, has a sparse cut, or hangs on a faint link. The cut is its weakest if
    it is weak or undecided at the result's threshold, and without a threshold the one that splits it. Clusters are
    ranked by their conductance times their weakest link, and a cluster's strongest link for each reason comes first.

    Parameters
    ----------
    result : Clustering
    min_link : float, optional
        A link below this weight is listed unless a path of stronger links joins its ends. The default is 0.5, as suits
        probabilities, or half of the largest weight if that is more.

    Returns
    -------
    ReviewQueue

    Examples
    --------
    >>> from cheeger import Graph, audit
    >>> graph = Graph.from_edges([("a", "b", 0.9), ("b", "c", 0.8), ("a", "c", 0.01), ("d", "e", 0.01)])
    >>> queue = review_queue(audit(graph, [0, 0, 0, 1, 1], threshold=0.1))
    >>> queue.to_polars().select("cluster", "reason", "source", "target", "weight").rows()
    [(1, 'faint link', 'd', 'e', 0.01)]
    """
    if not isinstance(result, Clustering):
        raise ValueError(f"a review needs a result, as in review_queue(audit(g, labels)); got {type(result).__name__}")
    graph, labels = result.graph, result.labels
    if min_link is None:
        min_link = max(1.0, float(graph.csr.weights.max(initial=0)) * graph.unit) / 2
    min_link = 0.0 if min_link == 0 else positive(min_link, "min_link")
    cut_reasons, side = _doubtful_cuts(result)
    doubtful = (cut_reasons >= 0) | (result.weakest_link < min_link) | (result.weakest_link == 0)
    arcs = _inner_arcs(result, np.append(doubtful, False)[labels])
    across = side[arcs.row] & ~side[arcs.col]
    owners = labels[arcs.row[across]]
    side_sizes = np.bincount(labels[side], minlength=result.k)
    cuts = _Rows(arcs.row[across], arcs.col[across], arcs.data[across], cut_reasons[owners], side_sizes[owners])
    faint = _faint_links(arcs, min_link, side[arcs.row] == side[arcs.col])
    rows = _Rows(*map(np.concatenate, zip(_missing_links(result, arcs), cuts, faint, strict=True)))

    counts = np.bincount(labels[rows.sources], minlength=result.k)
    order = np.lexsort((-result.sizes, result.inside_upper * result.weakest_link))
    ranked = np.lexsort((-rows.weights, rows.reasons, np.argsort(order)[labels[rows.sources]]))
    clusters = order[counts[order] > 0]
    return ReviewQueue(result, clusters, min_link, _Rows(*(column[ranked] for column in rows)), counts[clusters])


def _doubtful_cuts(result: Clustering) -> tuple[np.ndarray, np.ndarray]:
    """Return each cluster's reason for doubting a cut, or -1, and for each vertex whether such a cut takes it off."""
    if result.threshold is None:
        return np.where(result.verdicts == "splits", _SPLITTING, -1), result.splitting_side
    # Without certificates every cluster is undecided, which says nothing about it.
    undecided = (result.status == "undecided") & result.has_certificates
    reasons = np.select([result.status == "weak", undecided], [_WEAK, _UNDECIDED], -1)
    return reasons, result.brackets.side & np.append(reasons >= 0, False)[result.labels]


def _inner_arcs(result: Clustering, wanted: np.ndarray) -> sp.coo_array:
    """Return both directions of the edges that lie within a cluster, at the `wanted` vertices."""
    csr, n = result.graph.csr, result.graph.n
    degrees = np.diff(csr.indptr)
    chosen = np.repeat(wanted, degrees)
    tails, heads = np.repeat(np.flatnonzero(wanted), degrees[wanted]), csr.indices[chosen]
    inner = result.labels[tails] == result.labels[heads]
    return sp.coo_array((csr.weights[chosen][inner] * result.graph.unit, (tails[inner], heads[inner])), shape=(n, n))


def _pieces(arcs: sp.coo_array, least: float) -> tuple[np.ndarray, np.ndarray]:
    """Return each vertex's component under the edges of weight `least` or more, and the size of that component."""
    firm = arcs.data >= least
    joined = sp.coo_array((np.ones(firm.sum(), bool), (arcs.row[firm], arcs.col[firm])), shape=arcs.shape)
    pieces = connected_components(joined, directed=False)[1]
    return pieces, np.bincount(pieces)[pieces]


def _faint_links(arcs: sp.coo_array, min_link: float, unlisted: np.ndarray) -> _Rows:
    """Return the `unlisted` edges whose ends no path of firm edges joins."""
    pieces, sizes = _pieces(arcs, min_link)
    tails, heads = arcs.row, arcs.col
    from_smaller = (sizes[tails] < sizes[heads]) | ((sizes[tails] == sizes[heads]) & (pieces[tails] < pieces[heads]))
    faint = from_smaller & unlisted
    return _Rows(tails[faint], heads[faint], arcs.data[faint], np.full(faint.sum(), _FAINT), sizes[tails[faint]])


def _missing_links(result: Clustering, arcs: sp.coo_array) -> _Rows:
    """Pair a vertex of each component of a disconnected cluster with one of its largest component."""
    pieces, sizes = _pieces(arcs, 0)
    members = np.flatnonzero(np.append(result.weakest_link == 0, False)[result.labels])
    delegates = members[np.unique(pieces[members], return_index=True)[1]]
    delegates = delegates[np.lexsort((-sizes[delegates], result.labels[delegates]))]
    is_largest = np.diff(result.labels[delegates], prepend=-1) != 0
    sources = delegates[~is_largest]
    targets = delegates[is_largest][is_largest.cumsum() - 1][~is_largest]
    return _Rows(sources, targets, np.zeros(len(sources)), np.full(len(sources), _NO_LINK), sizes[sources])
