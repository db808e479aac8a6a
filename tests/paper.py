"""The paper's definitions and algorithms on dense matrices, by exhaustive search where it searches all subsets."""

import itertools

import numpy as np
import oracles
import scipy.linalg


def weight(a, s, t):
    """w(S -> T): the weight between S and T - S."""
    return a[np.ix_(s, t & ~s)].sum()


def phi(a, s):
    return weight(a, s, ~s) / a[s].sum() if s.any() else np.inf


def subsets(mask):
    """Every nonempty subset of `mask`, the whole of it last."""
    size = int(mask.sum())
    masks = np.zeros((2**size - 1, len(mask)), bool)
    masks[:, mask] = np.arange(1, 2**size)[:, None] >> np.arange(size) & 1
    return masks


def rho(a, k):
    """Return the order-k conductance constant, and k disjoint sets that attain it."""
    masks = subsets(np.ones(len(a), bool))
    values = [np.inf, *(((masks @ a) * ~masks).sum(axis=1) / (masks @ a.sum(axis=1))).tolist()]
    best = [(0.0, ())] * len(values)  # The best j disjoint sets inside each set, for j = 0, 1, ...
    for _ in range(k):
        previous, best = best, [(np.inf, ())] * len(values)
        for whole in range(1, len(values)):
            part = whole
            while part:
                value, sets = previous[whole ^ part]
                if max(value, values[part]) < best[whole][0]:
                    best[whole] = max(value, values[part]), (*sets, part)
                part = (part - 1) & whole
    return best[-1][0], [masks[code - 1] for code in best[-1][1]]


def is_weak(a, s, core, epsilon):
    t = core & ~s
    return weight(a, s, t) * a[core].sum() <= epsilon / 3 * a[t].sum() * weight(a, s, ~core)


def algorithm_1(a, core, epsilon):
    while (s := next((s for s in subsets(core)[:-1] if is_weak(a, s, core, epsilon)), None)) is not None:
        core = min(s, core & ~s, key=lambda half: phi(a, half))
    return core


def best_move(a, labels, s):
    """Return the part that the set s should join, or None if it should stay."""
    pulls = [weight(a, s, labels == j) for j in range(labels.max() + 1)]
    return int(np.argmax(pulls)) if max(pulls) > (1 + 1e-9) * pulls[labels[s][0]] else None


def algorithm_2(a, cores):
    labels, fringe = np.full(len(a), len(cores) - 1), ~np.any(cores, axis=0)
    for i, core in enumerate(cores):
        labels[core] = i
    while True:
        sets = (s for i in range(len(cores)) for s in subsets(fringe & (labels == i)))
        if (s := next((s for s in sets if best_move(a, labels, s) is not None), None)) is None:
            return labels
        labels[s] = best_move(a, labels, s)


def inside(a, part):
    return oracles.graph_conductance(a[np.ix_(part, part)])


def phis(a, labels, cores=True):
    return np.array([phi(a, (labels == i) & cores) for i in range(labels.max() + 1)])


def assert_inside_follows_from_a_gap(a, labels, cores):
    r, worst = labels.max() + 1, phis(a, labels, cores).max()
    if r < len(a) and 0 < worst < (gap := oracles.eigenvalues(a)[r]) / 2:
        sweep_floor = min(1, gap / (2 * worst) - 1) * gap / (28 * r)
        assert min(inside(a, labels == i) for i in range(r)) >= sweep_floor**2 / 4


def vertex_moves_left(a, labels, cores):
    """Return the drops from a core and the moves of a fringe vertex or a whole fringe that still apply."""
    left, core_phis = [], phis(a, labels, cores)
    for v, single in enumerate(np.eye(len(a), dtype=bool)):
        core = cores & (labels == labels[v])
        if cores[v] and weight(a, single, ~core) - weight(a, single, core) > (core_phis[labels[v]] + 1e-9) * a[v].sum():
            left.append(("drop", v))
        if labels[v] >= 0 and not cores[v] and best_move(a, labels, single) is not None:
            left.append(("move", v))
    fringes = [(labels == i) & ~cores for i in range(labels.max() + 1)]
    return left + [("fringe", i) for i, s in enumerate(fringes) if s.any() and best_move(a, labels, s) is not None]


