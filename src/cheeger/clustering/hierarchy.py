"""Nested clusterings from coarse to fine."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from cheeger.clustering.assess import assess
from cheeger.clustering.frames import Tabular
from cheeger.clustering.numbering import by_size
from cheeger.clustering.reason import doubt, largest_component, why_whole
from cheeger.clustering.result import Clustering
from cheeger.clustering.search import Search
from cheeger.clustering.summary import ClusterTable
from cheeger.cuts.bracket import checked_settings
from cheeger.graph.contract import contract
from cheeger.graph.core import Graph, as_graph
from cheeger.graph.wording import counted
from cheeger.multilevel.labels import renumber
from cheeger.multilevel.louvain import modularity
from cheeger.runtime.threads import serial_blas


@dataclass(frozen=True, eq=False, repr=False)
class Hierarchy(Tabular):
    """Nested clusterings of one graph, from coarse to fine. It prints a row for each level.

    Attributes
    ----------
    graph : Graph
    levels : list of arrays
        Each level's label for each vertex. Clusters are connected and numbered from the largest, and each lies within
        one cluster of the level before. An isolated vertex has label -1.
    resolutions : array of shape (levels, 2)
        The range of resolutions, on Leiden's scale, over which the search gives each level.
    modularity : array
        Each level's, at resolution 1.
    stability : array
        From 0 to 1: each level's mean adjusted Rand index with the clusterings at half and at twice its resolution.
    default : int
        The level from which `partition` takes its answer for the largest component.
    notes : tuple of str
        Sentences for the summary.
    """

    graph: Graph
    levels: list[np.ndarray]
    resolutions: np.ndarray
    modularity: np.ndarray
    stability: np.ndarray
    default: int
    notes: tuple[str, ...] = ()

    @property
    def k(self) -> np.ndarray:
        """The number of clusters of each level."""
        return np.array([labels.max() + 1 for labels in self.levels])

    def __len__(self) -> int:
        return len(self.levels)

    @serial_blas()
    def at(self, i: int, *, certify: bool = True, effort: float = 1.0, seed: int = 0) -> Clustering:
        """Certify one level.

        Parameters
        ----------
        i : int
            The level's position in `levels`.
        certify : bool
            False skips the lower bounds.
        effort : float
            As in `partition`.
        seed : int

        Returns
        -------
        Clustering
            Its labels are `levels[i]`.
        """
        if not isinstance(i, Integral) or not -len(self) <= i < len(self):
            raise IndexError(f"there is no level {i}; levels are numbered 0 to {len(self) - 1}")
        note = f"This is level {i % len(self)} of the hierarchy, with modularity {self.modularity[i]:.2f}."
        return assess(
            self.graph, self.levels[i], checked_settings(certify, seed, effort), method="hierarchy", notes=[note]
        )

    def columns(self) -> dict[str, np.ndarray]:
        """Return the arrays `vertex`, `level_0`, `level_1` and so on, as a frame's constructor takes them."""
        return {"vertex": self.graph.names} | {f"level_{i}": labels for i, labels in enumerate(self.levels)}

    def summary_lines(self) -> list[str]:
        """Return the sentences above the table."""
        k = self.k
        span = f"from {k[0]:,} to {k[-1]:,} clusters" if len(self) > 1 else f"of {counted(k[0], 'cluster')}"
        default = f"The default is level {self.default}, with {counted(k[self.default], 'cluster')}."
        legend = "Stability, from 0 to 1, is a level's agreement with the clusterings at half and twice its resolution."
        return [f"{counted(len(self), 'level')}, {span}. {default}", legend, *self.notes]

    def table(self) -> ClusterTable:
        """Return a row of text for each level."""
        rows: list[tuple[str, ...]] = [
            (
                str(i),
                f"{k:,}",
                f"{low:.3g} to {high:.3g}" if np.isfinite(high) else f"{low:.3g} and up",
                f"{self.modularity[i]:z.3f}",
                f"{self.stability[i]:.2f}",
                "default" if i == self.default else "",
            )
            for i, (k, (low, high)) in enumerate(zip(self.k, self.resolutions, strict=True))
        ]
        headers = ("level", "k", "resolution", "modularity", "stability", "")
        return ClusterTable(headers, (True, True, False, True, True, False), rows, "")


@serial_blas()
def hierarchy(g: Any, *, seed: int = 0) -> Hierarchy:
    """Find up to 12 nested clusterings of a graph, from coarse to fine, in one search.

    Two clusters merge at the resolution where that starts to raise modularity. So a small group that leaks little,
    such as a rare cell type, stays apart on coarse levels.

    Parameters
    ----------
    g : Graph, or anything that `Graph` accepts
    seed : int

    Returns
    -------
    Hierarchy

    Examples
    --------
    Four cliques, tied more strongly within two pairs than between them:

    >>> import numpy as np
    >>> ties = [[1, 0.1, 0.01, 0.01], [0.1, 1, 0.01, 0.01], [0.01, 0.01, 1, 0.1], [0.01, 0.01, 0.1, 1]]
    >>> tree = hierarchy(np.kron(ties, np.ones((5, 5))))
    >>> tree.k.tolist(), tree.at(1).sizes.tolist()
    ([2, 4], [5, 5, 5, 5])
    """
    graph = as_graph(g)
    if not graph.csr.mass.any():
        unassigned = [np.full(graph.n, -1)]
        notes = ("The graph has no edges.",)
        return Hierarchy(graph, unassigned, np.array([[0, np.inf]]), np.zeros(1), np.ones(1), 0, notes)

    search = Search(graph, seed)
    listed = search.levels
    ordered = sorted(listed)
    finest, coarser = search.nested_clusters(ordered)
    # Levels are numbered and measured on the graph of the finest clusters. The isolated vertices are one more.
    groups = finest + 1
    count = renumber(groups)
    members = np.empty(count, np.int64)
    members[groups] = finest
    sizes = np.bincount(groups)
    clusters = contract(graph.csr, groups, count)
    levels = [by_size(np.append(labels, -1)[members], sizes) for labels in coarser]
    # Moving vertices can empty clusters, and so make two levels one.
    _, kept, merged_into = np.unique([labels.max() for labels in levels], return_index=True, return_inverse=True)
    default = ordered.index(listed[0])
    kept[merged_into[default]] = default

    found, subject = largest_component(search)
    note = doubt(found, subject) if found.divided else why_whole(found, subject)
    return Hierarchy(
        graph=graph,
        levels=[levels[i].astype(np.int64)[groups] for i in kept],
        resolutions=np.array([[ordered[i].lowest, ordered[i].highest] for i in kept]) * search.volumes.sum(),
        modularity=np.array([modularity(clusters, levels[i], 1.0) for i in kept]),
        stability=np.array([ordered[i].stability for i in kept]),
        default=int(merged_into[default]),
        notes=(note,) if note else (),
    )
