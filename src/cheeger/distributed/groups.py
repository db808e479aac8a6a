"""The last step: the clusters of one bucket go through the usual kernels, as many at a time as memory allows."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import scipy.sparse as sp

from cheeger.clustering.assess import assess
from cheeger.clustering.repair import repair
from cheeger.clustering.result import Clustering
from cheeger.cuts.bracket import Settings
from cheeger.distributed.joins import Plan
from cheeger.graph.core import Graph

TOO_LARGE = "too large"
_BYTES_PER_ROW, _BYTES_PER_VERTEX, _NAME_COPIES = 350, 600, 3  # At the peak, in tables, graph and hierarchy.
_WORST_SHOWN = 20
_FIGURES: dict[str, Any] = {
    "size": pl.Int64, "outside": pl.Float64, "inside_lower": pl.Float64, "inside_upper": pl.Float64,
    "exact": pl.Boolean, "weakest_cut_size": pl.Int64, "status": pl.String, "verdict": pl.String,
    "weakest_link": pl.Float64,
}  # fmt: skip

_MEMBER = pl.col("weight") == 0
_INNER = pl.col("v").is_not_null()


class Task(NamedTuple):
    """What to do with each cluster."""

    split: bool
    settings: Settings
    keep_degrees: bool
    failure_per_vertex: float = 0.0
    weight_range: tuple[float, float] = (1.0, 1.0)
    capacity: float = 0.0


@dataclass
class Outcome:
    clusters: list[str] = field(default_factory=list)  # Parts of the two output tables.
    vertices: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    too_large: list[Any] = field(default_factory=list)
    worst: list[pl.DataFrame] = field(default_factory=list)


def process_bucket(bucket: int, paths: list[str], unassigned: list[str], task: Task, plan: Plan) -> Outcome:
    outcome, exchange = Outcome(), plan.exchange
    names = {"cluster": plan.vertex_type if task.split else plan.cluster_type, "parent": plan.cluster_type}
    schemas: dict[str, dict[str, Any]] = {
        "clusters": names | _FIGURES,
        "vertices": {"vertex": plan.vertex_type, **names, "in_weakest_cut": pl.Boolean, "in_splitting_cut": pl.Boolean},
    }

    def publish(table: str, rows: pl.DataFrame) -> None:
        """Columns that `rows` lacks are null."""
        if len(rows):
            rows = pl.concat([pl.DataFrame(schema=schemas[table]), rows], how="diagonal")
            getattr(outcome, table).append(exchange.publish(rows if task.split else rows.drop("parent")))

    def rows_of(clusters: pl.DataFrame) -> Iterator[pl.DataFrame]:
        return (chunk.join(clusters, on="cluster", how="semi") for chunk in exchange.gather(paths, bucket))

    for chunk in exchange.gather(unassigned, bucket):
        publish("vertices", chunk.select("vertex"))
        outcome.counts["unassigned"] += len(chunk)
    if not paths:
        return outcome

    totals = _totals(exchange.gather(paths, bucket)).sort("cost", "cluster", descending=True)
    huge = totals.filter(pl.col("cost") > task.capacity).with_columns(name="first" if task.split else "cluster")
    outcome.counts.update(given=len(totals), clusters=len(huge))
    outcome.too_large = huge["cluster"].to_list()
    outside, status = (pl.col("cut") / pl.col("volume")).fill_nan(0), pl.lit(TOO_LARGE)
    publish("clusters", huge.select("size", cluster="name", parent="cluster", outside=outside, status=status))
    for chunk in rows_of(huge) if len(huge) else []:
        members = chunk.filter(_MEMBER).join(huge, on="cluster")
        publish("vertices", members.select(vertex="u", cluster="name", parent="cluster"))

    # By falling cost, those that start within one half of the capacity cannot exceed the whole.
    start = pl.col("cost").cum_sum() - pl.col("cost")
    for group in totals[len(huge) :].with_columns(group=start // (task.capacity / 2)).partition_by("group"):
        clusters, vertices, counts = _process_group(pl.concat(rows_of(group)), task)
        publish("clusters", clusters)
        publish("vertices", vertices)
        outcome.counts.update(counts)
        outcome.worst = [worst_rows([*outcome.worst, clusters])]
    return outcome


def worst_rows(frames: list[pl.DataFrame]) -> pl.DataFrame:
    order = (
        pl.col("status").eq_missing("certified"),
        pl.col("verdict") != "splits",
        "inside_upper",
        -pl.col("size"),
        "cluster",
    )
    return pl.concat(frames).sort(order).head(_WORST_SHOWN)


def _totals(chunks: Iterator[pl.DataFrame]) -> pl.DataFrame:
    """Add up each cluster's size, cut, volume and bytes without holding its rows."""
    parts: list[pl.DataFrame] = []
    for chunk in chunks:
        texts = [name for name in ("cluster", "u", "v") if not chunk.schema[name].is_numeric()]
        letters = pl.sum_horizontal(pl.lit(0), *(pl.col(name).cast(pl.Binary).bin.size() + 16 for name in texts))
        figures = chunk.select(
            "cluster",
            first="u",
            size=_MEMBER.cast(pl.Int64),
            cut=pl.col("weight") * ~_INNER,
            volume=pl.col("weight") * (1 + (pl.col("u") != pl.col("v")).fill_null(False)),
            cost=float(_BYTES_PER_ROW) + _BYTES_PER_VERTEX * _MEMBER + _NAME_COPIES * letters,
        )
        parts = [pl.concat([*parts, figures]).group_by("cluster").agg(pl.min("first"), pl.exclude("first").sum())]
    return parts[0]


