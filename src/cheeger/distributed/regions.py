"""The first groups of a graph in shards that looks like a tree, where moves would mix the clusters by chance.

Relaxation divides the graph into regions that fit on a worker and cut few clusters apart. The ordinary search then
builds its tree of merges within each region, and the branches of those trees are the groups.
"""

import math
from typing import NamedTuple

import numpy as np
import polars as pl

from cheeger.clustering.search import Search
from cheeger.distributed.coarsest import Selection, Wish, matrix_with_masses, search_contracted
from cheeger.distributed.contraction import Round, carry_back, contract
from cheeger.distributed.exchange import Exchange
from cheeger.distributed.gathering import Gathered, gather_by_label
from cheeger.distributed.moves import Rule
from cheeger.distributed.relaxation import relaxed_groups
from cheeger.distributed.shards import Labelling, Shard, Stages, labelled, row_of, shard_of
from cheeger.graph.core import Graph
from cheeger.multilevel.dendrogram import cut_tree
from cheeger.multilevel.relaxation import DIMENSIONS


class Aim(NamedTuple):
    """What the groups should be like."""

    count: float  # type: ignore[assignment]
    room: float  # The arcs that a worker can search.


def groups_within_regions(stages: Stages, shards: list[Shard], aim: Aim, seed: int) -> list[Labelling]:
    volume = sum(shard.volume for shard in shards)
    cells = Round(shards, relaxed_groups(stages, shards, math.sqrt(aim.room), seed))
    # No cluster has much more than the volume over the resolution.
    resolution = max(1.0, 2 * sum(shard.arc_count for shard in shards) / aim.room)
    everything = Selection(volume / aim.count, np.inf)
    labels = search_contracted(stages, contract(stages, cells, 0.0), everything, 1.0, Wish(None, resolution, seed))[0]
    regions = carry_back(stages, cells, labels, Rule(1 / volume, seed))
    gathered = gather_by_label(stages, shards, regions, [])
    branches = stages.on_buckets(_find_branches, gathered, aim, volume, seed)
    stages.exchange.discard(gathered.members + gathered.edges)
    own = zip(shards, regions, (cell.labels for cell in cells.groups), strict=True)
    return stages.on_shards(_label, own, branches)


def _find_branches(bucket: int, gathered: Gathered, aim: Aim, volume: float, seed: int, exchange: Exchange) -> str:
    """Tell each vertex its branch, unless its region is too large. Small regions are searched together."""

    def rows_of(paths: list[str], regions: pl.DataFrame) -> pl.DataFrame:
        labels = regions["label"].implode()
        return pl.concat(chunk.filter(pl.col("label").is_in(labels)) for chunk in exchange.gather(paths, bucket))

    sums = (chunk.group_by("label").agg(pl.sum("neighbors")) for chunk in exchange.gather(gathered.members, bucket))
    regions = pl.concat(sums).group_by("label").agg(arcs=pl.sum("neighbors")).filter(pl.col("arcs") <= aim.room)
    # By falling size, those that start within one half of the room cannot exceed the whole.
    start = pl.col("arcs").cum_sum() - pl.col("arcs")
    batches = regions.sort("arcs", "label", descending=True).with_columns(batch=start // (aim.room / 2))
    found = [pl.DataFrame(schema={"id": pl.Int64, "branch": pl.Int64})]
    for batch in batches.partition_by("batch"):
        members = rows_of(gathered.members, batch)
        count = aim.count * members["mass"].to_numpy().sum() / volume
        found.append(_branches(members, rows_of(gathered.edges, batch), aim._replace(count=count), seed))
    branches = pl.concat(found)
    return exchange.deal(branches, shard_of(branches["id"]))


def _branches(members: pl.DataFrame, edges: pl.DataFrame, aim: Aim, seed: int) -> pl.DataFrame:
    """Name each member's branch after one of its vertices."""
    graph = Graph(matrix_with_masses(members, edges))
    search = Search(graph, seed)
    densities = search.tree.densities
    merges = np.sort(densities[densities > 0])
    undone = min(math.ceil(aim.count), len(merges))
    labels, roots = cut_tree(search.tree.hosts, densities > merges[:undone].max(initial=0.0))
    ids = members["id"].to_numpy()[search.blocks.vertices]
    return pl.DataFrame({"id": ids, "branch": ids[roots][labels]})


def _label(shard: Shard, regions: str, cells: str, branch_paths: list[str], exchange: Exchange) -> Labelling:
    """A region that no worker could search is divided by its cells, whose labels are negative."""
    labels = exchange.fetch(cells)["label"].to_numpy(writable=True)
    labels -= (labels < 0) * (exchange.fetch(regions)["label"].to_numpy() + 1 << DIMENSIONS)
    branches = exchange.collect(branch_paths, shard.number)
    labels[row_of(branches["id"])] = branches["branch"].to_numpy()
    return labelled(shard, labels, exchange.fetch(shard.vertices)["mass"].to_numpy(), exchange)
