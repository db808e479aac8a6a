"""Multilevel search: partition a contraction of the graph, then refine on the way back up.

Several attempts are combined by contracting only where they agree, so that the next coarsest graph can express both.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from cheeger.cuts.coarsen import Coarsening, coarsen
from cheeger.cuts.measures import part_totals
from cheeger.cuts.merge import merge_down
from cheeger.cuts.objective import Objective, surprise
from cheeger.cuts.refine import refine
from cheeger.graph.csr import LABEL, Csr

_CHEAP_ARCS = 30_000  # Attempts share the levels above this size, or above a tenth of the graph.


def merged_starts(coarsest: Csr, count: int) -> list[np.ndarray]:
    return [merge_down(coarsest, count, surprise(coarsest))]


@dataclass
class Multilevel:
    """Searches for `count` parts of graphs that have at most that many components and no massless vertex."""

    count: int
    objective: Objective
    rng: np.random.Generator
    starts: Callable[[Csr, int], list[np.ndarray]] = merged_starts
    attempts: int = 3
    climb: float = 1.0  # Arcs scanned uphill on each level, in units of that level's arcs.
    spare_from: float = np.inf  # See `coarsen`.

    def search(self, csr: Csr) -> np.ndarray:
        """Return the best labels that the attempts find together."""
        shared = self._coarsen(csr, arcs=max(_CHEAP_ARCS, csr.arcs // 10))
        small = shared.graphs[-1]
        own = self._coarsen(small)
        best = self.solve(own)
        for _ in range(self.attempts - 1 if own.groups else 0):
            best = self.combine(small, best[0], self.solve(self._coarsen(small))[0])
        labels = self._ascend(shared, *best)[0]
        # Where much is cut, the shared levels have misplaced many vertices in groups that single moves cannot free.
        if shared.groups and not shared.leapt and part_totals(csr, labels, self.count)[0].sum() > 0.1 * csr.mass.sum():
            return self.combine(csr, labels)[0]
        return labels

    def combine(self, csr: Csr, *solutions: np.ndarray) -> tuple[np.ndarray, float]:
        """Return labels that cost no more than any of the one or two `solutions`, and their cost."""
        within = solutions[0]
        if len(solutions) > 1:
            within = np.unique(within.astype(np.int64) * self.count + solutions[1], return_inverse=True)[1].astype(
                LABEL
            )
        levels = self._coarsen(csr, within)
        return self.solve(levels, [levels.lower(labels) for labels in solutions])

    def _coarsen(self, csr: Csr, within: np.ndarray | None = None, arcs: int = 0) -> Coarsening:
        size = max(self.count * (6 if self.count < 200 else 4), min(60, csr.n // 4))
        return coarsen(csr, size, self.rng, within, arcs=arcs, spare_from=self.spare_from)

    def solve(self, levels: Coarsening, known: Sequence[np.ndarray] = ()) -> tuple[np.ndarray, float]:
        """Return the finest graph's labels and their cost, from the best of the starts and `known` coarse labels."""
        coarsest = levels.graphs[-1]
        candidates = [*known, *self.starts(coarsest, self.count)]
        best = candidates[0]
        if len(candidates) > 1:
            best = min(candidates, key=lambda labels: refine(coarsest, labels, self.count, self.objective))
        return self._ascend(levels, best, self._refine(coarsest, best))

    def _ascend(self, levels: Coarsening, labels: np.ndarray, cost: float) -> tuple[np.ndarray, float]:
        for csr, groups in zip(levels.graphs[-2::-1], levels.groups[::-1], strict=True):
            labels = labels[groups]
            cost = self._refine(csr, labels)
        return labels, cost

    def _refine(self, csr: Csr, labels: np.ndarray) -> float:
        return refine(csr, labels, self.count, self.objective, self.climb * csr.arcs)
