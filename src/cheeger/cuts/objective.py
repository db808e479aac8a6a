"""What local search minimises: a sum, over the parts, of a cost that depends on the part's cut and mass alone."""

from typing import NamedTuple

import numpy as np

from cheeger.graph.csr import Csr
from cheeger.runtime.jit import subroutine

_SURPRISE = -1


class Objective(NamedTuple):
    total_mass: float
    squarings: int
    scale: float = 1.0
    least_mass: float = 0.0


def surprise(csr: Csr) -> Objective:
    """Reward each part by its mass times the divergence of its conductance from that of a random set of equal mass.

    This is the log-likelihood of a planted partition with the graph's degrees. Unlike conductance it gives a dangling
    crumb no more weight than its size deserves, and unlike modularity it has no preferred size of cluster.
    """
    return Objective(float(csr.mass.sum()), _SURPRISE)


def worst_conductance(csr: Csr, squarings: int = 3, near: float = 1.0, least_mass: float = 0.0) -> Objective:
    """Sum the parts' conductances to the power 2^squarings: the largest dominates, yet every part feels each move.

    Conductances are measured in units of `near`, so that high powers do not underflow. A part that is lighter than
    `least_mass` pays steeply for the shortfall.
    """
    return Objective(float(csr.mass.sum()), squarings, 1 / max(near, 1e-200), float(least_mass))


@subroutine
def part_cost(objective: Objective, cut: float, mass: float) -> float:
    total_mass, squarings, scale, least_mass = objective
    leak = max(cut / mass, 1e-300) if mass > 0 else np.inf
    if squarings == _SURPRISE:
        share = mass / total_mass
        if leak + share >= 1:
            return 0.0
        return -mass * ((1 - leak) * np.log((1 - leak) / share) + leak * np.log(leak / (1 - share)))
    cost = leak * scale
    if mass < least_mass:
        cost += max(1.0, cost) * (0.5 + 8 * (1 - mass / least_mass))
    if cost > 1e3:  # Level off in time to stay finite.
        cost = 1e3 + np.log(cost / 1e3)
    for _ in range(squarings):
        cost *= cost
    return cost
