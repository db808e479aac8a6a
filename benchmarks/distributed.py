"""`partition_parquet` on two local workers, beside `partition` from the same Parquet file.

python -m benchmarks.distributed [quality] [speed] [traffic] [memory]

Workers get either half the machine's memory, so that one can search the whole graph, or so little that it must be
contracted. They are started, and have loaded their kernels, before the clock starts.
"""

import contextlib
import os
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl
import scipy.sparse as sp
from distributed import Client
from sklearn.metrics import adjusted_rand_score

import cheeger
from benchmarks import inputs
from benchmarks.local import lfr, planted
from benchmarks.timing import header, row
from cheeger.distributed import partition_parquet
from cheeger.distributed.output import Output
from cheeger.distributed.workers import Workers, local_cluster
from cheeger.multilevel.louvain import modularity

SMALL_WORKER = "700MB"  # Leaves 125 MB for data, and searches about 450,000 edges.
FAMILIES = {
    "planted, blocks of 2,000": lambda edges: planted(edges // 8, 2000),
    "LFR, mixing 0.3": lambda edges: lfr(0.3, edges // 10),
}


@contextlib.contextmanager
def warm_workers(memory_limit):
    with tempfile.TemporaryDirectory() as folder, local_cluster(2, memory_limit) as cluster, Client(cluster) as client:
        client.run(_load_kernels)
        yield client, Path(folder)


def _load_kernels():
    with cheeger.thread_limit(1):
        cheeger.partition(inputs.planted(5000, 5))


def written(folder, matrix):
    upper = sp.triu(matrix).tocoo()
    edges = pl.DataFrame({"source": upper.row, "target": upper.col, "weight": upper.data})
    edges.write_parquet(folder / "edges.parquet", row_group_size=100_000)
    return folder / "edges.parquet"


def quality():
    graphs = {
        "planted, blocks of 200, mixing 0.4": lambda: planted(200_000, 200, 0.4),
        "planted, blocks of 20,000, mixing 0.5": lambda: planted(200_000, 20_000, 0.5),
        **{f"LFR, mixing {mixing}": lambda mixing=mixing: lfr(mixing, 100_000) for mixing in (0.3, 0.6)},
        **{
            name: lambda name=name: (inputs.load(name), None)
            for name in inputs.present("mdual", "dblp-2010", "web-cnr-2000", "road-ne", otherwise=["knn-2d"])
        },
    }
    header(
        "graph", "edges", "k", "`partition`'s", "ARI", "`partition`'s", "modularity over `partition`'s", "disconnected"
    )
    with warm_workers(SMALL_WORKER) as (client, folder):
        for name, build in graphs.items():
            matrix, truth = build()
            result = partition_parquet(written(folder, matrix), folder / "out", effort=0, scheduler=client)
            vertices = pl.read_parquet(result.vertices_path)
            labels = np.full(matrix.shape[0], -1)
            labels[vertices["vertex"]] = vertices["cluster"].fill_null(-1)
            expected = cheeger.partition(matrix, certify=False)
            both = labels.astype(np.int32), expected.labels.astype(np.int32)
            ours, theirs = (modularity(expected.graph.csr, each, 1.0) for each in both)
            scores = ["" if truth is None else f"{adjusted_rand_score(truth, each):.3f}" for each in both]
            row(
                name, f"{matrix.nnz // 2:,}", result.k, expected.k, *scores, f"{ours / theirs:.3f}", result.disconnected
            )


def speed():
    header("graph", "workers' memory", "edges", "seconds", "times `partition`'s", "times the row above")
    _load_kernels()
    alone = {}
    for memory_limit in ("auto", SMALL_WORKER):
        with warm_workers(memory_limit) as (client, folder):
            for name, build in FAMILIES.items():
                previous = None
                for edges in (1_000_000, 10_000_000):
                    path = written(folder, build(edges)[0])
                    if (name, edges) not in alone:
                        alone[name, edges] = _seconds(_alone, path)
                    seconds = _seconds(partition_parquet, path, folder / "out", scheduler=client)
                    growth = seconds / previous if previous else ""
                    row(name, memory_limit, f"{edges:,}", seconds, seconds / alone[name, edges], growth)
                    previous = seconds


def _alone(path):
    return cheeger.partition(cheeger.read_graph(path)).verdicts


def _seconds(job, *arguments, **options):
    start = time.perf_counter()
    job(*arguments, **options)
    return time.perf_counter() - start


def memory():
    """Vertices are named by addresses of 120 letters."""
    header("graph", "edges", "input in memory, MB", "workers' limit", "their peak, MB", "seconds", "ARI")
    matrix, truth = FAMILIES["planted, blocks of 2,000"](10_000_000)
    prefix = "https://example.org/"
    with warm_workers(SMALL_WORKER) as (client, folder):
        names = prefix + pl.col("source", "target").cast(str).str.zfill(100)
        edges = pl.read_parquet(written(folder, matrix)).with_columns(names.name.keep())
        edges.write_parquet(folder / "edges.parquet", row_group_size=20_000)
        started = set(client.nthreads())
        seconds = _seconds(partition_parquet, folder / "edges.parquet", folder / "out", scheduler=client)
        assert set(client.nthreads()) == started, "a worker was restarted"
        peak = max(
            client.run(lambda: int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])).values()
        )
        vertices = pl.read_parquet(folder / "out" / "vertices")
    score = adjusted_rand_score(truth[vertices["vertex"].str.strip_prefix(prefix).cast(int)], vertices["cluster"])
    row(
        "planted",
        f"{len(edges):,}",
        round(edges.estimated_size() / 1e6),
        SMALL_WORKER,
        round(peak / 1e3),
        seconds,
        score,
    )


