"""The one search behind `partition` and `hierarchy`, and the ways to take clusters from it.

Each component is clustered for modularity by a consensus of Louvain runs. Its vertices are then merged within those
clusters, and the clusters with each other, densest tie first. That gives a tree with a clustering for every
resolution and every k. A clustering that is cut from the tree is polished by moving vertices.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cheeger.clustering.levels import TreeLevel, representative_levels
from cheeger.clustering.vote import Defaults, default_levels
from cheeger.graph.blocks import components, joined, single_block, split
from cheeger.graph.contract import contract
from cheeger.graph.core import Graph
from cheeger.graph.csr import LABEL, Csr
from cheeger.multilevel.consensus import FRUGAL_ARCS, TREE_LIKE_DISCOUNT, consensus
from cheeger.multilevel.dendrogram import MASS, Dendrogram, cut_tree, dendrogram
from cheeger.multilevel.polish import Level, adopt, heaviest_of_each, move_nested, reconnect
from cheeger.runtime.limits import require_memory
from cheeger.runtime.progress import announce

_BRANCHES = 8  # Times a level's resolution.
_SURELY_SUBSTANTIAL = 8  # Times the least volume that the user allows a cluster.
_STANDS_OUT = 2.0  # How much wider a gap a smaller cluster must open.


class Search:
    """The search on one graph. Its steps run when first needed.

    Inside, vertices are numbered component by component, in breadth-first order, which keeps neighbours close in
    memory. Labels come back in the graph's own order, with -1 for an isolated vertex; some numbers may be unused.
    """

    sizes: np.ndarray | float = 1.0  # How many of the user's vertices each vertex stands for.

    def __init__(self, graph: Graph, seed: int) -> None:
        frugal = graph.csr.arcs > FRUGAL_ARCS
        require_memory(250 * graph.n + (55 if frugal else 100) * graph.m, f"clustering {graph.m:,} edges")
        announce("Searching for clusters")
        found = graph.components
        self.seed = seed % 2**63
        if frugal and found.count == 1:
            self.blocks = single_block(graph.csr)
        else:
            self.blocks = split(graph.csr, found.labels, found.count, order=found.order)
        self.component_of = found.labels[self.blocks.vertices]
        self.volumes = np.add.reduceat(self.blocks.csr.mass, self.blocks.offsets[:-1])
        self.largest = int(self.volumes.argmax())
        # The density of resolution 1 in each component alone, so that no other changes how it is divided.
        self._anchors = np.divide(1, self.volumes, out=np.ones_like(self.volumes), where=self.volumes > 0)

    @cached_property
    def csr(self) -> Csr:
        """The components as one graph. It takes memory, so it waits until the consensus has ended."""
        return joined(self.blocks)

    @cached_property
    def tree(self) -> Dendrogram:
        labels = consensus(self.blocks, self._anchors, self.seed, discount=TREE_LIKE_DISCOUNT)
        return dendrogram(self.csr, self.component_of, labels, self._anchors, self.seed, self.sizes)

    @cached_property
    def defaults(self) -> Defaults:
        return default_levels(self.blocks, self.tree, self.seed)

    @cached_property
    def levels(self) -> list[TreeLevel]:
        """The default level of the largest component, and then the others that a hierarchy lists."""
        default = self.defaults.lowest[self.largest] if self.defaults.divided[self.largest] else 0.0
        return representative_levels(self.tree, default)

    def default_densities(self) -> np.ndarray:
        """Return the density in the middle of each component's default level."""
        found = self.defaults
        return np.where(found.divided, central_density(found.lowest, found.highest), 0.0)

    def default_clusters(self) -> np.ndarray:
        """Return each component's default level."""
        lowest = np.where(self.defaults.divided, self.defaults.lowest, 0.0)
        densities = self.default_densities()
        branches = self._branches(self._well_below(densities))
        labels, roots = branches.cut(self.tree, lowest[self.component_of[branches.roots]])
        level = Level(np.arange(len(roots)), densities[self.component_of[roots]])
        labels = branches.polish(labels, level, keep_count=False)
        return self._in_graph_order(reconnect(self.csr, labels))

    def clusters_at(self, resolution: float) -> np.ndarray:
        """Return the consensus at a resolution on Leiden's scale, which takes the whole graph's volume."""
        densities = np.full(self.blocks.count, resolution / self.volumes.sum())
        labels = consensus(self.blocks, densities, self.seed)
        return self._in_graph_order(components(self.csr, labels).labels)

    def nested_clusters(self, chosen: Sequence[TreeLevel]) -> tuple[np.ndarray, list[np.ndarray]]:
        """Cut levels from coarse to fine. Return the finest's labels, and each level's labels for those clusters."""
        branches = self._branches(np.full(self.blocks.count, chosen[-1].lowest))
        levels = []
        for level in chosen:
            labels, roots = branches.cut(self.tree, level.lowest)
            densities = np.full(len(roots), central_density(level.lowest, level.highest))
            levels.append(Level(labels, densities, level.importance))
        finest = move_nested(self.csr, branches.labels, levels, keep_count=False)
        finest = reconnect(self.csr, finest, [level.labels for level in levels[-2::-1]])
        return self._in_graph_order(finest), [level.labels for level in levels]

    def k_clusters(self, k: int, least_share: float) -> np.ndarray:
        """Return k clusters, by undoing the sparsest merges that joined two substantial sides.

        Crumbs that come off on the way join a neighbour, and stray components get label -1. If k or more components
        are substantial, the result is those components, however many.
        """
        tree = self.tree
        floor, density = self.k_level(k, least_share)
        kept = self.volumes >= min(floor, self.volumes.max())
        if density == 0:
            return self._in_graph_order(np.where(kept[self.component_of], self.component_of, -1))

        branches = self._branches(self._well_below(density))
        pieces, roots = branches.cut(tree, density)
        graph = contract(branches.graph, pieces, len(roots))
        owners = self.component_of[roots]
        priority = graph.mass.copy()
        priority[heaviest_of_each(owners, graph.mass)] = np.inf
        priority[~kept[owners]] = 0.0
        seeds = np.full(graph.n, -1, LABEL)
        seeds[np.argsort(-priority, kind="stable")[:k]] = np.arange(k)
        labels = adopt(graph, seeds)[pieces]
        # The strays wait in one more cluster, which has no edge to the others.
        level = Level(np.arange(k + 1), np.full(k + 1, density))
        labels = branches.polish(np.where(labels < 0, k, labels), level, keep_count=True)
        return self._in_graph_order(reconnect(self.csr, np.where(labels == k, -1, labels)))

    def k_level(self, k: int, least_share: float) -> tuple[float, float]:
        """Return the least mass of a substantial side, and the density of the last merge that k clusters undo."""
        return _least_side(self._lighter_sides(), self.tree.densities, k, least_share * self.volumes.sum() / k)

    def _lighter_sides(self) -> np.ndarray:
        """Return the mass of each merge's lighter side. A component counts as merged with the largest at density 0."""
        tree = self.tree
        roots = tree.densities == 0
        sides = np.minimum(tree.guest_totals[:, MASS], tree.host_totals[:, MASS])
        sides[roots] = np.where(self.component_of[roots] == self.largest, 0.0, self.volumes[self.component_of[roots]])
        return sides

    def _branches(self, lowest: np.ndarray) -> "_Branches":
        """Make the merges above each component's density in `lowest`."""
        return _Branches(self.csr, *cut_tree(self.tree.hosts, self.tree.densities > lowest[self.component_of]))

    def _well_below(self, densities: np.ndarray | float) -> np.ndarray:
        """Return, for each component, the density of the branches that may move between a level's clusters."""
        return _BRANCHES * np.maximum(densities, self._anchors / 2)

    def _in_graph_order(self, labels: np.ndarray) -> np.ndarray:
        ordered = np.empty(len(labels), LABEL)
        ordered[self.blocks.vertices] = np.where(self.csr.mass > 0, labels, -1)
        return ordered


