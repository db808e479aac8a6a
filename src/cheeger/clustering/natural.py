"""The default search for k clusters."""

from dataclasses import replace

import numpy as np

from cheeger.clustering.moves import settle
from cheeger.cuts.bracket import bracket
from cheeger.cuts.coarsen import Coarsening
from cheeger.cuts.measures import part_totals
from cheeger.cuts.merge import merge_down
from cheeger.cuts.multilevel import Multilevel
from cheeger.cuts.objective import Objective, surprise, worst_conductance
from cheeger.graph.blocks import components, split
from cheeger.graph.contract import contract
from cheeger.graph.csr import LABEL, Csr

# One more well-separated piece of a real network leaks 1.0 to 1.4 times what the last one did, and cuts about as much.
_CONDUCTANCE_GAP = 1.7
_WEIGHT_GAP = 8.0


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
    """Prefer k substantial, well-separated clusters, however unequal, if one more would cost clearly more.

    Likelihood would rather halve a large cluster with a geometric shape than tell two small ones apart.
    """
    levels, k, leak = search.first, search.count, part_totals(csr, labels, search.count)[0].sum()
    if levels.graphs[-1].n <= k:
        return labels
    objective = worst_conductance(csr, 1, least_mass=least_mass)
    tight = replace(
        search, objective=objective, starts=lambda coarsest, count: [merge_down(coarsest, count, objective)], climb=0
    )
    coarse = tight.solve(Coarsening(levels.graphs[-1:], []))[0]
    if 1.5 * part_totals(levels.graphs[-1], coarse, k)[0].sum() > leak:
        return labels
    separated = tight.solve(levels)[0]
    cuts, masses = part_totals(csr, separated, k)
    if masses.min() < least_mass or 2 * cuts.sum() > leak:
        return labels
    finer_cuts, finer_masses = part_totals(csr, replace(tight, count=k + 1).solve(levels)[0], k + 1)
    leakier = (finer_cuts / finer_masses).max() >= _CONDUCTANCE_GAP * (cuts / masses).max()
    heavier = finer_cuts.sum() - cuts.sum() >= _WEIGHT_GAP * cuts.sum() / (k - 1)
    if not (leakier or heavier):
        return labels
    # That search may have missed the next piece. Each cluster's own sparsest cut would show it.
    inside = bracket(split(csr, separated, k), certify=False).upper
    return separated if inside.min() >= _CONDUCTANCE_GAP * np.median(np.sort(cuts / masses)[1:]) else labels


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
