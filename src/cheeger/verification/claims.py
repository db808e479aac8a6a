"""Every claim of a saved result, checked against the graph."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from cheeger.clustering.result import Clustering
from cheeger.clustering.summary import shown_name
from cheeger.cuts.branches import SUBSTANTIAL
from cheeger.cuts.routing import rooted_flows
from cheeger.cuts.tighten import goal_of, round_budget
from cheeger.graph.blocks import single_block
from cheeger.graph.core import as_graph
from cheeger.graph.csr import INDEX, Csr
from cheeger.graph.wording import counted
from cheeger.io.saved import Source, checksum, completed_graph, read_document, restore, saved_order, to_document
from cheeger.runtime.progress import announce
from cheeger.runtime.threads import serial_blas
from cheeger.verification.bounds import ENUMERATED, FALSE, TRUE, UNKNOWN, Clock, check_conductances, check_eigenvalue
from cheeger.verification.flows import check_flows
from cheeger.verification.links import are_bottlenecks

TOLERANCE = 1e-9  # Relative. Sums taken in another order differ by far less.
_PROMISED_FAILURE = 1e-9
_SLACK = 1e-12  # A side of exactly the least share counts, whatever the rounding.
_PATIENCE = 4  # Times the most rounds that the prover could have made. Rounding may change its course.
_NAMED = 5  # Clusters named for each kind of problem.


@dataclass
class Verification:
    """What `verify` found. It is true only if every claim was checked and holds."""

    problems: list[str] = field(default_factory=list)
    not_checked: list[str] = field(default_factory=list)
    clusters: int = 0
    bounds_confirmed: int = 0

    @property
    def status(self) -> str:
        """One of "verified", "rejected" and "not checked"."""
        return "rejected" if self.problems else "not checked" if self.not_checked else "verified"

    @property
    def ok(self) -> bool:
        return self.status == "verified"

    def __bool__(self) -> bool:
        return self.ok

    def lines(self) -> list[str]:
        """Return the verdict, then one line for each problem and each thing not checked."""
        found = f"the figures of {counted(self.clusters, 'cluster')} are right, and "
        found += f"the checker proved {counted(self.bounds_confirmed, 'lower bound')} again"
        verdict = f"Verified: {found}." if self else f"Incomplete: {found}, but some claims were not checked."
        return [
            f"Rejected: {counted(len(self.problems), 'problem')}." if self.problems else verdict,
            *(f"Problem: {problem}." for problem in self.problems),
            *(f"Not checked: {claim}." for claim in self.not_checked),
        ]

    def to_dict(self) -> dict[str, Any]:
        return {"status": self.status, **asdict(self)}

    def __repr__(self) -> str:
        return "\n".join(self.lines())


@serial_blas()
def verify(graph: Any, result: Source | Clustering, *, budget: float = 600.0) -> Verification:
    """Recompute every figure of a result, and prove each of its lower bounds again with fresh randomness.

    `result` is the path of a saved result, its document, or a `Clustering`. Bounds that are still open after `budget`
    seconds are reported as not checked. A false bound passes with probability under 1e-9. An altered result, or one
    for another graph, is rejected; only a file that is no saved result at all raises `ValueError`.
    """
    if not budget >= 0:
        raise ValueError(f"budget is a number of seconds, at least 0; got {budget}")
    clock = Clock(budget)
    document = to_document(result) if isinstance(result, Clustering) else read_document(result)
    graph = completed_graph(document, as_graph(graph))
    try:
        claims = restore(document, graph)
    except ValueError as error:
        return Verification([str(error)])
    found = Verification(clusters=claims.k)
    if document.get("checksum") != checksum(document):
        found.problems.append("the result was edited after it was saved: its checksum does not match")

    announce("Recomputing the figures")
    adjacency = graph.to_scipy()
    adjacency.data /= adjacency.data.max(initial=0)
    labels, lower, entries = claims.labels, claims.inside_lower, adjacency.tocoo()
    inner = _part_of(entries, (labels[entries.row] == labels[entries.col]) & (labels[entries.row] >= 0))
    mass = (adjacency if claims.keep_degrees else inner).sum(axis=1)
    found.problems += _wrong_figures(claims, document["clusters"], entries, inner, mass)
    if not found.problems and any("weakest_link" in record for record in document["clusters"]):
        saved = (record.get("weakest_link") for record in document["clusters"])
        links = np.array([link if type(link) in (int, float) else np.nan for link in saved], float)
        if len(wrong := claims.cluster_names[~are_bottlenecks(claims, links, TOLERANCE)]):
            found.problems.append(f"cluster {shown_name(wrong[0])}: its weakest link is not as saved")

    announce("Proving the lower bounds again")
    verdicts = _check_lower_bounds(claims, inner, mass, saved_order(document, graph), clock)
    found.bounds_confirmed = int((verdicts == TRUE).sum())
    found.problems += _each(claims, (verdicts == FALSE) & ~np.isnan(lower), "the lower bound {} is refuted", lower)
    if (unknown := verdicts == UNKNOWN).any():
        names = ", ".join(map(shown_name, claims.cluster_names[unknown][:_NAMED]))
        bound = f"{counted(int(unknown.sum()), 'lower bound')} (cluster {names}{', ...' * int(unknown.sum() > _NAMED)})"
        found.not_checked.append(f"{bound}, {clock.excuse()}")

    if (floor := claims.details.get("outside_floor")) is not None:
        announce("Proving the floor under outside conductance again")
        verdict = _check_floor(claims, floor, adjacency, clock)
        if verdict == FALSE:
            found.problems.append(f"the floor {floor!r:.40} under outside conductance is refuted")
        elif verdict == UNKNOWN:
            found.not_checked.append(f"the floor under outside conductance, {clock.excuse()}")
    return found


def _check_lower_bounds(
    claims: Clustering, inner: sp.csr_array, mass: np.ndarray, order: np.ndarray, clock: Clock
) -> np.ndarray:
    """Return a verdict on each cluster's lower bound.

    If the components besides a cluster's heaviest hold a mass D below the least side F, a bound t for that component's
    cuts with sides of F - D gives t (1 - D / F) for the cluster.
    """
    labels, lower, k = claims.labels, claims.inside_lower, claims.k
    pieces = connected_components(inner, directed=False)[1]
    by_weight = np.lexsort((np.bincount(pieces, mass)[pieces], labels))
    heaviest = np.zeros(k + 1, int)
    heaviest[labels[by_weight]] = pieces[by_weight]
    in_giant = (pieces == heaviest[labels]) & (labels >= 0)
    sizes = np.bincount(labels[in_giant], minlength=k)
    least = claims.min_side * (1 - _SLACK) * np.bincount(labels + 1, mass, k + 1)[1:]
    strays = np.bincount(labels + 1, mass * ~in_giant, k + 1)[1:]
    whole = (sizes == claims.sizes) | (strays < least)

    verdicts = np.where((lower == 0) | (whole & (sizes == 1) & (lower <= 1)), TRUE, FALSE)
    is_open = whole & (sizes > 1) & (lower > 0) & (lower <= claims.inside_upper * (1 + TOLERANCE))
    discounts = 1 - np.divide(strays, least, out=np.zeros(k), where=strays < least)
    bounds = lower * (1 - TOLERANCE) / np.maximum(discounts, 1e-300)
    floors = least - strays
    by_flow = is_open & claims.brackets.by_flow & (sizes > ENUMERATED)

    def gathered(chosen: np.ndarray) -> tuple[np.ndarray, sp.csr_array, np.ndarray]:
        """Return those clusters by ascending size, and their giants along a diagonal."""
        vertices = order[(in_giant & np.append(chosen, False)[labels])[order]]
        vertices = vertices[np.lexsort((labels[vertices], sizes[labels[vertices]]))]
        return np.flatnonzero(chosen)[np.argsort(sizes[chosen], kind="stable")], _edges(inner, vertices), mass[vertices]

    which, edges, masses = gathered(is_open & ~by_flow)
    verdicts[which] = check_conductances(edges, masses, sizes[which], bounds[which], floors[which], clock)

    which, edges, masses = gathered(by_flow)
    verdicts[which] = UNKNOWN
    with contextlib.suppress(TimeoutError):
        for i, stop in zip(which, np.cumsum(sizes[which]), strict=True):
            rows = slice(stop - sizes[i], stop)
            giant = edges[rows, rows]
            flows = _ask_prover(giant, masses[rows], floors[i], claims.effort)
            verdicts[i] = check_flows(giant, masses[rows], floors[i], bounds[i], flows, clock)
    return verdicts


def _ask_prover(edges: sp.csr_array, mass: np.ndarray, floor: float, effort: float) -> Iterator[Any]:
    csr = Csr(edges.indptr.astype(INDEX), edges.indices.astype(INDEX), edges.data.copy(), mass.copy())
    most = round_budget(single_block(csr), goal_of(max(effort, 1.0), 1, np.zeros(1)).effort)[0]
    return islice(rooted_flows(csr, floor), _PATIENCE * most)


def _wrong_figures(
    claims: Clustering, records: list[Mapping[str, Any]], entries: sp.coo_array, inner: sp.csr_array, mass: np.ndarray
) -> Iterator[str]:
    labels, side, lower, upper = claims.labels, claims.brackets.side, claims.inside_lower, claims.inside_upper

    def totals(per_vertex: np.ndarray) -> np.ndarray:
        return np.bincount(labels + 1, per_vertex, claims.k + 1)[1:]

    def ratio(cut: np.ndarray, volume: np.ndarray) -> np.ndarray:
        return cut / np.where(cut > 0, volume, 1)

    def differences(key: str, actual: np.ndarray) -> Iterator[str]:
        saved = np.fromiter((record.get(key) for record in records), object, len(records))
        wrong = saved != actual
        if actual.dtype == float:
            wrong = ~np.isclose(saved.astype(float), actual, rtol=TOLERANCE, atol=0)
        return _each(claims, wrong, f'"{key}" is saved as {{}}, but is {{}}', saved, actual)

    def measure(cut: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
        """Return each cut's conductance, and whether both its sides have vertices and that share of the volume."""
        smaller = np.minimum(totals(mass * cut), totals(mass * ~cut))
        counts = (totals(cut) > 0) & (totals(~cut) > 0) & (smaller >= share * (1 - TOLERANCE) * totals(mass))
        return ratio(totals(cut * (inner @ ~cut)), smaller), counts

    sizes = totals(np.ones(len(labels))).astype(int)
    yield from differences("size", sizes)
    leaving = _part_of(entries, labels[entries.row] != labels[entries.col]).sum(axis=1)
    yield from differences("outside", ratio(totals(leaving), totals(entries.sum(axis=1))))
    conductances, counts = measure(side, claims.min_side)
    uncut = (totals(side) == 0) & ((sizes == 1) | (claims.min_side > 0))
    yield from _each(claims, ~counts & ~uncut, "the weakest cut has an empty side, or one too small to count")
    yield from differences("inside_upper", np.where(uncut, 1, conductances))
    if (splits := claims.brackets.splits) is not None:
        conductances, counts = measure(splits.side, SUBSTANTIAL)
        claimed = np.isfinite(splits.conductance)
        wrong = claimed & ~(counts & np.isclose(splits.conductance, conductances, rtol=TOLERANCE, atol=0))
        yield from _each(claims, wrong, "the splitting cut is not as sparse or as substantial as it is said to be")
        yield from differences("verdict", claims.verdicts.astype(object))
    status = np.full(claims.k, None)
    if (threshold := claims.threshold) is not None:
        status = np.select([lower >= threshold, upper < threshold], ["certified", "weak"], "undecided").astype(object)
    yield from differences("status", status)

    failure, randomised = claims.failure_probability, (~claims.exact & (lower > 0)).any()
    if not 0 <= failure <= _PROMISED_FAILURE * (1 + TOLERANCE):
        yield f"the failure probability {failure:g} is not between 0 and {_PROMISED_FAILURE:g}"
    elif randomised and failure == 0:
        yield "the failure probability is 0, although some lower bounds are not exact"


