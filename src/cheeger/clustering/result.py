"""The `Clustering` that every clustering function returns."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from cheeger.cuts.bracket import Brackets
from cheeger.cuts.result import Cut
from cheeger.graph.blocks import group_by
from cheeger.graph.core import Graph


@dataclass(frozen=True, eq=False, repr=False)
class Clustering:
    """Clusters of a graph, each with the share of its volume that leaks out and bounds on how well it holds together.

    Per vertex: `labels` (-1 for unassigned) and `cores`. Per cluster: `sizes`, `outside`, `inside_lower`,
    `inside_upper`, `exact` and `cluster_names`.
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
        """The chance that any lower bound of this result is wrong: 0 if all are exact, otherwise at most 1e-9."""
        return 0.0 if callable(self.bracket_source) else self.brackets.failure_probability

    @property
    def status(self) -> np.ndarray:
        """For each cluster "certified", "weak" or "undecided", against `threshold`."""
        if self.threshold is None:
            raise ValueError("this result has no threshold; pass one, as in audit(g, labels, threshold=0.05)")
        weak = np.where(self.inside_upper < self.threshold, "weak", "undecided")
        return np.where(self.inside_lower >= self.threshold, "certified", weak)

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

    def to_dict(self) -> dict[Hashable, int]:
        """Return each vertex's label, by name."""
        return dict(zip(self.graph.names.tolist(), self.labels.tolist(), strict=True))

    def to_sets(self) -> list[set[Hashable]]:
        """Return each cluster as a set of names, as NetworkX's community functions do."""
        offsets, vertices = self._groups
        names = self.graph.names[vertices].tolist()
        return [set(names[start:stop]) for start, stop in zip(offsets[:-1].tolist(), offsets[1:].tolist(), strict=True)]
