"""The default level of each component's tree of merges.

Every resolution votes for its clustering, with a weight that is high if the clustering is stable and has much
modularity for the bits that its labels take. The default is the level that agrees best with the votes, among those
that keep most of the highest modularity. A component stays whole if it has no sparse cut and is no more modular than
chance.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from cheeger.clustering.chance import SIGNIFICANT, SPARSE, evidence, independent_edges, rewired, sparsest_branch
from cheeger.graph.blocks import Blocks, block_pieces, block_view, counted_block_view
from cheeger.graph.csr import Csr
from cheeger.multilevel.dendrogram import Dendrogram
from cheeger.multilevel.louvain import louvain, modularity
from cheeger.multilevel.profile import (
    Profile,
    agreement,
    empty_profile,
    log_factorials_to,
    measure_profile,
    stability,
)
from cheeger.runtime.jit import driver, kernel, subroutine
from cheeger.runtime.threads import interruptibly, run_all, run_pieces

KEPT_MODULARITY = 0.84  # A little over the four fifths of Leiden's that we promise.
_STABILITY_POWER = 6  # Halves the vote of a level with stability 0.9, which even a plain chain of vertices nears.
_SAME_LEVEL = 0.95  # Steps that agree this well differ by a few small clusters.
_FINEST_CHANGE = 32  # A level ends when a piece of about this fraction of an average cluster comes or goes.
_SEARCH_NOISE = 0.03  # How far two quick searches of one large random graph differ, relatively.
_SAMPLE_NOISE = 0.75  # Three standard deviations of the difference of two random graphs' modularity, times √m.
_CLEARLY = 1.2  # Times a random graph's modularity.
_TRIAL_COST = 12  # Passes over the edges.


class Defaults(NamedTuple):
    """One entry for each component."""

    lowest: np.ndarray  # The level makes the merges whose density is above this...
    highest: np.ndarray  # ...and the least of those is this.
    modularity: np.ndarray
    evidence: np.ndarray  # Of the level; see `chance.evidence`.
    best_evidence: np.ndarray  # Of any level up to that of the highest modularity.
    best_modularity: np.ndarray
    sparsest: np.ndarray  # The least conductance in the tree.
    edges: np.ndarray  # See `chance.independent_edges`.
    resolution: np.ndarray  # Of the trial against a random graph: the level's, or 1 if that is less.
    quick_modularity: np.ndarray  # That of one Louvain run there, if counting left doubt, and otherwise NaN.
    random_modularity: np.ndarray  # The same for the rewired component.

    @property
    def beats_random(self) -> np.ndarray:
        margin = _SEARCH_NOISE * self.random_modularity + _SAMPLE_NOISE / np.sqrt(self.edges)
        return self.quick_modularity > self.random_modularity + margin

    @property
    def divided(self) -> np.ndarray:
        """Whether the component is to be divided at its level, and not left whole."""
        reason = (self.best_evidence > SIGNIFICANT) | self.beats_random | (self.sparsest < SPARSE)
        return reason & (self.best_modularity > 0)

    @property
    def convincing(self) -> np.ndarray:
        """Whether chance is clearly ruled out."""
        clearly = self.quick_modularity > _CLEARLY * self.random_modularity
        return (self.evidence > SIGNIFICANT) | (self.beats_random & clearly)


def default_levels(components: Blocks, tree: Dendrogram, seed: int) -> Defaults:
    """Choose each component's level, and test it against chance."""
    csr, offsets = components.csr, components.offsets
    found = Defaults(*np.full((len(Defaults._fields), components.count), np.nan))
    log_factorials = log_factorials_to(int(components.sizes.max()))

    def choose(first: int, last: int) -> None:
        profile = empty_profile()
        votes, evidences = np.empty((2, len(profile.cut)))
        _choose_blocks(first, last, csr, offsets, tree, log_factorials, profile, votes, evidences, found)

    run_pieces(block_pieces(components), choose)
    doubtful = (found.best_modularity > 0) & (found.evidence <= SIGNIFICANT)
    if doubtful.any():
        trial = partial(interruptibly, _TRIAL_COST * csr.arcs, _try_blocks, csr, offsets, doubtful, seed, found)
        jobs = [(*piece, rewire) for piece in block_pieces(components, _TRIAL_COST) for rewire in (True, False)]
        run_all(lambda job: trial(*job), jobs)
    return found


