"""The two jobs, stage by stage."""

import math
import os
from collections import Counter
from itertools import chain
from typing import Any

from cheeger.clustering.verdicts import VERDICTS
from cheeger.cuts.bracket import FAILURE_PROBABILITY, checked_settings
from cheeger.distributed import joins
from cheeger.distributed.exchange import Exchange
from cheeger.distributed.groups import Outcome, Task, process_bucket, worst_rows
from cheeger.distributed.output import Output, ParquetResult
from cheeger.distributed.tables import Reader, Table, choose_fields, name_type
from cheeger.distributed.workers import Workers, connected
from cheeger.graph.wording import counted
from cheeger.io.options import Choice, Key, Options
from cheeger.io.weights import CONVERSIONS
from cheeger.runtime.arguments import fraction

Location = str | os.PathLike[str]

_CHUNKS_IN_MEMORY = 12  # A join or a merge makes several copies of its chunk.
_LARGEST_CHUNK = 256e6


def audit_parquet(
    edges: Location,
    labels: Location,
    output: Location,
    threshold: float | None = None,
    *,
    min_side: float = 0.0,
    keep_degrees: bool = False,
    effort: float = 1.0,
    partial: bool = False,
    seed: int = 0,
    source: Key = None,
    target: Key = None,
    weight: Choice = None,
    weights_are: str | None = None,
    bipartite: bool | None = None,
    vertex: Key = None,
    cluster: Choice = None,
    scheduler: Any = None,
    workers: int | None = None,
    memory_limit: str | int | None = None,
) -> ParquetResult:
    """Do what `audit` does, on Dask, and write the tables `clusters` and `vertices` into the folder `output`.

    `edges` and `labels` are Parquet files, folders or patterns. All three locations must be on storage that every
    worker can reach. `source`, `target`, `weight`, `weights_are` and `bipartite` are as in `read_graph`, and `vertex`
    and `cluster` as in `read_labels`. With `partial`, a vertex without a label is unassigned.

    `scheduler` is an address, a Dask cluster or a `Client`. Without one, `workers` processes of `memory_limit` each
    are started on this machine's loopback, which in a script must happen under `if __name__ == "__main__":`.
    """
    threshold = None if threshold is None else fraction(threshold, "threshold", allow_zero=True)
    options = Options(None, source, target, weight, weights_are, bipartite, vertex, cluster)
    task = Task(False, checked_settings(True, seed, effort, threshold, min_side), keep_degrees)
    return _Job(edges, labels, output, options, partial).run(task, scheduler, workers, memory_limit)


def split_parquet(
    edges: Location,
    labels: Location,
    output: Location,
    phi: float,
    *,
    keep_degrees: bool = False,
    min_side: float = 0.0,
    effort: float = 1.0,
    partial: bool = False,
    seed: int = 0,
    source: Key = None,
    target: Key = None,
    weight: Choice = None,
    weights_are: str | None = None,
    bipartite: bool | None = None,
    vertex: Key = None,
    cluster: Choice = None,
    scheduler: Any = None,
    workers: int | None = None,
    memory_limit: str | int | None = None,
) -> ParquetResult:
    """Split each cluster into pieces certified at `phi` or more, as `decompose` would. See `audit_parquet`.

    A piece is named after its least vertex, and the column `parent` holds the cluster that it came from.
    """
    task = Task(True, checked_settings(True, seed, effort, fraction(phi, "phi"), min_side), keep_degrees)
    options = Options(None, source, target, weight, weights_are, bipartite, vertex, cluster)
    return _Job(edges, labels, output, options, partial).run(task, scheduler, workers, memory_limit)