@dataclass
class _Branches:
    """The clusters of a fine level. They can move between coarser ones where single vertices would hold each other."""

    csr: Csr
    labels: np.ndarray  # Each vertex's branch.
    roots: np.ndarray

    @cached_property
    def graph(self) -> Csr:
        """The graph with a vertex for each branch."""
        return contract(self.csr, self.labels, len(self.roots))

    def cut(self, tree: Dendrogram, lowest: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
        """Make the merges above a density. Return each branch's cluster, and the vertex that names each cluster."""
        labels, roots = cut_tree(self.labels[tree.hosts[self.roots]], tree.densities[self.roots] > lowest)
        return labels, self.roots[roots]

    def polish(self, labels: np.ndarray, level: Level, keep_count: bool) -> np.ndarray:
        """Given each branch's cluster, move branches and then vertices. Return each vertex's cluster."""
        labels = move_nested(self.graph, labels, [level], keep_count)
        return move_nested(self.csr, labels[self.labels], [level], keep_count)


def central_density(lowest: np.ndarray | float, highest: np.ndarray | float) -> np.ndarray:
    """Return the geometric middle of a level's range. For single vertices, whose range has no end, its start."""
    return np.sqrt(lowest) * np.sqrt(np.where(np.isfinite(highest), highest, lowest))


def _least_side(sides: np.ndarray, densities: np.ndarray, k: int, least: float) -> tuple[float, float]:
    """Return the least mass of a substantial side, and the density of the last of the k - 1 merges to undo.

    A side of little more than `least` counts only if that leaves a much wider gap to the next merge. So a small group
    gets a cluster if it stands out, and not if it is one of many alike.
    """
    if k == 1:
        return _SURELY_SUBSTANTIAL * least, 0.0
    feasible = np.partition(sides, 1 - k)[1 - k]

    def with_floor(floor: float) -> tuple[float, float, float]:
        floor = min(floor, feasible)
        sparsest = np.sort(densities[sides >= floor])[:k]
        last = sparsest[k - 2]
        gap = sparsest[-1] / last if last > 0 else np.inf if sparsest[-1] > 0 else 1.0
        return gap, floor, last

    usual = with_floor(_SURELY_SUBSTANTIAL * least)
    lower = with_floor(least)
    return (lower if lower[0] > _STANDS_OUT * usual[0] else usual)[1:]
