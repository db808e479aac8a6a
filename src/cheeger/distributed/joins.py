"""The steps that bring each cluster's rows together: read, merge repeated edges, and look up both ends' clusters.

They end in rows (cluster, u, v, weight) of three kinds. With a `v`, the row is an edge inside the cluster. Without
one it is weight that leaves the cluster at `u`, or, if the weight is 0, says that `u` is a member.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from cheeger.distributed.exchange import Exchange
from cheeger.distributed.tables import Reader, Share, as_names
from cheeger.graph.validate import WIDEST_RANGE
from cheeger.graph.wording import examples, quoted
from cheeger.io.options import Options
from cheeger.io.weights import CONVERSIONS, converted, require_weights

_AGREEMENT = 1e-6  # Relative, between the two directions of an edge.


class Plan(NamedTuple):
    exchange: Exchange
    vertex_type: pl.DataType
    cluster_type: pl.DataType
    weighted: bool
    partial: bool
    options: Options
    shortest: float = 1.0  # The least positive distance.


def _checked_edges(share: Share, reader: Reader, plan: Plan) -> Iterator[pl.DataFrame]:
    for chunk in reader.chunks(share):
        chunk = chunk.with_columns(as_names(chunk[end], plan.vertex_type, share.path) for end in "uv")
        chunk = chunk.filter(pl.any_horizontal(pl.all().is_not_null()))
        if len(bad := chunk.filter(pl.col("u").is_null() | pl.col("v").is_null())):
            raise ValueError(f"{share.path}: the edge {bad.row(0)[:2]} lacks a vertex; drop such rows")
        weights = chunk["weight"].cast(pl.Float64, strict=False).to_numpy() if plan.weighted else np.ones(len(chunk))
        require_weights(weights, lambda row: f"{share.path}, edge {chunk.row(row)[:2]}", plan.options)  # noqa: B023
        chunk = chunk.with_columns(weight=weights)
        yield chunk.filter(pl.col("u") != pl.col("v")) if plan.options.weights_are in CONVERSIONS else chunk


def shortest_distance(share: Share, reader: Reader, plan: Plan) -> float:
    distances = (chunk["weight"].to_numpy() for chunk in _checked_edges(share, reader, plan))
    return min((float(values[values > 0].min(initial=np.inf)) for values in distances), default=np.inf)


def read_edges(share: Share, reader: Reader, plan: Plan) -> list[str]:
    """Write each edge with its ends in order, and its weight under the direction in which it was listed."""
    paths = []
    for chunk in _checked_edges(share, reader, plan):
        if plan.options.weights_are in CONVERSIONS:
            weights = converted(chunk["weight"].to_numpy(), plan.options.weights_are, plan.shortest)
            chunk = chunk.with_columns(weight=weights)
        weight = pl.col("weight")
        ascending = pl.col("u") <= pl.col("v")
        edges = chunk.filter(weight > 0).select(
            u=pl.when(ascending).then("u").otherwise("v"),
            v=pl.when(ascending).then("v").otherwise("u"),
            forward=weight * ascending,
            backward=weight * ~ascending,
        )
        paths += plan.exchange.scatter(edges, "u", "v")
    return paths


def read_labels(share: Share, reader: Reader, plan: Plan) -> list[str]:
    paths, place = [], share.path
    for chunk in reader.chunks(share):
        vertex, cluster = as_names(chunk["vertex"], plan.vertex_type, place), chunk["cluster"]
        cluster = as_names(cluster, plan.cluster_type, place)
        if len(orphans := cluster.filter(vertex.is_null()).drop_nulls()):
            raise ValueError(f"{place}: a row of cluster {quoted(orphans[0])} lacks a vertex; drop such rows")
        if cluster.dtype in (pl.Int64, pl.String):
            cluster = cluster.replace([-1] if cluster.dtype == pl.Int64 else ["-1", ""], None)
        paths += plan.exchange.scatter(pl.DataFrame([vertex, cluster]).drop_nulls("vertex"), "vertex")
    return paths


class Merged(NamedTuple):
    paths: list[str]
    edges: int  # Loops left out.
    merged: int  # Rows that repeated another.
    directions_agree: bool


def merge_repeats(bucket: int, paths: list[str], plan: Plan) -> Merged:
    rows = plan.exchange.collect(paths, bucket)
    keep_largest = plan.options.weights_are in CONVERSIONS
    edges = rows.group_by("u", "v").max() if keep_largest else rows.group_by("u", "v").sum()
    low, high = pl.min_horizontal("forward", "backward"), pl.max_horizontal("forward", "backward")
    agree = keep_largest or edges.select(((low == 0) | (high - low <= _AGREEMENT * high)).all()).item()
    count = int((edges["u"] != edges["v"]).sum())
    return Merged(plan.exchange.scatter(edges, "u"), count, len(rows) - len(edges), agree)


def merged_weight(symmetric: bool, plan: Plan) -> pl.Expr:
    """An edge's weight, given whether all edges that are listed in both directions agree."""
    if not plan.weighted:
        return pl.lit(1.0)
    return pl.max_horizontal("forward", "backward") if symmetric else pl.col("forward") + pl.col("backward")


