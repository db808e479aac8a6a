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
from cheeger.multilevel.dendrogram import MASS, Dendrogram
from cheeger.multilevel.louvain import PATIENT, louvain, modularity
from cheeger.multilevel.profile import (
    Profile,
    agreement,
    empty_profile,
    measure_profile,
    stability,
)
from cheeger.runtime.jit import driver, kernel, signed, subroutine
from cheeger.runtime.threads import interruptibly, run_all, run_pieces

KEPT_MODULARITY = 0.84  # A little over the four fifths of Leiden's that we promise.
_STABILITY_POWER = 6  # Halves the vote of a level with stability 0.9.
_SCALE_FREE = 0.9  # The stability that a chain or mesh nears at every scale. Above it, a level's own counts for more...
_PERFECT = 0.01  # ...until it is this close to 1.
_EXPLAINED = 0.75  # Of the highest modularity: chance adds up to about a third to a planted partition's.
_ROUNDING = 1e-12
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
    ranges = block_pieces(components)
    edges = np.empty((components.count, 2))
    run_pieces(ranges, _count_edges, csr, offsets, edges)
    found = elected_levels(ranges, offsets, tree, edges)
    doubtful = (found.best_modularity > 0) & (found.evidence <= SIGNIFICANT)
    if doubtful.any():
        trial = partial(interruptibly, _TRIAL_COST * csr.arcs, _try_blocks, csr, offsets, doubtful, seed, found)
        jobs = [(*piece, rewire) for piece in block_pieces(components, _TRIAL_COST) for rewire in (True, False)]
        run_all(lambda job: trial(*job), jobs)
    return found


def elected_levels(ranges: list[tuple[int, int]], offsets: np.ndarray, tree: Dendrogram, edges: np.ndarray) -> Defaults:
    """Choose the level of the components on the tree's rows `offsets[i]:offsets[i + 1]`, with no trial against chance.

    `ranges` shares the components among threads. `edges` has the two counts of `independent_edges` for each.
    """
    found = Defaults(*np.full((len(Defaults._fields), len(edges)), np.nan))

    def choose(first: int, last: int) -> None:
        profile = empty_profile()
        ballot = _Ballot(*np.empty((len(_Ballot._fields), len(profile.cut))))
        _choose_blocks(first, last, offsets, tree, edges, profile, ballot, found)

    run_pieces(ranges, choose)
    return found


@kernel
def _count_edges(first: int, last: int, csr: Csr, offsets: np.ndarray, edges: np.ndarray) -> None:
    for block in range(first, last):
        edges[block, 0], edges[block, 1] = independent_edges(block_view(csr, offsets[block], offsets[block + 1]))


@kernel
def vote_weights(profile: Profile, steps: int, weights: np.ndarray) -> None:
    """Fill in each step's modularity per bit. The bits are Rényi's collision entropy, and at least one."""
    for step in range(steps):
        bits = max(-math.log2(max(1 - profile.apart[step], 1e-300)), 1.0)
        weights[step] = max(profile.apart[step] - profile.cut[step], 0.0) / bits


class _Ballot(NamedTuple):
    """One entry for each step of a profile."""

    modularity: np.ndarray
    evidence: np.ndarray
    votes: np.ndarray
    stands: np.ndarray  # 1 if the step may be chosen.


