"""What `repair` would do over a range of phi."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from cheeger.clustering.frames import Tabular
from cheeger.clustering.inside import inside_bounds
from cheeger.clustering.labels import align_labels
from cheeger.clustering.repair import repair
from cheeger.clustering.summary import ClusterTable
from cheeger.cuts.bracket import checked_settings
from cheeger.graph.core import Graph, as_graph
from cheeger.graph.wording import counted
from cheeger.runtime.arguments import fraction
from cheeger.runtime.progress import announce

DEFAULT_PHIS = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3)


@dataclass(frozen=True, eq=False, repr=False)
class PhiScan(Tabular):
    """What `repair` would do at each phi. It prints a row for each, and has `to_pandas()` and `to_polars()`.

    Attributes
    ----------
    phi : array
        In ascending order. The other arrays follow it.
    split_clusters : array
        How many of the given clusters would be split.
    clusters : array
        How many clusters there would be.
    detached_vertices : array
        How many vertices would leave their cluster, for a new piece or another cluster.
    cut_weight, cut_share : array
        The weight of the edges within the given clusters that would be cut, and its share of all edges' weight.
    given_clusters : int
    notes : tuple of str
        Sentences for the summary.
    """

    phi: np.ndarray
    split_clusters: np.ndarray
    clusters: np.ndarray
    detached_vertices: np.ndarray
    cut_weight: np.ndarray
    cut_share: np.ndarray
    given_clusters: int
    notes: tuple[str, ...] = ()

    def columns(self) -> dict[str, np.ndarray]:
        """Return the arrays from `phi` to `cut_share`, by name."""
        names = ("phi", "split_clusters", "clusters", "detached_vertices", "cut_weight", "cut_share")
        return {name: getattr(self, name) for name in names}

    def summary_lines(self) -> list[str]:
        return [
            f"What repair would do to {counted(self.given_clusters, 'cluster')} at each phi.",
            "Stray links are cheap to cut and real clusters are not, so choose a phi before the cut weight climbs.",
            *self.notes,
        ]

    def table(self) -> ClusterTable:
        rows: list[tuple[str, ...]] = [
            (f"{phi:.15g}", f"{split:,}", f"{clusters:,}", f"{detached:,}", f"{weight:,.6g}", f"{100 * share:.3g}%")
            for phi, split, clusters, detached, weight, share in zip(*self.columns().values(), strict=True)
        ]
        headers = ("phi", "clusters split", "clusters after", "vertices detached", "weight cut", "share cut")
        return ClusterTable(headers, (True,) * len(headers), rows, "")


def scan_phi(
    g: Any,
    labels: Any,
    phis: Iterable[float] | float = DEFAULT_PHIS,
    *,
    partial: bool = False,
    min_side: float = 0.0,
    keep_degrees: bool = False,
    effort: float = 1.0,
    seed: int = 0,
) -> PhiScan:
    """Try `repair` at several values of phi, to see how many clusters it would split and what weight it would cut.

    Parameters
    ----------
    g : Graph, or anything that `Graph` accepts
    labels, partial, min_side, keep_degrees, effort, seed
        As in `audit`.
    phis : numbers above 0 and at most 1
        By default eight, from 0.01 to 0.3.

    Returns
    -------
    PhiScan
        `cheeger.plot.scan` draws it.

    Examples
    --------
    >>> two_triangles = [[0, 1, 1, 0, 0, 0], [1, 0, 1, 0, 0, 0], [1, 1, 0, 1, 0, 0],
    ...                  [0, 0, 1, 0, 1, 1], [0, 0, 0, 1, 0, 1], [0, 0, 0, 1, 1, 0]]
    >>> scan = scan_phi(two_triangles, [0] * 6, [0.1, 0.2])
    >>> scan.split_clusters.tolist(), scan.cut_weight.tolist()
    ([0, 1], [0.0, 1.0])
    """
    values = sorted({fraction(phi, "phi") for phi in (phis if isinstance(phis, Iterable) else [phis])})
    if not values:
        raise ValueError("phis is empty; give at least one value, such as [0.05, 0.1]")
    settings = checked_settings(True, seed, effort, None, min_side)
    graph, given, names, notes = align_labels(as_graph(g), labels, partial=partial)
    lower = np.append(inside_bounds(graph, given, keep_degrees, settings).lower, np.inf)[given]
    matrix, regions = graph.to_scipy(), _regions(graph, given, len(names))
    options: dict[str, Any] = {"min_side": min_side, "keep_degrees": keep_degrees, "effort": effort, "seed": seed}
    rows = []
    for phi in values:
        announce(f"Repairing at phi {phi:g}")
        # Repair changes nothing in a region whose clusters are all certified, and most regions are such.
        touched = np.isin(regions, regions[lower < phi])
        rows.append(_changes(matrix[touched][:, touched], given[touched], phi, options))
    split, added, detached, cut = map(np.array, zip(*rows, strict=True))
    share = cut / (graph.volume / 2 or 1.0)
    return PhiScan(np.array(values), split, len(names) + added, detached, cut, share, len(names), tuple(notes))


def _regions(graph: Graph, labels: np.ndarray, k: int) -> np.ndarray:
    """Number the graph's components, counting as one those that a cluster spans."""
    count, component_of = graph.components.count, graph.components.labels
    assigned = labels >= 0
    ties = component_of[assigned], count + labels[assigned]
    spans = sp.coo_array((np.ones(assigned.sum(), bool), ties), shape=(count + k, count + k))
    return connected_components(spans, directed=False)[1][component_of]


def _changes(matrix: sp.csr_array, given: np.ndarray, phi: float, options: dict[str, Any]) -> tuple[Any, ...]:
    """Return how many clusters a repair splits and adds, how many vertices it detaches, and the weight that it cuts."""
    if len(given) == 0:
        return 0, 0, 0, 0.0
    numbers = np.searchsorted(np.unique(given[given >= 0]), given)
    given = np.where(given >= 0, numbers, -1)
    result = repair(matrix, given, phi, **options)
    changes, edges = result.details["changes"], sp.triu(matrix).tocoo()
    cut = (given[edges.row] == given[edges.col]) & (result.labels[edges.row] != result.labels[edges.col])
    added = changes["clusters_after"] - changes["clusters_before"]
    return changes["split_clusters"], added, np.count_nonzero(result.labels != given), edges.data[cut].sum()
