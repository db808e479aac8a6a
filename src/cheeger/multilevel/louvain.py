"""One quick search for high modularity: Louvain (Blondel et al. 2008), with moves on the way back too.

The objective is the weight inside clusters minus `density` times the sum of their squared masses. That is
modularity at the resolution `density` x the graph's volume.
"""

from typing import NamedTuple

import numpy as np

from cheeger.graph.blocks import arc_count, prefetch_row
from cheeger.graph.contract import contracted
from cheeger.graph.csr import INDEX, LABEL, Csr
from cheeger.multilevel.labels import project, renumber, singletons, tally_neighbors
from cheeger.multilevel.relaxation import relaxed_groups
from cheeger.runtime.hashing import scramble
from cheeger.runtime.jit import driver, driver_subroutine, inlined, kernel, signed, subroutine
from cheeger.runtime.prefetch import prefetch

MARGIN = 1e-12  # A move must gain this share of the vertex's mass, so that rounding decides nothing.
SWEEPS = 3  # Passes over the edges per level. Later ones move little that the next level would not.
PATIENT = 2  # Levels. Clusters that are too small for `relaxed_groups` begin to show by then.
_ALWAYS_KEPT = 1_000_000  # Arcs. A larger level stays for the way back only if it halved them, which bounds memory.
_TREE_LIKE = 0.7  # A contraction that keeps more of the arcs has found no dense spots. Meshes keep up to two thirds.
_FEW_VERTICES = 64  # So small a graph has no room to look like a tree.
_CACHED_CLUSTERS = 40_000  # With more, their totals outgrow a core's own cache, and looking ahead pays.
_SHUFFLED_RUNS = 2048  # Large graphs are visited in this many runs of consecutive vertices, which keeps the cache warm.


class _Workspace(NamedTuple):
    totals: np.ndarray  # Each cluster's pull and volume, side by side so that one cache miss fetches both.
    sizes: np.ndarray
    touched: np.ndarray
    unused: np.ndarray  # A stack of the empty clusters.
    order: np.ndarray
    awake: np.ndarray  # Per vertex: whether a neighbour has moved since it was visited.
    due: np.ndarray  # The vertices of the current sweep.


