"""The three jobs."""

import os
from typing import Any

from cheeger.clustering.partition import checked_resolution
from cheeger.cuts.bracket import checked_settings
from cheeger.distributed.clusters import find_clusters
from cheeger.distributed.coarsest import Wish
from cheeger.distributed.groups import Task
from cheeger.distributed.output import ParquetResult
from cheeger.distributed.pipeline import Job
from cheeger.io.options import Choice, Key, Options
from cheeger.runtime.arguments import fraction, whole_number
from cheeger.runtime.limits import MAX_CLUSTERS

Location = str | os.PathLike[str]


def partition_parquet(
    edges: Location,
    output: Location,
    k: int | None = None,
    resolution: float | None = None,
    *,
    min_side: float = 0.0,
    keep_degrees: bool = False,
    effort: float = 1.0,
    seed: int = 0,
    source: Key = None,
    target: Key = None,
    weight: Choice = None,
    weights_are: str | None = None,
    bipartite: bool | None = None,
    scheduler: Any = None,
    workers: int | None = None,
    memory_limit: str | int | None = None,
) -> ParquetResult:
    """Do what `partition` does, on Dask, and write the tables `clusters` and `vertices` into the folder `output`.

    A graph that is too large for one worker is contracted until it fits. The clusters that are found there are carried
    back with vertex moves, and then audited.

    Parameters
    ----------
    edges : str or path
        A Parquet file, folder or pattern, on storage that every worker can reach.
    output : str or path
        A folder on such storage. It changes only if the job succeeds.
    k, resolution : optional
        As in `partition`. Give one or neither.
    min_side, keep_degrees, effort, seed
        As in `audit`.
    source, target, weight, weights_are, bipartite
        As in `read_graph`.
    scheduler, workers, memory_limit
        As in `audit_parquet`.

    Returns
    -------
    ParquetResult

    Examples
    --------
    >>> partition_parquet("s3://bucket/edges", "s3://bucket/clusters", scheduler="tcp://head:8786")  # doctest: +SKIP
    """
    resolution = checked_resolution(resolution, k)
    wish = Wish(None if k is None else whole_number(k, "k", 1, MAX_CLUSTERS, "the limit"), resolution, seed)
    task = Task(False, checked_settings(True, seed, effort, None, min_side), keep_degrees)
    job = Job(edges, None, output, Options(None, source, target, weight, weights_are, bipartite), False)
    with job.running(scheduler, workers, memory_limit) as run:
        labels, notes = find_clusters(run, wish)
        return job.certify(run, labels, task, notes)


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
    job = Job(edges, labels, output, options, partial)
    with job.running(scheduler, workers, memory_limit) as run:
        return job.certify(run, run.labels, task)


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
    job = Job(edges, labels, output, options, partial)
    with job.running(scheduler, workers, memory_limit) as run:
        return job.certify(run, run.labels, task)
