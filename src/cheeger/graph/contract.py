"""Contraction: groups of vertices become single vertices."""

import numpy as np

from cheeger.graph.blocks import group_by, grouped, join_pieces, prefetch_row
from cheeger.graph.csr import INDEX, LABEL, Csr
from cheeger.runtime.jit import driver_subroutine, kernel, signed
from cheeger.runtime.threads import pieces, run_all


def contract(csr: Csr, groups: np.ndarray, count: int) -> Csr:
    """Merge each of the groups 0 to `count` - 1. Masses and parallel edges add up; inner edges vanish."""
    groups = groups.astype(LABEL, copy=False)
    offsets, members = group_by(groups, count)
    room = np.zeros(count + 1, np.int64)
    out = Csr(np.zeros(count + 1, INDEX), np.empty(0, INDEX), np.empty(0), np.zeros(count))
    _measure_groups(csr, groups, room, out.mass)
    rows = pieces(room)
    # A row of the result has fewer than `count` arcs, which is the tighter bound when there are few groups.
    begins = np.cumsum(
        [0] + [min(room[stop] - room[start], (stop - start) * count) + 1 for start, stop in rows]
    ).tolist()
    out = Csr(out.indptr, np.empty(begins[-1], INDEX), np.empty(begins[-1]), out.mass)

    def merge(piece: int) -> int:
        return _merge_rows(*rows[piece], begins[piece], csr, groups.view(INDEX), offsets, members, np.zeros(count), out)

    ends = run_all(merge, range(len(rows)))
    return join_pieces(out, rows, begins[:-1], ends)


@driver_subroutine
def contracted(csr: Csr, groups: np.ndarray, count: int) -> Csr:
    """`contract`, for drivers."""
    offsets, members = grouped(groups, count)
    arcs_before = np.zeros(count + 1, np.int64)
    mass = np.zeros(count)
    _measure_groups(csr, groups, arcs_before, mass)
    room = min(arcs_before[count], count * count) + 1
    out = Csr(np.zeros(count + 1, INDEX), np.empty(room, INDEX), np.empty(room), mass)
    _merge_rows(signed(0), count, signed(0), csr, groups.view(INDEX), offsets, members, np.zeros(count), out)
    return out


@kernel
def _measure_groups(csr: Csr, groups: np.ndarray, arcs_before: np.ndarray, group_mass: np.ndarray) -> None:
    indptr, _, _, mass = csr
    for u in range(len(mass)):
        arcs_before[groups[u] + 1] += indptr[u + 1] - indptr[u]
        group_mass[groups[u]] += mass[u]
    for group in range(len(group_mass)):
        arcs_before[group + 1] += arcs_before[group]


@kernel
def _merge_rows(
    start: int,
    stop: int,
    slot: int,
    csr: Csr,
    groups: np.ndarray,
    offsets: np.ndarray,
    members: np.ndarray,
    totals: np.ndarray,
    out: Csr,
) -> int:
    indptr, indices, weights, _ = csr
    out_indptr, out_indices, out_weights, _ = out
    for group in range(start, stop):
        first = slot
        totals[group] = 1.0  # Looks already listed, which drops the inner edges.
        for member in range(offsets[group], offsets[group + 1]):
            u = members[member]
            prefetch_row(csr, members, member)
            for arc in range(indptr[u], indptr[u + 1]):
                neighbor = groups[indices[arc]]
                total = totals[neighbor]
                out_indices[slot] = neighbor
                slot += total == 0.0
                totals[neighbor] = total + weights[arc]
        for arc in range(first, slot):
            out_weights[arc] = totals[out_indices[arc]]
            totals[out_indices[arc]] = 0.0
        totals[group] = 0.0
        out_indptr[group + 1] = slot
    return slot
