"""Choosing k: by a clear gap in the spectrum or in conductance, or else by modularity, if that beats chance."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.csgraph import dijkstra

from cheeger.clustering.scales import Scores, Survey
from cheeger.cuts.bracket import bracket
from cheeger.cuts.measures import part_totals
from cheeger.cuts.merge import merge_down
from cheeger.cuts.objective import surprise
from cheeger.graph.blocks import split
from cheeger.graph.contract import contract
from cheeger.graph.csr import LABEL, Csr
from cheeger.linalg.dense import lapack_eigenpairs

_CLEAR_GAP = 5.0  # Paths, rings and point clouds show gaps of up to 4, in the spectrum and in conductance.
_SPECTRUM_SIZE = 400
_LEAST_EVIDENCE = 1.0
_FEWEST_CELLS = 5  # Fewer random cells than this are too erratic to compare with.
_GEOMETRIC_LEAK = 0.3  # Random cells leak less than this only in a graph of few dimensions.
_MESH, _POINT_CLOUD = 1.5, 3.2  # How much more they leak than the best clusters do, in graphs of these kinds.
_SHOWN = 4


class Choice(NamedTuple):
    k: int
    labels: np.ndarray
    evidence: dict[str, Any]
    explanation: str


def choose_k(csr: Csr, components: int, rng: np.random.Generator) -> Choice:
    """Choose for a graph without massless vertices. Each component gets at least one cluster."""
    if components == csr.n:
        return Choice(
            csr.n, np.arange(csr.n, dtype=LABEL), {"eigenvalues": [], "candidates": []}, "No edge joins two vertices."
        )
    survey = Survey(csr, components, rng)
    scores, eigenvalues = survey.scores, _eigenvalues(survey.finest, components)
    spectral_gaps = np.zeros(len(scores.leak))
    spectral_gaps[components + 1 : len(eigenvalues)] = eigenvalues[components + 1 :] / eigenvalues[components:-1]
    clear, significant = spectral_gaps >= _CLEAR_GAP, scores.evidence > _LEAST_EVIDENCE
    if components > 1:
        clear[components] = True  # Nothing is clearer than a gap from zero.

    finest = [k for k in scores.peaks()[1:] if k > components and significant[k]]
    conductance_gaps = {k: _conductance_gap(csr, survey.labels(k), k) for k in set(finest)}
    clear[[k for k, gap in conductance_gaps.items() if gap >= _CLEAR_GAP]] = True
    merit = np.where(clear | significant, np.maximum(scores.modularity, 0) + clear, 0.0)
    merit[:components] = -1
    k = int(merit.argmax())
    if (rival := int(scores.modularity.argmax())) >= components + _FEWEST_CELLS and (k < rival or not clear[k]):
        arbitrary = _leak_of_cells(csr, rival, rng)
        if arbitrary < min(_GEOMETRIC_LEAK, _MESH * scores.leak[rival]) and not clear[k]:
            k, merit[:] = components, 0.0
        elif arbitrary < min(_GEOMETRIC_LEAK, _POINT_CLOUD * scores.leak[rival]):
            # Modularity would cut such a graph into arbitrary cells, so a modest gap is the better guide.
            # Clear clusters that are long and thin have such gaps too, but each cut costs what the last one did.
            steps = np.diff(np.maximum(scores.leak[: rival + 1], 0), prepend=0)
            modest = (spectral_gaps[:rival] >= _CLEAR_GAP / 2) & ((steps[1:] >= 1.5 * steps[:-1]) | ~clear.any())
            merit[:rival] += modest & significant[:rival] & ~clear[:rival]
            k = int(merit.argmax())

    candidates = _candidates(k, merit, scores, spectral_gaps, conductance_gaps)
    evidence = {"eigenvalues": eigenvalues[: max(20, 2 * k)].tolist(), "candidates": candidates}
    return Choice(k, survey.labels(k), evidence, _explanation(candidates, components))


def _candidates(
    k: int, merit: np.ndarray, scores: Scores, spectral_gaps: np.ndarray, conductance_gaps: dict[int, float]
) -> list[dict[str, Any]]:
    """Describe the choice and its rivals: the scales with a gap to show, and then the next best."""
    rivals = {*conductance_gaps, int(spectral_gaps.argmax()), *np.flatnonzero(merit > 1).tolist()}
    reached = np.flatnonzero(np.isfinite(scores.modularity)).tolist()
    shown = sorted(reached, key=lambda i: (i != k, i not in rivals, -merit[i], -scores.modularity[i]))[:_SHOWN]
    return [
        {
            "k": i,
            "score": float(merit[i]),
            "modularity": float(scores.modularity[i]),
            "spectral_gap": float(spectral_gaps[i]) or None,
            "conductance_gap": conductance_gaps.get(i),
            "mean_outside": float(scores.leak[i]),
        }
        for i in sorted(shown, key=lambda i: (i != k, -merit[i]))
    ]


def _eigenvalues(quotient: Csr, components: int) -> np.ndarray:
    """Of the finest clustering's contraction: each is at least the graph's own, and those of mere crumbs have gone."""
    if quotient.n > _SPECTRUM_SIZE > components:
        quotient = contract(quotient, merge_down(quotient, _SPECTRUM_SIZE, surprise(quotient)), _SPECTRUM_SIZE)
    if not components < quotient.n <= _SPECTRUM_SIZE:
        return np.zeros(components)
    values, _, error = lapack_eigenpairs(quotient, quotient.n - 1)
    return np.r_[np.zeros(components), np.maximum(values[components - 1 :], error)]


def _conductance_gap(csr: Csr, labels: np.ndarray, k: int) -> float:
    """Return the ratio of a cluster's weakest cut to its leak to any one neighbour, as reached by 80% of the mass."""
    inside = bracket(split(csr, labels, k, np.zeros(csr.n)), certify=False).upper
    quotient = contract(csr, labels, k)
    ratios = inside * quotient.mass / np.maximum(quotient.to_scipy().max(axis=1).toarray(), 1e-12 * quotient.mass)
    ratios[np.bincount(labels) < 3] = 0  # A pair has no cut to be weak.
    return float(np.quantile(ratios, 0.2, weights=quotient.mass, method="inverted_cdf"))


