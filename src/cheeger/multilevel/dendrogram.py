"""A tree of merges from single vertices up to whole components, through a given clustering.

Two clusters are as close as their density: the weight between them over the product of their masses (Bonald et al.
2018). Merging them raises modularity exactly at the resolutions below that density times the graph's volume. So the
tree holds a clustering for every resolution, and a small group that leaks little stays apart as long as a large one.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from cheeger.graph.blocks import Blocks, arc_count, block_pieces, counted_block_view, split
from cheeger.graph.contract import contract, contracted
from cheeger.graph.csr import INDEX, LABEL, Csr
from cheeger.multilevel.labels import project, renumber, singletons, tally_neighbors
from cheeger.multilevel.louvain import move_vertices
from cheeger.runtime.jit import driver, driver_subroutine, inlined, kernel, signed, subroutine
from cheeger.runtime.threads import interruptibly, run_pieces

# A round merges pairs whose density is within some factor of the best that either has. The factor falls from 2, for a
# graph of this many vertices, towards 1. Merges of whole clusters are few, and so can be nearly exact.
_ROUGH_WITHIN_GROUPS = 1.0
_ROUGH_WITHIN_CLUSTERS = 64.0
_ROUGH_BETWEEN_CLUSTERS = 1024.0
_FINER = 8  # Times the clusters' resolution: high enough that a small group seldom spans two communities.
_MERGE_COST = 16  # Passes over the edges.
_BATCH_ARCS = 50_000_000  # The clusters of a larger graph are copied a part at a time, to save memory.
_JUST_BELOW = 1 - 2.0**-50
_TIE = 1 + 1e-9  # Densities closer than this count as equal, so that rounding decides nothing.

SIZE, MASS, CUT = range(3)


class Dendrogram(NamedTuple):
    """Each cluster is named by one of its vertices. Entry u describes the merge in which u's cluster joined another.

    A merge's density is held below those of the merges inside it. The root of a component has density 0.
    """

    hosts: np.ndarray  # LABEL: the cluster that was joined.
    densities: np.ndarray
    between: np.ndarray  # The weight between the two clusters.
    guest_totals: np.ndarray  # n x 3: the SIZE, MASS and CUT of u's cluster. For a root, those of its component.
    host_totals: np.ndarray  # The same for the cluster that it joined.


def dendrogram(
    csr: Csr,
    component_of: np.ndarray,
    labels: np.ndarray,
    densities: np.ndarray,
    seed: int,
    sizes: np.ndarray | float = 1.0,
) -> Dendrogram:
    """Merge the vertices within each cluster of `labels`, and then the clusters.

    `densities` has the density at which each component was clustered. Each vertex stands for `sizes` of the user's.
    """
    n = csr.n
    totals = np.column_stack([np.broadcast_to(sizes, n), csr.mass, csr.degrees()])
    tree = Dendrogram(np.arange(n, dtype=LABEL), np.zeros(n), np.zeros(n), totals, np.zeros((n, 3)))
    ceilings = np.full(n, np.inf)  # The density of each cluster's latest merge.

    count = int(labels.max()) + 1
    batches = min(count, 1 + csr.arcs // _BATCH_ARCS)
    merge = partial(interruptibly, _MERGE_COST * csr.arcs, _merge_within_clusters)
    for batch in range(batches):
        members = np.where(labels % batches == batch, labels // batches, -1) if batches > 1 else labels
        clusters = split(csr, members, len(range(batch, count, batches)))
        finer = _FINER * densities[component_of[clusters.vertices[clusters.offsets[:-1]]]]
        run_pieces(block_pieces(clusters, _MERGE_COST), merge, clusters, finer, seed, tree, ceilings)
        del clusters

    pieces, roots = cut_tree(tree.hosts, tree.densities > 0)
    tops = split(contract(csr, pieces, len(roots)), component_of[roots], len(densities))
    _merge_between_clusters(tops._replace(vertices=roots[tops.vertices].astype(INDEX)), tree, ceilings)
    return tree


def cut_tree(hosts: np.ndarray, merged: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the labels after the merges marked in `merged`, and the vertex that names each cluster."""
    roots = np.flatnonzero(~merged)
    labels = np.full(len(merged), -1, LABEL)
    labels[roots] = np.arange(len(roots))
    _inherit(hosts, labels)
    return labels, roots


@kernel
def _inherit(hosts: np.ndarray, labels: np.ndarray) -> None:
    for u in range(len(labels)):
        ancestor = u
        while labels[ancestor] < 0:
            ancestor = hosts[ancestor]
        while labels[u] < 0:
            labels[u] = labels[ancestor]
            u = hosts[u]


@driver
def _merge_within_clusters(
    first: int, last: int, clusters: Blocks, densities: np.ndarray, seed: int, tree: Dendrogram, ceilings: np.ndarray
) -> None:
    """Vertices first gather into small groups by moves, which unlike merges can undo a chance pairing."""
    for block in range(first, last):
        start, stop = clusters.offsets[block], clusters.offsets[block + 1]
        cluster = counted_block_view(clusters.csr, start, stop)
        names = clusters.vertices[start:stop].copy()
        groups = singletons(stop - start)
        move_vertices(cluster, densities[block], groups, seed)
        groups = _merge_all(_inner_edges(cluster, groups), names, _ROUGH_WITHIN_GROUPS, tree, ceilings)
        _merge_all(contracted(cluster, groups, renumber(groups)), names, _ROUGH_WITHIN_CLUSTERS, tree, ceilings)


