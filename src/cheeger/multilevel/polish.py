"""Finish clusterings that were cut from a tree: move vertices that merged too early, and keep clusters connected."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cheeger.graph.blocks import components, prefetch_row
from cheeger.graph.contract import contract
from cheeger.graph.csr import INDEX, LABEL, Csr
from cheeger.graph.forest import find_root
from cheeger.multilevel.labels import tally_neighbors
from cheeger.multilevel.louvain import MARGIN, SWEEPS
from cheeger.runtime.jit import inlined, kernel, signed
from cheeger.runtime.prefetch import prefetch
from cheeger.runtime.threads import interruptibly

PULL, VOLUME, DENSITY = range(3)
_LOYALTY = 0.2  # Where volumes are out of date, ties would send vertices back and forth.
_CACHED_CLUSTERS = 10_000  # With more, their totals outgrow a core's own cache, and looking ahead pays.


class Level(NamedTuple):
    """A clustering of the finest clusters, and the density (see `louvain`) at which each of its own is judged."""

    labels: np.ndarray
    densities: np.ndarray
    importance: float = 1.0


class _Nest(NamedTuple):
    """The clusters of all levels are numbered in one sequence."""

    ancestors: np.ndarray  # A row for each finest cluster, and a column for each level.
    importance: np.ndarray  # Per level.
    totals: np.ndarray  # Each cluster's PULL, VOLUME and DENSITY, side by side so that one cache miss fetches all.
    loyalty: float = 0.0  # A move must gain this share of the pull of the vertex's own cluster.


class _Queue(NamedTuple):
    """Vertices to visit. Each has a few visits, so time is linear, and yet a border can travel along a chain."""

    ring: np.ndarray
    waiting: np.ndarray
    visits_left: np.ndarray


def move_nested(csr: Csr, finest: np.ndarray, levels: Sequence[Level], keep_count: bool) -> np.ndarray:
    """Move vertices between the finest clusters, to raise a weighted sum of the levels' modularities.

    The levels so stay nested. With `keep_count`, no cluster loses its last vertex.
    """
    count = len(levels[0].labels)
    firsts = np.cumsum([0] + [len(level.densities) for level in levels])
    ancestors = np.column_stack([level.labels + first for level, first in zip(levels, firsts, strict=False)])
    volumes = np.bincount(ancestors.ravel(), np.repeat(np.bincount(finest, csr.mass, count), len(levels)), firsts[-1])
    densities = np.concatenate([level.densities for level in levels])
    importance = np.array([level.importance for level in levels])
    totals = np.column_stack([np.zeros(firsts[-1]), volumes, densities])
    nest = _Nest(ancestors.astype(INDEX), importance / importance.sum(), totals)

    return _moved(csr, finest, nest, np.bincount(finest, minlength=count) - keep_count, np.arange(csr.n))


def move_chosen(csr: Csr, labels: np.ndarray, volumes: np.ndarray, density: float, chosen: np.ndarray) -> np.ndarray:
    """Move the vertices `chosen` of a part of a graph, whose clusters have these volumes in the whole.

    `labels` goes on past the rows of `csr`, with the neighbours that are held elsewhere.
    """
    count = len(volumes)
    totals = np.column_stack([np.zeros(count), volumes, np.full(count, density)])
    nest = _Nest(np.arange(count, dtype=INDEX).reshape(count, 1), np.ones(1), totals, _LOYALTY)
    return _moved(csr, labels, nest, np.full(count, len(labels)), chosen)


def _moved(csr: Csr, finest: np.ndarray, nest: _Nest, spare: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """`spare` has the number of vertices that each cluster may lose."""
    labels = finest.astype(INDEX)
    queue = _Queue(np.zeros(csr.n + 1, INDEX), np.ones(len(labels), bool), np.full(csr.n, SWEEPS, np.uint8))
    queue.ring[: len(chosen)] = chosen
    scratch = np.zeros(len(spare)), np.empty(len(spare) + 1, INDEX)
    interruptibly(csr.arcs, _move, csr, labels, nest, spare, queue, len(chosen), *scratch)
    return labels.view(LABEL)


@inlined
def _nested_gain(nest: _Nest, cluster: int, mass: float) -> float:
    gain = 0.0
    for level in range(nest.ancestors.shape[1]):
        ancestor = nest.ancestors[cluster, level]
        expected = nest.totals[ancestor, DENSITY] * mass * nest.totals[ancestor, VOLUME]
        gain += nest.importance[level] * (nest.totals[ancestor, PULL] - expected)
    return gain


@inlined
def _add_to_ancestors(totals: np.ndarray, ancestors: np.ndarray, cluster: int, amount: float) -> None:
    for level in range(ancestors.shape[1]):
        totals[ancestors[cluster, level]] += amount


@inlined
def _look_ahead(csr: Csr, labels: np.ndarray, nest: _Nest, pulls: np.ndarray, ring: np.ndarray, place: int) -> None:
    """Ready the next rows, their neighbours' labels, the ancestors of those, and their totals."""
    indptr, indices, _, _ = csr
    prefetch_row(csr, ring, place)
    u = ring[min(place + 3, len(ring) - 1)]
    for arc in range(indptr[u], indptr[u + 1]):
        prefetch(labels, indices[arc])
    u = ring[min(place + 2, len(ring) - 1)]
    for arc in range(indptr[u], indptr[u + 1]):
        prefetch(pulls, labels[indices[arc]])
        prefetch(nest.ancestors, labels[indices[arc]])
    u = ring[min(place + 1, len(ring) - 1)]
    for arc in range(indptr[u], indptr[u + 1]):
        for ancestor in nest.ancestors[labels[indices[arc]], -3:]:  # The coarser levels are small.
            prefetch(nest.totals, ancestor)