def require_narrow_range(lightest: float, heaviest: float) -> None:
    if lightest < WIDEST_RANGE * heaviest:
        raise ValueError(
            f"the weight {lightest:g} is under {WIDEST_RANGE:g} times the largest, {heaviest:g}; set such weights to 0"
        )


class Joined(NamedTuple):
    edges: list[str]  # By `v`, with the cluster of `u`.
    members: list[str]  # By cluster.
    unassigned: list[str]  # By vertex.
    vertex_count: int
    weight_range: list[float]  # The lightest and the heaviest of each chunk.


def join_first_ends(bucket: int, edges: list[str], labels: list[str], symmetric: bool, plan: Plan) -> Joined:
    lookup, scatter = _labels(bucket, labels, plan), plan.exchange.scatter
    weight = merged_weight(symmetric, plan)
    paths, extremes = [], []
    for chunk in plan.exchange.gather(edges, bucket):
        chunk = _with_cluster(chunk, "u", lookup, plan).select("u", "v", home="cluster", weight=weight)
        extremes += (
            [float(chunk["weight"].to_numpy().min()), float(chunk["weight"].to_numpy().max())] if len(chunk) else []
        )
        paths += scatter(chunk, "v")
    members = lookup.drop_nulls().select("cluster", u="vertex", v=pl.lit(None, plan.vertex_type), weight=0.0)
    unassigned = scatter(lookup.filter(pl.col("cluster").is_null()), "vertex")
    return Joined(paths, scatter(members, "cluster"), unassigned, len(lookup), extremes)


def join_second_ends(bucket: int, edges: list[str], labels: list[str], plan: Plan) -> list[str]:
    lookup, paths = _labels(bucket, labels, plan), []
    inner = (pl.col("home") == pl.col("cluster")).fill_null(False)
    for chunk in plan.exchange.gather(edges, bucket):
        chunk = _with_cluster(chunk, "v", lookup, plan)
        ends = [
            chunk.filter(~inner).select("weight", cluster=home, u=end)
            for home, end in [("home", "u"), ("cluster", "v")]
        ]
        leaving = pl.concat(ends).drop_nulls().group_by("cluster", "u").sum()
        rows = pl.concat([chunk.filter(inner).select("cluster", "u", "v", "weight"), leaving], how="diagonal")
        paths += plan.exchange.scatter(rows, "cluster")
    return paths


def _labels(bucket: int, paths: list[str], plan: Plan) -> pl.DataFrame:
    lookup = plan.exchange.collect(paths, bucket).unique()
    if len(torn := lookup["vertex"].filter(lookup["vertex"].is_duplicated())):
        raise ValueError(f"the labels repeat {quoted(torn.min())} in different clusters; give each vertex one cluster")
    return lookup


def _with_cluster(edges: pl.DataFrame, end: str, lookup: pl.DataFrame, plan: Plan) -> pl.DataFrame:
    joined = edges.join(lookup, left_on=end, right_on="vertex", how="left", coalesce=False)
    if not plan.partial and len(missing := joined.filter(pl.col("vertex").is_null())[end].unique()):
        raise ValueError(
            f"labels are missing for vertices such as {examples(missing.sort()[:3].to_list())}; give them the label "
            "-1 to leave them unassigned, or pass partial=True (on the command line, --partial)"
        )
    return joined