def _process_group(rows: pl.DataFrame, task: Task) -> tuple[pl.DataFrame, pl.DataFrame, Counter[str]]:
    members = rows.filter(_MEMBER).select(vertex="u", parent="cluster").sort("vertex")
    n, numbers = len(members), members.select("vertex").with_row_index()

    def positions(names: pl.DataFrame, end: str) -> np.ndarray:
        return names.select(vertex=end).join(numbers, on="vertex", maintain_order="left")["index"].to_numpy()

    inner, outer = rows.filter(_INNER), rows.filter(~_INNER & ~_MEMBER)
    u, v, weights = positions(inner, "u"), positions(inner, "v"), inner["weight"].to_numpy()
    leaving = np.bincount(positions(outer, "u"), outer["weight"].to_numpy(), n)
    del rows, inner, outer
    # Two more vertices carry the extreme weights, so that every group is scaled, and rounded, as the whole graph is.
    pins = np.arange(n, n + 2)
    upper = sp.coo_array((np.r_[weights, task.weight_range], (np.r_[u, pins], np.r_[v, pins])), shape=(n + 2, n + 2))
    matrix = sp.csr_array(upper + sp.triu(upper, 1).T)
    degrees = matrix.sum(axis=1)[:n] + leaving
    graph = Graph(matrix + sp.diags_array(np.r_[leaving, 0, 0]) if task.keep_degrees else matrix)
    del upper, matrix

    result = _clustering(graph, members["parent"].rank("dense").to_numpy().astype(np.int64) - 1, task)
    labels, k = result.labels[:n], result.k
    torn = labels[u] != labels[v]
    cuts = np.bincount(np.r_[labels, labels[u[torn]], labels[v[torn]]], np.r_[leaving, weights[torn], weights[torn]], k)
    # The verdicts compare the inside with the outside, which `graph` lacks.
    result = replace(result, outside=cuts / np.where(cuts > 0, np.bincount(labels, degrees), 1))
    first = members[np.unique(labels, return_index=True)[1]]
    figures = result.to_polars("cluster")
    clusters = figures.select(
        cluster=first["vertex" if task.split else "parent"],
        parent=first["parent"],
        size="size",
        outside="outside",
        weakest_link=pl.Series(result.weakest_link, nan_to_null=True),
        status=pl.lit(None, pl.String) if task.settings.threshold is None else "status",
        **{name: name for name in ("inside_lower", "inside_upper", "exact", "weakest_cut_size", "verdict")},
    )
    side = result.brackets.side[:n]
    vertices = members.select(
        "vertex",
        cluster=clusters["cluster"].gather(labels),
        parent="parent",
        in_weakest_cut=side,
        in_splitting_cut=result.splitting_side[:n],
    )
    counts = Counter(clusters["status"].drop_nulls())
    counts.update(clusters["verdict"])
    counts.update(clusters=k, inexact=int((~result.exact).sum()), edgeless=int((degrees == 0).sum()))
    counts.update(disconnected=int((result.inside_upper == 0).sum()))
    return clusters, vertices, counts


def _clustering(graph: Graph, labels: np.ndarray, task: Task) -> Clustering:
    """`graph` has no edge between clusters, so whatever is done to it is done to each cluster on its own."""
    labels, failure = np.r_[labels, -1, -1], task.failure_per_vertex * len(labels)
    if task.split:
        demand = task.settings
        result = repair(
            graph,
            labels,
            demand.threshold,
            min_side=demand.min_side,
            keep_degrees=task.keep_degrees,
            effort=demand.effort,
            seed=demand.seed,
        )
        if result.failure_probability == 0:
            return result
        labels = result.labels  # Its certificates took the risk that is allowed for all groups together.
    return assess(graph, labels, task.settings, method="audit", keep_degrees=task.keep_degrees, failure=failure)
