"""Cutting clusters until each is expected to certify. What happens to a cluster depends on that cluster alone."""

import numpy as np

from cheeger.cuts.batch import BATCHED_SIZE
from cheeger.cuts.bracket import Settings, blank_brackets, close_gaps, forecast
from cheeger.cuts.objective import worst_conductance
from cheeger.cuts.refine import refine
from cheeger.cuts.schedule import for_each_block
from cheeger.cuts.shed import shed
from cheeger.cuts.sweep import sweep
from cheeger.cuts.tighten import goal_of, within_reach
from cheeger.graph.blocks import Blocks, components, joined, select_blocks, single_block, split
from cheeger.graph.csr import LABEL, Csr
from cheeger.linalg.engine import ROUGH_TOL, Engine
from cheeger.runtime.progress import announce

_APPENDAGE = 0.03  # A sparsest cut with less of the mass than this is probably one of many.
_WITHIN_REACH = 0.3  # Trimming will not lift an eigenvalue that is under this share of the target.


def split_weak(csr: Csr, loops: np.ndarray | None, labels: np.ndarray, demand: Settings) -> np.ndarray:
    """Return a refinement of `labels`, numbered by first vertex. `loops` is as in `split`.

    The threshold of `demand` is the conductance to certify.
    """
    whole, final, vertices, count = csr, np.full(csr.n, -1, LABEL), np.arange(csr.n), 0
    while (pieces := components(csr, labels)).count:
        announce("Splitting weak clusters", 1 - len(pieces.order) / whole.n)
        blocks = split(csr, pieces.labels, pieces.count, loops)
        weak, parts = _cut_weak_blocks(blocks, demand)
        vertices = vertices[blocks.vertices]
        final[vertices], count = count + np.repeat(np.arange(blocks.count), blocks.sizes), count + blocks.count
        if not weak.any():
            break
        cut, rows = select_blocks(blocks, np.flatnonzero(weak))
        csr, vertices, loops = joined(cut), vertices[rows], None if loops is None else loops[cut.vertices]
        labels = _straightened(csr, cut, parts[rows])
    return components(whole, final).labels


def _cut_weak_blocks(blocks: Blocks, demand: Settings) -> tuple[np.ndarray, np.ndarray]:
    """Return which blocks are weak, and for their rows the number of a part within the block."""
    weak = np.zeros(blocks.count, bool)
    parts = np.zeros(blocks.csr.n, LABEL)
    large = blocks.sizes > BATCHED_SIZE
    if not large.all() or demand.min_side > 0:
        # With a least side, crumbs no longer count, and there is nothing to shed.
        which = np.flatnonzero(~large | (demand.min_side > 0))
        chosen, rows = select_blocks(blocks, which)
        found = forecast(chosen, demand)
        weak[which] = found.lower < demand.phi
        parts[rows] = found.side
        large[which] = weak[which] & ~np.logical_or.reduceat(found.side, chosen.offsets[:-1])

    def cut_large(i: int) -> None:
        parts[blocks.rows(i)] = found = _cut_large(blocks.block(i), demand)
        weak[i] = found.any()

    for_each_block(cut_large, blocks, np.flatnonzero(large))
    return weak, parts


def _cut_large(csr: Csr, demand: Settings) -> np.ndarray:
    engine = Engine(csr)
    values, vectors, _ = engine.eigenpairs(1, ROUGH_TOL, demand.seed)
    target = 2 * demand.phi / (1 - 2 * ROUGH_TOL)
    if values[0] >= target:
        return np.zeros(csr.n, LABEL)
    side, conductance = sweep(csr, vectors[:, 0])
    block = single_block(csr)
    goal = goal_of(demand.effort, 1, np.array([demand.phi]))
    has_flows = within_reach(block, goal)[0] > demand.phi
    if conductance >= demand.phi and has_flows:
        found = blank_brackets(block)
        found.lower[0] = 0.0
        found.upper[0] = conductance
        found.side[:] = side
        close_gaps(block, np.zeros(1), values[:1] / 2, found, goal)
        if found.lower[0] >= demand.phi:
            return np.zeros(csr.n, LABEL)
        side, conductance = found.side, found.upper[0]
    is_sparse = conductance < demand.phi and has_flows
    balanced = csr.mass @ side >= _APPENDAGE * csr.mass.sum()
    if balanced and (is_sparse or values[0] < _WITHIN_REACH * target):
        return side.astype(LABEL)
    # Appendages go first, even beside a balanced cut: they cost far less, and without them it may not be needed.
    # Those that only hold the eigenvalue down go once no sparse cut is left, and flows have failed.
    levels, rng = engine.levels, np.random.default_rng(demand.seed)
    sparse, soft = shed(levels.laplacian, demand.phi, levels.inward(vectors[:, 0]), _APPENDAGE * csr.mass.sum(), rng)
    parts = levels.outward(sparse if is_sparse else soft)
    if parts[side].any() or (balanced and parts.any()):
        return parts
    return np.where(side, parts.max() + 1, parts)


def _straightened(csr: Csr, blocks: Blocks, parts: np.ndarray) -> np.ndarray:
    """Number the parts across all blocks, and move vertices across the new cuts where that makes them sparser."""
    counts = np.maximum.reduceat(parts, blocks.offsets[:-1]) + 1
    labels = (parts + np.repeat(np.cumsum(counts) - counts, blocks.sizes)).astype(LABEL)
    refine(
        csr, labels, int(counts.sum()), worst_conductance(csr, 0), climb=np.inf
    )  # A budget would tie the blocks together.
    return labels
