"""What a tree of merges gives at each resolution, from sums over its merges alone."""

import math
from typing import Any, NamedTuple

import numpy as np

from cheeger.multilevel.dendrogram import MASS, SIZE, Dendrogram
from cheeger.runtime.jit import inlined, kernel, signed

STEPS_PER_DOUBLING = 16
_DOUBLINGS = 32  # Resolutions beyond 2^-32 and 2^32 share the first and last step.
_LEAD = 2 * STEPS_PER_DOUBLING  # Steps before the first split, where the clusters are the components.
_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2
_STEPS = _LEAD + 2 * _DOUBLINGS * STEPS_PER_DOUBLING


class Profile(NamedTuple):
    """One entry for each step of a geometric scale of resolutions, from coarse to fine."""

    counts: np.ndarray  # The number of clusters.
    cut: np.ndarray  # The share of the volume that leads out of its cluster.
    apart: np.ndarray  # The share of pairs that are in different clusters, with vertices drawn by their mass.
    description: np.ndarray  # The logarithm of the number of ways to deal the vertices into clusters of these sizes.
    lowest: np.ndarray  # The clustering makes the merges whose density is above this...
    highest: np.ndarray  # ...and the least of those is this.


def empty_profile() -> Profile:
    return Profile(*np.empty((len(Profile._fields), _STEPS + 1)))


@inlined
def log_factorial(n: float) -> float:
    """Stirling's series, which is off by less than 0.001."""
    return (n + 0.5) * math.log(n) - n + _LOG_ROOT_TWO_PI + 1 / (12 * n) if n > 1 else 0.0


@kernel
def measure_profile(tree: Dendrogram, start: int, stop: int, profile: Profile) -> int:
    """Fill `profile` for the whole components on rows `start:stop`, and return the number of steps used.

    The first step has the components as its clusters, and the last one single vertices.
    """
    counts, cut, apart, description, lowest, highest = profile
    guests, hosts = tree.guest_totals, tree.host_totals
    volume = 0.0
    sparsest = np.inf
    densest = 0.0
    for u in range(start, stop):
        if tree.densities[u] == 0:
            volume += guests[u, MASS]
        else:
            sparsest = min(sparsest, tree.densities[u])
            densest = max(densest, tree.densities[u])
    first = _step(sparsest * volume) - _LEAD
    steps = _step(densest * volume) - first + 2 if densest > 0 else 1

    for step in range(steps):
        counts[step] = cut[step] = apart[step] = description[step] = lowest[step] = 0.0
        highest[step] = np.inf
    apart[0] = 1.0
    for u in range(start, stop):
        if tree.densities[u] == 0:
            counts[0] += guests[u, MASS] > 0
            apart[0] -= (guests[u, MASS] / volume) ** 2
            continue
        step = _step(tree.densities[u] * volume) - first + 1  # The coarsest that lacks this merge.
        counts[step] += 1
        cut[step] += 2 * tree.between[u] / volume
        apart[step] += 2 * (guests[u, MASS] / volume) * (hosts[u, MASS] / volume)
        description[step] += log_factorial(guests[u, SIZE] + hosts[u, SIZE])
        description[step] -= log_factorial(guests[u, SIZE]) + log_factorial(hosts[u, SIZE])
        lowest[step] = max(lowest[step], tree.densities[u])
        highest[step - 1] = min(highest[step - 1], tree.densities[u])

    for step in range(1, steps):
        counts[step] += counts[step - 1]
        cut[step] += cut[step - 1]
        apart[step] += apart[step - 1]
        description[step] += description[step - 1]
        lowest[step] = max(lowest[step], lowest[step - 1])
        highest[steps - 1 - step] = min(highest[steps - 1 - step], highest[steps - step])
    return steps


@inlined
def _step(resolution: float) -> int:
    """The small shift keeps the round resolutions of regular graphs off the borders between steps."""
    doublings = min(max(math.log2(resolution) + _DOUBLINGS + 1e-6, 0.0), 2 * _DOUBLINGS - 1e-6)
    return signed(doublings * STEPS_PER_DOUBLING)


def nested_agreement(apart: Any, other_apart: Any) -> Any:
    """Return the adjusted Rand index of two clusterings, one of which refines the other, from their `Profile.apart`."""
    coarse = np.minimum(apart, other_apart)
    fine = np.maximum(apart, other_apart)
    shared = coarse * (1 - fine) + 1e-300  # One cluster then agrees with itself.
    return 2 * shared / (2 * shared + (fine - coarse))


agreement = inlined(nested_agreement)


@kernel
def stability(profile: Profile, steps: int, step: int) -> float:
    """Return a step's mean agreement with the clusterings at half and at twice its resolution."""
    apart = profile.apart
    coarser = apart[max(step - STEPS_PER_DOUBLING, 0)]
    finer = apart[min(step + STEPS_PER_DOUBLING, steps - 1)]
    return (agreement(apart[step], coarser) + agreement(apart[step], finer)) / 2
