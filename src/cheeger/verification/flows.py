"""Decide whether a bound from flows holds. The prover suggests flows, and nothing about them is taken on trust.

Flow runs only from later to earlier vertices of an order, so it has no cycles. If each vertex but the root sends on a
share r of its own mass and of what it receives, then at least 1 - Σ (1 - r) of any set's mass reaches the root, and so
crosses every cut between the two.
"""

from collections.abc import Iterable

import numpy as np
import scipy.sparse as sp

from cheeger.cuts.routing import RootedFlow
from cheeger.verification.bounds import FALSE, TRUE, UNKNOWN, Clock


def check_flows(
    edges: sp.csr_array, mass: np.ndarray, floor: float, bound: float, flows: Iterable[RootedFlow], clock: Clock
) -> int:
    """Return whether every cut with `floor` of mass on each side has conductance at least `bound`.

    It is true once the mixture of `flows` proves it, false once one of their cuts refutes it, and otherwise unknown.
    """
    upper = sp.triu(edges, format="csr").sorted_indices().tocoo()
    n = len(mass)
    rounding = 4 * np.finfo(float).eps
    congestion = np.zeros(upper.nnz)
    arrived = 0.0  # The share of the carried mass that the mixture brings to its roots.
    left_out = 0.0
    for offer in flows:
        clock.check()
        ranks = np.zeros(n, np.int64)
        ranks[offer.order] = np.arange(n)
        if offer.cut_estimate < bound and _refutes(upper, mass, ranks >= offer.cut_start, floor, bound):
            return FALSE
        if not (0 < offer.share <= 1 and np.isfinite(offer.flow).all()):
            continue

        downhill = ranks[upper.row] > ranks[upper.col]
        flow = np.maximum(offer.flow, 0) * (ranks[upper.row] != ranks[upper.col])
        sent = np.bincount(np.where(downhill, upper.row, upper.col), flow, n)
        received = np.bincount(np.where(downhill, upper.col, upper.row), flow, n)
        carried = ranks < offer.carried
        due = mass * carried + received
        lost = np.divide(due - sent, due, out=np.zeros(n), where=due > sent)
        lost[offer.order[0]] = 0.0

        kept = 1 - offer.share
        arrived = (kept * arrived + offer.share * max(1 - lost.sum() - rounding * upper.nnz, 0)) * (1 - rounding)
        left_out = (kept * left_out + offer.share * mass[~carried].sum()) * (1 + rounding)
        congestion = kept * congestion + offer.share * flow / upper.data
        shortfall = 0.0 if left_out == 0 else left_out / floor if floor > 0 else np.inf
        if arrived - shortfall > bound * congestion.max():
            return TRUE
    return UNKNOWN


def _refutes(upper: sp.coo_array, mass: np.ndarray, side: np.ndarray, floor: float, bound: float) -> bool:
    lighter = min(mass[side].sum(), mass[~side].sum())
    return bool(lighter >= floor and upper.data[side[upper.row] != side[upper.col]].sum() < bound * lighter)
