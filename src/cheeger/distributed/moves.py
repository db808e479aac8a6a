"""Vertex moves on a graph in shards.

All shards move at once, and each sees the labels of the pass before. Two neighbours might then swap clusters for ever,
so a pass moves only a random half of the vertices, and the next pass the other half.
"""

import numpy as np
import polars as pl

from cheeger.distributed.exchange import Exchange
from cheeger.distributed.shards import Labelling, Shard, Stages, labelled, reply, send_halos, with_answers
from cheeger.multilevel.polish import move_chosen


def move_vertices(
    stages: Stages, shards: list[Shard], state: list[Labelling], density: float, sweeps: int, seed: int
) -> list[Labelling]:
    """Give every vertex `sweeps` chances to join a neighbouring cluster. The old labels are discarded."""
    for turn in range(2 * sweeps):
        volumes = stages.on_buckets(_add_volumes, [own.questions for own in state])
        halos = stages.on_shards(_send_labels, zip(shards, state, strict=True), volumes)
        spent = [*volumes, *halos, *(path for own in state for path in own)]
        state = stages.on_shards(_move, zip(shards, state, strict=True), volumes, halos, density, turn, seed)
        stages.exchange.discard(spent)
    return state


def _add_volumes(bucket: int, paths: list[str], exchange: Exchange) -> str:
    questions = exchange.collect(paths, bucket)
    places = np.unique(questions["label"].to_numpy(), return_inverse=True)[1]
    return reply(questions, exchange, volume=np.bincount(places, questions["mass"].to_numpy()).astype(float)[places])


def _send_labels(shard: Shard, own: Labelling, volumes: list[str], exchange: Exchange) -> str:
    return send_halos(shard, with_answers(shard, own.labels, volumes, exchange), exchange)


def _move(
    shard: Shard,
    own: Labelling,
    volumes: list[str],
    halos: list[str],
    density: float,
    turn: int,
    seed: int,
    exchange: Exchange,
) -> Labelling:
    csr = shard.load(exchange)
    known = pl.concat([with_answers(shard, own.labels, volumes, exchange), exchange.collect(halos, shard.number)])
    names, labels = np.unique(known["label"].to_numpy(), return_inverse=True)
    totals = np.empty(len(names))
    totals[labels] = known["volume"].to_numpy()
    halves = np.random.default_rng([seed % 2**63, turn // 2, shard.number]).integers(2, size=shard.n)
    csr.indices[:] += shard.n  # The halo's labels follow the shard's own.
    moved = move_chosen(csr, labels, totals, density, np.flatnonzero(halves == turn % 2))
    return labelled(shard, names[moved[: shard.n]], csr.mass, exchange)
