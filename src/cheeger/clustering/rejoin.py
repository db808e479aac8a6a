"""Merging fragments back wherever the union is still expected to certify."""

import numpy as np

from cheeger.cuts.batch import BATCHED_SIZE, ENUMERATED_SIZE
from cheeger.cuts.bracket import Settings, forecast
from cheeger.graph.blocks import split
from cheeger.graph.contract import contract
from cheeger.graph.csr import LABEL, Csr
from cheeger.runtime.jit import kernel
from cheeger.runtime.progress import announce

_TRIAL_BUDGET = 30 * BATCHED_SIZE  # A cluster stops trying once the unions that it tried add up to this many vertices.
_TRIAL_EFFORT = 0.25  # Most trials fail, and one that passes with fewer rounds passes with all.


def rejoin(csr: Csr, loops: np.ndarray | None, labels: np.ndarray, demand: Settings) -> np.ndarray:
    """Return a coarsening of `labels`, which must label every vertex. Some numbers fall out of use.

    Each round tests a matching of the heaviest untested pairs, all in one batch.
    """
    count = int(labels.max()) + 1
    quotient, sizes = contract(csr, labels, count), np.bincount(labels)
    owners, wasted, failed = np.arange(count, dtype=LABEL), np.zeros(count), np.empty(0, np.int64)
    trial = demand._replace(effort=_TRIAL_EFFORT * demand.effort)
    while True:
        announce("Merging fragments")
        a, b, weights = _plausible_pairs(quotient, sizes, loops is not None, demand)
        keys = (a * count + b) * 1009 + (sizes[a] + sizes[b]) % 1009  # A pair is new again once either side has grown.
        untested = np.flatnonzero(~np.isin(keys, failed) & (np.maximum(wasted[a], wasted[b]) < _TRIAL_BUDGET))
        if len(untested) == 0:
            return owners[labels]
        untested = untested[np.argsort(-weights[untested], kind="stable")]
        union, picked = np.full(count, -1, LABEL), np.empty(count, np.int64)
        picked = untested[picked[: _match(a[untested], b[untested], union, picked)]]
        passes = forecast(split(csr, union[owners][labels], len(picked), loops), trial).lower >= demand.phi
        won, lost = picked[passes], picked[~passes]
        failed = np.r_[failed, keys[lost]]
        wasted[a[picked]] += sizes[a[picked]] + sizes[b[picked]]
        wasted[b[lost]] += sizes[b[lost]] * 2
        if len(won):
            merged = np.arange(count, dtype=LABEL)
            merged[b[won]] = a[won]
            sizes[a[won]] += sizes[b[won]]
            wasted[a[won]] = np.maximum(wasted[a[won]], wasted[b[won]])
            owners, quotient = merged[owners], contract(quotient, merged, count)


def _plausible_pairs(quotient: Csr, sizes: np.ndarray, induced: bool, demand: Settings) -> tuple[np.ndarray, ...]:
    """Return the neighbouring pairs a < b and their weights, except where the seam itself would refute the union."""
    a, b = np.repeat(np.arange(quotient.n), np.diff(quotient.indptr)), quotient.indices.astype(np.int64)
    a, b, weights = a[a < b], b[a < b], quotient.weights[a < b]
    inner = np.maximum(quotient.mass - quotient.degrees(), 0) if induced else quotient.mass
    first, second = inner[a] + induced * weights, inner[b] + induced * weights
    spectral = weights * (1 / first + 1 / second) / 2
    sharp = (sizes[a] + sizes[b] <= ENUMERATED_SIZE) | (demand.effort > 0)
    bound = np.where(sharp, weights / np.minimum(first, second), spectral)
    order = np.lexsort((b, a))
    order = order[bound[order] >= demand.phi * (1 - 1e-9)]
    return a[order], b[order], weights[order]


@kernel
def _match(a: np.ndarray, b: np.ndarray, union: np.ndarray, picked: np.ndarray) -> int:
    count = 0
    for pair in range(len(a)):
        if union[a[pair]] < 0 and union[b[pair]] < 0:
            union[a[pair]] = union[b[pair]] = count
            picked[count] = pair
            count += 1
    return count