class _Job:
    """Checks all that it can before any worker is started."""

    def __init__(self, edges: Location, labels: Location, output: Location, options: Options, partial: bool) -> None:
        self.edges, self.labels, self.partial = Table.find(edges), Table.find(labels), partial
        self.options = options
        self.edge_fields, self.label_fields, self.notes = choose_fields(self.edges, self.labels, options)
        self.output = Output(output, self.edges.files + self.labels.files)

    def run(self, task: Task, scheduler: Any, count: int | None, memory_limit: str | int | None) -> ParquetResult:
        with self.output.drafting(), connected(scheduler, count, memory_limit) as workers:
            plan, edges, labels = self._read(workers)
            return self._finish(*_join_and_process(workers, plan, edges, labels, task), task)

    def _read(self, workers: Workers) -> tuple[joins.Plan, list[str], list[str]]:
        chunk_bytes = min(workers.capacity / _CHUNKS_IN_MEMORY, _LARGEST_CHUNK)
        edges = Reader(self.edges.filesystem, self.edge_fields, chunk_bytes)
        labels = Reader(self.labels.filesystem, self.label_fields, chunk_bytes)
        edge_bytes, edge_shares = zip(*workers.run("Measuring the edges", edges.survey, self.edges.files), strict=True)
        label_bytes, label_shares = zip(
            *workers.run("Measuring the labels", labels.survey, self.labels.files), strict=True
        )
        buckets = max(workers.slots, math.ceil((sum(edge_bytes) + sum(label_bytes)) / chunk_bytes))
        ends = (self.edge_fields[end].type for end in "uv")
        plan = joins.Plan(
            Exchange(self.output.filesystem, self.output.scratch, buckets, chunk_bytes),
            name_type(*ends, self.label_fields["vertex"].type),
            name_type(self.label_fields["cluster"].type),
            "weight" in self.edge_fields,
            self.partial,
            self.options,
        )
        if self.options.weights_are == "distances":
            shortest = min(workers.run("Measuring distances", joins.shortest_distance, _flat(edge_shares), edges, plan))
            plan = plan._replace(shortest=shortest if math.isfinite(shortest) else 1.0)
        label_paths = _flat(workers.run("Reading the labels", joins.read_labels, _flat(label_shares), labels, plan))
        if not label_paths:
            raise ValueError(f"{self.labels.place} has no labels")
        edge_paths = _flat(workers.run("Reading the edges", joins.read_edges, _flat(edge_shares), edges, plan))
        if not edge_paths:
            raise ValueError(f"{self.edges.place} has no edges")
        return plan, edge_paths, label_paths

    def _finish(self, outcomes: list[Outcome], notes: list[str], task: Task) -> ParquetResult:
        counts = sum((outcome.counts for outcome in outcomes), Counter())
        if not counts["given"]:
            raise ValueError(f"{self.labels.place} puts no vertex in a cluster")
        if counts["edgeless"]:
            notes.append(f"The edges do not mention {counted(counts['edgeless'], 'labelled vertex')}.")
        if task.split:
            notes.append(f"The labels had {counted(counts['given'], 'cluster')} before splitting.")
        worst = _flat(outcome.worst for outcome in outcomes)
        result = ParquetResult(
            clusters_path=f"{self.output.place}/clusters/",
            vertices_path=f"{self.output.place}/vertices/",
            k=counts["clusters"],
            threshold=task.settings.threshold,
            verdicts={verdict: counts[verdict] for verdict in VERDICTS},
            too_large=sorted(_flat(outcome.too_large for outcome in outcomes)),
            failure_probability=FAILURE_PROBABILITY if counts["inexact"] else 0.0,
            notes=self.notes + notes,
            worst=worst_rows(worst).drop([] if task.split else ["parent"]).to_dicts() if worst else [],
            **{key: counts[key] for key in ("certified", "weak", "undecided", "disconnected", "unassigned")},
        )
        self.output.commit(_flat(part.clusters for part in outcomes), _flat(part.vertices for part in outcomes), result)
        return result


def _join_and_process(
    workers: Workers, plan: joins.Plan, edges: list[str], labels: list[str], task: Task
) -> tuple[list[Outcome], list[str]]:
    exchange, buckets = plan.exchange, range(plan.exchange.buckets)
    merged = workers.run("Merging repeated edges", joins.merge_repeats, buckets, edges, plan)
    exchange.discard(edges)
    edges, symmetric = _flat(part.paths for part in merged), all(part.directions_agree for part in merged)
    joined = workers.run("Joining first ends to labels", joins.join_first_ends, buckets, edges, labels, symmetric, plan)
    exchange.discard(edges)
    edges = _flat(part.edges for part in joined)
    rows = _flat(workers.run("Joining second ends to labels", joins.join_second_ends, buckets, edges, labels, plan))
    exchange.discard(edges + labels)

    weights = _flat(part.weight_range for part in joined)
    task = task._replace(
        failure_per_vertex=FAILURE_PROBABILITY / sum(part.vertex_count for part in joined),
        weight_range=(min(weights), max(weights)),
        capacity=workers.capacity,
    )
    rows, unassigned = rows + _flat(part.members for part in joined), _flat(part.unassigned for part in joined)
    outcomes = workers.run("Certifying clusters", process_bucket, buckets, rows, unassigned, task, plan)
    notes = [f"The graph has {counted(sum(part.edges for part in merged), 'edge')}."]
    if (repeats := sum(part.merged for part in merged)) and plan.options.weights_are not in CONVERSIONS:
        rule = (
            "weights add up" + (", but two directions count once" if symmetric else "")
            if plan.weighted
            else "each counts once"
        )
        notes.append(f"Merged {counted(repeats, 'repeated row')}: {rule}.")
    return outcomes, notes


def _flat(lists: Any) -> list[Any]:
    return list(chain.from_iterable(lists))
