"""The ordinary search, on the one worker that holds the last level."""

from typing import NamedTuple

import numpy as np
import polars as pl
import scipy.sparse as sp

from cheeger.clustering.chance import SIGNIFICANT
from cheeger.clustering.contracted import Contents, ContractedSearch
from cheeger.clustering.numbering import by_size
from cheeger.clustering.partition import DEFAULT_REGULARIZATION, lumped, partition, without_strays
from cheeger.distributed.exchange import Exchange
from cheeger.distributed.numbering import Numbered
from cheeger.distributed.shards import Shard, Stages, row_of_each_arc, shard_of
from cheeger.graph.core import Graph
from cheeger.graph.wording import counted

_LEAST_SHARE = DEFAULT_REGULARIZATION / 4  # Of an average cluster's volume, as in `partition`.


class Wish(NamedTuple):
    k: int | None
    resolution: float | None
    seed: int


class Selection(NamedTuple):
    """What of a level goes to the search."""

    least_mass: float  # Of a vertex without arcs, which is a whole component. There can be very many.
    arcs_per_vertex: float  # About how many each vertex keeps; infinite for all.


class Searched(NamedTuple):
    labels: str  # id and label, dealt to the shards.
    k: int
    notes: list[str]
    density: float = 0.0  # At which the clusters are judged.
    least_mass: float = np.inf  # Of a component that deserves a cluster.
    sizes: np.ndarray = np.empty(0)
    lumped: bool = False  # Whether the clusters are whole components, and perhaps several.


def search_whole(stages: Stages, numbered: Numbered, wish: Wish) -> tuple[list[str], Searched]:
    """Return each shard's labels, for a graph that fits on one worker as it is."""
    parts = stages.on_shards(_select, zip(numbered.shards), Selection(0.0, np.inf))
    [found] = stages.on_shards(_search_whole, [(parts, numbered.names)], wish)
    return _spread(stages, numbered.shards, found), found


def search_contracted(
    stages: Stages, shards: list[Shard], selection: Selection, typical_weight: float, wish: Wish
) -> tuple[list[str], Searched]:
    """Return each shard's labels. Light components come last in the numbering."""
    parts = stages.on_shards(_select, zip(shards), selection)
    volume = sum(shard.volume for shard in shards)
    [found] = stages.on_shards(_search_contracted, [(parts,)], selection, volume, typical_weight, wish)
    return _spread(stages, shards, found), found


def _select(shard: Shard, selection: Selection, exchange: Exchange) -> tuple[str, str]:
    """Write the shard's vertices and edges for the search. Each end keeps an edge by its share of the end's degree."""
    csr = shard.load(exchange)
    degrees = csr.degrees()
    vertices = exchange.fetch(shard.vertices).with_columns(id=shard.ids(), degree=degrees)
    rows = row_of_each_arc(csr)
    tails = shard.ids()[rows]
    heads = exchange.fetch(shard.halo)["id"].to_numpy()[csr.indices]
    edges = pl.DataFrame({"u": np.minimum(tails, heads), "v": np.maximum(tails, heads), "weight": csr.weights})
    if np.isfinite(selection.arcs_per_vertex):
        lots = edges.select(pl.struct("u", "v").hash()).to_series().to_numpy() / 2.0**64  # The same at both ends.
        edges = edges.filter(lots * degrees[rows] < selection.arcs_per_vertex * csr.weights)
    else:
        edges = edges.filter(tails < heads)
    wanted = (pl.col("degree") > 0) | (pl.col("mass") >= selection.least_mass)
    # The search must see the largest component, even if all are light.
    is_heaviest = pl.int_range(pl.len()) == pl.col("mass").arg_max()
    return exchange.keep(vertices.filter(wanted | is_heaviest)), exchange.keep(edges)


def _assemble(
    parts: list[tuple[str, str]], selection: Selection, exchange: Exchange
) -> tuple[pl.DataFrame, sp.csr_array]:
    """Return the vertices by ascending id, and their matrix."""
    vertices = pl.concat(exchange.fetch(path) for path, _ in parts)
    edges = pl.concat(exchange.fetch(path) for _, path in parts)
    if np.isfinite(selection.arcs_per_vertex):
        edges = edges.unique(["u", "v"], keep="first", maintain_order=True)
        # An edge that was kept against the odds stands for those that were not.
        ends = (vertices["degree"].gather(vertices["id"].search_sorted(edges[end])) for end in "uv")
        edges = edges.with_columns(
            weight=pl.max_horizontal("weight", pl.min_horizontal(ends) / selection.arcs_per_vertex)
        )
    return vertices, matrix_with_masses(vertices, edges)


