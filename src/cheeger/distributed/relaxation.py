"""`multilevel.relaxation` on a graph in shards. As with moves, each pass turns a random half of the vectors."""

import math
from typing import NamedTuple

import numpy as np
import polars as pl

from cheeger.distributed.exchange import Exchange
from cheeger.distributed.moves import half_of
from cheeger.distributed.shards import Labelling, Shard, Stages, labelled, send_halos
from cheeger.graph.csr import LABEL
from cheeger.multilevel.relaxation import DIMENSIONS, SWEEPS, label_by_signs, start_vectors, turn_vectors

_STEPS = 127  # Each coordinate travels as one byte.


class _Vectors(NamedTuple):
    """A shard's state after a pass."""

    own: str
    halos: str
    change: np.ndarray  # What the pass has added to the mean of all vectors.


def relaxed_groups(stages: Stages, shards: list[Shard], count: float, seed: int) -> list[Labelling]:
    """Return up to about `count` groups, of vertices whose relaxed vectors have the same first signs."""
    volume = sum(shard.volume for shard in shards)
    state = stages.on_shards(_start, zip(shards), volume, seed)
    mean = np.zeros(DIMENSIONS)
    for turn in range(2 * SWEEPS):
        mean = mean + sum(part.change for part in state)
        own = [part.own for part in state]
        halos = [part.halos for part in state]
        state = stages.on_shards(_turn, zip(shards, own, strict=True), halos, volume, mean, turn, seed)
        stages.exchange.discard(own + halos)
    own = [part.own for part in state]
    groups = stages.on_shards(_label, zip(shards, own, strict=True), round(math.log2(count)))
    stages.exchange.discard(own + [part.halos for part in state])
    return groups


def _stored(shard: Shard, vectors: np.ndarray, change: np.ndarray, exchange: Exchange) -> _Vectors:
    packed = np.rint(_STEPS * vectors[: shard.n]).astype(np.int8).view(np.int64)
    table = pl.DataFrame(packed, orient="row")
    return _Vectors(exchange.keep(table), send_halos(shard, table, exchange), change)


def _unpacked(table: pl.DataFrame) -> np.ndarray:
    return table.to_numpy(order="c").view(np.int8) * np.float32(1 / _STEPS)


def _start(shard: Shard, volume: float, seed: int, exchange: Exchange) -> _Vectors:
    mass = exchange.fetch(shard.vertices)["mass"].to_numpy(writable=True)
    vectors = np.empty((shard.n, DIMENSIONS), np.float32)
    change = np.zeros(DIMENSIONS)
    start_vectors(mass, volume, (seed * exchange.buckets + shard.number) % 2**63, vectors, change)
    return _stored(shard, vectors, change, exchange)


def _turn(
    shard: Shard, own: str, halos: list[str], volume: float, mean: np.ndarray, turn: int, seed: int, exchange: Exchange
) -> _Vectors:
    csr = shard.load(exchange)
    csr.indices[:] += shard.n  # The halo's vectors follow the shard's own.
    vectors = _unpacked(pl.concat([exchange.fetch(own), *exchange.gather(halos, shard.number)]))
    chosen = half_of(shard, turn, seed)
    new_mean = mean.copy()
    turn_vectors(csr, volume, chosen[csr.mass[chosen] > 0], vectors, new_mean)
    return _stored(shard, vectors, new_mean - mean, exchange)


def _label(shard: Shard, own: str, signs: int, exchange: Exchange) -> Labelling:
    """A vertex without arcs is a whole component, and stays by itself."""
    vertices = exchange.fetch(shard.vertices)
    labels = np.empty(shard.n, LABEL)
    label_by_signs(_unpacked(exchange.fetch(own)), signs, labels)
    groups = np.where(vertices["neighbors"].to_numpy() > 0, -1 - labels, shard.ids())
    return labelled(shard, groups, vertices["mass"].to_numpy(), exchange)
