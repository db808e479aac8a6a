"""Making a good cut better, by maximum flow and by moving vertices."""

import numpy as np

from cheeger.cuts.batch import BATCHED_SIZE
from cheeger.cuts.flow import mqi
from cheeger.cuts.measures import mask_conductance
from cheeger.cuts.objective import worst_conductance
from cheeger.cuts.refine import refine
from cheeger.cuts.schedule import for_each_block
from cheeger.graph.blocks import Blocks, joined, select_blocks
from cheeger.graph.csr import LABEL, Csr


def polished(csr: Csr, side: np.ndarray) -> np.ndarray:
    """Return a cut of a connected graph that is near `side`, and nearly always no worse."""
    near = mask_conductance(csr, side)
    labels = mqi(csr, side, budget=10 * csr.arcs).astype(LABEL)
    refine(csr, labels, 2, worst_conductance(csr, 5, near), csr.arcs + 1000)
    return labels == 1


def polished_sides(blocks: Blocks, which: np.ndarray, side: np.ndarray) -> np.ndarray:
    """Return `side` with the cuts of the connected blocks `which` polished. Small blocks only move vertices."""
    side = side.copy()
    if len(small := which[blocks.sizes[which] <= BATCHED_SIZE]):
        chosen, rows = select_blocks(blocks, small)
        csr = joined(chosen)
        labels = (2 * np.repeat(np.arange(chosen.count), chosen.sizes) + side[rows]).astype(LABEL)
        refine(csr, labels, 2 * chosen.count, worst_conductance(csr, 1), climb=np.inf)  # A budget would tie blocks.
        side[rows] = labels % 2 == 1

    def polish_large(i: int) -> None:
        side[blocks.rows(i)] = polished(blocks.block(i), side[blocks.rows(i)])

    for_each_block(polish_large, blocks, which[blocks.sizes[which] > BATCHED_SIZE])
    return side