def matrix_with_masses(vertices: pl.DataFrame, edges: pl.DataFrame) -> sp.csr_array:
    """Return the matrix of the edges u, v between ascending ids. Loops make up the rest of each vertex's mass."""
    ends = tuple(np.searchsorted(vertices["id"].to_numpy(), edges[end].to_numpy()).astype(np.int32) for end in "uv")
    upper = sp.csr_array((edges["weight"].to_numpy(), ends), shape=(len(vertices),) * 2)
    matrix = upper + upper.T
    mass = vertices["mass"].to_numpy()
    loops = mass - matrix.sum(axis=1)
    loops[loops < 1e-12 * mass] = 0.0  # Rounding.
    return sp.csr_array(matrix + sp.diags_array(loops))


def _search_whole(parts: list[tuple[str, str]], names: list[str], wish: Wish, exchange: Exchange) -> Searched:
    vertices, matrix = _assemble(parts, Selection(0.0, np.inf), exchange)
    order = pl.concat(map(exchange.fetch, names))["vertex"].arg_sort().to_numpy()
    matrix = matrix[order][:, order]
    result = partition(matrix, wish.k, resolution=wish.resolution, certify=False, seed=wish.seed)
    return Searched(_dealt(vertices["id"].gather(order), result.labels, exchange), result.k, list(result.notes))


def _search_contracted(
    parts: list[tuple[str, str]],
    selection: Selection,
    volume: float,
    typical_weight: float,
    wish: Wish,
    exchange: Exchange,
) -> Searched:
    vertices, matrix = _assemble(parts, selection, exchange)
    graph = Graph(matrix)
    del matrix
    sizes = vertices["size"].to_numpy()
    contents = Contents(
        sizes,
        vertices["inner"].to_numpy() / graph.unit,
        vertices["holding"].to_numpy() * graph.unit,
        typical_weight / graph.unit,
        1 / graph.unit,
    )
    search = ContractedSearch(graph, contents, wish.seed)
    notes = []
    components = None
    if wish.k is not None:
        if wish.k > graph.n:
            raise ValueError(
                f"k is {wish.k:,}, but the graph had to be contracted to {counted(graph.n, 'vertex')}; "
                "choose a lower k, or give the workers more memory"
            )
        labels = search.k_clusters(wish.k, _LEAST_SHARE)
        density = search.k_level(wish.k, _LEAST_SHARE)[1] / graph.unit
        if components := lumped(graph, labels >= 0, wish.k):
            labels = components.labels
            notes += components.notes
        least_mass = np.inf
    else:
        if wish.resolution is None:
            labels = search.default_clusters()
            density = search.default_densities()[search.largest] / graph.unit
            if search.defaults.evidence[search.largest] <= SIGNIFICANT:
                notes.append("The evidence is weak: counting does not rule out that the clusters are chance.")
        else:
            density = wish.resolution / volume
            labels = search.clusters_at(density * graph.volume)
        labels = without_strays(graph, labels, _LEAST_SHARE)
        largest = graph.components.labels == search.largest
        least_mass = _LEAST_SHARE * graph.degrees[largest].sum() / len(np.unique(labels[largest]))
    labels = by_size(labels, sizes)
    cluster_sizes = np.bincount(labels + 1, sizes)[1:]
    dealt = _dealt(vertices["id"], labels, exchange)
    return Searched(
        dealt, len(cluster_sizes), notes, float(density), float(least_mass), cluster_sizes, bool(components)
    )


def _dealt(ids: pl.Series, labels: np.ndarray, exchange: Exchange) -> str:
    return exchange.deal(pl.DataFrame({"id": ids, "label": labels.astype(np.int64)}), shard_of(ids))


def _spread(stages: Stages, shards: list[Shard], found: Searched) -> list[str]:
    counts = stages.on_shards(_count_light_clusters, zip(shards), found.labels, found.least_mass)
    firsts = (found.k + np.cumsum(counts) - counts).tolist()
    return stages.on_shards(_store_labels, zip(shards, firsts, strict=True), found.labels, found.least_mass)


def _with_light_clusters(shard: Shard, searched: str, least_mass: float, exchange: Exchange) -> pl.DataFrame:
    """Return each vertex's label, and whether it is a component that was not searched but deserves a cluster."""
    vertices = exchange.fetch(shard.vertices).with_columns(id=shard.ids())
    vertices = vertices.join(exchange.collect([searched], shard.number), on="id", how="left", maintain_order="left")
    return vertices.select("label", light=pl.col("label").is_null() & (pl.col("mass") >= least_mass))


def _count_light_clusters(shard: Shard, searched: str, least_mass: float, exchange: Exchange) -> int:
    return int(_with_light_clusters(shard, searched, least_mass, exchange)["light"].sum())


def _store_labels(shard: Shard, first: int, searched: str, least_mass: float, exchange: Exchange) -> str:
    numbers = pl.when("light").then(pl.col("light").cum_sum().cast(pl.Int64) + first - 1).otherwise(-1)
    rows = _with_light_clusters(shard, searched, least_mass, exchange)
    return exchange.keep(rows.select(pl.col("label").fill_null(numbers)))
