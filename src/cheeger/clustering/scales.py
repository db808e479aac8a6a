"""Clusterings of one graph at every scale, from finer than any that could matter down to its components."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from cheeger.cuts.coarsen import coarsen
from cheeger.cuts.merge import dendrogram, merge_down
from cheeger.cuts.multilevel import Multilevel
from cheeger.cuts.objective import part_costs, surprise
from cheeger.cuts.refine import refine
from cheeger.graph.contract import contract
from cheeger.graph.csr import LABEL, Csr
from cheeger.runtime.threads import run_all

_TIGHT = 0.2
_FEW = 20
_STEP = 0.7  # Merging more at once, without moving vertices in between, locks in early mistakes.


class Scores(NamedTuple):
    """Arrays indexed by the number of clusters. Numbers that were not reached hold -inf."""

    leak: np.ndarray  # The share of the volume that is cut.
    modularity: np.ndarray
    likelihood: np.ndarray  # Its logarithm, for a planted partition against a random graph.
    evidence: np.ndarray  # That less the log of the number of such partitions. Random graphs stay under 0.
    fit: np.ndarray  # Evidence less Schwarz's charge for each cluster's own parameters.

    def peaks(self) -> list[int]:
        """Return the scales worth a close look: where modularity peaks, then where the finest clusters may be."""
        peaks = [int(self.modularity.argmax()), int(self.fit.argmax())]
        likeliest = int(self.likelihood.argmax())  # Usually noise, but not if so little leaks: think of linked records.
        return [*peaks, likeliest] if self.leak[likeliest] < _TIGHT else peaks


class Scale(NamedTuple):
    labels: np.ndarray
    quotient: Csr  # The clusters, contracted.
    scores: Scores  # Of these clusters, and of what merging them gives.


class Survey:
    """The likeliest clustering found at each number of clusters, and its `scores`."""

    def __init__(self, csr: Csr, components: int, rng: np.random.Generator) -> None:
        edges = csr.weights.sum() ** 2 / (csr.weights @ csr.weights) / 2  # Kish's effective number, given the weights.
        if csr.n <= 20:
            starts = [np.arange(csr.n, dtype=LABEL)]
        else:
            levels = coarsen(csr, max(csr.n // 4, components), rng)
            rough = _scores(levels.graphs[-1], np.bincount(levels.lift(np.arange(levels.graphs[-1].n))), edges)
            counts = [max(components, min(max(rough.peaks()) * 3 // 2 + 4, csr.n // 2))]
            if counts[0] > 2 * (_FEW + components):  # A few faint clusters are lost on the long way down from many.
                counts.append(_FEW + components)
            starts = [Multilevel(count, surprise(csr), rng, climb=0, spare_from=0.0).search(csr) for count in counts]
        descents = run_all(lambda labels: list(_descend(csr, labels, edges)), starts)
        self._scales = [scale for descent in descents for scale in descent]
        self.finest = self._scales[0].quotient
        self.scores = Scores(*(column.copy() for column in self._scales[0].scores))
        self._sources = np.zeros(self.finest.n + 1, int)
        for source, scale in enumerate(self._scales):
            better = np.flatnonzero(scale.scores.likelihood > self.scores.likelihood[: scale.quotient.n + 1])
            self._sources[better] = source
            for column, values in zip(self.scores, scale.scores, strict=True):
                column[better] = values[better]

    def labels(self, k: int) -> np.ndarray:
        labels, quotient, _ = self._scales[self._sources[k]]
        return merge_down(quotient, k, surprise(quotient))[labels]


def _descend(csr: Csr, labels: np.ndarray, edges: float) -> Iterator[Scale]:
    """Yield ever coarser clusterings, each refined. They stop at every peak of the scores on the way."""
    objective, count = surprise(csr), int(labels.max()) + 1
    while True:
        quotient = contract(csr, labels, count)
        scores = _scores(quotient, np.bincount(labels), edges)
        yield Scale(labels.astype(np.min_scalar_type(count)), quotient, scores)
        fewest = int(np.isfinite(scores.modularity).argmax())
        if count == fewest:
            return
        count = max(int(_STEP * count), fewest, *(peak for peak in scores.peaks() if peak < count))
        labels = merge_down(quotient, count, objective)[labels]
        refine(csr, labels, count, objective)


def _scores(quotient: Csr, sizes: np.ndarray, edges: float) -> Scores:
    objective, total, n = surprise(quotient), quotient.mass.sum(), quotient.n
    pairs, between = dendrogram(quotient, objective)
    # Every cluster of the hierarchy: the vertices, then the union of each merge.
    cuts, masses, counts = quotient.degrees().tolist(), quotient.mass.tolist(), sizes.tolist()
    current, children = list(range(n)), []
    for (absorbed, surviving), weight in zip(pairs.tolist(), between.tolist(), strict=True):
        a, b, current[surviving] = current[absorbed], current[surviving], len(cuts)
        children.append((a, b))
        cuts.append(max(cuts[a] + cuts[b] - 2 * weight, 0.0))
        masses.append(masses[a] + masses[b])
        counts.append(counts[a] + counts[b])
    merged = np.array(children, int).reshape(-1, 2)

    def summed(values: np.ndarray) -> np.ndarray:
        changes = values[n:] - values[merged].sum(axis=1)
        return np.r_[np.full(n - len(pairs), np.nan), np.cumsum(np.r_[values[:n].sum(), changes])[::-1]]

    cut, mass, k = np.array(cuts), np.array(masses), np.arange(n + 1)
    leak = np.maximum(summed(cut), 0) / total
    partitions = gammaln(sizes.sum() + 1) - summed(gammaln(np.array(counts) + 1)) - gammaln(k + 1)
    likelihood = -summed(part_costs(objective, cut, mass)) * edges / total
    evidence = likelihood - np.maximum(partitions, 0)
    columns = leak, 1 - leak - summed((mass / total) ** 2), likelihood, evidence, evidence - k * np.log(edges)
    return Scores(*(np.where(np.isnan(column), -np.inf, column) for column in columns))
