"""When only cuts with substantial sides count, a block's stray components need not hide the cuts of its giant one."""

from typing import NamedTuple

import numpy as np

from cheeger.graph.blocks import Blocks, block_components, joined, split

_SLACK = 1e-12  # A side of exactly the least share must count, whatever the rounding.


class Giants(NamedTuple):
    """The heaviest component of each block whose other components are too light to be a side."""

    blocks: Blocks  # A block for each of `owners`.
    owners: np.ndarray
    rows: np.ndarray  # The row that each of their rows came from.
    floors: np.ndarray  # The least mass that a giant's side needs, with the strays on that side.
    discounts: np.ndarray  # A bound for the giant, times this, holds for its block.
    least: np.ndarray  # Per block: the least mass of a side.
    apart: np.ndarray  # Per row of the other blocks: one side of a cut between components.


def find_giants(blocks: Blocks, share: float) -> Giants:
    """With `share` 0, the giants are the connected blocks."""
    labels, owner_of = block_components(blocks)
    masses = np.bincount(labels, blocks.csr.mass)
    least = share * (1 - _SLACK) * np.bincount(owner_of, masses)
    if len(masses) == blocks.count:
        everything = np.arange(blocks.count)
        none = np.zeros(blocks.csr.n, bool)
        return Giants(blocks, everything, np.arange(blocks.csr.n), least, np.ones(blocks.count), least, none)

    ranking = np.lexsort((-masses, owner_of))
    is_giant = np.zeros(len(masses), bool)
    is_giant[ranking[np.diff(owner_of[ranking], prepend=-1) > 0]] = True
    strays = np.bincount(owner_of, masses * ~is_giant)
    connected = np.bincount(owner_of) == 1
    kept = connected | (strays < least)
    owners = np.flatnonzero(kept)
    numbers = np.where(is_giant & kept[owner_of], np.cumsum(kept)[owner_of] - 1, -1)
    giants = split(joined(blocks), numbers[labels], len(owners))
    discounts = np.where(connected[owners], 1.0, np.maximum(1 - _ratio(strays, least)[owners] - _SLACK, 0.0))

    # The heaviest components make one side, as many as it takes. Shares are summed, so that no block drowns another.
    shares = _ratio(masses, np.bincount(owner_of, masses)[owner_of])[ranking]
    before = np.cumsum(shares) - shares
    before -= before[np.searchsorted(owner_of[ranking], owner_of[ranking])]
    first_side = is_giant.copy()
    first_side[ranking] |= before < share * (1 - _SLACK)
    apart = (~first_side & ~kept[owner_of])[labels]
    return Giants(giants, owners, giants.vertices, (least - strays)[owners], discounts, least, apart)


def lift_sides(blocks: Blocks, giants: Giants, giant_sides: np.ndarray) -> np.ndarray:
    """Return the lighter side of each block's cut, given that of its giant, which the strays join.

    A block whose cut would have too light a side gets none.
    """
    if giants.blocks is blocks:
        return giant_sides
    owner_of = np.repeat(np.arange(blocks.count), blocks.sizes)
    has_cut = np.zeros(blocks.count, bool)
    has_cut[owner_of[giants.rows[giant_sides]]] = True
    side = giants.apart | has_cut[owner_of]
    side[giants.rows] = giant_sides
    inside = np.bincount(owner_of, blocks.csr.mass * side)
    outside = np.bincount(owner_of, blocks.csr.mass * ~side)
    return (side != (inside > outside)[owner_of]) & (np.minimum(inside, outside) >= giants.least)[owner_of]


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.zeros(len(part)), where=whole > 0)