@kernel
def _move(
    csr: Csr,
    labels: np.ndarray,
    nest: _Nest,
    spare: np.ndarray,
    queue: _Queue,
    tail: int,
    pulls: np.ndarray,
    touched: np.ndarray,
) -> None:
    """Visit the first `tail` vertices of the queue, and again those whose neighbour has moved."""
    indptr, indices, _, mass = csr
    ancestors = nest.ancestors
    nested_pulls = nest.totals[:, PULL]
    volumes = nest.totals[:, VOLUME]
    ring, waiting, visits_left = queue
    head = 0
    while head != tail:
        if len(spare) > _CACHED_CLUSTERS:
            _look_ahead(csr, labels, nest, pulls, ring, head)
        u = ring[head]
        head = head + 1 if head < len(mass) else 0
        waiting[u] = False
        visits_left[u] -= 1
        home = best = labels[u]
        if spare[home] == 0:
            continue
        count = tally_neighbors(csr, u, labels, pulls, touched)
        if count == 1 and touched[0] == home:
            pulls[home] = 0.0
            continue

        to_beat = nest.loyalty * pulls[home] + MARGIN * mass[u]
        for place in range(count):
            _add_to_ancestors(nested_pulls, ancestors, touched[place], pulls[touched[place]])
            pulls[touched[place]] = 0.0
        _add_to_ancestors(volumes, ancestors, home, -mass[u])
        to_beat += _nested_gain(nest, home, mass[u])
        for place in range(count):
            gain = _nested_gain(nest, touched[place], mass[u])
            if gain > to_beat:
                best = touched[place]
                to_beat = gain + MARGIN * mass[u]
        _add_to_ancestors(volumes, ancestors, best, mass[u])
        for place in range(count):
            for level in range(ancestors.shape[1]):
                nested_pulls[ancestors[touched[place], level]] = 0.0

        if best != home:
            labels[u] = best
            spare[home] -= 1
            spare[best] += 1
            for arc in range(indptr[u], indptr[u + 1]):
                v = indices[arc]
                if not waiting[v] and visits_left[v] > 0 and labels[v] != best:
                    waiting[v] = True
                    ring[tail] = v
                    tail = tail + 1 if tail < len(mass) else 0


