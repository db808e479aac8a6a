"""The practical balanced cut."""

from typing import Any

import numpy as np

from cheeger.cuts.bisect import bisector, imbalance_and_conductance
from cheeger.cuts.bracket import checked_settings
from cheeger.cuts.result import Cut
from cheeger.cuts.sparsest import finished_cut, without_isolated
from cheeger.graph.blocks import components, subgraph
from cheeger.graph.core import as_graph
from cheeger.graph.csr import Csr
from cheeger.runtime.arguments import fraction
from cheeger.runtime.progress import announce
from cheeger.runtime.threads import serial_blas

_TRY_ALL_UP_TO = 16


@serial_blas()
def balanced_cut(g: Any, balance: float, *, certify: bool = True, effort: float = 1.0, seed: int = 0) -> Cut:
    """Return the lighter side of a low-conductance cut whose sides each hold at least `balance` of the volume.

    If no such cut is found, `ValueError` says why and how close the search came. `.lower_bound` is certified: no cut
    with that balance has lower conductance. `effort` is as in `audit`.

    >>> balanced_cut(np.eye(6, k=1) + np.eye(6, k=-1), 0.45).conductance
    0.2
    """
    graph, balance = as_graph(g), fraction(balance, "balance", 0.5)
    settings = checked_settings(certify, seed, effort, min_side=balance)
    active, csr = without_isolated(graph)
    if (rest := 1 - csr.mass.max() / csr.mass.sum()) < balance - 1e-15:
        raise ValueError(
            f"no cut has balance {balance:g}: vertex {graph.names[graph.csr.mass.argmax()]} alone holds "
            f"{1 - rest:.1%} of the volume; ask for a balance of at most {np.floor(rest * 1e4) / 1e4:g}"
        )
    announce("Searching for a balanced cut")
    side = _best_of_all(csr, balance) if csr.n <= _TRY_ALL_UP_TO else _search(csr, balance, np.random.default_rng(seed))
    if (shortfall := imbalance_and_conductance(csr, side, balance)[0]) > 0:
        raise ValueError(
            f"found no cut with balance {balance:g}: the vertices' volumes do not divide that evenly; ask for a "
            f"balance of at most {np.floor((balance - shortfall) * 1e6) / 1e6:g}"
        )
    return finished_cut(graph, active, side, settings)


def _best_of_all(csr: Csr, balance: float) -> np.ndarray:
    sides = (np.arange(1, 1 << (csr.n - 1))[:, None] >> np.arange(csr.n) & 1).astype(bool)
    cuts = ((sides @ csr.to_scipy().toarray()) * ~sides).sum(axis=1)
    lighter = np.minimum(sides @ csr.mass, ~sides @ csr.mass)
    return sides[np.lexsort((cuts / lighter, np.maximum(balance - lighter / csr.mass.sum(), 1e-15)))[0]]


def _search(csr: Csr, balance: float, rng: np.random.Generator) -> np.ndarray:
    """Whole components are placed for free; only the heaviest one, if any, is cut."""
    found, total = components(csr), csr.mass.sum()
    if found.count == 1:
        return _evened(csr, _bisected(csr, balance, rng), balance)
    masses = np.bincount(found.labels, csr.mass)
    side = _fill(masses, total / 2)[found.labels]
    if imbalance_and_conductance(csr, side, balance)[0] == 0:
        return side
    heaviest, others = found.labels == masses.argmax(), masses.copy()
    others[masses.argmax()] = np.inf
    giant = subgraph(csr, heaviest)
    if giant.n > 1:
        needed = (balance * total - (total - masses.max())) / masses.max()
        piece = _bisected(giant, max(needed, balance / 4 if needed <= 0 else 0.0), rng)
        piece = piece if giant.mass @ piece <= giant.mass @ ~piece else ~piece
        side = _fill(others, total / 2 - giant.mass @ piece)[found.labels]
        side[heaviest] = piece
    return _evened(csr, side, balance)


def _bisected(csr: Csr, balance: float, rng: np.random.Generator) -> np.ndarray:
    # At the brink every move would be forbidden, so leave the last few vertices to `_evened`.
    return bisector(csr, min(balance, 0.495), 0.01, rng).search(csr) == 1


def _fill(masses: np.ndarray, room: float) -> np.ndarray:
    """Choose items, heaviest first, while they fit."""
    chosen, order = np.zeros(len(masses), bool), np.argsort(-masses, kind="stable")
    while len(order := order[masses[order] <= room]):
        fitting = order[: np.searchsorted(np.cumsum(masses[order]), room, side="right")]
        chosen[fitting], room, order = True, room - masses[fitting].sum(), order[len(fitting) :]
    return chosen


def _evened(csr: Csr, side: np.ndarray, balance: float) -> np.ndarray:
    """Move or exchange the cheapest vertices until the cut is balanced, or nothing brings it closer."""
    total, adjacency = csr.mass.sum(), None
    while (shortfall := imbalance_and_conductance(csr, side, balance)[0]) > 0:
        adjacency = csr.to_scipy() if adjacency is None else adjacency
        side = side.copy() if csr.mass @ side < total / 2 else ~side
        least, most = shortfall * total, (1 - 2 * balance + shortfall) * total * (1 + 1e-12)
        cost = adjacency @ np.where(side, -1.0, 1.0)  # Of joining the lighter side.
        movers = np.flatnonzero(~side & (csr.mass <= most))
        if len(movers):
            movers = movers[np.argsort(cost[movers] / csr.mass[movers], kind="stable")]
            side[movers[: max(1, np.searchsorted(np.cumsum(csr.mass[movers]), least / 4))]] = True
            continue
        light, heavy = np.flatnonzero(side), np.flatnonzero(~side)
        if len(light) == 0:
            side[csr.mass.argmax()] = True
            continue
        light = light[np.lexsort((-cost[light], csr.mass[light]))]
        ideal = (least + most) / 2
        partners = light[np.searchsorted(csr.mass[light], csr.mass[heavy] - ideal).clip(max=len(light) - 1)]
        misses = np.abs(csr.mass[heavy] - csr.mass[partners] - ideal)
        best = np.lexsort((cost[heavy] - cost[partners], np.maximum(misses, most - ideal)))[0]
        if misses[best] >= ideal * (1 - 1e-9):
            break
        side[heavy[best]], side[partners[best]] = True, False
    return side
