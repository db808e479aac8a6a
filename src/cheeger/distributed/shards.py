"""A graph in shards on shared storage, and how the shards learn of each other.

A vertex's id is its shard's number, shifted left, plus its row there. A shard's *halo* lists the far ends of its arcs
by ascending id. The graph is symmetric, so each shard knows which of its vertices lie in another's halo. It can then
send values for them in the right order, without ids.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import scipy.sparse as sp

from cheeger.distributed.exchange import Exchange
from cheeger.distributed.workers import Workers
from cheeger.graph.csr import INDEX, Csr

_ROW_BITS = 32


def vertex_ids(shard: int, rows: np.ndarray) -> np.ndarray:
    return rows.astype(np.int64) + (shard << _ROW_BITS)


def shard_of(ids: Any) -> np.ndarray:
    return np.asarray(ids) >> _ROW_BITS


def row_of(ids: Any) -> np.ndarray:
    return np.asarray(ids) & ((1 << _ROW_BITS) - 1)


class Shard(NamedTuple):
    """Some vertices with all their arcs. The first fields are paths of tables."""

    vertices: str  # mass, neighbors, and what the vertex hides: size, inner and holding (see `Contents`).
    arcs: str  # column, which is a place in the halo, and weight.
    halo: str  # id.
    wanted: str  # row and shard: each vertex, for each halo that lists it.
    number: int
    n: int
    linked: int  # Vertices that have an arc.
    arc_count: int
    volume: float

    def ids(self) -> np.ndarray:
        return vertex_ids(self.number, np.arange(self.n))

    def load(self, exchange: Exchange) -> Csr:
        """Return the rows. Their indices are places in the halo."""
        vertices = exchange.fetch(self.vertices)
        arcs = exchange.fetch(self.arcs)
        indptr = np.r_[0, vertices["neighbors"].cum_sum()].astype(INDEX)
        arrays = arcs["column"], arcs["weight"], vertices["mass"]
        return Csr(indptr, *(array.to_numpy(writable=True) for array in arrays))


def row_of_each_arc(csr: Csr) -> np.ndarray:
    return np.repeat(np.arange(csr.n), np.diff(csr.indptr))


def build_shard(number: int, vertices: pl.DataFrame, arcs: pl.DataFrame, exchange: Exchange) -> Shard:
    """Store a shard. `arcs` has the ids u and v and a weight. It has no loops, and repeats add up."""
    halo, columns = np.unique(arcs["v"].to_numpy(), return_inverse=True)
    rows = sp.csr_array((arcs["weight"].to_numpy(), (row_of(arcs["u"]), columns)), shape=(len(vertices), len(halo)))
    neighbors = np.diff(rows.indptr)
    # Each row is sorted, so its arcs to one shard lie together.
    tails = np.repeat(np.arange(len(vertices), dtype=INDEX), neighbors)
    shards = shard_of(halo).astype(INDEX)[rows.indices]
    first = np.ones(len(tails), bool)
    first[1:] = (tails[1:] != tails[:-1]) | (shards[1:] != shards[:-1])
    return Shard(
        vertices=exchange.keep(vertices.with_columns(neighbors=neighbors.astype(np.int64))),
        arcs=exchange.keep(pl.DataFrame({"column": rows.indices.astype(INDEX), "weight": rows.data})),
        halo=exchange.keep(pl.DataFrame({"id": halo})),
        wanted=exchange.keep(pl.DataFrame({"row": tails[first], "shard": shards[first]})),
        number=number,
        n=len(vertices),
        linked=int(np.count_nonzero(neighbors)),
        arc_count=rows.nnz,
        volume=float(vertices["mass"].sum()),
    )


class Labelling(NamedTuple):
    """A shard's labels, and the questions that it has sent to the buckets that look after them."""

    labels: str  # label, per vertex.
    questions: str  # label, sender, and the mass of the sender's vertices that have the label.


def labelled(shard: Shard, labels: np.ndarray, mass: np.ndarray, exchange: Exchange) -> Labelling:
    """Store the labels, and ask about each distinct one."""
    distinct, places = np.unique(labels, return_inverse=True)
    questions = pl.DataFrame({"label": distinct, "mass": np.bincount(places, mass, len(distinct)).astype(float)})
    return Labelling(exchange.keep(pl.DataFrame({"label": labels})), ask(shard, questions, exchange))


def ask(shard: Shard, questions: pl.DataFrame, exchange: Exchange) -> str:
    """Send each row to the bucket that looks after its label."""
    return exchange.deal(questions.with_columns(sender=pl.lit(shard.number)), exchange.buckets_of(questions, "label"))


def reply(questions: pl.DataFrame, exchange: Exchange, **answers: Any) -> str:
    """Return an answer to the sender of each question."""
    return exchange.deal(questions.select("label").with_columns(**answers), questions["sender"].to_numpy())


def with_answers(shard: Shard, labels: str, replies: list[str], exchange: Exchange) -> pl.DataFrame:
    """Return each vertex's label with the answers about it."""
    answers = exchange.collect(replies, shard.number)
    return exchange.fetch(labels).join(answers, on="label", how="left", maintain_order="left")


def send_halos(shard: Shard, values: pl.DataFrame, exchange: Exchange) -> str:
    """Send a row of `values` for each vertex. Collected from all shards in order, they line up with a halo."""
    wanted = exchange.fetch(shard.wanted)
    return exchange.deal(values[wanted["row"]], wanted["shard"].to_numpy())


class Stages(NamedTuple):
    """Runs a step on every shard or bucket. Each step's last argument is the exchange."""

    workers: Workers
    exchange: Exchange
    title: str

    def on_buckets(self, step: Callable[..., Any], *shared: Any) -> list[Any]:
        return self.workers.run(self.title, step, range(self.exchange.buckets), *shared, self.exchange)

    def on_shards(self, step: Callable[..., Any], own: Iterable[tuple[Any, ...]], *shared: Any) -> list[Any]:
        """Return `step(*arguments, *shared, exchange)` for each shard's `own` arguments."""
        return self.workers.run(self.title, _unpacked, own, step, *shared, self.exchange)


def _unpacked(own: tuple[Any, ...], step: Callable[..., Any], *shared: Any) -> Any:
    return step(*own, *shared)
