"""A small graph to draw for each cluster: discs and the lines between them. The page lays it out.

In a small cluster a disc is a vertex. In a large one it is a group of close vertices that no shown cut divides, so the
drawing still has the whole cluster, and every vertex has a place in it.
"""

import numpy as np
import scipy.sparse as sp

from cheeger.clustering.result import Clustering
from cheeger.graph.blocks import components, joined, split
from cheeger.graph.contract import contract
from cheeger.graph.csr import LABEL, Csr
from cheeger.multilevel.consensus import consensus
from cheeger.multilevel.dendrogram import SIZE, cut_tree, dendrogram
from cheeger.report.lists import places_in_groups

_MOST_VERTICES = 80  # A cluster up to this size is drawn vertex by vertex.
_DISCS = 60  # For a larger one, shared out among its parts by size.
_FEWEST_DISCS = 12  # For a part, so that a small side shows its own vertices.
_MOST_LINES = 300


def drawings(result: Clustering) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return each vertex's disc, numbered within its cluster, and each cluster's list of lines."""
    labels, k = result.labels, result.k
    # The two cuts divide a cluster into up to four parts.
    parts = np.where(labels < 0, -1, 4 * labels + 2 * result.brackets.side + result.splitting_side)
    leaders = _leaders(result.graph.csr, parts, result.sizes)
    # Discs are numbered cluster by cluster, after one for all unassigned vertices.
    keys, discs = np.unique(np.where(labels < 0, -1, labels * len(labels) + leaders), return_inverse=True)
    owners = keys // len(labels)
    local = np.arange(len(keys)) - np.searchsorted(owners, owners)
    part_of = np.empty(len(keys), np.int64)
    part_of[discs] = parts

    inner = joined(split(contract(result.graph.csr, discs, len(keys)), owners, k))
    lines = sp.triu(inner.to_scipy(), format="csr").tocoo()
    unassigned = len(keys) - inner.n
    tails, heads, weights = lines.row + unassigned, lines.col + unassigned, lines.data
    totals = np.bincount(owners[tails], minlength=k)
    kept = _legible(owners[tails], tails, heads, weights, part_of[tails] != part_of[heads])
    tails, heads, weights = tails[kept], heads[kept], weights[kept]
    heaviest = np.zeros(k)
    np.maximum.at(heaviest, owners[tails], weights)
    return local[discs], {
        "totals": totals,
        "starts": np.searchsorted(owners[tails], np.arange(k + 1)),
        "tails": local[tails],
        "heads": local[heads],
        "percents": np.ceil(100 * np.sqrt(weights / heaviest[owners[tails]])).astype(np.uint8),  # Of the widest line.
    }


def _leaders(csr: Csr, parts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return, for each vertex, the vertex that stands for its disc."""
    leaders = np.arange(csr.n)
    part_sizes = np.bincount(parts + 1, minlength=4 * len(sizes) + 1)[1:]
    cluster_sizes = np.repeat(sizes, 4)
    allowed = np.maximum(_DISCS * part_sizes // cluster_sizes, _FEWEST_DISCS)
    crowded = np.append((cluster_sizes > _MOST_VERTICES) & (part_sizes > allowed), False)
    if not crowded.any():
        return leaders

    pieces = components(csr, np.where(crowded[parts], parts, -1))
    blocks = split(csr, pieces.labels, pieces.count, order=pieces.order)
    graph, piece_of, part_of = joined(blocks), pieces.labels[blocks.vertices], parts[blocks.vertices]
    volumes = np.bincount(piece_of, graph.mass)
    densities = np.divide(1, volumes, out=np.ones_like(volumes), where=volumes > 0)
    tree = dendrogram(graph, piece_of, consensus(blocks, densities, 0, budget=0), densities, 0)

    # A part's largest pieces take up to a quarter of its discs, and all its other pieces share one.
    hosts, roots = tree.hosts.copy(), np.flatnonzero(tree.densities == 0)
    places = places_in_groups(part_of[roots], tree.guest_totals[roots, SIZE])
    last_place = allowed[part_of[roots]] // 4
    shared = np.zeros(len(part_sizes), LABEL)
    shared[part_of[roots[places == last_place]]] = roots[places == last_place]
    crumbs = roots[places > last_place]
    hosts[crumbs] = shared[part_of[crumbs]]
    # The other discs come from undoing the sparsest merges.
    divisible = ~np.isin(piece_of, piece_of[crumbs])
    merged = places_in_groups(part_of, np.where(divisible, -tree.densities, -np.inf)) >= allowed[part_of]
    groups, heads = cut_tree(hosts, merged | ~divisible)
    leaders[blocks.vertices] = blocks.vertices[heads[groups]]
    return leaders


def _legible(
    clusters: np.ndarray, tails: np.ndarray, heads: np.ndarray, weights: np.ndarray, crossing: np.ndarray
) -> np.ndarray:
    """Mark the lines to draw: each disc's heaviest, then each one's second, until the cluster has enough."""
    kept = np.bincount(clusters)[clusters] <= _MOST_LINES
    dense = np.flatnonzero(~kept)
    # Equal weights are taken in random order, or the first discs would look like hubs.
    weights = weights[dense] * (1 + 1e-9 * np.random.default_rng(0).random(len(dense)))
    turns = places_in_groups(np.r_[tails[dense], heads[dense]], np.r_[weights, weights]).reshape(2, -1).min(axis=0)
    # A cut keeps its heaviest lines, however faint they are.
    across = np.flatnonzero(crossing[dense])
    turns[across[places_in_groups(clusters[dense[across]], weights[across]) < _MOST_LINES // 10]] = -1
    kept[dense] = places_in_groups(clusters[dense], -turns) < _MOST_LINES
    return kept
