"""One quick search for high modularity: Louvain (Blondel et al. 2008), with moves on the way back too.

The objective is the weight inside clusters minus `density` times the sum of their squared masses. That is
modularity at the resolution `density` x the graph's volume.
"""

from typing import NamedTuple

import numpy as np

from cheeger.graph.blocks import arc_count
from cheeger.graph.contract import contracted
from cheeger.graph.csr import INDEX, LABEL, Csr
from cheeger.multilevel.labels import project, renumber, singletons, tally_neighbors
from cheeger.runtime.hashing import scramble
from cheeger.runtime.jit import driver, driver_subroutine, signed, subroutine

MARGIN = 1e-12  # A move must gain this share of the vertex's mass, so that rounding decides nothing.
SWEEPS = 3  # Passes over the edges per level. Later ones move little that the next level would not.
_SHUFFLED_RUNS = 2048  # Large graphs are visited in this many runs of consecutive vertices, which keeps the cache warm.


class _Workspace(NamedTuple):
    volumes: np.ndarray  # Per cluster.
    sizes: np.ndarray
    pulls: np.ndarray
    touched: np.ndarray
    unused: np.ndarray  # A stack of the empty clusters.
    queue: np.ndarray  # A ring of the vertices to visit.
    settled: np.ndarray  # Per vertex: whether it is off the queue.


@driver_subroutine
def louvain(csr: Csr, density: float, seed: int) -> np.ndarray:
    """Return labels below n, found by moving vertices, contracting the clusters, and repeating on the result."""
    graphs = [csr]
    groups = [singletons(len(csr.mass))]
    while True:
        move_vertices(graphs[-1], density, groups[-1], seed + len(graphs))
        count = renumber(groups[-1])
        if count == len(groups[-1]):
            break
        graphs.append(contracted(graphs[-1], groups[-1], count))
        groups.append(singletons(count))
    for level in range(len(graphs) - 3, -1, -1):
        project(groups[level], groups[level + 1])
        move_vertices(graphs[level], density, groups[level], seed - level)
    return groups[0]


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
        np.zeros(n),
        np.zeros(n, LABEL),
        np.zeros(n),
        np.empty(n + 1, INDEX),
        np.empty(n, INDEX),
        np.empty(n + 1, INDEX),
        np.zeros(n, np.uint8),
    )
    _shuffle(n, space.queue, space.touched, seed)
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


@subroutine
def _move(csr: Csr, density: float, labels: np.ndarray, space: _Workspace) -> None:
    indptr, indices, _, mass = csr
    volumes, sizes, pulls, touched, unused, queue, settled = space
    n = len(labels)
    for u in range(n):
        volumes[labels[u]] += mass[u]
        sizes[labels[u]] += 1
    spare = 0
    for cluster in range(n):
        unused[spare] = cluster
        spare += sizes[cluster] == 0

    head = 0
    tail = n
    budget = SWEEPS * arc_count(csr)
    while head != tail and budget > 0:
        u = queue[head]
        head = head + 1 if head < n else 0
        settled[u] = 1
        budget -= signed(indptr[u + 1]) - signed(indptr[u])
        count = tally_neighbors(csr, u, labels, pulls, touched)

        home = best = labels[u]
        price = density * mass[u]
        margin = MARGIN * mass[u]
        to_beat = pulls[home] - price * (volumes[home] - mass[u]) + margin
        if to_beat < 0 and sizes[home] > 1:
            best = unused[spare - 1]
            to_beat = margin
        for place in range(count):
            cluster = touched[place]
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
            v = indices[arc]
            wakes = settled[v] & (labels[v] != best)
            queue[tail] = v
            settled[v] -= wakes
            tail += wakes
            tail = tail if tail <= n else 0
