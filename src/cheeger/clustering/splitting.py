"""Cutting clusters until each is expected to certify. What happens to a cluster depends on that cluster alone."""

from typing import NamedTuple

import numpy as np

from cheeger.cuts.batch import BATCHED_SIZE
from cheeger.cuts.bracket import forecast
from cheeger.cuts.objective import worst_conductance
from cheeger.cuts.refine import refine
from cheeger.cuts.schedule import for_each_block
from cheeger.cuts.shed import shed
from cheeger.cuts.sweep import sweep
from cheeger.graph.blocks import Blocks, components, joined, select_blocks, split
from cheeger.graph.csr import LABEL, Csr
from cheeger.linalg.engine import ROUGH_TOL, Engine
from cheeger.runtime.progress import announce

_APPENDAGE = 0.03  # A sparsest cut with less of the mass than this is probably one of many.
_WITHIN_REACH = 0.3  # Trimming will not lift an eigenvalue that is under this share of the target.


class Demand(NamedTuple):
    phi: float
    seed: int


def split_weak(csr: Csr, loops: np.ndarray | None, labels: np.ndarray, demand: Demand) -> np.ndarray:
    """Return a refinement of `labels`, numbered by first vertex. `loops` is as in `split`."""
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


def _cut_weak_blocks(blocks: Blocks, demand: Demand) -> tuple[np.ndarray, np.ndarray]:
    """Return which blocks are weak, and for their rows the number of a part within the block."""
    weak, parts, large = np.zeros(blocks.count, bool), np.zeros(blocks.csr.n, LABEL), blocks.sizes > BATCHED_SIZE
    if not large.all():
        small, rows = select_blocks(blocks, np.flatnonzero(~large))
        bounds, parts[rows] = forecast(small, demand.seed)
        weak[~large] = bounds < demand.phi

    def cut_large(i: int) -> None:
        parts[blocks.rows(i)] = found = _cut_large(blocks.block(i), demand)
        weak[i] = found.any()

    for_each_block(cut_large, blocks, np.flatnonzero(large))
    return weak, parts


def _cut_large(csr: Csr, demand: Demand) -> np.ndarray:
    engine = Engine(csr)
    values, vectors, _ = engine.eigenpairs(1, ROUGH_TOL, demand.seed)
    target = 2 * demand.phi / (1 - 2 * ROUGH_TOL)
    if values[0] >= target:
        return np.zeros(csr.n, LABEL)
    side = sweep(csr, vectors[:, 0])[0]
    balanced = csr.mass @ side >= _APPENDAGE * csr.mass.sum()
    if balanced and values[0] < _WITHIN_REACH * target:
        return side.astype(LABEL)
    # Appendages go first, even beside a balanced cut: they cost far less, and without them it may not be needed.
    levels, rng = engine.levels, np.random.default_rng(demand.seed)
    parts = levels.outward(shed(levels.csr, target, levels.inward(vectors[:, 0]), _APPENDAGE * csr.mass.sum(), rng))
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
