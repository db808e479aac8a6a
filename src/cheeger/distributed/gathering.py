"""Bringing the vertices of each label, and the edges between them, to one bucket."""

from typing import NamedTuple

import numpy as np
import polars as pl

from cheeger.distributed.exchange import Exchange
from cheeger.distributed.shards import Shard, Stages, row_of_each_arc, send_halos


class Gathered(NamedTuple):
    """Paths of rows that are dealt by label. A bucket gets its members by ascending id."""

    members: list[str]  # label, id, mass and neighbors.
    edges: list[str]  # label, u, v and weight.


def gather_by_label(stages: Stages, shards: list[Shard], labels: list[str], left_out: list[int]) -> Gathered:
    halos = exchange_labels(stages, shards, labels)
    sent = stages.on_shards(_send_by_label, zip(shards, labels, strict=True), halos, left_out)
    stages.exchange.discard(halos)
    return Gathered(*map(list, zip(*sent, strict=True)))


def exchange_labels(stages: Stages, shards: list[Shard], labels: list[str]) -> list[str]:
    """Return the paths of the halos' labels."""
    return stages.on_shards(_send_labels, zip(shards, labels, strict=True))


def labelled_arcs(shard: Shard, labels: np.ndarray, halos: list[str], exchange: Exchange) -> pl.DataFrame:
    """Return each arc's ends u and v, their labels `label` and `cluster`, and its weight."""
    csr = shard.load(exchange)
    rows = row_of_each_arc(csr)
    near = pl.DataFrame({"u": shard.ids()[rows], "label": labels[rows], "weight": csr.weights})
    far = exchange.fetch(shard.halo).select(v="id", cluster=exchange.collect(halos, shard.number)["label"])
    return near.hstack(far[csr.indices])


def _send_labels(shard: Shard, labels: str, exchange: Exchange) -> str:
    return send_halos(shard, exchange.fetch(labels).select("label"), exchange)


def _send_by_label(shard: Shard, path: str, halos: list[str], left_out: list[int], exchange: Exchange) -> list[str]:
    labels = exchange.fetch(path)["label"].to_numpy()
    wanted = ~pl.col("label").is_in(left_out)
    members = exchange.fetch(shard.vertices).select("mass", "neighbors", id=shard.ids(), label=labels).filter(wanted)
    arcs = labelled_arcs(shard, labels, halos, exchange)
    edges = arcs.filter(wanted, pl.col("u") < pl.col("v"), label=pl.col("cluster")).drop("cluster")
    return [exchange.deal(rows, exchange.buckets_of(rows, "label")) for rows in (members, edges)]
