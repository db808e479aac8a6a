"""Algorithm 3 of Oveis Gharan and Trevisan, "Partitioning into Expanders", as corrected in docs/theory.md."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from cheeger.clustering.assess import assess
from cheeger.clustering.inside import inside_bounds
from cheeger.clustering.moves import CORE_OUT, FRINGE_IN, Search
from cheeger.clustering.result import Clustering
from cheeger.cuts.bracket import FAILURE_PROBABILITY, checked_settings
from cheeger.errors import ConvergenceError
from cheeger.graph.blocks import components
from cheeger.graph.core import Graph, as_graph
from cheeger.linalg.spectrum import component_engines
from cheeger.runtime.arguments import whole_number
from cheeger.runtime.progress import announce
from cheeger.runtime.threads import checkpoint, serial_blas

STEPS = ("move_fringe", "split_core", "shrink_core", "split_fringe", "move_swept_fringe")


@serial_blas()
def expander_partition(g: Any, k: int, *, certify: bool = True, effort: float = 1.0, seed: int = 0) -> Clustering:
    """Return fewer than k parts that meet the bounds of the paper's Theorem 1.6. Isolated vertices get label -1.

    Each part has inside conductance at least (λk / 140k²)² / 4 and outside conductance at most 55 k³ sqrt(λ(k-1)).
    `details` holds those promises beside what was achieved. The constants are so cautious that a connected graph stays
    whole unless λk > 70 k² λ2; to cluster a graph, use `partition`.

    With `effort` above 0, the steps take improved cuts, each within a proved factor c of its part's best. The inside
    conductance is then at least (λk / 140k²) / c, with no square; `details` has that promise too.

    >>> expander_partition(np.ones((5, 5)) - np.eye(5), 3).k
    1
    """
    settings = checked_settings(certify, seed, effort)
    graph = as_graph(g)
    if (active := int(np.count_nonzero(graph.csr.mass))) < 2:
        raise ValueError("the graph needs at least two vertices with edges")
    k = whole_number(k, "k", 2, active, "the number of vertices with edges")
    count, labels = components(graph.csr, np.where(graph.csr.mass > 0, 0, -1))[:2]
    if count >= k:
        raise ValueError(f"the theorem needs λk > 0, but the graph has {count:,} components; use k > {count:,}")
    announce("Finding eigenvalues")
    previous, last = _last_eigenvalues(graph, k - count, seed)
    search, (rho, sweep_goal) = (
        Search(graph.csr, labels, seed=seed, effort=settings.effort),
        thresholds(k, previous, last),
    )
    announce("Moving vertices")
    steps = take_steps(search, k, rho, sweep_goal)
    failure = FAILURE_PROBABILITY / 2
    result = assess(graph, search.labels, settings, method="expander_partition", cores=search.cores, failure=failure)
    # The paper's remark on ARV, with the bracket in place of an approximation algorithm.
    kept_degrees = inside_bounds(graph, search.labels, True, settings, failure) if certify else None
    factor = math.inf
    if kept_degrees is not None and kept_degrees.lower.min() > 0:
        factor = float((search.sweep_values / kept_degrees.lower).max())
        risk = result.failure_probability + kept_degrees.failure_probability
        result = replace(result, bracket_source=result.brackets._replace(failure_probability=risk))
    details = {
        "k": k,
        "lambda_k": last,
        "lambda_k_minus_1": previous,
        "promised_inside": sweep_goal**2 / 4,
        "cut_factor": factor if factor < math.inf else None,
        "promised_inside_by_factor": sweep_goal / factor if factor < math.inf else None,
        "promised_outside": 55 * k**3 * math.sqrt(previous),
        "achieved_inside": float(result.inside_lower.min()) if certify else None,
        "achieved_outside": float(result.outside.max()),
        "steps": steps,
    }
    return replace(result, details={**result.details, **details}, notes=(*result.notes, *_notes(details, result.k)))


def _last_eigenvalues(graph: Graph, positive: int, seed: int) -> tuple[float, float]:
    """Return the last two of the lowest `positive` nonzero eigenvalues, where a missing one is exactly 0."""
    engines = (engine for _, engine in component_engines(graph))
    values = [engine.eigenpairs(min(positive, engine.csr.n - 1), seed=seed).values for engine in engines]
    ascending = np.sort(np.concatenate([[0.0], *values]))
    return float(ascending[positive - 1]), float(ascending[positive])


def thresholds(k: int, previous: float, last: float) -> tuple[float, float]:
    """Return the paper's rho, which limits the cores' φ, and its φ_in, given λ(k-1) and λk."""
    return min(last / 10, 20 * k**2 * math.sqrt(previous)), last / (140 * k**2)


def take_steps(search: Search, k: int, rho: float, sweep_goal: float) -> dict[str, int]:
    """Take the first step that applies until no part has a sweep cut under `sweep_goal`. Count the steps by kind."""
    steps = dict.fromkeys(STEPS, 0)
    for _ in range(4 * k * (search.csr.n + search.csr.arcs)):  # Unweighted graphs provably need fewer.
        checkpoint()
        if search.move((search.labels >= 0) & ~search.cores):
            steps["move_fringe"] += 1
            continue
        search.sweep()
        if search.sweep_values.min() >= sweep_goal:
            return steps
        part = int(search.sweep_values.argmin())
        quarters, members = search.quarters(), search.labels == part
        # A k-th core this good would contradict λk, so the first test matters only if λk was far off.
        cheap = (search.count < k - 1) & (quarters.split_costs[:, part] <= rho * (1 + 1 / k) ** (search.count + 1))
        if cheap[0]:
            search.split_off(members & (quarters.kinds == CORE_OUT))
            steps["split_core"] += 1
        elif quarters.weak(1 / k)[part]:
            search.shrink(quarters, np.arange(search.count) == part)
            steps["shrink_core"] += 1
        elif cheap[1]:
            search.split_off(members & (quarters.kinds == FRINGE_IN))
            steps["split_fringe"] += 1
        elif search.move(members & (quarters.kinds == FRINGE_IN)):
            steps["move_swept_fringe"] += 1
        else:
            raise ConvergenceError("no step of the local search applies, so the eigenvalues were not accurate enough")
    raise ConvergenceError("the local search did not end within its bound on the number of steps")


def _notes(details: dict[str, Any], parts: int) -> list[str]:
    inside = details["achieved_inside"]
    notes = [
        f"With k = {details['k']}, the theorem promises outside conductance at most {details['promised_outside']:.3g} "
        f"(achieved: {details['achieved_outside']:.3g}) and inside conductance at least "
        f"{details['promised_inside']:.3g} ({'not checked' if inside is None else f'certified: {inside:.3g}'})."
    ]
    if details["cut_factor"] is not None:
        notes.append(
            f"Each part's cut is within a factor {details['cut_factor']:.3g} of its best, so the paper's remark on ARV "
            f"promises inside conductance at least {details['promised_inside_by_factor']:.3g}."
        )
    if parts == 1:
        notes.append(
            "The whole graph is a single part, as is usual with the paper's constants: it splits only if "
            "λk > 70 k² λ2. Use partition to find clusters."
        )
    return notes
