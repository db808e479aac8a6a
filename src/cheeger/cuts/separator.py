"""BalancedCut: peel off sweep cuts until they add up to a balanced one, or prove that none is sparse."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from cheeger.cuts.bracket import FAILURE_PROBABILITY
from cheeger.cuts.measures import mask_conductance
from cheeger.cuts.result import Cut
from cheeger.cuts.sweep import sweep, sweep_profile
from cheeger.errors import ConvergenceError
from cheeger.graph.blocks import components, subgraph
from cheeger.graph.core import as_graph
from cheeger.graph.csr import Csr
from cheeger.linalg.engine import ROUGH_TOL, Bound, Engine, engine_of
from cheeger.linalg.laplacian import quotient
from cheeger.runtime.arguments import fraction
from cheeger.runtime.progress import announce
from cheeger.runtime.threads import serial_blas

_CAREFUL_ROUNDS = 8  # After these, each round peels as much as the guarantee allows, and not just the best cut.


@dataclass(frozen=True, eq=False)
class Separator:
    """A `cut`, or None. Every cut of the balance asked for has a conductance of at least `lower_bound`."""

    cut: Cut | None
    lower_bound: float
    failure_probability: float


@serial_blas()
def balanced_separator(g: Any, balance: float, gamma: float, *, seed: int = 0) -> Separator:
    """Find a sparse cut with `balance` / 2 of the volume on each side, or prove that none with `balance` is.

    Either `.cut` has a conductance of at most (5/3) sqrt(8 gamma), or it is None and `.lower_bound` exceeds `gamma`.
    `balanced_cut` is the practical form, which always meets the balance.

    >>> balanced_separator(np.ones((6, 6)) - np.eye(6), balance=0.5, gamma=0.1).cut is None
    True
    """
    graph = as_graph(g)
    balance, gamma = fraction(balance, "balance", 0.5), fraction(gamma, "gamma", allow_zero=True)
    mass, total = graph.csr.mass, float(graph.csr.mass.sum())
    if np.count_nonzero(mass) < 2:
        raise ValueError("the graph has no cut: it needs two vertices with edges")
    removed, bound = np.zeros(graph.n, bool), Bound(0.0, 0.0)
    for rounds in itertools.count():
        if (share := float(mass @ removed) / total) >= balance / 2:
            break
        announce("Peeling sparse cuts", 2 * share / balance)
        rest = ~removed & (mass > 0)
        csr = graph.csr if rest.all() else subgraph(graph.csr, rest)
        if csr.n == 1:  # One vertex, by its loop, holds too much of the volume for any cut to be balanced.
            return Separator(None, math.inf, 0.0)
        found = graph.components if rest.all() else components(csr)
        if found.count > 1:
            removed[rest] = _light_components(csr, found.labels, (balance / 2 - share) * total)
            continue
        engine = engine_of(graph) if rest.all() else Engine(csr, found)
        estimate = engine.eigenpairs(1, ROUGH_TOL, seed)
        if rounds == 0 or quotient(csr, estimate.vectors[:, 0]) > 4 * gamma:
            # Refuting a bound improves the vector, so the quotient is looked at again.
            gap, estimate = engine.certify(estimate, FAILURE_PROBABILITY / (rounds + 1) / (rounds + 2), seed)
            # A balanced cut's indicator, restricted to what is left, bounds λ2 by this multiple of its conductance.
            stretch = max(balance / (balance - share) + balance / (1 - balance), 1 + 1 / (1 - 2 * share))
            bound = Bound(max(bound.value, gap.value / stretch * (1 - 1e-12)), bound.failure + gap.failure)
            if quotient(csr, estimate.vectors[:, 0]) > 4 * gamma:
                if bound.value > gamma:
                    return Separator(None, *bound)
                # Across faint weights λ2 is too small to certify, but the sweep is far better than Cheeger's bound.
                if sweep(csr, estimate.vectors[:, 0])[1] > math.sqrt(8 * gamma):
                    raise ConvergenceError("λ2 is too small to certify; raise gamma, or drop the lightest edges")
        removed[rest] = _peel(csr, estimate.vectors[:, 0], math.sqrt(8 * gamma) * (rounds >= _CAREFUL_ROUNDS))
    side = removed if share <= 0.5 else ~removed
    return Separator(Cut(graph, np.flatnonzero(side), mask_conductance(graph.csr, side), *bound), *bound)


def _light_components(csr: Csr, labels: np.ndarray, wanted: float) -> np.ndarray:
    """Return enough components, the heaviest of all excepted, to hold `wanted` mass, or else all of those."""
    masses = np.bincount(labels, csr.mass)
    order = np.argsort(-masses, kind="stable")[1:]
    return np.isin(labels, order[: np.searchsorted(np.cumsum(masses[order]), wanted) + 1])


def _peel(csr: Csr, vector: np.ndarray, allowed: float) -> np.ndarray:
    """Return the lighter side of the most balanced threshold cut within `allowed`, or failing that of the best."""
    if allowed > 0:
        order, cuts, below = sweep_profile(csr, vector)
        above = np.cumsum(csr.mass[order[:0:-1]])[::-1]
        lighter = np.minimum(below, above)
        if (sizes := lighter * (cuts <= allowed * lighter)).any():
            place, side = int(sizes.argmax()), np.zeros(csr.n, bool)
            side[order[: place + 1]] = True
            return side if below[place] <= above[place] else ~side
    return sweep(csr, vector)[0]
