"""The community around a few seeds.

PageRank spreads from the seeds at growing scales. At each, its best sweep cut is tidied by flow and becomes a
candidate. Conductance alone would favour ever larger unions of communities, so a candidate is also judged by how well
it holds together, which is the paper's criterion for a cluster.
"""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from cheeger.cuts.floor import conductance_floor
from cheeger.cuts.flow import flow_improve
from cheeger.cuts.local_push import Diffusion, Region
from cheeger.cuts.local_spectral import local_spectral
from cheeger.cuts.measures import mask_conductance, part_totals
from cheeger.cuts.result import Cut
from cheeger.cuts.sweep import sweep_profile
from cheeger.graph.blocks import components, subgraph
from cheeger.graph.core import Graph, as_graph
from cheeger.graph.csr import Csr
from cheeger.linalg.dense import lapack_eigenpairs
from cheeger.linalg.lanczos import lanczos
from cheeger.linalg.laplacian import Laplacian, quotient
from cheeger.runtime.arguments import effort_level
from cheeger.runtime.threads import serial_blas

# Along a chain of communities, leakage falls as 1/length and λ2 as 1/length², so the exponent must exceed 1/2.
_COHESION_EXPONENT = 2 / 3
_WELL_KNIT = 0.1  # A λ2 that no set with a marked division reaches.
_NO_COMMUNITY = 0.7  # A random set's leakage is 1.
_LOCALITY = 0.3
_LOOK_AHEAD = 4  # The search may end once it has seen this many times the sparsest candidate's volume.
_FEWEST_ARCS, _MOST_ARCS = 30_000, 500_000  # Explored in any case, and at most without a `max_volume`.


class _Candidate(NamedTuple):
    vertices: np.ndarray
    cut: float
    mass: float
    leakage: float  # h(S): the cut as a share of what a random set of this mass would have.
    cohesion: float  # An estimate of λ2 of the induced subgraph, at most 1.
    score: float  # Lower is better.


@serial_blas()
def local_cut(
    g: Any, seeds: Any, max_volume: float | None = None, *, certify: bool = False, effort: float = 1.0, seed: int = 0
) -> Cut:
    """Return the community around `seeds`: a set that contains them, leaks little and holds together.

    With `max_volume`, return instead the sparsest cut found among sets of at most that volume. On a built `Graph`, the
    time depends on the neighbourhood explored and not on the size of the graph.

    `certify=True` takes time in proportion to the whole graph. It also tries the sweep cut of LocalSpectral's vector,
    and gives a `.lower_bound` on the conductance of every set that contains the seeds and respects `max_volume`.
    `effort` is as in `audit`, and applies without `max_volume`.

    >>> triangles = np.kron(np.eye(3), np.ones((3, 3))) - np.eye(9) + 0.1 * (np.eye(9, k=1) + np.eye(9, k=-1))
    >>> local_cut(triangles, [4]).members
    array([3, 4, 5])
    """
    effort = effort_level(effort)
    graph = as_graph(g)
    given = graph.vertices(seeds, "seeds")
    sources = _checked_sources(graph, given)
    limit = _checked_limit(graph, sources, max_volume)
    best = _explore(graph, sources, limit, np.random.default_rng(seed))
    vertices = np.union1d(best.vertices, given)
    cut = Cut(graph, vertices, best.cut / best.mass)
    if 2 * cut.volume > graph.volume:
        cut = Cut(graph, vertices, mask_conductance(graph.csr, cut.mask))
    return _certified(cut, given, limit, seed, effort) if certify else cut


def _checked_sources(graph: Graph, given: np.ndarray) -> np.ndarray:
    """Return the seeds that have edges."""
    if len(given) == 0:
        raise ValueError("seeds is empty; give at least one vertex")
    sources = given[graph.csr.mass[given] > 0]
    if len(sources) == 0:
        raise ValueError("the seeds are isolated vertices, which belong to no community; give one with an edge")
    if len(sources) == graph.derived("vertices with edges", lambda: np.count_nonzero(graph.csr.mass)):
        raise ValueError("seeds holds every vertex that has an edge; a cut needs vertices on both sides")
    return sources