@kernel
def _choose_blocks(
    first: int,
    last: int,
    offsets: np.ndarray,
    tree: Dendrogram,
    edge_counts: np.ndarray,
    profile: Profile,
    ballot: _Ballot,
    found: Defaults,
) -> None:
    for block in range(first, last):
        start, stop = offsets[block], offsets[block + 1]
        steps = measure_profile(tree, start, stop, profile)
        for step in range(steps):
            ballot.modularity[step] = profile.apart[step] * (1 - _ROUNDING) - profile.cut[step]
        peak = _highest(ballot.modularity, steps)
        found.best_modularity[block] = ballot.modularity[peak] if peak > 0 else 0.0
        if peak == 0:
            continue

        edges = edge_counts[block, 0]
        for step in range(steps):
            ballot.evidence[step] = evidence(profile, steps, step, edges, edge_counts[block, 1])
        surest = _highest(ballot.evidence, peak + 1)
        _fill_ballot(profile, steps, peak, surest, ballot)
        step = _longest_lived(profile, steps, _elect(profile, steps, ballot), ballot)

        volume = 0.0
        for u in range(start, stop):
            volume += tree.guest_totals[u, MASS] * (tree.densities[u] == 0)
        found.lowest[block] = profile.lowest[step]
        found.highest[block] = profile.highest[step]
        found.modularity[block] = ballot.modularity[step]
        found.evidence[block] = ballot.evidence[step]
        found.best_evidence[block] = ballot.evidence[surest]
        found.sparsest[block] = sparsest_branch(tree, start, stop, volume)
        found.edges[block] = edges
        found.resolution[block] = min(1.0, math.sqrt(profile.lowest[step] * volume * (profile.highest[step] * volume)))


@subroutine
def _highest(values: np.ndarray, count: int) -> int:
    best = 0
    for step in range(count):
        if values[step] > values[best]:
            best = step
    return best


@subroutine
def _fill_ballot(profile: Profile, steps: int, peak: int, surest: int, ballot: _Ballot) -> None:
    """Decide which steps vote and which stand.

    In a sparse graph, chance alone gives fine levels much modularity. So a level that counting cannot tell from chance
    takes part only up to the `peak` of modularity, and only if the `surest` level falls well short of that. The surest
    level may stand whatever its modularity.
    """
    best = ballot.modularity[peak]
    significant = ballot.evidence[surest] > SIGNIFICANT
    last_doubtful = -1 if significant and ballot.modularity[surest] >= _EXPLAINED * best else peak
    vote_weights(profile, steps, ballot.votes)
    for step in range(steps):
        takes_part = ballot.evidence[step] > SIGNIFICANT or step <= last_doubtful
        ballot.votes[step] *= takes_part * stability(profile, steps, step) ** _STABILITY_POWER
        is_surest = significant and profile.counts[step] == profile.counts[surest]
        ballot.stands[step] = is_surest or (takes_part and ballot.modularity[step] >= KEPT_MODULARITY * best)


@subroutine
def _elect(profile: Profile, steps: int, ballot: _Ballot) -> int:
    """Return the standing step whose agreement with the votes, times its own stability, is highest."""
    best = 0
    best_score = -1.0
    for step in range(steps):
        if ballot.stands[step]:
            support = 0.0
            for voter in range(steps):
                support += ballot.votes[voter] * agreement(profile.apart[step], profile.apart[voter])
            own = stability(profile, steps, step)
            score = support * own * max(1.0, (1 + _PERFECT - _SCALE_FREE) / (1 + _PERFECT - own))
            if score > best_score * (1 + _ROUNDING):
                best = step
                best_score = score
    return best


@subroutine
def _longest_lived(profile: Profile, steps: int, elected: int, ballot: _Ballot) -> int:
    """Votes hardly see small clusters. So of the steps much like the elected one, return the one that lasts longest."""
    best = elected
    longest = 0.0
    for step in range(1, steps):
        is_new = profile.counts[step] > profile.counts[step - 1]
        if is_new and ballot.stands[step] and agreement(profile.apart[step], profile.apart[elected]) >= _SAME_LEVEL:
            life = 0.0
            for other in range(steps):
                alike = agreement(profile.apart[step], profile.apart[other])
                life += math.exp((alike - 1) * _FINEST_CHANGE * profile.counts[step])
            if life > longest * (1 + _ROUNDING):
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
            labels = louvain(graph, resolution / graph.mass.sum(), seed, signed(PATIENT), 1.0)[0]
            results[block] = modularity(graph, labels, resolution)
