"""Read two million edges into a graph, beside Polars' parse of the same file: python -m benchmarks.reading"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import cheeger
from benchmarks.timing import best_time, header, row

EDGES = 2_000_000
VERTICES = 200_000
ROUNDS = 3  # The two take turns, so that a busy moment does not favour either.


def tables():
    rng = np.random.default_rng(0)
    integers = pl.DataFrame(dict(zip(["source", "target"], rng.integers(VERTICES, size=(2, EDGES)), strict=True)))
    texts = integers.select(pl.format("user_{}", end).alias(end) for end in integers.columns)
    weights = rng.random(EDGES)
    for names, ends in [("integer", integers), ("text", texts)]:
        yield names, "none", ends
        yield names, "4 digits", ends.with_columns(weight=weights.round(4))
        yield names, "17 digits", ends.with_columns(weight=weights)


def main():
    header("names", "weights", "Polars, seconds", "read_graph, seconds", "ratio")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "edges.csv"
        for names, weights, table in tables():
            table.write_csv(path)
            jobs = [partial(pl.read_csv, path), partial(cheeger.read_graph, path)]
            theirs, ours = np.min([[best_time(job)[0] for job in jobs] for _ in range(ROUNDS)], axis=0)
            row(names, weights, theirs, ours, ours / theirs)


if __name__ == "__main__":
    main()