def _checked_limit(graph: Graph, sources: np.ndarray, max_volume: Any) -> float:
    """Return the volume limit in the units of `graph.csr`."""
    if max_volume is None:
        return math.inf
    least = float(graph.csr.mass[sources].sum()) * graph.unit
    if isinstance(max_volume, bool) or not isinstance(max_volume, Real) or not float(max_volume) >= least * (1 - 1e-14):
        raise ValueError(f"max_volume must be at least {least:g}, the sum of the seeds' degrees; got {max_volume}")
    return max(float(max_volume), least) / graph.unit


def _explore(graph: Graph, sources: np.ndarray, limit: float, rng: np.random.Generator) -> _Candidate:
    total, scale = graph.volume / graph.unit, 2 * float(graph.csr.mass[sources].sum())
    diffusion, judge = Diffusion(graph.csr, graph.loops, total, sources), _Judge(len(sources), limit, rng)
    while True:
        # Once teleporting has absorbed most of the probability, finer pushes would barely widen the region.
        flooding, arcs = limit < math.inf and diffusion.unspread < 0.1, diffusion.arcs
        if flooding:
            diffusion.flood(2 * arcs)
        else:
            scale = min(2 * scale, total) if scale < total else 2 * scale
            diffusion.spread(scale)
        region = diffusion.region()
        best, explored = judge.consider(region), float(region.csr.mass[:-1].sum())
        closed = region.csr.indptr[-1] == region.csr.indptr[-2]  # No edge leaves the region.
        if closed or (flooding and diffusion.arcs == arcs) or (scale >= total and explored > 0.75 * total):
            return best
        if limit < math.inf:
            done = explored > _LOOK_AHEAD * limit and diffusion.arcs > _FEWEST_ARCS / 4
        else:
            clear = best.leakage < _NO_COMMUNITY and explored > _LOOK_AHEAD * judge.sparsest_mass
            done = diffusion.arcs > (_FEWEST_ARCS if clear else _MOST_ARCS) or diffusion.unspread < 0.01
        if done:
            return best


class _Judge:
    """Keeps the best candidate so far. In every region the seeds come first."""

    def __init__(self, seeds: int, limit: float, rng: np.random.Generator) -> None:
        self._seeds, self._limit, self._rng = seeds, limit, rng
        self._exponent = _COHESION_EXPONENT if limit == math.inf else 0.0
        self._best: _Candidate | None = None
        self._tried: set[bytes] = set()
        self._least_leakage, self.sparsest_mass = math.inf, 0.0

    def consider(self, region: Region) -> _Candidate:
        csr, keys = region.csr, np.append(-region.scores, np.inf)
        keys[: self._seeds] = -np.inf
        order, cuts, masses = sweep_profile(csr, keys)
        others = np.cumsum(csr.mass[order[:0:-1]])[::-1]
        allowed = (masses <= self._limit) & (others > 0)
        allowed[: self._seeds] = False
        allowed[self._seeds - 1] = True
        sizes = np.flatnonzero(allowed)
        leakages = cuts[sizes] / masses[sizes] + cuts[sizes] / others[sizes]
        # A prefix that is nearly everything must not crowd out the best of the others.
        ordinary = max(1, np.searchsorted(masses[sizes], 0.75 * (masses[0] + others[0])))
        chosen = {sizes[leakages[:ordinary].argmin()], sizes[leakages.argmin()]}
        if masses[-1] > self._limit:  # Flow may find a sparser subset in a prefix that fills the limit or overflows it.
            chosen |= {sizes[-1], np.searchsorted(masses[:-1], 2 * self._limit)}
        for size in sorted(chosen):
            mask = np.zeros(csr.n, bool)
            mask[order[: size + 1]] = True
            if self._is_new(mask, b"swept"):
                self._weigh(region, self._tidied(csr, mask))
        assert self._best is not None
        return self._best

    def _is_new(self, mask: np.ndarray, stage: bytes) -> bool:
        count = len(self._tried)
        self._tried.add(stage + np.flatnonzero(mask).tobytes())  # A vertex keeps its number as the region grows.
        return len(self._tried) > count

    def _tidied(self, csr: Csr, mask: np.ndarray) -> np.ndarray:
        keep = np.append(np.arange(self._seeds), csr.n - 1)
        for locality in (_LOCALITY, math.inf):
            found = flow_improve(csr, mask, locality, budget=100 * csr.arcs + 1e6, keep=keep)
            if found[: self._seeds].all() and not found[-1] and csr.mass @ found <= self._limit:
                return found
        return mask

    def _seeds_inside(self, csr: Csr, mask: np.ndarray) -> float:
        """Return the share of the seeds' volume that stays in the set."""
        arcs = slice(csr.indptr[self._seeds])
        return 1 - float(csr.weights[arcs] @ ~mask[csr.indices[arcs]] / csr.mass[: self._seeds].sum())

    def _weigh(self, region: Region, mask: np.ndarray) -> None:
        if not self._is_new(mask, b"tidied"):
            return
        (_, cut), (other, mass) = (totals.tolist() for totals in part_totals(region.csr, mask, 2))
        if self._best is not None and (mass > self._limit or other == 0):
            return
        leakage, best = cut / mass + cut / other, self._best
        if best is not None and self._exponent and self._seeds_inside(region.csr, mask) < (1 - cut / mass) / 2:
            return  # A neighbouring community, with the seeds stuck on.
        if leakage < 0.9 * self._least_leakage:
            self._least_leakage, self.sparsest_mass = leakage, mass
        # The odds of leaving, not the chance, so that a few tightly joined vertices do not pass for a community.
        odds = leakage / (1 - leakage) if leakage < 0.999 else 1e3 * leakage
        if best is not None and odds >= best.score:
            return
        needed = (odds / best.score) ** (1 / self._exponent) if best is not None and self._exponent else 0.0
        if best is not None and mass > other and best.leakage < _NO_COMMUNITY:
            # Most of the graph leaks little if it is merely the complement of someone else's community.
            needed = max(needed, min(best.cohesion / 2, _WELL_KNIT))
        cohesion = _cohesion(region.csr, mask, needed, self._rng)
        if cohesion >= needed:
            score = odds / cohesion**self._exponent
            self._best = _Candidate(region.vertices[mask[:-1]], cut, mass, leakage, cohesion, score)


