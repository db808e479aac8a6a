"""From merged edges between names to the first level of shards, and from its labels back to names."""

from typing import NamedTuple

import numpy as np
import polars as pl

from cheeger.distributed.exchange import Exchange
from cheeger.distributed.joins import merged_weight
from cheeger.distributed.pipeline import Run
from cheeger.distributed.shards import Shard, Stages, build_shard, row_of, shard_of, vertex_ids
from cheeger.distributed.workers import flat


class Numbered(NamedTuple):
    """Weights in the shards are the user's, divided by the heaviest."""

    shards: list[Shard]
    names: list[str]  # For each shard, the table of its vertices' names.
    name_bytes: float
    typical_weight: float  # Of an edge that is drawn by weight.


def number_vertices(run: Run) -> Numbered:
    stages = Stages(run.workers, run.plan.exchange, "Numbering the vertices")
    weight = merged_weight(run.symmetric, run.plan)
    second_ends, heaviest = zip(*stages.on_buckets(_list_second_ends, run.edges, weight), strict=True)
    numbered = stages.on_buckets(_number_first_ends, run.edges, flat(second_ends), weight, max(heaviest))
    names, name_bytes, edges = zip(*numbered, strict=True)
    arcs = flat(stages.on_shards(_number_second_ends, enumerate(names), flat(edges)))
    stages.exchange.discard(flat(second_ends) + flat(edges))
    shards, squares = zip(*stages.on_shards(_build, enumerate(names), arcs), strict=True)
    stages.exchange.discard(arcs)
    return Numbered(list(shards), list(names), sum(name_bytes), sum(squares) / sum(shard.volume for shard in shards))


def name_labels(names: str, labels: str, exchange: Exchange) -> list[str]:
    """Write a shard's labels as the audit takes them."""
    clusters = exchange.fetch(labels)["label"].replace(-1, None)
    return exchange.scatter(exchange.fetch(names).with_columns(cluster=clusters), "vertex")


def _list_second_ends(bucket: int, edges: list[str], weight: pl.Expr, exchange: Exchange) -> tuple[list[str], float]:
    paths = []
    heaviest = 0.0
    for chunk in exchange.gather(edges, bucket):
        paths += exchange.scatter(chunk.select(vertex=pl.col("v").unique()), "vertex")
        heaviest = max(heaviest, chunk.select(weight.max()).item() or 0.0)
    return paths, heaviest


def _number_first_ends(
    bucket: int, edges: list[str], second_ends: list[str], weight: pl.Expr, heaviest: float, exchange: Exchange
) -> tuple[str, float, list[str]]:
    """A name's shard is its bucket, and its row is its rank there."""
    ends = [chunk["u"].unique() for chunk in exchange.gather(edges, bucket)]
    ends += [chunk["vertex"].unique() for chunk in exchange.gather(second_ends, bucket)]
    names = pl.concat(ends).unique().sort().to_frame("vertex")
    paths = []
    for chunk in exchange.gather(edges, bucket):
        rows = chunk.select("v", u=_ids(chunk["u"], names, bucket), weight=weight / heaviest)
        paths += exchange.scatter(rows, "v")
    return exchange.keep(names), names.estimated_size(), paths


def _number_second_ends(bucket: int, names: str, edges: list[str], exchange: Exchange) -> list[str]:
    known = exchange.fetch(names)
    paths = []
    for chunk in exchange.gather(edges, bucket):
        forward = chunk.select("u", v=_ids(chunk["v"], known, bucket), weight="weight")
        backward = forward.filter(pl.col("u") != pl.col("v")).select(u="v", v="u", weight="weight")
        arcs = pl.concat([forward, backward])
        paths.append(exchange.deal(arcs, shard_of(arcs["u"])))
    return paths


def _ids(ends: pl.Series, names: pl.DataFrame, bucket: int) -> pl.Series:
    rows = ends.to_frame("vertex").join(names.with_row_index(), on="vertex", maintain_order="left")["index"]
    return pl.Series(vertex_ids(bucket, rows.to_numpy()))


def _build(bucket: int, names: str, paths: list[str], exchange: Exchange) -> tuple[Shard, float]:
    """Also return the sum of the squared weights."""
    arcs = exchange.collect(paths, bucket)
    weights = arcs["weight"].to_numpy()
    mass = np.bincount(row_of(arcs["u"]), weights, len(exchange.fetch(names))).astype(float)
    vertices = pl.DataFrame({"mass": mass}).with_columns(size=pl.lit(1, pl.Int64), inner=0.0, holding=np.inf)
    shard = build_shard(bucket, vertices, arcs.filter(pl.col("u") != pl.col("v")), exchange)
    return shard, float(np.square(weights).sum())