@driver_subroutine
def louvain(csr: Csr, density: float, seed: int, patience: int, discount: float) -> tuple[np.ndarray, float]:
    """Find labels below n by moving vertices, contracting the clusters, and repeating on the result.

    If the graph looks like a tree, the density is multiplied by `discount`. If `patience` levels in a row do, the next
    is grouped by `relaxed_groups`. Return the labels and the density.
    """
    graphs = [csr]
    groups = [singletons(len(csr.mass))]
    tree_like = True
    kept = 0.0
    for depth in range(len(csr.mass)):
        if tree_like and depth == 1:
            density *= discount
        if tree_like and depth == patience:
            groups[-1] = relaxed_groups(graphs[-1], seed)
        else:
            move_vertices(graphs[-1], density, groups[-1], seed + len(graphs))
        count = renumber(groups[-1])
        vertices = len(groups[-1])
        arcs = arc_count(graphs[-1])
        if count == vertices:
            break
        if len(graphs) > 1 and arcs > max(_ALWAYS_KEPT, arc_count(graphs[-2]) // 2):
            project(groups[-2], groups[-1])
            graphs.pop()
            groups.pop()
        graphs.append(contracted(graphs[-1], groups[-1], count))
        groups.append(singletons(count))
        tree_like &= is_blind(count, count / vertices, arc_count(graphs[-1]) / arcs, kept)
        kept = arc_count(graphs[-1]) / arcs
    for level in range(len(graphs) - 2, -1, -1):
        project(groups[level], groups[level + 1])
        move_vertices(graphs[level], density, groups[level], seed - level)
    return groups[0], density


@kernel
def is_blind(groups: int, vertices_kept: float, arcs_kept: float, arcs_kept_before: float) -> bool:
    """Whether a contraction only paired vertices by chance. Once it keeps fewer arcs, clusters have begun to show."""
    return groups > _FEW_VERTICES and vertices_kept < _TREE_LIKE and arcs_kept > max(_TREE_LIKE, arcs_kept_before)


@driver
def modularity(csr: Csr, labels: np.ndarray, resolution: float) -> float:
    """Return the modularity of labels below n. Vertices with label -1 add nothing."""
    indptr, indices, weights, mass = csr
    volumes = np.zeros(len(labels))
    inside = 0.0
    for u in range(len(labels)):
        if labels[u] >= 0:
            volumes[labels[u]] += mass[u]
            leak = 0.0
            for arc in range(indptr[u], indptr[u + 1]):
                leak += weights[arc] * (labels[indices[arc]] != labels[u])
            inside += mass[u] - leak
    volume = mass.sum()
    total = inside / volume
    for cluster_volume in volumes:
        total -= resolution * (cluster_volume / volume) ** 2
    return total


@driver_subroutine
def move_vertices(csr: Csr, density: float, labels: np.ndarray, seed: int) -> None:
    """Move single vertices, in random order, to the neighbouring or empty cluster that raises the objective most."""
    n = len(labels)
    space = _Workspace(
        np.zeros((n, 2)),
        np.zeros(n, LABEL),
        np.empty(n + 1, INDEX),
        np.empty(n, INDEX),
        np.empty(n, INDEX),
        np.ones(n, np.uint8),
        np.empty(n + 1, INDEX),
    )
    _shuffle(n, space.order, space.touched, seed)
    _move(csr, density, labels.view(INDEX), space)


@subroutine
def _shuffle(n: int, order: np.ndarray, runs: np.ndarray, seed: int) -> None:
    length = 1 + n // _SHUFFLED_RUNS
    count = (n + length - 1) // length
    stream = signed(scramble(seed))
    for run in range(count):
        other = signed(scramble(stream + run) % np.uint64(run + 1))
        runs[run] = runs[other]
        runs[other] = run
    place = 0
    for run in range(count):
        first = signed(runs[run]) * length
        for u in range(first, min(first + length, n)):
            order[place] = u
            place += 1


@inlined
def _look_ahead(csr: Csr, labels: np.ndarray, totals: np.ndarray, order: np.ndarray, place: int) -> None:
    """Ready the next rows, their neighbours' labels, and the totals of those. Each needs the one before."""
    indptr, indices, _, _ = csr
    prefetch_row(csr, order, place)
    u = order[min(place + 3, len(order) - 1)]
    for arc in range(indptr[u], indptr[u + 1]):
        prefetch(labels, indices[arc])
    u = order[min(place + 1, len(order) - 1)]
    for arc in range(indptr[u], indptr[u + 1]):
        prefetch(totals, labels[indices[arc]])


@subroutine
def _move(csr: Csr, density: float, labels: np.ndarray, space: _Workspace) -> None:
    indptr, indices, _, mass = csr
    totals, sizes, touched, unused, order, awake, due = space
    pulls = totals[:, 0]
    volumes = totals[:, 1]
    n = len(labels)
    for u in range(n):
        volumes[labels[u]] += mass[u]
        sizes[labels[u]] += 1
    spare = 0
    for cluster in range(n):
        unused[spare] = cluster
        spare += sizes[cluster] == 0

    budget = SWEEPS * arc_count(csr)
    while budget > 0:
        visits = 0
        for u in order:
            due[visits] = u
            visits += awake[u]
        if visits == 0:
            break
        budget -= n // 4  # For that scan, so that a long chain of single moves ends.
        for place in range(visits):
            if n - spare > _CACHED_CLUSTERS:
                _look_ahead(csr, labels, totals, due[:visits], place)
            u = due[place]
            awake[u] = 0
            budget -= signed(indptr[u + 1]) - signed(indptr[u])
            count = tally_neighbors(csr, u, labels, pulls, touched)

            home = best = labels[u]
            price = density * mass[u]
            margin = MARGIN * mass[u]
            to_beat = pulls[home] - price * (volumes[home] - mass[u]) + margin
            if to_beat < 0 and sizes[home] > 1:
                best = unused[spare - 1]
                to_beat = margin
            for slot in range(count):
                cluster = touched[slot]
                gain = pulls[cluster] - price * volumes[cluster]  # Too low for `home`, which so cannot beat itself.
                pulls[cluster] = 0.0
                if gain > to_beat:
                    best = cluster
                    to_beat = gain + margin
            if best == home:
                continue

            labels[u] = best
            spare -= sizes[best] == 0
            sizes[best] += 1
            volumes[best] += mass[u]
            sizes[home] -= 1
            volumes[home] -= mass[u]
            if sizes[home] == 0:
                volumes[home] = 0.0
                unused[spare] = home
                spare += 1
            for arc in range(indptr[u], indptr[u + 1]):
                awake[indices[arc]] |= labels[indices[arc]] != best
