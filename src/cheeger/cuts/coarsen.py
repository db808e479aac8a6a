"""Ever smaller graphs whose vertices are tight groups, so that one move there shifts a whole group."""

from dataclasses import dataclass

import numpy as np

from cheeger.graph.blocks import prefetch_row
from cheeger.graph.contract import contract
from cheeger.graph.csr import INDEX, LABEL, Csr
from cheeger.linalg.chebyshev import low_pass
from cheeger.linalg.laplacian import Laplacian
from cheeger.runtime.jit import kernel
from cheeger.runtime.prefetch import prefetch
from cheeger.runtime.threads import checkpoint

_GROWTH = 8.0  # The heaviest group that may form, in mean vertex masses.
_PASSES = 2
_WINDOW = 4096  # Vertices are shuffled within windows, which varies the result and keeps memory access local.
_RUN = 8
_CACHED_VERTICES = 500_000
_VERTICES_PER_CALL = 1 << 18
_STANDS_OUT = 0.2  # Share of the level's conductance under which a group may be a cluster by itself.


@dataclass
class Coarsening:
    graphs: list[Csr]  # The given graph first.
    groups: list[np.ndarray]  # For each graph but the last, its vertices' numbers in the next.
    leapt: bool = False  # Whether a level was made of spectral cells.

    def lower(self, labels: np.ndarray) -> np.ndarray:
        """Return the coarsest graph's labels, given labels of the finest that no group spans."""
        for groups, coarse in zip(self.groups, self.graphs[1:], strict=True):
            labels = _by_group(labels, groups, coarse.n)
        return labels.copy()

    def lift(self, labels: np.ndarray) -> np.ndarray:
        for groups in reversed(self.groups):
            labels = labels[groups]
        return labels


