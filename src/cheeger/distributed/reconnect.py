"""Making the clusters of a graph in shards connected: each keeps its heaviest piece, and neighbours adopt the others.

A piece that waits for a cluster has a label of its own below -1.
"""

import numpy as np
import polars as pl
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from cheeger.distributed.exchange import Exchange
from cheeger.distributed.gathering import Gathered, exchange_labels, gather_by_label, labelled_arcs
from cheeger.distributed.shards import (
    Shard,
    Stages,
    ask,
    reply,
    row_of,
    shard_of,
    with_answers,
)
from cheeger.multilevel.polish import heaviest_of_each


def reconnect(stages: Stages, shards: list[Shard], labels: list[str], left_out: list[int]) -> list[str]:
    """Return each shard's new labels. The clusters `left_out` lose no piece."""
    gathered = gather_by_label(stages, shards, labels, [-1, *left_out])
    orphans, counts = zip(*stages.on_buckets(_find_orphans, gathered), strict=True)
    stages.exchange.discard(gathered.members + gathered.edges)
    if not sum(counts):
        return labels
    labels = stages.on_shards(_mark_orphans, zip(shards, labels, strict=True), list(orphans))
    while True:
        halos = exchange_labels(stages, shards, labels)
        offers = stages.on_shards(_offer, zip(shards, labels, strict=True), halos)
        choices, waiting = zip(*stages.on_buckets(_choose, offers), strict=True)
        adopted = sum(waiting) < sum(counts)
        labels = stages.on_shards(_adopt, zip(shards, labels, strict=True), list(choices), not adopted)
        stages.exchange.discard([*halos, *offers, *choices])
        counts = waiting
        if not (adopted and sum(waiting)):
            return labels


def _find_orphans(bucket: int, gathered: Gathered, exchange: Exchange) -> tuple[str, int]:
    """Tell the shards which vertices are cut off, and count those pieces. The edges pass by a chunk at a time."""
    members = exchange.collect(gathered.members, bucket)
    ids = members["id"].to_numpy()
    count = len(members)
    pieces = np.arange(count)
    for chunk in exchange.gather(gathered.edges, bucket):
        ends = tuple(pieces[np.searchsorted(ids, chunk[end].to_numpy())] for end in "uv")
        count, merged = connected_components(sp.coo_array((np.ones(len(chunk)), ends), (count, count)), directed=False)
        pieces = merged[pieces]
    firsts = np.unique(pieces, return_index=True)[1]
    is_orphan = np.ones(count, bool)
    masses = np.bincount(pieces, members["mass"].to_numpy())
    is_orphan[heaviest_of_each(members["label"].to_numpy()[firsts], masses)] = False
    orphans = pl.DataFrame({"id": ids, "piece": -2 - ids[firsts][pieces]}).filter(is_orphan[pieces])
    return exchange.deal(orphans, shard_of(orphans["id"])), int(is_orphan.sum())


def _mark_orphans(shard: Shard, path: str, orphan_paths: list[str], exchange: Exchange) -> str:
    labels = exchange.fetch(path)["label"].to_numpy(writable=True)
    orphans = exchange.collect(orphan_paths, shard.number)
    labels[row_of(orphans["id"])] = orphans["piece"].to_numpy()
    return exchange.keep(pl.DataFrame({"label": labels}))


def _offer(shard: Shard, path: str, halos: list[str], exchange: Exchange) -> str:
    """Send the ties from waiting pieces to clusters. A tie of no weight makes sure of a reply."""
    labels = exchange.fetch(path)["label"]
    arcs = labelled_arcs(shard, labels.to_numpy(), halos, exchange)
    ties = arcs.filter(pl.col("label") < -1, pl.col("cluster") >= 0)
    waiting = labels.filter(labels < -1).unique().to_frame().with_columns(cluster=pl.col("label"), weight=0.0)
    return ask(shard, pl.concat([ties.select("label", "cluster", "weight"), waiting]), exchange)


def _choose(bucket: int, paths: list[str], exchange: Exchange) -> tuple[str, int]:
    """Give each piece to the cluster that it is tied to most, and count those that must wait on."""
    offers = exchange.collect(paths, bucket)
    ties = offers.group_by("label", "cluster").agg(pl.sum("weight"))
    best = ties.sort("weight", "cluster", descending=True).unique("label", keep="first")
    questions = offers.select("label", "sender").unique().join(best, on="label")
    return reply(questions, exchange, cluster=questions["cluster"]), int((best["cluster"] < -1).sum())


def _adopt(shard: Shard, path: str, choices: list[str], give_up: bool, exchange: Exchange) -> str:
    """A piece that touches no cluster is a whole component, and in the end gets none."""
    rows = with_answers(shard, path, choices, exchange)
    label = pl.when(pl.col("label") < -1).then(-1 if give_up else "cluster").otherwise("label")
    return exchange.keep(rows.select(label=label))