def _leak_of_cells(csr: Csr, k: int, rng: np.random.Generator) -> float:
    """Return the share of the mass that is cut when each vertex joins the nearest of k random vertices."""
    centers = rng.choice(csr.n, k, replace=False)
    nearest = dijkstra(csr.to_scipy(), indices=centers, unweighted=True, min_only=True, return_predecessors=True)[2]
    cuts, masses = part_totals(csr, np.unique(nearest, return_inverse=True)[1], k + 1)
    return float(cuts.sum() / (masses @ (1 - masses / masses.sum())))  # One giant cell must not pass for a tight one.


def _explanation(candidates: list[dict[str, Any]], components: int) -> str:
    best, k = candidates[0], candidates[0]["k"]
    if k == components:
        reason = "no division stands out from chance or geometry" if k == 1 else "one for each substantial component"
    elif best["score"] > 1 and (best["spectral_gap"] or 0) >= _CLEAR_GAP / 2:
        reason = f"the spectrum has a gap, with λ{k + 1} about {best['spectral_gap']:.3g} times λ{k}"
    elif (best["conductance_gap"] or 0) >= _CLEAR_GAP:
        reason = (
            f"most clusters hold together at least {best['conductance_gap']:.3g} times as well as they join a neighbour"
        )
    else:
        reason = f"no gap is clear, and no scale that beats chance has a higher modularity: {best['modularity']:.2f}"
    others = ", ".join(f"{other['k']:,} (modularity {other['modularity']:.2f})" for other in candidates[1:])
    return f"Chose k = {k:,}: {reason}." + (f" Runners-up: {others}." if others else "")
