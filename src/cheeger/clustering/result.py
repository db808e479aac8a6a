"""The `Clustering` that every clustering function returns."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from cheeger.clustering.frames import as_html, as_text, pandas_frame, polars_frame
from cheeger.clustering.inside import complete_splits
from cheeger.clustering.links import Links, weakest_links
from cheeger.clustering.summary import cluster_table, summary_lines
from cheeger.clustering.verdicts import judge
from cheeger.cuts.bracket import Brackets
from cheeger.cuts.branches import SUBSTANTIAL, Splits
from cheeger.cuts.result import Cut
from cheeger.graph.blocks import group_by
from cheeger.graph.core import Graph

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl


@dataclass(frozen=True, eq=False, repr=False)
class Clustering:
    """Clusters of a graph, each with the share of its volume that leaks out and bounds on how well it holds together.

    Per vertex: `labels` (-1 for unassigned) and `cores`. Per cluster: `sizes`, `outside`, `inside_lower`,
    `inside_upper`, `exact`, `weakest_link`, `verdicts` and `cluster_names`. It prints as a summary and a table, worst
    cluster first.
    """

    graph: Graph
    labels: np.ndarray
    outside: np.ndarray
    cluster_names: np.ndarray
    cores: np.ndarray  # The vertices of the paper's cores; every assigned vertex where its moves did not run.
    # Without certificates nothing else needs the clusters' eigenvectors, so they wait until a bound is read.
    bracket_source: Brackets | Callable[[], Brackets]
    method: str = "audit"
    threshold: float | None = None
    keep_degrees: bool = False  # Whether inside conductance is that of G{P}, with the whole graph's degrees.
    min_side: float = 0.0  # Only cuts whose lighter side has this share of the cluster's volume count in the bounds.
    effort: float = 0.0  # That spent on flows.
    notes: tuple[str, ...] = ()  # Sentences for the summary.
    details: dict[str, Any] = field(default_factory=dict)  # What the method adds, in values that JSON can hold.

    @cached_property
    def brackets(self) -> Brackets:
        return self.bracket_source() if callable(self.bracket_source) else self.bracket_source

    @property
    def k(self) -> int:
        """The number of clusters."""
        return len(self.outside)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.labels + 1, minlength=self.k + 1)[1:]

    @property
    def unassigned(self) -> int:
        """The number of vertices with label -1."""
        return self.graph.n - int(self.sizes.sum())

    @property
    def has_certificates(self) -> bool:
        """False if the result was made with `certify=False`."""
        return not np.isnan(self.inside_lower).any()

    @property
    def inside_lower(self) -> np.ndarray:
        """Certified: no cut inside the cluster has lower conductance. NaN if certificates were skipped."""
        return np.full(self.k, np.nan) if callable(self.bracket_source) else self.brackets.lower

    @property
    def inside_upper(self) -> np.ndarray:
        """The conductance of the weakest known cut inside each cluster."""
        return self.brackets.upper

    @property
    def exact(self) -> np.ndarray:
        """Whether each lower bound was proved without randomness."""
        return np.zeros(self.k, bool) if callable(self.bracket_source) else self.brackets.exact

    @property
    def failure_probability(self) -> float:
        """The chance that any lower bound of this result is wrong: at most 1e-9, and 0 if none used randomness."""
        return 0.0 if callable(self.bracket_source) else self.brackets.failure_probability

    @property
    def status(self) -> np.ndarray:
        """For each cluster "certified", "weak" or "undecided", against `threshold`."""
        if self.threshold is None:
            raise ValueError("this result has no threshold; pass one, as in audit(g, labels, threshold=0.05)")
        weak = np.where(self.inside_upper < self.threshold, "weak", "undecided")
        return np.where(self.inside_lower >= self.threshold, "certified", weak)

    @cached_property
    def splits(self) -> Splits:
        """Each cluster's best substantial cut. Part of the search for it waits until a verdict is read."""
        known = self.brackets.splits
        if known is not None and known.within is not None:
            return known
        lower = self.inside_lower if self.min_side <= SUBSTANTIAL else np.zeros(self.k)
        return complete_splits(self.graph, self.labels, self.keep_degrees, known, self.outside, lower)

    @cached_property
    def verdicts(self) -> np.ndarray:
        """For each cluster "sound", "loose", "splits" or "single", with no threshold to choose.

        A sound cluster is proved harder to split than to detach: its inside conductance is at least its outside. One
        that splits has a cut with two substantial sides, `splitting_cut(i)`, that is far sparser than its boundary, or
        than any such cut found within either side. A single one has one vertex, and the others are loose.
        """
        return judge(self.sizes, self.outside, self.inside_lower, self.splits)

    @cached_property
    def _links(self) -> Links:
        return weakest_links(self.graph, self.labels, self.k)

    @property
    def weakest_link(self) -> np.ndarray:
        """The weight of the weakest link that each cluster hangs on: 0 if it is disconnected, NaN for a single vertex.

        The cluster stays connected without its lighter edges, and falls apart once those of this weight go too. So a
        faint edge beside a firm path does not count. Conductance ignores the scale of the weights, and this shows it.

        >>> from cheeger import audit
        >>> graph = Graph.from_edges([("a", "b", 0.9), ("b", "c", 0.8), ("a", "c", 0.01), ("d", "e", 0.01)])
        >>> result = audit(graph, [0, 0, 0, 1, 1])
        >>> result.weakest_link.tolist(), graph.names[result.weakest_link_ends[0]].tolist()
        ([0.8, 0.01], ['b', 'c'])
        """
        return self._links.weights

    @property
    def weakest_link_ends(self) -> np.ndarray:
        """The positions of the two ends of each `weakest_link`, in shape (k, 2).

        For a disconnected cluster they are two vertices that no path in it joins, and for a single vertex -1.
        """
        return self._links.ends

    @cached_property
    def _groups(self) -> tuple[np.ndarray, np.ndarray]:
        return group_by(self.labels.astype(np.int32), self.k)

    def vertices(self, i: int) -> np.ndarray:
        """Return the positions of cluster i's vertices."""
        if not 0 <= i < self.k:
            raise IndexError(f"there is no cluster {i}; clusters are numbered 0 to {self.k - 1}")
        offsets, vertices = self._groups
        return vertices[offsets[i] : offsets[i + 1]].astype(np.int64)

    def members(self, i: int) -> np.ndarray:
        """Return the names of cluster i's vertices."""
        return self.graph.names[self.vertices(i)]

    def weakest_cut(self, i: int) -> Cut:
        """Return the cut of cluster i that attains `inside_upper[i]`: its smaller side, or none for a single vertex."""
        vertices = self.vertices(i)
        side = vertices[self.brackets.side[vertices]]
        risk = 0.0 if self.brackets.exact[i] else self.failure_probability
        return Cut(self.graph, side, float(self.inside_upper[i]), float(self.brackets.lower[i]), risk)

    def splitting_cut(self, i: int) -> Cut:
        """Return the smaller side of the cut that gave cluster i the verdict "splits"."""
        vertices = self.vertices(i)
        if self.verdicts[i] != "splits":
            raise ValueError(f"cluster {i} is {self.verdicts[i]}, so no cut splits it; see weakest_cut({i})")
        return Cut(self.graph, vertices[self.splits.side[vertices]], float(self.splits.conductance[i]))

    @property
    def splitting_side(self) -> np.ndarray:
        """For each vertex, whether it is in the `splitting_cut` of its cluster."""
        return self.splits.side & np.append(self.verdicts == "splits", False)[self.labels]

    def to_dict(self) -> dict[Hashable, int]:
        """Return each vertex's label, by name."""
        return dict(zip(self.graph.names.tolist(), self.labels.tolist(), strict=True))

    def to_sets(self) -> list[set[Hashable]]:
        """Return each cluster as a set of names, and after them a set of its own for each unassigned vertex.

        So the sets are a partition of the graph, as NetworkX's community functions demand. The first `k` are clusters.
        """
        offsets, vertices = self._groups
        names = self.graph.names[vertices].tolist()
        clusters = [set(names[start:stop]) for start, stop in pairwise(offsets.tolist())]
        return clusters + [{name} for name in self.graph.names[self.labels < 0].tolist()]

    def to_pandas(self, per: Literal["vertex", "cluster"] = "vertex") -> "pd.DataFrame":
        """Return a pandas frame with the `columns` of each vertex or each cluster."""
        return pandas_frame(self.columns(per))

    def to_polars(self, per: Literal["vertex", "cluster"] = "vertex") -> "pl.DataFrame":
        """Return a Polars frame with the `columns` of each vertex or each cluster."""
        return polars_frame(self.columns(per))

    def columns(self, per: Literal["vertex", "cluster"] = "vertex") -> dict[str, np.ndarray]:
        """Return the result as named arrays. `cluster` is the number in `labels`, and joins the two tables.

        Per vertex: `vertex`, `cluster`, `core` and, with certificates, `in_weakest_cut`, `verdict` and
        `in_splitting_cut`. Per cluster: `cluster`, `size`, `outside`, `inside_lower`, `inside_upper`, `exact`,
        `weakest_cut_size`, `weakest_link`, with a threshold `status`, and `verdict`.
        Both have `cluster_name` if the clusters have names other than their numbers.
        """
        if per not in ("vertex", "cluster"):
            raise ValueError(f"per must be 'vertex' or 'cluster', got {per!r}")
        columns: dict[str, np.ndarray] = {"vertex": self.graph.names} if per == "vertex" else {}
        columns["cluster"] = self.labels if per == "vertex" else np.arange(self.k)
        if self.cluster_names.tolist() != list(range(self.k)):
            columns["cluster_name"] = np.fromiter([*self.cluster_names.tolist(), None], object)[columns["cluster"]]
        if per == "vertex":
            columns["core"] = self.cores
            if self.has_certificates:
                columns["in_weakest_cut"] = self.brackets.side
                columns["verdict"] = np.array([*self.verdicts.tolist(), None], object)[self.labels]
                columns["in_splitting_cut"] = self.splitting_side
            return columns
        columns |= {"size": self.sizes, "outside": self.outside, "inside_lower": self.inside_lower}
        columns |= {"inside_upper": self.inside_upper, "exact": self.exact}
        columns["weakest_cut_size"] = np.bincount(self.labels[self.brackets.side], minlength=self.k)
        columns["weakest_link"] = self.weakest_link
        return columns | ({} if self.threshold is None else {"status": self.status}) | {"verdict": self.verdicts}

    def __repr__(self) -> str:
        return as_text(summary_lines(self), cluster_table(self))

    def _repr_html_(self) -> str:
        return as_html(summary_lines(self), cluster_table(self))
