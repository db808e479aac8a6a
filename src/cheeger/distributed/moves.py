"""Vertex moves on a graph in shards.

All shards move at once, and each sees the labels of the pass before. Two neighbours might then swap clusters for ever,
so a pass moves only a random half of the vertices, and the next pass the other half.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from cheeger.distributed.exchange import Exchange
from cheeger.distributed.shards import Labelling, Shard, Stages, labelled, reply, send_halos, with_answers
from cheeger.distributed.workers import flat
from cheeger.graph.csr import LABEL
from cheeger.multilevel.polish import move_chosen

_MOST_SWEEPS = 3
_SETTLED = 0.01  # Of the volume. A sweep that moves less is the last.


class Rule(NamedTuple):
    """How vertices move."""

    density: float
    seed: int
    keep_count: bool = False  # Whether one vertex of each cluster stays, so that none is emptied.


def move_vertices(stages: Stages, shards: list[Shard], state: list[Labelling], rule: Rule) -> list[Labelling]:
    """Sweep until little moves. The old labels are discarded."""
    volume = sum(shard.volume for shard in shards)
    for sweep in range(_MOST_SWEEPS):
        moved = 0.0
        for turn in (2 * sweep, 2 * sweep + 1):
            volumes = stages.on_buckets(_add_volumes, [own.questions for own in state])
            halos = stages.on_shards(_send_labels, zip(shards, state, strict=True), volumes)
            results = stages.on_shards(_move, zip(shards, state, strict=True), volumes, halos, rule, turn)
            stages.exchange.discard([*volumes, *halos, *flat(state)])
            state = [own for own, _ in results]
            moved += sum(mass for _, mass in results)
        if moved < _SETTLED * volume:
            break
    return state


def half_of(shard: Shard, turn: int, seed: int) -> np.ndarray:
    """Return the rows whose turn it is."""
    halves = np.random.default_rng([seed % 2**63, turn // 2, shard.number]).integers(2, size=shard.n)
    return np.flatnonzero(halves == turn % 2).astype(LABEL)


def _add_volumes(bucket: int, paths: list[str], exchange: Exchange) -> str:
    questions = exchange.collect(paths, bucket)
    places = np.unique(questions["label"].to_numpy(), return_inverse=True)[1]
    volumes = np.bincount(places, questions["mass"].to_numpy()).astype(float)
    # The first shard that asks about a cluster holds the vertex that stays.
    return reply(questions, exchange, volume=volumes[places], keeper=pl.col("label").is_first_distinct())


def _send_labels(shard: Shard, own: Labelling, volumes: list[str], exchange: Exchange) -> str:
    return send_halos(shard, with_answers(shard, own.labels, volumes, exchange).drop("keeper"), exchange)


def _move(
    shard: Shard,
    own: Labelling,
    volumes: list[str],
    halos: list[str],
    rule: Rule,
    turn: int,
    exchange: Exchange,
) -> tuple[Labelling, float]:
    """Also return the mass that moved."""
    csr = shard.load(exchange)
    answers = with_answers(shard, own.labels, volumes, exchange)
    chosen = half_of(shard, turn, rule.seed)
    if rule.keep_count:
        candidates = answers.with_columns(mass=csr.mass).with_row_index("row").filter("keeper")
        staying = candidates.sort("mass", descending=True, maintain_order=True).unique("label", keep="first")["row"]
        chosen = chosen[~np.isin(chosen, staying.to_numpy())]
    known = pl.concat([answers.drop("keeper"), exchange.collect(halos, shard.number)])
    names, labels = np.unique(known["label"].to_numpy(), return_inverse=True)
    totals = np.empty(len(names))
    totals[labels] = known["volume"].to_numpy()
    csr.indices[:] += shard.n  # The halo's labels follow the shard's own.
    moved = move_chosen(csr, labels, totals, rule.density, chosen)[: shard.n]
    return labelled(shard, names[moved], csr.mass, exchange), float(csr.mass[moved != labels[: shard.n]].sum())