def _check_floor(claims: Clustering, floor: Any, adjacency: sp.csr_array, clock: Clock) -> int:
    """Check that `floor` is at most λk / 2, leaving out the components in which no vertex is assigned."""
    if type(floor) not in (int, float) or not 0 <= floor <= 1:
        return FALSE
    if floor == 0:
        return TRUE
    pieces, degrees = connected_components(adjacency, directed=False)[1], adjacency.sum(axis=1)
    vertices = np.flatnonzero(np.isin(pieces, pieces[claims.labels >= 0]))
    pieces = np.unique(pieces[vertices], return_inverse=True)[1]
    if claims.k <= pieces.max(initial=0) + 1:
        return FALSE  # Each component has an eigenvalue 0.
    mass = np.where(degrees > 0, degrees, 1)[vertices]
    with contextlib.suppress(TimeoutError, FloatingPointError, MemoryError):
        return check_eigenvalue(_edges(adjacency, vertices), mass, pieces, claims.k, 2 * floor * (1 - TOLERANCE), clock)
    return UNKNOWN


def _part_of(entries: sp.coo_array, keep: np.ndarray) -> sp.csr_array:
    return sp.csr_array((entries.data[keep], (entries.row[keep], entries.col[keep])), shape=entries.shape)


def _edges(matrix: sp.csr_array, vertices: np.ndarray) -> sp.csr_array:
    """Return the subgraph on `vertices`, in their order and without loops."""
    entries = matrix[vertices][:, vertices].tocoo()
    return _part_of(entries, entries.row != entries.col)


def _each(claims: Clustering, wrong: np.ndarray, message: str, *columns: np.ndarray) -> Iterator[str]:
    """Yield `message` for the first few clusters of the mask `wrong`, filled in from `columns`."""
    clusters = np.flatnonzero(wrong)
    for i in clusters[:_NAMED]:
        more = (
            f" (and likewise in {len(clusters) - _NAMED:,} more)" if i == clusters[:_NAMED][-1] < clusters[-1] else ""
        )
        values = (shown_name(column[i]) for column in columns)
        yield f"in cluster {shown_name(claims.cluster_names[i])}, {message.format(*values)}{more}"
