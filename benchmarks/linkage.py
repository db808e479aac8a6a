"""Record linkage: how well `repair` recovers known entities, and how long each step of the workflow takes.

python -m benchmarks.linkage [quality] [review] [speed]
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import pair_confusion_matrix

import cheeger
from benchmarks import inputs
from benchmarks.timing import best_time, header, row

HISTORICAL, *OTHERS = inputs.present("linkage-historical50k", "linkage-febrl3", otherwise=["matches"])
PHI, LEAST_F1 = 0.2, 0.84


def tables(name, least_score, copies=1):
    """Return the matches, their connected components as a table of every record, and the true entities."""
    matrix = sp.block_diag([sp.triu(inputs.real(name))] * copies, format="coo")
    kept = matrix.data >= least_score
    left, right, scores = matrix.row[kept], matrix.col[kept], matrix.data[kept]
    components = connected_components(sp.coo_array((scores, (left, right)), shape=matrix.shape), directed=False)[1]
    matches = pl.DataFrame({"unique_id_l": left, "unique_id_r": right, "match_probability": scores})
    entities = pl.DataFrame({"unique_id": np.arange(matrix.shape[0]), "cluster_id": components})
    return matches, entities, inputs.known_labels(name)


def pair_scores(result, truth):
    """Return precision, recall and F1 over all pairs of records."""
    assert result.graph.n == len(truth), "records were lost"
    (_, false), (missed, found) = pair_confusion_matrix(truth[result.graph.names], result.labels)
    return found / (found + false), found / (found + missed), 2 * found / (2 * found + false + missed)


def quality():
    for name in (HISTORICAL, *OTHERS):
        matches, entities, truth = tables(name, 0.5)
        header(f"phi, on {name}", "entities split", "weight cut", "precision", "recall", "F1")
        row("none", 0, "0%", *(f"{score:.3f}" for score in pair_scores(cheeger.audit(matches, entities), truth)))
        scan = cheeger.scan_phi(matches, entities)
        for phi, split, share in zip(scan.phi, scan.split_clusters, scan.cut_share, strict=True):
            scores = pair_scores(cheeger.repair(matches, entities, phi), truth)
            row(phi, split, f"{share:.2%}", *(f"{score:.3f}" for score in scores))
            if (name, phi) == (HISTORICAL, PHI) and scores[2] < LEAST_F1:
                raise SystemExit(f"pairwise F1 at phi {PHI} is below {LEAST_F1}")


def review():
    header("least score", "entities", "of them mixed", "in the queue", "of them mixed", "mixed among its first 100")
    for least_score in (0.5, 0.01):
        matches, entities, truth = tables(HISTORICAL, least_score)
        result = cheeger.audit(matches, entities, PHI)
        people = truth[result.graph.names]
        mixed = np.array([len(set(people[result.vertices(i)])) > 1 for i in range(result.k)])
        queued = mixed[cheeger.review_queue(result).clusters]
        row(least_score, f"{result.k:,}", mixed.sum(), len(queued), queued.sum(), queued[:100].sum())


def steps(copies, folder):
    """Yield the title and the seconds of each step, on copies of the historical records with ids that are text."""
    matches, entities, _ = tables(HISTORICAL, 0.5, copies)
    matches, entities = (table.cast({pl.selectors.integer(): pl.String}) for table in (matches, entities))
    matches, entities = (table.with_columns(("Q" + pl.col(pl.String)).name.keep()) for table in (matches, entities))
    seconds, checked = best_time(lambda: cheeger.audit(matches, entities, PHI))
    yield "`audit`, from the two frames", seconds
    seconds, mended = best_time(lambda: cheeger.repair(matches, entities, PHI))
    yield "`repair`, the same", seconds
    jobs = {
        "`scan_phi`, the same": lambda: cheeger.scan_phi(matches, entities),
        "`weakest_link`": lambda: replace(checked).weakest_link,  # A copy has cached nothing.
        "`review_queue`, as a frame": lambda: cheeger.review_queue(checked).to_polars(),
        "`compare`": lambda: repr(cheeger.compare(checked.graph, checked, mended)),
        "`write_graph`, GEXF": lambda: cheeger.write_graph(mended, Path(folder, "entities.gexf")),
        "`write_graph`, GraphML": lambda: cheeger.write_graph(mended, Path(folder, "entities.graphml")),
    }
    for title, job in jobs.items():
        yield title, best_time(job)[0]


def speed():
    header("seconds", *(f"{copies * inputs.real(HISTORICAL).shape[0]:,} records" for copies in (1, 20)))
    with tempfile.TemporaryDirectory() as folder:
        next(steps(1, folder))  # Loads the kernels.
        for (title, small), (_, large) in zip(steps(1, folder), steps(20, folder), strict=True):
            row(title, small, large)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (quality, review, speed)}
    for name in sys.argv[1:] or parts:
        parts[name]()