def sweep_sets(a, part, keep_degrees):
    """Return every threshold set of the Fiedler vector of G{P} or G[P]."""
    inner = a[np.ix_(part, part)]
    mass = (a[part] if keep_degrees else inner).sum(axis=1)
    vector = scipy.linalg.eigh(oracles.laplacian(inner), np.diag(np.where(mass > 0, mass, 1)))[1][:, 1]
    sets = np.zeros((len(inner) - 1, len(a)), bool)
    sets[:, np.flatnonzero(part)[np.argsort(vector)]] = np.tri(len(inner) - 1, len(inner), dtype=bool)
    return sets


def quarters(a, part, core):
    """Return (S & B, B - S, S - B) for the sweep cut S of G{P}."""
    s = min(sweep_sets(a, part, True), key=lambda s: weight(a, s, part) / min(a[s].sum(), a[part & ~s].sum()))
    s = s if a[s & core].sum() <= a[core].sum() / 2 else part & ~s
    return s & core, core & ~s, s & ~core


def settle(a, labels, cores):
    """Apply one move at a time, in place."""
    while True:
        if left := vertex_moves_left(a, labels, cores):
            kind, which = left[0]
            s = (labels == which) & ~cores if kind == "fringe" else np.arange(len(a)) == which
            if kind == "drop":
                cores[s] = False
            else:
                labels[s] = best_move(a, labels, s)
        elif not any(_sweep_move(a, labels, cores, i) for i in np.flatnonzero(np.bincount(labels) > 1)):
            return


def _sweep_move(a, labels, cores, i):
    core = cores & (labels == i)
    sb, tb, sp = quarters(a, labels == i, core)
    weak = sb.any() and (is_weak(a, sb, core, 1) or is_weak(a, tb, core, 1))
    if weak and min(phi(a, sb), phi(a, tb)) <= phi(a, core) * (1 + 1e-12):
        cores[max(sb, tb, key=lambda half: phi(a, half))] = False
        return True
    if sp.any() and (target := best_move(a, labels, sp)) is not None:
        labels[sp] = target
        return True
    return False


def bisect(a, part):
    sets = np.vstack([sweep_sets(a, part, True), sweep_sets(a, part, False)])
    return min(((max(phi(a, s), phi(a, part & ~s)), s) for s in sets), key=lambda found: found[0])


def normalized_cut_moves(a, labels):
    labels, degrees = labels.copy(), a.sum(axis=1)
    for _ in range(20):
        before = labels.copy()
        for v in range(len(a)):
            if np.count_nonzero(labels == labels[v]) > 1:
                home, labels[v] = labels[v], -1
                members = labels == np.arange(before.max() + 1)[:, None]
                cuts, volumes = ((members @ a) * ~members).sum(axis=1), members @ degrees
                changes = (cuts + degrees[v] - a[v, v] - 2 * members @ a[v]) / (volumes + degrees[v]) - cuts / volumes
                labels[v] = changes.argmin() if changes.min() < changes[home] - 1e-12 else home
        if np.array_equal(labels, before):
            break
    return labels


def polish(a, labels, cores):
    cap = phis(a, labels, cores).max()
    for _ in range(3):
        for pair in [None, *itertools.combinations(range(labels.max() + 1), 2)]:
            proposal = labels.copy()
            if pair is not None:
                if weight(a, labels == pair[0], labels == pair[1]) == 0:
                    continue
                union = np.isin(labels, pair)
                proposal[union] = np.where(bisect(a, union)[1][union], *pair)
            proposal = normalized_cut_moves(a, proposal)
            if phis(a, proposal).sum() < phis(a, labels).sum() - 1e-9 and phis(a, proposal).max() <= cap:
                labels[:], cores[:] = proposal, True
    settle(a, labels, cores)


def grow(a, r):
    """Return the (labels, cores) of r parts: settle, polish, make the cheapest split, and repeat."""
    labels, cores = np.zeros(len(a), int), np.ones(len(a), bool)
    while True:
        settle(a, labels, cores)
        polish(a, labels, cores)
        if labels.max() + 1 == r:
            return labels, cores
        splits = []
        for i in np.flatnonzero(np.bincount(labels) > 1):
            part = labels == i
            sb, tb, sp = quarters(a, part, cores & part)
            splits += [(max(phi(a, sb), phi(a, tb)), tb, tb), (phi(a, sp), sp, sp), (*bisect(a, part), part)]
        _, new_part, new_cores = min(splits, key=lambda split: split[0])
        labels[new_part], cores[new_cores] = labels.max() + 1, True
