"""Every claim of a saved result, checked against the graph."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from cheeger.clustering.result import Clustering
from cheeger.clustering.summary import shown_name
from cheeger.graph.core import as_graph
from cheeger.graph.wording import counted
from cheeger.io.saved import Source, checksum, read_document, restore, to_document
from cheeger.runtime.progress import announce
from cheeger.runtime.threads import serial_blas
from cheeger.verification.bounds import FALSE, TRUE, UNKNOWN, Clock, check_conductances, check_eigenvalue

TOLERANCE = 1e-9  # Relative. Sums taken in another order differ by far less.
_PROMISED_FAILURE = 1e-9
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
    clock, graph = Clock(budget), as_graph(graph)
    document = to_document(result) if isinstance(result, Clustering) else read_document(result)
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

    announce("Proving the lower bounds again")
    connected = _connected(inner, labels, claims.k)
    verdicts = np.where((lower == 0) | ((claims.sizes == 1) & (lower == 1)), TRUE, FALSE)
    open_bounds = connected & (claims.sizes > 1) & (lower > 0) & (lower <= claims.inside_upper * (1 + TOLERANCE))
    order = np.flatnonzero(open_bounds)[np.argsort(claims.sizes[open_bounds], kind="stable")]
    vertices = np.flatnonzero(np.append(open_bounds, False)[labels])
    vertices = vertices[np.lexsort((labels[vertices], claims.sizes[labels[vertices]]))]
    bounds = lower[order] * (1 - TOLERANCE)
    verdicts[order] = check_conductances(_edges(inner, vertices), mass[vertices], claims.sizes[order], bounds, clock)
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

    sizes, cut_sizes = totals(np.ones(len(labels))).astype(int), totals(side)
    yield from differences("size", sizes)
    leaving = _part_of(entries, labels[entries.row] != labels[entries.col]).sum(axis=1)
    yield from differences("outside", ratio(totals(leaving), totals(entries.sum(axis=1))))
    improper = (cut_sizes == sizes) | ((cut_sizes == 0) & (sizes > 1))
    yield from _each(claims, improper, "the weakest cut has an empty side")
    smaller = np.minimum(totals(mass * side), totals(mass * ~side))
    yield from differences("inside_upper", np.where(sizes == 1, 1, ratio(totals(side * (inner @ ~side)), smaller)))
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


def _connected(inner: sp.csr_array, labels: np.ndarray, k: int) -> np.ndarray:
    representatives = np.unique(connected_components(inner, directed=False)[1], return_index=True)[1]
    return np.bincount(labels[representatives] + 1, minlength=k + 1)[1:] == 1


def _each(claims: Clustering, wrong: np.ndarray, message: str, *columns: np.ndarray) -> Iterator[str]:
    """Yield `message` for the first few clusters of the mask `wrong`, filled in from `columns`."""
    clusters = np.flatnonzero(wrong)
    for i in clusters[:_NAMED]:
        more = (
            f" (and likewise in {len(clusters) - _NAMED:,} more)" if i == clusters[:_NAMED][-1] < clusters[-1] else ""
        )
        values = (shown_name(column[i]) for column in columns)
        yield f"in cluster {shown_name(claims.cluster_names[i])}, {message.format(*values)}{more}"
