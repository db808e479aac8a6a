"""The stages that all jobs share: reading the tables, merging repeated edges, and certifying the clusters."""

import contextlib
import math
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import polars as pl

from cheeger.clustering.verdicts import VERDICTS
from cheeger.cuts.bracket import FAILURE_PROBABILITY
from cheeger.distributed import joins
from cheeger.distributed.exchange import Exchange
from cheeger.distributed.groups import Outcome, Task, process_bucket, worst_rows
from cheeger.distributed.output import Output, ParquetResult
from cheeger.distributed.tables import Reader, Share, Table, choose_edge_fields, choose_label_fields, name_type
from cheeger.distributed.workers import Workers, connected, flat
from cheeger.graph.wording import counted
from cheeger.io.options import Options
from cheeger.io.weights import CONVERSIONS

Location = str | os.PathLike[str]

_CHUNKS_IN_MEMORY = 12  # A join or a merge makes several copies of its chunk.
_LARGEST_CHUNK = 256e6


class Run(NamedTuple):
    """A job whose input has been read."""

    workers: Workers
    plan: joins.Plan
    edges: list[str]  # Merged, and dealt by their first ends.
    symmetric: bool  # Whether the edges that are listed in both directions all agree.
    labels: list[str]  # The given ones, dealt by vertex.


