"""Sparse cuts with two substantial sides, from each block's tree of merges.

An eigenvector may live on a crumb and say nothing of the rest. The tree has a branch of every size.
"""

from typing import NamedTuple

import numpy as np

from cheeger.cuts.giants import find_giants, lift_sides
from cheeger.cuts.sweep import measure_sides
from cheeger.graph.blocks import Blocks, joined, select_blocks, split
from cheeger.multilevel.consensus import consensus
from cheeger.multilevel.dendrogram import CUT, MASS, Dendrogram, cut_tree, dendrogram
from cheeger.multilevel.polish import Level, move_nested
from cheeger.runtime.jit import kernel

SUBSTANTIAL = 0.15  # Of a cluster's volume, on each side of a cut that splits it.


class Splits(NamedTuple):
    """The sparsest cut found in each block among those with two substantial sides."""

    side: np.ndarray  # Per row.
    conductance: np.ndarray  # Per block; infinite if there is no such cut, and NaN if none was sought.
    within: np.ndarray | None = None  # The same for the weaker side, once sought. NaN where it could decide nothing.


def find_splits(blocks: Blocks, wanted: np.ndarray | None = None) -> Splits:
    """Seek the cuts of the blocks marked in `wanted`, or of all."""
    found = Splits(np.zeros(blocks.csr.n, bool), np.full(blocks.count, np.nan))
    if len(which := np.arange(blocks.count) if wanted is None else np.flatnonzero(wanted)):
        chosen, rows = select_blocks(blocks, which)
        giants = find_giants(chosen, SUBSTANTIAL)
        side = lift_sides(chosen, giants, branch_cuts(giants.blocks, giants.floors))
        found.conductance[which] = measure_sides(chosen, side)
        found.side[rows] = side
    return found


def weakest_within_sides(blocks: Blocks, side: np.ndarray) -> np.ndarray:
    """Return the least conductance, at most 1, that is found for a substantial cut of either side of each block."""
    csr = joined(blocks)
    halves = split(csr, 2 * _owners(blocks) + side, 2 * blocks.count, loops=np.maximum(csr.mass - csr.degrees(), 0))
    return np.minimum(find_splits(halves).conductance.reshape(-1, 2).min(axis=1), 1)


def branch_cuts(blocks: Blocks, floors: np.ndarray) -> np.ndarray:
    """Return the lighter side of a sparse cut of each connected block, with at least its floor of mass, or none."""
    if blocks.csr.arcs == 0:
        return np.zeros(blocks.csr.n, bool)
    csr, owners = joined(blocks), _owners(blocks)
    volumes = np.bincount(owners, csr.mass)
    densities = np.divide(1, volumes, out=np.ones_like(volumes), where=volumes > 0)
    # The cuts decide verdicts, which must not change with the seed. One run is enough.
    tree = dendrogram(csr, owners, consensus(blocks, densities, 0, budget=0), densities, 0)
    names = np.full(blocks.count, -1)
    _choose_branches(tree, blocks.offsets, volumes, floors, names, densities)
    labels = cut_tree(tree.hosts, tree.densities > densities[owners])[0]
    branch = (labels == labels[names][owners]) & (names >= 0)[owners]

    level = Level(np.arange(2 * blocks.count), np.repeat(densities, 2))
    moved = move_nested(csr, 2 * owners + branch, [level], keep_count=True) % 2 == 1
    better = measure_sides(blocks, moved, floors) < measure_sides(blocks, branch, floors)
    return np.where(better[owners], moved, branch)


def _owners(blocks: Blocks) -> np.ndarray:
    return np.repeat(np.arange(blocks.count, dtype=np.int32), blocks.sizes)


@kernel
def _choose_branches(
    tree: Dendrogram,
    offsets: np.ndarray,
    volumes: np.ndarray,
    floors: np.ndarray,
    names: np.ndarray,
    densities: np.ndarray,
) -> None:
    """Note the vertex that names each block's sparsest substantial branch, and the density at which that merges."""
    for block in range(len(volumes)):
        least = np.inf
        for u in range(offsets[block], offsets[block + 1]):
            if tree.densities[u] == 0:
                continue
            for name, totals in ((u, tree.guest_totals), (np.int64(tree.hosts[u]), tree.host_totals)):
                lighter = min(totals[u, MASS], volumes[block] - totals[u, MASS])
                cut = max(totals[u, CUT], tree.between[u])
                if lighter >= floors[block] and lighter > 0 and cut < least * lighter:
                    least = cut / lighter
                    names[block] = name
                    densities[block] = tree.densities[u]
