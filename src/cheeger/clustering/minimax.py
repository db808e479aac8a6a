"""The search for k clusters whose worst outside conductance is least, with the paper's guarantees."""

from typing import NamedTuple

import numpy as np
import scipy.linalg

from cheeger.clustering.moves import grow, settle
from cheeger.cuts.measures import part_totals
from cheeger.cuts.merge import merge_down
from cheeger.cuts.multilevel import Multilevel, merged_starts
from cheeger.cuts.objective import Objective, worst_conductance
from cheeger.graph.blocks import components, split
from cheeger.graph.contract import contract
from cheeger.graph.csr import LABEL, Csr
from cheeger.linalg.engine import ROUGH_TOL, Bound, Engine
from cheeger.linalg.ritz import Eigenpairs
from cheeger.runtime.progress import announce

_MOST_EIGENVECTORS = 64  # Beyond this, n x k arrays would dominate time and memory; a lower eigenvalue stands in.


class Minimax(NamedTuple):
    labels: np.ndarray
    cores: np.ndarray
    eigenvalue: Bound  # Certified: at most λk.
    index: int  # type: ignore[assignment]  # The number of the eigenvalue that was certified.


def minimax_clusters(csr: Csr, k: int, failure: float, seed: int) -> Minimax:
    """Return settled clusters of a graph that has no massless vertex and fewer than k components."""
    announce("Finding eigenvectors")
    index = k if csr.n * k <= 1_000_000 else min(k, _MOST_EIGENVECTORS)
    embedding, eigenvalue = _low_spectrum(csr, index, failure, seed)
    announce("Searching for clusters")

    def starts(coarsest: Csr, count: int) -> list[np.ndarray]:
        return [*merged_starts(coarsest, count), merge_down(coarsest, count, worst_conductance(coarsest, 1))]

    def worst(labels: np.ndarray) -> float:
        cuts, masses = part_totals(csr, labels, k)
        return float((cuts / masses).max())

    rng = np.random.default_rng(seed)
    search = Multilevel(k, worst_conductance(csr, 2), rng, starts, attempts=4, climb=4.0, spare_from=0.0)
    found = [search.search(csr)]
    if index == k and len(np.unique(pivoted := _pivoted(embedding))) == k:
        found.append(search.combine(csr, pivoted)[0])
        found += [search.combine(csr, *found)[0], pivoted]
    labels = min(found, key=worst)
    for squarings in (3, 4, 5):
        search.objective = worst_conductance(csr, squarings, worst(labels))
        labels = min(labels, search.combine(csr, labels)[0], key=worst)
    announce("Applying the paper's moves")
    labels, cores = settle(csr, _connected(csr, labels, k, search.objective), seed=seed)
    # Growing clusters by the paper's splits always reaches this bound, so the better of the two does.
    if (worst_core := worst(np.where(cores, labels, -1))) > 54 * k**2 * np.sqrt(eigenvalue.value):
        grown = grow(csr, k, seed)
        if worst(np.where(grown[1], grown[0], -1)) < worst_core:
            labels, cores = grown
    return Minimax(labels, cores, eigenvalue, index)


def _connected(csr: Csr, labels: np.ndarray, k: int, objective: Objective) -> np.ndarray:
    """Return `labels` if its k parts are connected; otherwise merge their pieces into k that are."""
    pieces = components(csr, labels)
    if pieces.count == k:
        return labels
    return merge_down(contract(csr, pieces.labels, pieces.count), k, objective)[pieces.labels]


def _low_spectrum(csr: Csr, count: int, failure: float, seed: int) -> tuple[np.ndarray, Bound]:
    """Return the lowest eigenvectors and a bound on the last one's value.

    Each component certifies its first eigenvalue that is not among the lowest count - 1; the least of those holds.
    """
    found = components(csr)
    if found.count >= count:
        return np.empty((csr.n, 0)), Bound(0.0, 0.0)
    blocks, wanted = split(csr, found.labels, found.count), count - found.count
    engines = {i: Engine(blocks.block(i)) for i in np.flatnonzero(blocks.sizes > 1).tolist()}
    pairs = {i: engine.eigenpairs(min(wanted, engine.csr.n - 1), ROUGH_TOL, seed) for i, engine in engines.items()}
    lowest = sorted((value, i, column) for i in pairs for column, value in enumerate(pairs[i].values))[:wanted]
    embedding = np.zeros((csr.n, count))
    embedding[np.arange(csr.n), found.labels] = np.bincount(found.labels, csr.mass)[found.labels] ** -0.5
    for place, (_, i, column) in enumerate(lowest):
        embedding[blocks.vertices[blocks.rows(i)], found.count + place] = pairs[i].vectors[:, column]
    bounds = []
    for i, engine in engines.items():
        if (size := 1 + sum(owner == i for _, owner, _ in lowest[:-1])) < engine.csr.n:
            leading = Eigenpairs(*(array[..., :size] for array in pairs[i]))
            bounds.append(engine.certify(leading, failure / len(engines), seed)[0])
    return embedding, Bound(min(bound.value for bound in bounds), sum(bound.failure for bound in bounds))


def _pivoted(embedding: np.ndarray) -> np.ndarray:
    """Round eigenvectors to labels by pivoted QR (Damle, Minden and Ying 2019)."""
    pivots = scipy.linalg.qr(embedding.T, mode="r", pivoting=True)[1][: embedding.shape[1]]
    return np.abs(embedding @ scipy.linalg.polar(embedding[pivots].T)[0]).argmax(axis=1).astype(LABEL)
