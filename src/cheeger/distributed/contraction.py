"""One round on a graph in shards: vertices gather into groups, which become the vertices of the next level."""

from typing import NamedTuple

import numpy as np
import polars as pl

from cheeger.distributed.exchange import Exchange
from cheeger.distributed.moves import Rule, move_vertices
from cheeger.distributed.shards import (
    Labelling,
    Shard,
    Stages,
    build_shard,
    labelled,
    reply,
    row_of,
    row_of_each_arc,
    send_halos,
    shard_of,
    vertex_ids,
    with_answers,
)


class Round(NamedTuple):
    shards: list[Shard]
    groups: list[Labelling]  # The bucket that looks after a group's label holds the group on the next level.


def moved_groups(stages: Stages, shards: list[Shard], density: float, seed: int) -> list[Labelling]:
    """Gather single vertices by moves."""
    return move_vertices(stages, shards, stages.on_shards(_singletons, zip(shards)), Rule(density, seed))


def contract(stages: Stages, round_: Round, density: float) -> list[Shard]:
    """Return the next level. Its vertices hold together at `density` at least."""
    shards, groups = round_
    ids = stages.on_buckets(_number_groups, [own.questions for own in groups])
    halos = stages.on_shards(_send_ids, zip(shards, groups, strict=True), ids)
    members, arcs = zip(*stages.on_shards(_send_rows, zip(shards, groups, strict=True), ids, halos), strict=True)
    coarser = stages.on_buckets(_build, list(members), list(arcs), density)
    stages.exchange.discard([*ids, *halos, *members, *arcs])
    return coarser


def carry_back(stages: Stages, round_: Round, coarse_labels: list[str], rule: Rule) -> list[str]:
    """Give each vertex the label of its group, and then move vertices. Return each shard's labels."""
    answers = stages.on_shards(_look_up, enumerate(coarse_labels), [own.questions for own in round_.groups])
    state = stages.on_shards(_inherit, zip(*round_, strict=True), answers)
    return [own.labels for own in move_vertices(stages, round_.shards, state, rule)]


def _singletons(shard: Shard, exchange: Exchange) -> Labelling:
    return labelled(shard, shard.ids(), exchange.fetch(shard.vertices)["mass"].to_numpy(), exchange)


def _coarse_rows(questions: pl.DataFrame) -> np.ndarray:
    return np.unique(questions["label"].to_numpy(), return_inverse=True)[1]


def _number_groups(bucket: int, paths: list[str], exchange: Exchange) -> str:
    questions = exchange.collect(paths, bucket)
    return reply(questions, exchange, group=vertex_ids(bucket, _coarse_rows(questions)))


def _send_ids(shard: Shard, own: Labelling, ids: list[str], exchange: Exchange) -> str:
    return send_halos(shard, with_answers(shard, own.labels, ids, exchange).select("group"), exchange)


def _send_rows(shard: Shard, own: Labelling, ids: list[str], halos: list[str], exchange: Exchange) -> tuple[str, str]:
    """Send each vertex, and its arcs that leave its group, to the group's shard."""
    csr = shard.load(exchange)
    groups = with_answers(shard, own.labels, ids, exchange)["group"].to_numpy()
    rows = row_of_each_arc(csr)
    heads = exchange.collect(halos, shard.number)["group"].to_numpy()[csr.indices]
    arcs = pl.DataFrame({"u": groups[rows], "v": heads, "weight": csr.weights})
    inner = (arcs["u"] == arcs["v"]).to_numpy()
    ties = np.bincount(rows[inner], csr.weights[inner], shard.n) / 2
    members = exchange.fetch(shard.vertices).with_columns(group=groups, tie=ties)
    arcs = arcs.filter(~inner)
    return exchange.deal(members, shard_of(groups)), exchange.deal(arcs, shard_of(arcs["u"]))


def _build(bucket: int, member_paths: list[str], arc_paths: list[str], density: float, exchange: Exchange) -> Shard:
    members = exchange.collect(member_paths, bucket)
    rows = row_of(members["group"])

    def total(values: pl.Series) -> np.ndarray:
        return np.bincount(rows, values.to_numpy()).astype(float)

    mass = total(members["mass"])
    ties = total(members["tie"])
    # A group and its members apart have equal modularity at this density.
    pairs = (mass**2 - total(members["mass"] ** 2)) / 2
    holding = np.maximum(np.divide(ties, pairs, out=np.full(len(mass), np.inf), where=pairs > 0), density)
    np.minimum.at(holding, rows, members["holding"].to_numpy())
    sizes = total(members["size"]).astype(np.int64)
    vertices = pl.DataFrame({"mass": mass, "size": sizes, "inner": total(members["inner"]) + ties, "holding": holding})
    return build_shard(bucket, vertices, exchange.collect(arc_paths, bucket), exchange)


def _look_up(bucket: int, coarse_labels: str, paths: list[str], exchange: Exchange) -> str:
    questions = exchange.collect(paths, bucket)
    return reply(questions, exchange, cluster=exchange.fetch(coarse_labels)["label"].gather(_coarse_rows(questions)))


def _inherit(shard: Shard, own: Labelling, answers: list[str], exchange: Exchange) -> Labelling:
    labels = with_answers(shard, own.labels, answers, exchange)["cluster"].to_numpy()
    return labelled(shard, labels, exchange.fetch(shard.vertices)["mass"].to_numpy(), exchange)