def _cohesion(csr: Csr, mask: np.ndarray, needed: float, rng: np.random.Generator) -> float:
    """Estimate λ2 of the set's largest component, or return early with a value under `needed`."""
    inner = subgraph(csr, mask, np.zeros(csr.n))
    if (found := components(inner)).count > 1:  # Seeds may lie apart.
        inner = subgraph(inner, found.labels == np.bincount(found.labels, inner.mass).argmax())
    if inner.n < 3:
        return 1.0
    if inner.n <= 60:
        gap = float(lapack_eigenpairs(inner, 1)[0][0])
    else:
        gap = quotient(inner, lanczos(Laplacian(inner), rng.standard_normal(inner.n), 0.05, needed)[0])
    return min(max(gap, 1e-16), 1.0)


def _certified(cut: Cut, given: np.ndarray, limit: float, seed: int, effort: float) -> Cut:
    graph, csr = cut.graph, cut.graph.csr
    seeds = np.zeros(graph.n, bool)
    seeds[given] = True
    inner, outer, total = float(csr.mass @ seeds), float(csr.mass @ ~seeds), graph.volume / graph.unit
    volume = limit if limit < math.inf else cut.volume / graph.unit
    # Every set that holds the seeds and has at most this volume correlates with them at least this much.
    kappa = min(max(inner * (total - volume) / (volume * outer), 0.0) * (1 - 1e-12), 1.0)
    relaxed = local_spectral(graph, seeds, kappa, seed=seed)
    order, cuts, masses = sweep_profile(csr, np.where(seeds, -np.inf, -relaxed.vector))
    lighter = np.minimum(masses, np.cumsum(csr.mass[order[:0:-1]])[::-1])
    sizes = np.flatnonzero((masses <= volume) & (lighter > 0) & (np.arange(1, graph.n) >= len(given)))
    if len(sizes):
        mask = seeds.copy()
        mask[order[: sizes[(cuts[sizes] / lighter[sizes]).argmin()] + 1]] = True
        mask &= seeds | (csr.mass > 0)
        if (conductance := mask_conductance(csr, mask)) < cut.conductance:
            cut = Cut(graph, np.flatnonzero(mask), conductance)
    if limit == math.inf:
        bound, failure, _ = conductance_floor(graph, cut.mask, seed, effort)
    else:
        bound, failure = relaxed.lower_bound * max(0.5, 1 - limit / total) * (1 - 1e-12), relaxed.failure_probability
    return Cut(graph, cut.vertices, cut.conductance, bound, failure)