def reconnect(csr: Csr, finest: np.ndarray, coarser: Sequence[np.ndarray] = ()) -> np.ndarray:
    """Return labels whose clusters are connected: each keeps its heaviest piece, and neighbours adopt the others.

    `coarser` are nested clusterings of the finest clusters, from fine to coarse, that become connected too. If all
    clusters are connected already, the result is `finest` itself.
    """
    pieces = components(csr, finest)
    if not coarser and pieces.count == np.count_nonzero(np.bincount(finest + 1)[1:]):
        return finest
    owners = np.full(pieces.count + 1, -1, LABEL)  # The last piece holds the vertices that have no cluster.
    owners[pieces.labels] = finest
    groups = np.where(finest < 0, pieces.count, pieces.labels)
    graph = contract(csr, groups, pieces.count + 1)
    parents = np.arange(graph.n, dtype=LABEL)  # A union-find forest. What is connected stays so on coarser levels.
    for level in (np.arange(finest.max() + 1, dtype=LABEL), *coarser):
        labels = np.append(level, LABEL(-1))[owners]
        scratch = np.zeros(len(level), LABEL), np.zeros(graph.n), np.zeros(len(level))
        _keep_heaviest_pieces(graph, labels, parents, owners, *scratch)
    return np.where(finest < 0, LABEL(-1), adopt(graph, owners)[groups])


@kernel
def _keep_heaviest_pieces(
    csr: Csr,
    labels: np.ndarray,
    parents: np.ndarray,
    owners: np.ndarray,
    piece_counts: np.ndarray,
    masses: np.ndarray,
    heaviest: np.ndarray,
) -> None:
    """Join the pieces within each cluster of `labels`, and set `owners` to -1 in all but the heaviest."""
    indptr, indices, _, mass = csr
    for u in range(len(mass)):
        if labels[u] >= 0:
            piece_counts[labels[u]] += parents[u] == u
    for u in range(len(mass)):
        if labels[u] < 0 or piece_counts[labels[u]] == 1:  # Most clusters are connected after a few of their edges.
            continue
        for arc in range(indptr[u], indptr[u + 1]):
            if labels[indices[arc]] == labels[u]:
                first = find_root(parents, u)
                second = find_root(parents, signed(indices[arc]))
                parents[max(first, second)] = min(first, second)
                piece_counts[labels[u]] -= first != second
    for u in range(len(mass)):
        if labels[u] >= 0 and piece_counts[labels[u]] > 1:
            root = find_root(parents, u)
            masses[root] += mass[u]
            heaviest[labels[u]] = max(heaviest[labels[u]], masses[root])
    for u in range(len(mass)):
        if labels[u] >= 0 and piece_counts[labels[u]] > 1:
            if parents[u] == u and masses[u] == heaviest[labels[u]]:
                masses[u] = heaviest[labels[u]] = np.inf  # Of equal pieces, the first stays.
            if masses[find_root(parents, u)] < np.inf:
                owners[u] = -1


def heaviest_of_each(owners: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """Return, for each value in `owners`, the position of its greatest mass."""
    ranking = np.lexsort((-masses, owners))
    return ranking[np.diff(owners[ranking], prepend=-1) > 0]


def adopt(csr: Csr, labels: np.ndarray) -> np.ndarray:
    """Give each vertex with label -1 to the cluster that it is tied to most, working outwards from the clusters."""
    shifted = (labels + 1).astype(INDEX)
    count = int(shifted.max()) + 1
    queue = np.empty(csr.n, INDEX)
    _adopt(csr, shifted, labels >= 0, queue, np.zeros(count), np.empty(count + 1, INDEX))
    return shifted.view(LABEL) - 1


@kernel
def _adopt(
    csr: Csr, labels: np.ndarray, reached: np.ndarray, queue: np.ndarray, pulls: np.ndarray, touched: np.ndarray
) -> None:
    """Here label 0 means none."""
    indptr, indices, _, _ = csr
    tail = 0
    for u in range(len(labels)):
        queue[tail] = u
        tail += reached[u]
    head = 0
    while head < tail:
        u = queue[head]
        head += 1
        if labels[u] == 0:
            strongest = 0.0
            for place in range(tally_neighbors(csr, u, labels, pulls, touched)):
                cluster = touched[place]
                if cluster > 0 and pulls[cluster] > strongest:
                    labels[u] = cluster
                    strongest = pulls[cluster] * (1 + MARGIN)
                pulls[cluster] = 0.0
        for arc in range(indptr[u], indptr[u + 1]):
            if not reached[indices[arc]]:
                reached[indices[arc]] = True
                queue[tail] = indices[arc]
                tail += 1