def coarsen(
    csr: Csr, size: int, rng: np.random.Generator, within: np.ndarray | None = None, *, arcs: int = 0,
    spare_from: float = np.inf,
) -> Coarsening:  # fmt: skip
    """Contract until about `size` vertices, or `arcs` arcs, are left. No group spans two labels of `within`.

    The few groups that have far lower conductance than the rest, and a mass of at least `spare_from`, stay apart.
    """
    levels, total = Coarsening([csr], []), float(csr.mass.sum())
    unconstrained, within = within is None, np.zeros(csr.n, LABEL) if within is None else within
    while csr.n > 1.5 * size and csr.arcs > arcs:
        barriers = _sparing(csr, within, size // 2, spare_from) if levels.groups and spare_from < total else within
        groups, count = _group(csr, barriers, min(_GROWTH * total / csr.n, 2 * total / size), rng)
        if count > 0.9 * csr.n or count < size / 4:
            break
        coarse = contract(csr, groups, count)
        if unconstrained and _stays_large(csr, coarse, size):
            cells, count = _spectral_cells(coarse, rng)
            groups, coarse, levels.leapt = cells[groups], contract(coarse, cells, count), True
        csr, within = coarse, _by_group(within, groups, count)
        levels.graphs.append(csr)
        levels.groups.append(groups)
    return levels


def _stays_large(fine: Csr, coarse: Csr, size: int) -> bool:
    """In a sparse random-like graph few edges are parallel, so level after level would hold nearly all of them."""
    return coarse.arcs > max(0.75 * fine.arcs, 500_000, (6 * size) ** 2) and coarse.n**2 > 16 * coarse.arcs


def _spectral_cells(csr: Csr, rng: np.random.Generator) -> tuple[np.ndarray, int]:
    """Halve the vertices again and again, by random mixtures of the eigenvectors below the bulk of the spectrum."""
    degrees = csr.degrees()
    # A random graph's spectrum begins at 1 - 2 / sqrt(d), where d is the effective number of neighbours.
    neighbors = (degrees @ degrees) / (csr.weights @ csr.weights)
    bulk = degrees.sum() / csr.mass.sum() * max(1 - 2 / np.sqrt(neighbors), 0.3)
    noise = low_pass(Laplacian(csr), bulk, 0.6 * bulk, rng, columns=12)
    bits = int(np.log2(csr.arcs) / 2) - 1
    strengths, axes = np.linalg.eigh(noise.T @ noise)
    # Half-way to equal strengths: weaker clusters get a say, and directions that hold only noise stay quiet.
    mix = axes * np.maximum(strengths, 1e-12 * strengths[-1]) ** -0.25 @ rng.standard_normal((12, bits))
    cells = np.zeros(csr.n, np.intp)
    for direction in mix.T:
        heights = noise @ direction
        cells = 2 * cells + (heights * np.bincount(cells)[cells] > np.bincount(cells, heights)[cells])
    used = np.bincount(cells) > 0
    return (np.cumsum(used, dtype=LABEL) - 1)[cells], int(used.sum())


def _by_group(labels: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    coarse = np.empty(count, LABEL)
    coarse[groups] = labels
    return coarse


def _sparing(csr: Csr, within: np.ndarray, most: int, least_mass: float) -> np.ndarray:
    degrees = csr.degrees()
    typical = degrees.sum() / csr.mass.sum()
    spared = np.flatnonzero((degrees < _STANDS_OUT * typical * csr.mass) & (csr.mass >= least_mass))
    spared = spared[np.argsort(degrees[spared] / csr.mass[spared], kind="stable")[:most]]
    barriers = within.copy()
    barriers[spared] = -1 - np.arange(len(spared))
    return barriers


def _group(csr: Csr, within: np.ndarray, heaviest: float, rng: np.random.Generator) -> tuple[np.ndarray, int]:
    n = csr.n
    order = rng.permutation(min(n, _WINDOW)).astype(INDEX)
    if csr.arcs > 1_000_000 and n > _WINDOW:  # Rows that do not fit in the cache are best read in short runs.
        order = (_RUN * order[order < _WINDOW // _RUN, None] + np.arange(_RUN)).ravel().astype(INDEX)
    if n > _WINDOW:
        order = (np.arange(0, n, _WINDOW, dtype=INDEX)[:, None] + order).ravel()
        order = order[order < n]
    members = np.empty((n, 2), LABEL)  # (group, label) side by side, for one cache miss an arc.
    members[:, 0], members[:, 1] = np.arange(n), within
    totals = np.zeros((n, 2))  # Likewise: each group's (pull on the current vertex, mass).
    totals[:, 1] = csr.mass
    touched, overflow = np.empty(n + 1, INDEX), np.full(n, -1, LABEL)
    for _ in range(_PASSES):
        for first in range(0, n, _VERTICES_PER_CALL):
            checkpoint()
            _propagate(csr, order[first : first + _VERTICES_PER_CALL], heaviest, members, totals, touched, overflow)
    groups = np.empty(n, LABEL)
    return groups, _number_groups(members, np.full(n, -1, LABEL), groups)


@kernel
def _propagate(
    csr: Csr, order: np.ndarray, heaviest: float, members: np.ndarray, totals: np.ndarray, touched: np.ndarray,
    overflow: np.ndarray,
) -> None:  # fmt: skip
    """Each vertex joins the group with room whose pull is greatest for the square root of its mass."""
    indptr, indices, weights, mass = csr
    for place in range(len(order)):
        prefetch_row(csr, order, place)
        u, soon, next_u = order[place], order[min(place + 2, len(order) - 1)], order[min(place + 1, len(order) - 1)]
        if len(mass) > _CACHED_VERTICES:
            for arc in range(indptr[soon], indptr[soon + 1]):
                prefetch(members, indices[arc])
            for arc in range(indptr[next_u], indptr[next_u + 1]):
                prefetch(totals, members[indices[arc], 0])
        own, label, found = np.uint32(members[u, 0]), members[u, 1], 0
        for arc in range(indptr[u], indptr[u + 1]):
            group, same = np.uint32(members[indices[arc], 0]), members[indices[arc], 1] == label
            touched[found] = group
            found += (totals[group, 0] == 0) & same
            totals[group, 0] += weights[arc] * same
        totals[own, 1] = max(totals[own, 1] - mass[u], 0.0)
        best = favorite = own
        best_score, top_score = totals[own, 0] * (totals[own, 0] / (totals[own, 1] + mass[u])), 0.0
        for i in range(found):
            group = touched[i]
            union = totals[group, 1] + mass[u]
            score, totals[group, 0] = totals[group, 0] * (totals[group, 0] / union), 0.0
            if score > top_score:
                favorite, top_score = group, score
            if score > best_score and union <= heaviest:
                best, best_score = group, score
        if best_score < 0.25 * top_score and totals[own, 1] < 1e-9 * mass[u]:
            # Its natural group is full. Others that were turned away there are better company than strangers.
            best = np.uint32(overflow[favorite])
            if overflow[favorite] < 0 or totals[best, 1] + mass[u] > heaviest:
                best = overflow[favorite] = own
        members[u, 0] = best
        totals[best, 1] += mass[u]


@kernel
def _number_groups(members: np.ndarray, numbers: np.ndarray, groups: np.ndarray) -> int:
    count = 0
    for u in range(len(groups)):
        if numbers[members[u, 0]] < 0:
            numbers[members[u, 0]] = count
            count += 1
        groups[u] = numbers[members[u, 0]]
    return count