def traffic():
    """Count the stages that read every edge of the input, and the bytes that pass through scratch files."""
    header("graph", "edges", "passes over the edges", "bytes written per edge", "most on disk at once")
    with warm_workers(SMALL_WORKER) as (client, folder):
        for name, build in FAMILIES.items():
            matrix = build(2_000_000)[0]
            meter = _Meter(matrix.nnz // 2)
            with meter.watching():
                partition_parquet(written(folder, matrix), folder / "out", effort=0, scheduler=client)
            sizes = (round(size / meter.edges) for size in (sum(meter.files.values()), meter.peak))
            row(name, f"{meter.edges:,}", round(meter.passes), *sizes)


class _Meter:
    """Looks at the scratch folder after every stage."""

    READ_SHARDS = ("_move", "_turn", "_send_rows", "_send_by_label", "_offer", "_select")
    READ_EDGES = (
        "read_edges",
        "merge_repeats",
        "_list_second_ends",
        "_list_names",
        "_number_first_ends",
        "_number_second_ends",
        "_build",
        "_find_branches",
        "_find_orphans",
        "join_first_ends",
        "join_second_ends",
        "process_bucket",
    )

    def __init__(self, edges):
        self.edges = edges
        self.files = {}
        self.peak = 0
        self.passes = 0.0
        self.scratch = None

    @contextlib.contextmanager
    def watching(self):
        run = Workers.run
        drafting = Output.drafting

        def noting_folder(output):
            self.scratch = output.scratch
            return drafting(output)

        def metered(workers, stage, step, items, *shared):
            items = list(items)
            results = run(workers, stage, step, items, *shared)
            name = (shared[0] if step.__name__ == "_unpacked" else step).__name__
            if name in self.READ_SHARDS:
                self.passes += sum(own[0].arc_count for own in items) / 2 / self.edges
            self.passes += name in self.READ_EDGES
            now = {entry.path: entry.stat().st_size for entry in os.scandir(self.scratch)}
            self.files |= now
            self.peak = max(self.peak, sum(now.values()))
            return results

        with mock.patch.object(Workers, "run", metered), mock.patch.object(Output, "drafting", noting_folder):
            yield


if __name__ == "__main__":
    parts = {part.__name__: part for part in (quality, speed, traffic, memory)}
    for name in sys.argv[1:] or parts:
        parts[name]()
