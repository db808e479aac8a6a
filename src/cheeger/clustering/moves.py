"""The local search of Oveis Gharan and Trevisan, "Partitioning into Expanders".

Each part P holds a core B. A core shrinks only if its conductance does not rise (the paper's Algorithm 1), and vertices
outside the cores, the fringe, move only if the total cut falls (Algorithm 2). Here φ(S) is cut(S) / mass(S).
"""

from typing import NamedTuple

import numpy as np

from cheeger.cuts.bracket import Settings, bracket
from cheeger.cuts.measures import leaks_and_degrees, part_totals
from cheeger.cuts.sweep import sweep_profile
from cheeger.graph.blocks import components, group_by, split, subgraph
from cheeger.graph.csr import INDEX, LABEL, Csr
from cheeger.linalg.engine import Engine
from cheeger.runtime.jit import kernel
from cheeger.runtime.threads import checkpoint

_MARGIN = 1e-12  # A move must gain more than rounding could.
_ARCS_PER_CALL = 50_000_000


def settle(
    csr: Csr, labels: np.ndarray, cores: np.ndarray | None = None, *, sweeps: bool = True, keep_bulk: bool = False,
    pinned: np.ndarray | None = None, seed: int = 0,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    """Apply the paper's moves until none applies, and return new (labels, cores).

    Label -1 is left alone, no part is emptied, and `cores` default to the parts. Neither any core's φ nor the total cut
    rises, and afterwards φ(P) <= (k - 1) φ(B) if every vertex is labelled.

    With `sweeps`, each part's sweep cut is tried too, which leaves the parts of a connected graph connected. It also
    shrinks a core to an appendage that is much better separated than the part, after which the rest of the part may
    join a neighbour. `keep_bulk` forbids that: a core then drops only its lighter side, so a part stays disconnected if
    its smaller component is the better one. Without `sweeps` the cost is about one pass over the edges, and a part may
    come apart; whole parts can then be `pinned`, so that they lose no vertex.
    """
    search = Search(csr, labels, cores, seed)
    if pinned is not None:
        search.pinned = pinned
    if sweeps and search.count:
        search.settle(keep_bulk)
    else:
        search.settle_vertices()
    return search.labels, search.cores


def grow(csr: Csr, r: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Return the (labels, cores) of r settled parts, made from one part by the cheapest split each time.

    Every core has φ <= 54 r^2 sqrt(λr). Isolated vertices get label -1. Each split costs a few eigensolves.
    """
    if not 1 <= r <= (most := np.count_nonzero(csr.mass)):
        raise ValueError(f"the number of parts must be from 1 to {most}, the number of vertices with an edge; got {r}")
    search = Search(csr, np.where(csr.mass > 0, 0, -1), seed=seed)
    bisections: dict[int, tuple[np.ndarray, np.ndarray, float]] = {}
    while search.count < r:
        search.settle()
        quarters, (offsets, grouped) = search.quarters(), group_by(search.labels, search.count)
        for part in range(search.count):
            members = grouped[offsets[part] : offsets[part + 1]]
            if part not in bisections or not np.array_equal(bisections[part][0], members):
                bisections[part] = members, *_bisect(csr, search.labels == part, search.side[members], seed)
        costs = np.vstack([quarters.split_costs, [bisections[part][2] for part in range(search.count)]])
        way, part = divmod(int(costs.argmin()), search.count)
        if way < 2:
            search.split_off((search.labels == part) & (quarters.kinds == (CORE_OUT, FRINGE_IN)[way]))
        else:
            members, half, _ = bisections[part]
            search.cores[members] = True
            search.split_off(members[half])
    search.settle()
    return search.labels, search.cores


def _bisect(csr: Csr, part: np.ndarray, side: np.ndarray, seed: int) -> tuple[np.ndarray, float]:
    """Return the half of `part`, as a mask of its vertices, that makes the larger φ of the two least, and that φ.

    The candidates are the thresholds of `side` and of the Fiedler vectors of G{P} and G[P].
    """
    inner = subgraph(csr, part)
    if inner.n == 1:
        return side, np.inf
    degrees, vectors = inner.degrees(), [side.astype(float)]
    if components(inner).count == 1:
        vectors += [Engine(graph).eigenpairs(1, 1e-3, seed)[1][:, 0] for graph in (inner, inner.with_mass(degrees))]
    leaks = leaks_and_degrees(csr, part)[0]
    best, least = np.zeros(inner.n, bool), np.inf
    for vector in vectors:
        order, cuts, masses = sweep_profile(inner, vector)
        ordered = leaks[part][order]
        rest_leaks, rest_masses = (np.cumsum(values[:0:-1])[::-1] for values in (ordered, inner.mass[order]))
        costs = np.maximum((cuts + np.cumsum(ordered[:-1])) / masses, (cuts + rest_leaks) / rest_masses)
        if costs.min() < least:
            best[:], least = False, float(costs.min())
            best[order[: costs.argmin() + 1]] = True
    return best, least


def outside_conductance(cuts: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """Return φ, which is infinite for a set without mass."""
    return np.divide(cuts, masses, out=np.full(masses.shape, np.inf), where=masses > 0)


class Quarters(NamedTuple):
    """How each part's sweep cut S divides it (the paper's Figure 3). S is the side with at most half of the core."""

    kinds: np.ndarray  # Per vertex: one of the four constants below.
    masses: np.ndarray  # This and the next two have a row per kind and a column per part.
    across: np.ndarray  # Weight to the other half of the core.
    leaving: np.ndarray  # Weight to anywhere else outside the quarter.

    @property
    def phi(self) -> np.ndarray:
        return outside_conductance(self.across + self.leaving, self.masses)

    @property
    def split_costs(self) -> np.ndarray:
        """The worst φ of the new cores if CORE_OUT (row 0) or FRINGE_IN (row 1) becomes a part of its own."""
        phi = self.phi
        return np.stack([phi[:2].max(axis=0), phi[FRINGE_IN]])

    def weak(self, epsilon: float) -> np.ndarray:
        """Whether the halves of each core are tied to each other much less than one of them is to the outside."""
        halves = self.masses[:2]
        shares = np.divide(halves, halves.sum(axis=0), out=np.zeros(halves.shape), where=halves > 0)
        pull = (shares[::-1] * self.leaving[:2]).max(axis=0)
        return (halves > 0).all(axis=0) & (self.across[CORE_IN] <= epsilon / 3 * pull)


CORE_IN, CORE_OUT, FRINGE_IN, FRINGE_OUT = range(4)  # B & S, B - S, S - B, and the rest of the part


class Search:
    """Parts, their cores, and the moves on them. A method that returns a bool says whether it changed anything."""

    def __init__(
        self, csr: Csr, labels: np.ndarray, cores: np.ndarray | None = None, seed: int = 0, effort: float = 0.0
    ) -> None:
        self.csr, self.seed = csr, seed
        self.effort = effort  # Above 0, each sweep cut is improved as far as flows can. The moves allow any such cut.
        self.pinned = np.zeros(csr.n, bool)  # Vertices that never leave their core singly.
        self.labels = labels.astype(LABEL)
        self.cores = self.labels >= 0 if cores is None else cores & (self.labels >= 0)
        self.count = int(self.labels.max()) + 1
        self.side = np.zeros(csr.n, bool)  # One side of each part's last sweep cut.
        self.sweep_values = np.ones(self.count)  # Its conductance in G{P}.
        self._swept: np.ndarray | None = None  # The labels that those cuts belong to.
        self._stale = np.zeros(0, bool)  # The parts whose sweep was put off.

    def settle(self, keep_bulk: bool = False) -> None:
        self.settle_vertices()
        while True:
            checkpoint()
            # An outdated sweep cut still gives valid moves, so eigenvectors wait until it has none left.
            if self._shed_components(keep_bulk) or (self._swept is not None and self._use_sweeps(keep_bulk)):
                self.settle_vertices()
            elif not self.sweep(defer_large=True):
                return

    def settle_vertices(self) -> None:
        """Drop single vertices from the cores, then move fringe vertices and whole fringes, until none applies."""
        self._trim_cores()
        fringe = np.flatnonzero((self.labels >= 0) & ~self.cores).astype(INDEX)
        self._move(np.zeros(1, np.int64), fringe, singles=fringe)
        while self._move(*group_by(self.labels, self.count, fringe), singles=fringe):
            checkpoint()

    def move(self, mask: np.ndarray) -> bool:
        """Move each part's share of `mask`, as one set, to the part that it is tied to most. No core may move."""
        return self._move(*group_by(self.labels, self.count, np.flatnonzero(mask).astype(INDEX)))

    def shrink(self, quarters: Quarters, parts: np.ndarray) -> None:
        """Reduce the core of each part marked in `parts` to its half of lower φ, or on a tie the heavier."""
        phi = quarters.phi
        dropped = np.where(parts, np.where(phi[CORE_IN] < phi[CORE_OUT], CORE_OUT, CORE_IN), -1)
        self.cores &= quarters.kinds != dropped[self.labels]

    def split_off(self, vertices: np.ndarray) -> None:
        """Make `vertices` a new part that is all core."""
        self.labels[vertices], self.cores[vertices] = self.count, True
        self.count += 1
        self.sweep_values = np.append(self.sweep_values, 1.0)

    def sweep(self, defer_large: bool = False) -> bool:
        """Find the sweep cut of G{P} for each part P that has changed. A part of one vertex gets the value 1."""
        if self._swept is None:
            self._swept = np.full(self.csr.n, -1, LABEL)
        stale, changed = np.zeros(self.count + 1, bool), self._swept != self.labels
        stale[self._swept[changed]] = stale[self.labels[changed]] = True
        stale[: len(self._stale)] |= self._stale
        labels = np.where(self.csr.mass > 0, self.labels, -1)  # An isolated vertex would hide the real cuts.
        sizes, stale = np.bincount(labels + 1, minlength=self.count + 1)[1:], stale[:-1]
        self.side &= ~stale[labels] | (sizes[labels] > 1)
        self.sweep_values[stale & (sizes < 2)] = 1.0
        due = stale = stale & (sizes > 1)
        if defer_large and stale.any():
            # Small parts may hand pieces to a large one for many rounds, and each would cost it an eigensolve.
            due = stale & (sizes <= max(1000, 8 * np.median(sizes[stale])))
        self._swept, self._stale = self.labels.copy(), stale & ~due
        if not due.any():
            return False
        numbers = np.append(np.where(due, np.cumsum(due) - 1, -1), -1)
        blocks = split(self.csr, numbers[labels], int(due.sum()))
        found = bracket(blocks, Settings(certify=False, seed=self.seed, effort=self.effort))
        self.side[blocks.vertices], self.sweep_values[due] = found.side, found.upper
        return True

    def quarters(self) -> Quarters:
        """Measure the pieces into which its core and its last sweep cut divide each part."""
        assigned = self.labels >= 0
        halves = np.bincount(2 * self.labels[self.cores] + self.side[self.cores], self.csr.mass[self.cores],
                             2 * self.count)  # fmt: skip
        beyond = self.side == (halves[1::2] > halves[::2])[self.labels]
        kinds = (2 * ~self.cores + beyond).astype(LABEL)
        totals = np.zeros((3, 4 * self.count))
        _measure_quarters(self.csr, np.where(assigned, 4 * self.labels + kinds, -1).astype(LABEL), totals)
        return Quarters(kinds, *totals.reshape(3, self.count, 4).transpose(0, 2, 1))

    def _use_sweeps(self, keep_bulk: bool) -> bool:
        quarters = self.quarters()
        core_phi = outside_conductance(quarters.leaving[:2].sum(axis=0), quarters.masses[:2].sum(axis=0))
        shrinking = quarters.weak(1.0) & (quarters.phi[:2].min(axis=0) <= core_phi * (1 + _MARGIN))
        if keep_bulk:
            shrinking &= quarters.phi[CORE_OUT] <= quarters.phi[CORE_IN]
        self.shrink(quarters, shrinking)
        return self.move((quarters.kinds == FRINGE_IN) & ~shrinking[self.labels]) or bool(shrinking.any())

    def _shed_components(self, keep_bulk: bool) -> bool:
        """Confine each core to its best component of the part and move the others, as many sweep cuts would."""
        count, component, order = components(self.csr, np.where(self.csr.mass > 0, self.labels, -1))[:3]
        owners = np.empty(count, LABEL)
        owners[component[order]] = self.labels[order]
        if count == np.count_nonzero(np.bincount(owners)):
            return False
        cuts, masses = part_totals(self.csr, np.where(self.cores, component, -1), count)
        phi, stray = outside_conductance(cuts, masses), np.ones(count, bool)
        ranking = np.lexsort((-masses, owners) if keep_bulk else (-masses, phi, owners))
        if keep_bulk:
            core_phi = outside_conductance(np.bincount(owners, cuts), np.bincount(owners, masses))
            stray = phi * (1 + _MARGIN) >= core_phi[owners]
        stray[ranking[np.diff(owners[ranking], prepend=-1) > 0]] = False
        leaving = order[stray[component[order]]]
        shrunk = bool(self.cores[leaving].any())
        self.cores[leaving] = False
        return self._move(*group_by(component, count, leaving)) or shrunk

    def _trim_cores(self) -> None:
        csr, core_of = self.csr, np.where(self.cores, self.labels, LABEL(-1))
        stack = np.empty(csr.n, INDEX)
        leaks, degrees = leaks_and_degrees(csr, core_of)
        leaks[self.pinned] = 0.0
        while _drop_leaky(csr, core_of, leaks, degrees, np.zeros((self.count, 3)), stack):
            checkpoint()
        self.cores = core_of >= 0

    def _move(self, offsets: np.ndarray, members: np.ndarray, singles: np.ndarray | None = None) -> bool:
        """Try each group of `members`. Given `singles`, try those too, and each fringe vertex whose neighbour moves."""
        if len(members) == 0:
            return False
        frozen = np.ones(self.csr.n, bool) if singles is None else self.cores | (self.labels < 0)
        singles = members[:0] if singles is None else singles
        queue, cursor = np.empty(len(members) + len(singles) + self.csr.n, INDEX), np.array([0, 0, len(singles), 0])
        queue[: len(members)], queue[len(members) :][: len(singles)], frozen[singles] = members, singles, True
        pulls, neighbors = np.zeros(self.count + 1), np.empty(self.count + 2, LABEL)
        while _move_sets(self.csr, self.labels, offsets, queue, len(members), frozen, cursor, pulls, neighbors):
            checkpoint()
        return bool(cursor[3])


@kernel
def _drop_leaky(
    csr: Csr, core_of: np.ndarray, leaks: np.ndarray, degrees: np.ndarray, totals: np.ndarray, stack: np.ndarray
) -> bool:
    """Drop the vertices whose leaving lowers their core's φ, and return whether there were any.

    Each φ is summed afresh and then held, because subtracting from it could cancel. It only falls meanwhile, so every
    drop is justified, and the next call finds those that were missed.
    """
    indptr, indices, weights, mass = csr
    for u in range(len(mass)):
        if core_of[u] >= 0:
            totals[core_of[u], 0] += leaks[u]
            totals[core_of[u], 1] += mass[u]
            totals[core_of[u], 2] += mass[u] > 0
    dropped = False
    for root in range(len(mass)):
        core = core_of[root]
        if core < 0 or 2 * leaks[root] <= degrees[root]:
            continue
        limit = totals[core, 0] / totals[core, 1] + _MARGIN
        if 2 * leaks[root] - degrees[root] <= limit * mass[root] or totals[core, 2] < 2:
            continue
        stack[0], core_of[root], height, dropped = root, -1, 1, True
        totals[core, 2] -= 1
        while height:
            height -= 1
            u = stack[height]
            for arc in range(indptr[u], indptr[u + 1]):
                v = indices[arc]
                if core_of[v] == core:
                    leaks[v] += weights[arc]
                    if 2 * leaks[v] - degrees[v] > limit * mass[v] and totals[core, 2] > 1:
                        stack[height], core_of[v] = v, -1
                        totals[core, 2] -= 1
                        height += 1
    return dropped


@kernel
def _move_sets(
    csr: Csr, labels: np.ndarray, offsets: np.ndarray, queue: np.ndarray, ring: int, frozen: np.ndarray,
    cursor: np.ndarray, pulls: np.ndarray, neighbors: np.ndarray,
) -> bool:  # fmt: skip
    """Move sets to the parts that they are tied to most, and return whether work is left for another call.

    The sets are the groups `queue[offsets[i]:offsets[i + 1]]` and then the single vertices of the ring `queue[ring:]`,
    which every neighbour of a move joins unless it is `frozen`. `cursor` holds the next group, the ring's head and
    length, and the number of moves.
    """
    indptr, indices, weights, _ = csr
    group, head, waiting, scanned = cursor[0], cursor[1], cursor[2], 0
    while (group < len(offsets) - 1 or waiting > 0) and scanned < _ARCS_PER_CALL:
        if group < len(offsets) - 1:
            first, last = offsets[group], offsets[group + 1]
            group += 1
        else:
            first, last = ring + head, ring + head + 1
            head, waiting, frozen[queue[first]] = (head + 1) % len(labels), waiting - 1, False
        if first == last:
            continue
        home, count, terms = labels[queue[first]], 0, 0
        for place in range(first, last):
            labels[queue[place]] = -1  # Hides the set's inner edges.
        for place in range(first, last):
            for arc in range(indptr[queue[place]], indptr[queue[place] + 1]):
                slot = labels[indices[arc]] + 1
                neighbors[count] = slot
                count += pulls[slot] == 0
                pulls[slot] += weights[arc]
                terms += 1
        target, strongest = home, pulls[home + 1] * (1 + _MARGIN + terms * 2.3e-16)
        for place in range(count):
            slot = neighbors[place]
            if slot > 0 and pulls[slot] > strongest:
                target, strongest = slot - 1, pulls[slot]
            pulls[slot] = 0.0
        scanned += terms + 1
        cursor[3] += target != home
        for place in range(first, last):
            u = queue[place]
            labels[u] = target
            if target != home:
                for arc in range(indptr[u], indptr[u + 1]):
                    if not frozen[indices[arc]]:
                        queue[ring + (head + waiting) % len(labels)], frozen[indices[arc]] = indices[arc], True
                        waiting += 1
    cursor[0], cursor[1], cursor[2] = group, head, waiting
    return scanned >= _ARCS_PER_CALL


@kernel
def _measure_quarters(csr: Csr, quarter_of: np.ndarray, totals: np.ndarray) -> None:
    indptr, indices, weights, mass = csr
    for u in range(len(mass)):
        quarter, across, leaving = quarter_of[u], 0.0, 0.0
        if quarter >= 0:
            twin = quarter ^ 1 if quarter % 4 < FRINGE_IN else -2
            for arc in range(indptr[u], indptr[u + 1]):
                other = quarter_of[indices[arc]]
                across += weights[arc] * (other == twin)
                leaving += weights[arc] * ((other != twin) & (other != quarter))
            totals[0, quarter] += mass[u]
            totals[1, quarter] += across
            totals[2, quarter] += leaving