@kernel
def vote_weights(profile: Profile, steps: int, weights: np.ndarray) -> None:
    """Fill in each step's modularity per bit. The bits are Rényi's collision entropy, and at least one."""
    for step in range(steps):
        bits = max(-math.log2(max(1 - profile.apart[step], 1e-300)), 1.0)
        weights[step] = max(profile.apart[step] - profile.cut[step], 0.0) / bits


@kernel
def _choose_blocks(
    first: int,
    last: int,
    csr: Csr,
    offsets: np.ndarray,
    tree: Dendrogram,
    log_factorials: np.ndarray,
    profile: Profile,
    votes: np.ndarray,
    evidences: np.ndarray,
    found: Defaults,
) -> None:
    for block in range(first, last):
        start, stop = offsets[block], offsets[block + 1]
        steps = measure_profile(tree, start, stop, log_factorials, profile)
        peak = 0
        found.best_modularity[block] = 0.0
        for step in range(1, steps):
            if profile.apart[step] - profile.cut[step] > found.best_modularity[block] + 1e-12 * profile.apart[step]:
                peak = step
                found.best_modularity[block] = profile.apart[step] - profile.cut[step]
        if peak == 0:
            continue

        view = block_view(csr, start, stop)
        edges = independent_edges(view)
        for step in range(steps):
            evidences[step] = evidence(profile, steps, step, edges, log_factorials)
        surest = peak
        for step in range(peak):
            if evidences[step] > evidences[surest]:
                surest = step
        floor = KEPT_MODULARITY * found.best_modularity[block]
        elected = _elect(profile, steps, floor, surest if evidences[surest] > SIGNIFICANT else peak, votes)
        step = _longest_lived(profile, steps, elected, floor)
        found.best_evidence[block] = evidences[surest]
        found.lowest[block] = profile.lowest[step]
        found.highest[block] = profile.highest[step]
        found.modularity[block] = profile.apart[step] - profile.cut[step]
        found.evidence[block] = evidences[step]
        volume = view.mass.sum()
        found.resolution[block] = min(1.0, math.sqrt(profile.lowest[step] * volume * profile.highest[step] * volume))
        found.sparsest[block] = sparsest_branch(tree, start, stop, volume)
        found.edges[block] = edges


@subroutine
def _elect(profile: Profile, steps: int, least_modularity: float, surest: int, votes: np.ndarray) -> int:
    """Return the step whose agreement with the votes, times its own stability, is highest.

    The clustering with the most evidence may stand whatever its modularity: in a sparse graph, chance adds much.
    """
    vote_weights(profile, steps, votes)
    for step in range(steps):
        votes[step] *= stability(profile, steps, step) ** _STABILITY_POWER
    best = surest
    best_score = 0.0
    for step in range(1, steps):
        modular = profile.apart[step] - profile.cut[step] >= least_modularity
        if not (modular or profile.counts[step] == profile.counts[surest]):
            continue
        support = 0.0
        for voter in range(steps):
            support += votes[voter] * agreement(profile.apart[step], profile.apart[voter])
        score = support * stability(profile, steps, step)
        if score > best_score:
            best = step
            best_score = score
    return best


@subroutine
def _longest_lived(profile: Profile, steps: int, elected: int, least_modularity: float) -> int:
    """Votes hardly see small clusters. So of the steps much like the elected one, return the one that lasts longest."""
    best = elected
    longest = 0.0
    for step in range(steps):
        alike = agreement(profile.apart[step], profile.apart[elected]) >= _SAME_LEVEL
        modular = profile.apart[step] - profile.cut[step] >= least_modularity
        if step == elected or (alike and modular):
            life = 0.0
            for other in range(steps):
                life += agreement(profile.apart[step], profile.apart[other]) ** (_FINEST_CHANGE * profile.counts[step])
            if life > longest:
                best = step
                longest = life
    return best


@driver
def _try_blocks(
    csr: Csr,
    offsets: np.ndarray,
    doubtful: np.ndarray,
    seed: int,
    found: Defaults,
    first: int,
    last: int,
    rewire: bool,
) -> None:
    for block in range(first, last):
        if doubtful[block]:
            graph = counted_block_view(csr, offsets[block], offsets[block + 1])
            if rewire:
                graph = rewired(graph, seed)
            results = found.random_modularity if rewire else found.quick_modularity
            resolution = found.resolution[block]
            results[block] = modularity(graph, louvain(graph, resolution / graph.mass.sum(), seed), resolution)
