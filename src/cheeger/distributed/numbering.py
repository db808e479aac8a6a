"""From merged edges between names to the first level of shards, and from its labels back to names.

Long names need many buckets, and numbers need fewer. So a shard takes the vertices of several buckets.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from cheeger.distributed.exchange import Exchange
from cheeger.distributed.joins import merged_weight, require_narrow_range
from cheeger.distributed.pipeline import Run
from cheeger.distributed.shards import Shard, Stages, build_shard, row_of, shard_of, vertex_ids
from cheeger.distributed.tables import BYTES_PER_NUMBERED_ROW
from cheeger.distributed.workers import flat


class Names(NamedTuple):
    """One bucket's vertices, in ascending order. They have consecutive ids."""

    path: str
    size: int
    bytes: float
    first_id: int = 0


class Numbered(NamedTuple):
    """Weights in the shards are the user's, divided by the heaviest."""

    exchange: Exchange  # It has a bucket for each shard.
    shards: list[Shard]
    names: list[Names]
    typical_weight: float  # Of an edge that is drawn by weight.


def number_vertices(run: Run) -> Numbered:
    by_name = Stages(run.workers, run.plan.exchange, "Numbering the vertices")
    weight = merged_weight(run.symmetric, run.plan)
    second_ends, extremes, counts = zip(*by_name.on_buckets(_list_second_ends, run.edges, weight), strict=True)
    heaviest = max(flat(extremes))
    require_narrow_range(min(flat(extremes)), heaviest)
    names = by_name.on_buckets(_list_names, run.edges, flat(second_ends))
    needed = math.ceil(BYTES_PER_NUMBERED_ROW * sum(counts) / by_name.exchange.chunk_bytes)
    by_shard = by_name._replace(exchange=replace(by_name.exchange, buckets=max(needed, run.workers.slots)))
    sizes = [0] * by_shard.exchange.buckets
    for bucket, listed in enumerate(names):
        shard = bucket % len(sizes)
        names[bucket] = listed._replace(first_id=int(vertex_ids(shard, np.array(sizes[shard]))))
        sizes[shard] += listed.size

    edges = flat(by_name.on_shards(_number_first_ends, enumerate(names), run.edges, weight, heaviest))
    arcs = flat(by_name.on_shards(_number_second_ends, enumerate(names), edges, by_shard.exchange))
    by_name.exchange.discard(flat(second_ends) + edges)
    shards, squares = zip(*by_shard.on_shards(_build, enumerate(sizes), arcs), strict=True)
    by_shard.exchange.discard(arcs)
    return Numbered(by_shard.exchange, list(shards), names, sum(squares) / sum(shard.volume for shard in shards))


def name_labels(run: Run, numbered: Numbered, labels: list[str]) -> list[str]:
    """Given each shard's labels, write them as the audit takes them."""
    own = [(names, labels[shard_of(names.first_id)]) for names in numbered.names]
    return flat(Stages(run.workers, run.plan.exchange, "Naming the vertices").on_shards(_name_labels, own))


def _name_labels(names: Names, labels: str, exchange: Exchange) -> list[str]:
    clusters = exchange.fetch(labels)["label"].slice(int(row_of(names.first_id)), names.size).replace(-1, None)
    return exchange.scatter(exchange.fetch(names.path).with_columns(cluster=clusters), "vertex")


def _list_second_ends(
    bucket: int, edges: list[str], weight: pl.Expr, exchange: Exchange
) -> tuple[list[str], list[float], int]:
    """Also return the extreme weights, and the number of edges."""
    paths = []
    extremes: list[float] = []
    count = 0
    for chunk in exchange.gather(edges, bucket):
        paths += exchange.scatter(chunk.select(vertex=pl.col("v").unique()), "vertex")
        if len(chunk):
            extremes += chunk.select(lightest=weight.min(), heaviest=weight.max()).row(0)
        count += len(chunk)
    return paths, extremes, count


def _list_names(bucket: int, edges: list[str], second_ends: list[str], exchange: Exchange) -> Names:
    ends = [chunk["u"].unique() for chunk in exchange.gather(edges, bucket)]
    ends += [chunk["vertex"].unique() for chunk in exchange.gather(second_ends, bucket)]
    names = pl.concat(ends).unique().sort().to_frame("vertex")
    return Names(exchange.keep(names), len(names), names.estimated_size())


def _ids(names: Names, exchange: Exchange) -> pl.DataFrame:
    return exchange.fetch(names.path).with_columns(id=names.first_id + pl.int_range(names.size))


def _looked_up(ends: pl.Series, ids: pl.DataFrame) -> pl.Series:
    return ends.to_frame("vertex").join(ids, on="vertex", maintain_order="left")["id"]


def _number_first_ends(
    bucket: int, names: Names, edges: list[str], weight: pl.Expr, heaviest: float, exchange: Exchange
) -> list[str]:
    ids = _ids(names, exchange)
    paths = []
    for chunk in exchange.gather(edges, bucket):
        rows = chunk.with_columns(u=_looked_up(chunk["u"], ids), weight=weight / heaviest)
        paths += exchange.scatter(rows.select("u", "v", "weight"), "v")
    return paths


def _number_second_ends(bucket: int, names: Names, edges: list[str], shards: Exchange, exchange: Exchange) -> list[str]:
    ids = _ids(names, exchange)
    paths = []
    for chunk in exchange.gather(edges, bucket):
        forward = chunk.with_columns(v=_looked_up(chunk["v"], ids))
        backward = forward.filter(pl.col("u") != pl.col("v")).select(u="v", v="u", weight="weight")
        arcs = pl.concat([forward, backward])
        paths.append(shards.deal(arcs, shard_of(arcs["u"])))
    return paths


def _build(number: int, n: int, paths: list[str], exchange: Exchange) -> tuple[Shard, float]:
    """Also return the sum of the squared weights."""
    arcs = exchange.collect(paths, number)
    weights = arcs["weight"].to_numpy()
    mass = np.bincount(row_of(arcs["u"]), weights, n).astype(float)
    vertices = pl.DataFrame({"mass": mass}).with_columns(size=pl.lit(1, pl.Int64), inner=0.0, holding=np.inf)
    shard = build_shard(number, vertices, arcs.filter(pl.col("u") != pl.col("v")), exchange)
    return shard, float(np.square(weights).sum())
