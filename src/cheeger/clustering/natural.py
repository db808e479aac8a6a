"""The default search for k clusters."""

import numpy as np

from cheeger.clustering.moves import settle
from cheeger.cuts.measures import part_totals
from cheeger.cuts.merge import merge_down
from cheeger.cuts.multilevel import Multilevel
from cheeger.cuts.objective import Objective, surprise, worst_conductance
from cheeger.cuts.refine import refine
from cheeger.graph.blocks import components
from cheeger.graph.contract import contract
from cheeger.graph.csr import LABEL, Csr

CLEAR_GAP = 4.0  # A path's own eigenvalues and conductances step up by as much as this.


def natural_clusters(
    csr: Csr, k: int, regularization: float, rng: np.random.Generator, start: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the labels and cores of k connected clusters, for a graph with at most k components."""
    least_mass = min(1.0, regularization / 4) * csr.mass.sum() / k
    search = Multilevel(k, surprise(csr), rng, spare_from=least_mass)
    labels = search.search(csr)
    if start is not None:
        labels = search.combine(csr, labels, start)[0]
    labels = _separated(csr, search, labels, least_mass)
    for _ in range(3):
        labels, cores = settle(csr, labels, sweeps=False)
        joined = connected(csr, labels, k, search.objective)
        if joined is labels:
            return labels, cores
        cores, labels = cores & (_dominant(joined, labels, k)[joined] == labels), joined
    return labels, cores | ~np.isin(labels, labels[cores])


def _separated(csr: Csr, search: Multilevel, labels: np.ndarray, least_mass: float) -> np.ndarray:
    """Prefer k substantial clusters with a clear gap in conductance, however unequal, to the likeliest partition.

    Likelihood would rather halve a large cluster with a geometric shape than tell two small ones apart.
    """
    coarsest, k = search.first.graphs[-1], search.count
    if coarsest.n <= k:
        return labels
    worst = worst_outside(csr, labels, k)
    objective = worst_conductance(csr, 1, worst, least_mass)
    tight = merge_down(coarsest, k, objective)
    refine(coarsest, tight, k, objective)
    cuts, masses = part_totals(coarsest, tight, k)
    if masses.min() < least_mass or CLEAR_GAP * (cuts / masses).max() >= worst:
        return labels
    finer = merge_down(coarsest, k + 1, objective)
    refine(coarsest, finer, k + 1, objective)
    if (
        part_totals(coarsest, finer, k + 1)[1].min() >= least_mass
        and worst_outside(coarsest, finer, k + 1) < CLEAR_GAP * (cuts / masses).max()
    ):
        return labels
    return search.first.lift(tight)


def worst_outside(csr: Csr, labels: np.ndarray, k: int) -> float:
    cuts, masses = part_totals(csr, labels, k)
    return float((cuts / masses).max())


def connected(csr: Csr, labels: np.ndarray, k: int, objective: Objective) -> np.ndarray:
    """Return `labels` itself if its k parts are connected; otherwise merge their pieces into k that are."""
    pieces = components(csr, labels)
    if pieces.count == k:
        return labels
    return merge_down(contract(csr, pieces.labels, pieces.count), k, objective)[pieces.labels]


def _dominant(labels: np.ndarray, earlier: np.ndarray, k: int) -> np.ndarray:
    """Return the earlier label that most of each part's vertices had."""
    pairs, counts = np.unique(labels.astype(np.int64) * k + earlier, return_counts=True)
    dominant, pairs = np.empty(k, LABEL), pairs[np.argsort(counts, kind="stable")]
    dominant[pairs // k] = pairs % k
    return dominant
