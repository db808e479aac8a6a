"""Two clusterings of one graph, side by side."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import entr

from cheeger.clustering.assess import assess
from cheeger.clustering.frames import Tabular
from cheeger.clustering.labels import align_labels, on_one_graph
from cheeger.clustering.result import Clustering
from cheeger.clustering.summary import ClusterTable, rounded_down, shown_name, verdict_counts
from cheeger.cuts.bracket import FAILURE_PROBABILITY, checked_settings
from cheeger.graph.core import as_graph
from cheeger.graph.wording import counted
from cheeger.multilevel.louvain import modularity


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Tabular):
    """How far two clusterings agree, and the verdicts on each. It prints the clusters that differ most.

    Agreement is measured on the vertices that both assign. It is 1 if they group those alike, and NaN if there are
    none. The frames, `to_pandas()` and `to_polars()`, have a row for each cluster of either, with its closest match.

    Attributes
    ----------
    first, second : Clustering
        An audit of each, with the same settings.
    compared : int
        The number of vertices that both assign.
    adjusted_rand : float
        The adjusted Rand index, which is about 0 for unrelated clusterings.
    mutual_information : float
        As a share of the mean of the two entropies.
    pairwise_f1 : float
        The pairs that both put together, as a share of the mean of those that each puts together.
    modularity : (float, float)
        That of each, at resolution 1. Unassigned vertices add nothing.
    """

    first: Clustering
    second: Clustering
    compared: int
    adjusted_rand: float
    mutual_information: float
    pairwise_f1: float
    modularity: tuple[float, float]

    def columns(self) -> dict[str, np.ndarray]:
        """Return a row per cluster of either clustering, as named arrays, those with the most vertices amiss first.

        `clustering` is "first" or "second". Then come `cluster`, by name, its `size` and `verdict`; the same for its
        `match`, the cluster of the other clustering that holds most of it, or None; the number of vertices `shared`
        with that; and `jaccard`, their share of the two clusters' union.
        """
        return dict(self._matches)

    @cached_property
    def _matches(self) -> dict[str, np.ndarray]:
        halves = _best_matches("first", self.first, self.second), _best_matches("second", self.second, self.first)
        columns = {name: np.concatenate([half[name] for half in halves]) for name in halves[0]}
        if len(set(map(type, columns["cluster"]))) > 1:  # A frame's column holds one type.
            for name in ("cluster", "match"):
                columns[name] = np.array([None if value is None else str(value) for value in columns[name]], object)
        order = np.lexsort((columns["jaccard"], columns["shared"] - columns["size"]))
        return {name: values[order] for name, values in columns.items()}

    def summary_lines(self) -> list[str]:
        lines = ["No vertex is assigned in both, so there is no agreement to measure."]
        if self.compared:
            same = int((self._matches["jaccard"] == 1).sum()) // 2
            figures = self.adjusted_rand, self.mutual_information, self.pairwise_f1
            lines = [
                "Agreement, where 1 is full: adjusted Rand index {}, normalised mutual information {}, "
                "pairwise F1 {}.".format(*map(rounded_down, figures)),
                f"{counted(same, 'cluster')} {'is' if same == 1 else 'are'} the same in both.",
            ]
        for title, result, value in zip(("first", "second"), (self.first, self.second), self.modularity, strict=True):
            verdicts = verdict_counts(Counter(result.verdicts.tolist())) if result.k else "no clusters."
            lines.append(f"The {title} has {verdicts} Its modularity is {value:z.3f}.")
        if left_out := self.first.graph.n - self.compared:
            lines.append(f"The agreement leaves out {counted(left_out, 'vertex')}, unassigned in one or both.")
        return [*lines, *(f"First: {note}" for note in self.first.notes), *(f"Second: {n}" for n in self.second.notes)]

    def table(self, limit: int | None = 20) -> ClusterTable:
        """Return the `limit` clusters that differ most from their match, or all that differ."""
        differing = int((self._matches["jaccard"] < 1).sum())
        shown = (values[:differing][:limit].tolist() for values in self._matches.values())
        rows: list[tuple[str, ...]] = [
            (which, shown_name(name), f"{size:,}", verdict, "-", "-", "-", "0")
            if match is None
            else (which, shown_name(name), f"{size:,}", verdict, shown_name(match), f"{its:,}", judged, f"{shared:,}")
            for which, name, size, verdict, match, its, judged, shared, _ in zip(*shown, strict=True)
        ]
        headers = ("of", "cluster", "size", "verdict", "match", "size", "verdict", "shared")
        return ClusterTable.of_worst(headers, tuple(title in ("size", "shared") for title in headers), rows, differing)


def compare(
    g: Any, first: Any, second: Any, *, partial: bool = False, effort: float = 1.0, seed: int = 0
) -> Comparison:
    """Measure how far two clusterings of a graph agree, and audit both alike.

    Parameters
    ----------
    g : Graph, or anything that `Graph` accepts
    first, second : Clustering, or any labels that `audit` takes
    partial, effort, seed
        As in `audit`.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> two_triangles = [[0, 1, 1, 0, 0, 0], [1, 0, 1, 0, 0, 0], [1, 1, 0, 1, 0, 0],
    ...                  [0, 0, 1, 0, 1, 1], [0, 0, 0, 1, 0, 1], [0, 0, 0, 1, 1, 0]]
    >>> both = compare(two_triangles, [0, 0, 0, 1, 1, 1], [0] * 6)
    >>> both.adjusted_rand, both.first.verdicts.tolist(), both.second.verdicts.tolist()
    (0.0, ['sound', 'sound'], ['splits'])
    """
    settings = checked_settings(True, seed, effort)
    given = as_graph(g)
    one, other = (align_labels(given, labels, partial=partial) for labels in (first, second))
    one, other = on_one_graph(given, one, other)
    audits = [
        assess(
            aligned.graph,
            aligned.labels,
            settings,
            method="audit",
            cluster_names=aligned.cluster_names,
            notes=aligned.notes,
            details=aligned.details(given),
            failure=FAILURE_PROBABILITY / 2,
        )
        for aligned in (one, other)
    ]
    overlaps = _overlaps(*audits)
    values = [modularity(one.graph.csr, aligned.labels, 1.0) if given.volume else 0.0 for aligned in (one, other)]
    return Comparison(audits[0], audits[1], int(overlaps.sum()), *_agreement(overlaps), (values[0], values[1]))


def _overlaps(first: Clustering, second: Clustering) -> sp.csr_array:
    """Count the vertices that each cluster of the first shares with each of the second."""
    both = (first.labels >= 0) & (second.labels >= 0)
    cells = first.labels[both], second.labels[both]
    return sp.csr_array((np.ones(both.sum(), np.int64), cells), shape=(first.k, second.k))


def _agreement(overlaps: sp.csr_array) -> tuple[float, float, float]:
    """Return the adjusted Rand index, the normalised mutual information and the pairwise F1."""
    if (n := int(overlaps.sum())) == 0:
        return np.nan, np.nan, np.nan
    groupings = overlaps.data, overlaps.sum(axis=1), overlaps.sum(axis=0)
    both, first, second = (int((sizes * (sizes - 1) // 2).sum()) for sizes in groupings)
    if both == first == second:  # Also where the formulas would divide 0 by 0.
        return 1.0, 1.0, 1.0
    pairs = n * (n - 1) // 2
    rand = 2 * (both * pairs - first * second) / ((first + second) * pairs - 2 * first * second)
    joint, *entropies = (float(entr(sizes / n).sum()) for sizes in groupings)
    return rand, max(0.0, 2 - 2 * joint / sum(entropies)), 2 * both / (first + second)


def _best_matches(title: str, result: Clustering, other: Clustering) -> dict[str, np.ndarray]:
    overlaps = _overlaps(result, other).tocoo()
    # The last to be written wins: the largest overlap, and among equals the smallest cluster.
    order = np.lexsort((-other.sizes[overlaps.col], overlaps.data))
    match, shared = np.full(result.k, -1), np.zeros(result.k, np.int64)
    match[overlaps.row[order]] = overlaps.col[order]
    shared[overlaps.row[order]] = overlaps.data[order]
    match_sizes = np.append(other.sizes, 0)[match]
    return {
        "clustering": np.full(result.k, title, object),
        "cluster": result.cluster_names.astype(object),
        "size": result.sizes,
        "verdict": result.verdicts.astype(object),
        "match": np.append(other.cluster_names.astype(object), [None])[match],
        "match_size": match_sizes,
        "match_verdict": np.append(other.verdicts.astype(object), [None])[match],
        "shared": shared,
        "jaccard": shared / (result.sizes + match_sizes - shared),
    }