@driver
def _merge_between_clusters(components: Blocks, tree: Dendrogram, ceilings: np.ndarray) -> None:
    for block in range(len(components.offsets) - 1):
        start, stop = components.offsets[block], components.offsets[block + 1]
        graph = counted_block_view(components.csr, start, stop)
        _merge_all(graph, components.vertices[start:stop].copy(), _ROUGH_BETWEEN_CLUSTERS, tree, ceilings)


@driver_subroutine
def _inner_edges(csr: Csr, labels: np.ndarray) -> Csr:
    room = arc_count(csr) + 1
    out = Csr(np.zeros(len(labels) + 1, INDEX), np.empty(room, INDEX), np.empty(room), csr.mass)
    _copy_inner_edges(csr, labels, out)
    return out


@subroutine
def _copy_inner_edges(csr: Csr, labels: np.ndarray, out: Csr) -> None:
    indptr, indices, weights, _ = csr
    slot = np.uint64(0)
    for u in range(len(labels)):
        for arc in range(indptr[u], indptr[u + 1]):
            out.indices[slot] = indices[arc]
            out.weights[slot] = weights[arc]
            slot += np.uint64(labels[indices[arc]] == labels[u])
        out.indptr[u + 1] = slot


@driver_subroutine
def _merge_all(csr: Csr, names: np.ndarray, rough_from: float, tree: Dendrogram, ceilings: np.ndarray) -> np.ndarray:
    """Merge in rounds until no edge is left, and return each vertex's final cluster.

    `names` has each vertex's name in the tree, and afterwards each final cluster's.
    """
    labels = singletons(len(csr.mass))
    while arc_count(csr) > 0:
        slack = _TIE + min(1.0, len(csr.mass) / rough_from)
        groups = _merge_round(csr, names, slack, tree, ceilings)
        survivors = np.empty(len(groups), INDEX)
        for u in range(len(groups)):
            survivors[u] = names[groups[u]]
        count = renumber(groups)
        for u in range(len(groups)):
            names[groups[u]] = survivors[u]
        project(labels, groups)
        csr = contracted(csr, groups, count)
    return labels


class _Round(NamedTuple):
    groups: np.ndarray  # Per vertex: itself, or the vertex whose group it has joined.
    lightness: np.ndarray  # One over each group's mass.
    closest: np.ndarray  # The highest density of each vertex's edges.
    paired: np.ndarray  # Whether another vertex has joined this one.
    pulls: np.ndarray
    touched: np.ndarray


@driver_subroutine
def _merge_round(csr: Csr, names: np.ndarray, slack: float, tree: Dendrogram, ceilings: np.ndarray) -> np.ndarray:
    n = len(csr.mass)
    groups = singletons(n)
    state = _Round(
        groups.view(INDEX),
        np.empty(n),
        np.empty(n),
        np.zeros(n, np.uint8),
        np.zeros(n),
        np.empty(n + 1, INDEX),
    )
    _find_closest(csr, state)
    _join_closest(csr, names, slack, state, tree, ceilings)
    return groups


@subroutine
def _find_closest(csr: Csr, state: _Round) -> None:
    indptr, indices, weights, mass = csr
    lightness = state.lightness
    for u in range(len(mass)):
        lightness[u] = 1 / mass[u]
    for u in range(len(mass)):
        highest = 0.0
        for arc in range(indptr[u], indptr[u + 1]):
            highest = max(highest, weights[arc] * lightness[indices[arc]])
        state.closest[u] = highest * lightness[u]


@subroutine
def _join_closest(
    csr: Csr, names: np.ndarray, slack: float, state: _Round, tree: Dendrogram, ceilings: np.ndarray
) -> None:
    """Let each lone vertex join its closest group, unless either has a much closer neighbour.

    A group can take many vertices in one round, so a hub costs no more than its edges.
    """
    groups, lightness, closest, paired, pulls, touched = state
    for u in range(len(groups)):
        if paired[u]:
            continue
        best = -1
        best_pull = 0.0
        to_beat = closest[u] / slack
        for place in range(tally_neighbors(csr, u, groups, pulls, touched)):
            group = touched[place]
            density = pulls[group] * lightness[group] * lightness[u]
            if density > to_beat and density * slack > closest[group]:
                best = signed(group)
                best_pull = pulls[group]
                to_beat = density * _TIE
            pulls[group] = 0.0
        if best >= 0:
            groups[u] = best
            paired[best] = 1
            lightness[best] = 1 / _record(tree, ceilings, names[u], names[best], best_pull)


@inlined
def _record(tree: Dendrogram, ceilings: np.ndarray, guest: int, host: int, between: float) -> float:
    """Enter a merge in the tree, and return the new cluster's mass."""
    totals = tree.guest_totals
    density = between / totals[guest, MASS] / totals[host, MASS]
    ceilings[host] = min(density, _JUST_BELOW * min(ceilings[guest], ceilings[host]))
    tree.hosts[guest] = host
    tree.densities[guest] = ceilings[host]
    tree.between[guest] = between
    for column in range(3):
        tree.host_totals[guest, column] = totals[host, column]
        totals[host, column] += totals[guest, column]
    totals[host, CUT] -= 2 * between
    return totals[host, MASS]