class Job:
    """Checks all that it can before any worker is started."""

    def __init__(
        self, edges: Location, labels: Location | None, output: Location, options: Options, partial: bool
    ) -> None:
        self.edges = Table.find(edges)
        self.labels = None if labels is None else Table.find(labels)
        self.options = options
        self.partial = partial
        self.edge_fields, self.notes = choose_edge_fields(self.edges, options)
        if self.labels:
            self.label_fields, note = choose_label_fields(self.labels, self.edge_fields["u"], options)
            self.notes.append(note)
        self.output = Output(output, self.edges.files + (self.labels.files if self.labels else []))

    @contextlib.contextmanager
    def running(self, scheduler: Any, count: int | None, memory_limit: str | int | None) -> Iterator[Run]:
        """Start the workers and read the input. Scratch files are removed afterwards, whatever happens."""
        with self.output.drafting(), connected(scheduler, count, memory_limit) as workers:
            yield self._merged(workers, *self._read(workers))

    def certify(self, run: Run, labels: list[str], task: Task, notes: Sequence[str] = ()) -> ParquetResult:
        """Bring each cluster's rows together, carry out the task, and write the output."""
        workers, plan = run.workers, run.plan
        buckets = range(plan.exchange.buckets)
        joined = workers.run(
            "Joining first ends to labels", joins.join_first_ends, buckets, run.edges, labels, run.symmetric, plan
        )
        plan.exchange.discard(run.edges)
        edges = flat(part.edges for part in joined)
        rows = flat(workers.run("Joining second ends to labels", joins.join_second_ends, buckets, edges, labels, plan))
        plan.exchange.discard(edges + labels)

        weights = flat(part.weight_range for part in joined)
        joins.require_narrow_range(min(weights), max(weights))
        task = task._replace(
            failure_per_vertex=FAILURE_PROBABILITY / sum(part.vertex_count for part in joined),
            weight_range=(min(weights), max(weights)),
            capacity=workers.capacity,
        )
        rows += flat(part.members for part in joined)
        unassigned = flat(part.unassigned for part in joined)
        outcomes = workers.run("Certifying clusters", process_bucket, buckets, rows, unassigned, task, plan)
        return self._finish(outcomes, list(notes), task)

    def _read(self, workers: Workers) -> tuple[joins.Plan, list[str], list[str]]:
        chunk_bytes = min(workers.capacity / _CHUNKS_IN_MEMORY, _LARGEST_CHUNK)
        edges = Reader(self.edges.filesystem, self.edge_fields, chunk_bytes)
        size, edge_shares = _survey(workers, "Measuring the edges", edges, self.edges)
        vertex_types = [self.edge_fields[end].type for end in "uv"]
        cluster_type: pl.DataType = pl.Int64()
        if self.labels:
            labels = Reader(self.labels.filesystem, self.label_fields, chunk_bytes)
            label_size, label_shares = _survey(workers, "Measuring the labels", labels, self.labels)
            size += label_size
            vertex_types.append(self.label_fields["vertex"].type)
            cluster_type = name_type(self.label_fields["cluster"].type)
        buckets = max(workers.slots, math.ceil(size / chunk_bytes))
        plan = joins.Plan(
            Exchange(self.output.filesystem, self.output.scratch, buckets, chunk_bytes),
            name_type(*vertex_types),
            cluster_type,
            "weight" in self.edge_fields,
            self.partial,
            self.options,
        )
        if self.options.weights_are == "distances":
            shortest = min(workers.run("Measuring distances", joins.shortest_distance, edge_shares, edges, plan))
            plan = plan._replace(shortest=shortest if math.isfinite(shortest) else 1.0)
        label_paths = []
        if self.labels:
            label_paths = flat(workers.run("Reading the labels", joins.read_labels, label_shares, labels, plan))
            if not label_paths:
                raise ValueError(f"{self.labels.place} has no labels")
        edge_paths = flat(workers.run("Reading the edges", joins.read_edges, edge_shares, edges, plan))
        if not edge_paths:
            raise ValueError(f"{self.edges.place} has no edges")
        return plan, edge_paths, label_paths

    def _merged(self, workers: Workers, plan: joins.Plan, edges: list[str], labels: list[str]) -> Run:
        merged = workers.run("Merging repeated edges", joins.merge_repeats, range(plan.exchange.buckets), edges, plan)
        plan.exchange.discard(edges)
        symmetric = all(part.directions_agree for part in merged)
        self.notes.append(f"The graph has {counted(sum(part.edges for part in merged), 'edge')}.")
        if (repeats := sum(part.merged for part in merged)) and plan.options.weights_are not in CONVERSIONS:
            adding = "weights add up" + (", but two directions count once" if symmetric else "")
            rule = adding if plan.weighted else "each counts once"
            self.notes.append(f"Merged {counted(repeats, 'repeated row')}: {rule}.")
        return Run(workers, plan, flat(part.paths for part in merged), symmetric, labels)

    def _finish(self, outcomes: list[Outcome], notes: list[str], task: Task) -> ParquetResult:
        counts = sum((outcome.counts for outcome in outcomes), Counter())
        if self.labels and not counts["given"]:
            raise ValueError(f"{self.labels.place} puts no vertex in a cluster")
        if counts["edgeless"]:
            notes.append(f"The edges do not mention {counted(counts['edgeless'], 'labelled vertex')}.")
        if task.split:
            notes.append(f"The labels had {counted(counts['given'], 'cluster')} before splitting.")
        worst = flat(outcome.worst for outcome in outcomes)
        result = ParquetResult(
            clusters_path=f"{self.output.place}/clusters/",
            vertices_path=f"{self.output.place}/vertices/",
            k=counts["clusters"],
            threshold=task.settings.threshold,
            verdicts={verdict: counts[verdict] for verdict in VERDICTS},
            too_large=sorted(flat(outcome.too_large for outcome in outcomes)),
            failure_probability=FAILURE_PROBABILITY if counts["inexact"] else 0.0,
            notes=self.notes + notes,
            worst=worst_rows(worst).drop([] if task.split else ["parent"]).to_dicts() if worst else [],
            **{key: counts[key] for key in ("certified", "weak", "undecided", "disconnected", "unassigned")},
        )
        self.output.commit(flat(part.clusters for part in outcomes), flat(part.vertices for part in outcomes), result)
        return result


def _survey(workers: Workers, stage: str, reader: Reader, table: Table) -> tuple[float, list[Share]]:
    """Return a table's bytes once in memory, and its shares."""
    sizes, shares = zip(*workers.run(stage, reader.survey, table.files), strict=True)
    return sum(sizes), flat(shares)
