"""The search on a graph whose vertices are groups of the user's, which is too large to search itself."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from cheeger.clustering.search import Search
from cheeger.clustering.vote import Defaults, elected_levels
from cheeger.graph.core import Graph
from cheeger.multilevel.dendrogram import Dendrogram


class Contents(NamedTuple):
    """What each group hides. Weights are in the units of the contracted graph's `csr`."""

    sizes: np.ndarray  # In vertices.
    inner: np.ndarray  # The weight of the edges within it.
    holding: np.ndarray  # The density above which it would come apart.
    typical_weight: float  # Of the user's edges, when they are drawn by weight.
    heaviest_weight: float


class ContractedSearch(Search):
    """The default level is chosen for the user's graph. A group may be a whole cluster, and then stable."""

    def __init__(self, graph: Graph, contents: Contents, seed: int) -> None:
        super().__init__(graph, seed)
        self.contents = contents
        self.sizes = contents.sizes[self.blocks.vertices].astype(float)

    @cached_property
    def defaults(self) -> Defaults:
        weights = np.array([self.contents.typical_weight, self.contents.heaviest_weight])
        edges = self.volumes[:, None] / (2 * weights)
        found = elected_levels([(0, len(edges))], 2 * self.blocks.offsets, self._whole_tree(), edges)
        # No rewired copy can be searched, and in doubt a graph is divided.
        return found._replace(quick_modularity=found.modularity, random_modularity=np.full(len(edges), -1.0))

    def _whole_tree(self) -> Dendrogram:
        """Follow each row of the tree with one merge that stands for all those inside its group."""
        vertices = self.blocks.vertices
        sizes = self.contents.sizes[vertices]
        several = sizes > 1
        # Twice the product of the two sides' masses must count all pairs in the group.
        side = np.column_stack([sizes / 2, self.csr.mass / np.sqrt(2), self.csr.mass]) * several[:, None]
        densities = np.where(several, self.contents.holding[vertices], 0.0)
        hidden = Dendrogram(self.tree.hosts, densities, self.contents.inner[vertices], side, side)
        pairs = (np.stack(columns, axis=1) for columns in zip(self.tree, hidden, strict=True))
        return Dendrogram(*(pair.reshape(-1, *pair.shape[2:]) for pair in pairs))
