"""The commands that end in a clustering."""

import math
import os
from typing import Any

import click

import cheeger
from cheeger.cli.exits import REFUTED, verdict
from cheeger.cli.job import (
    INPUT,
    Answer,
    Output,
    certify_option,
    effort_option,
    graph_command,
    label_options,
    output_option,
    second_file,
    seed_option,
    stacked,
    wanted,
)
from cheeger.io.suffixes import TABLES

keep_degrees_option = click.option(
    "--keep-degrees", is_flag=True, help="Measure inside conductance with the whole graph's degrees, which is stricter."
)
partial_option = click.option(
    "--partial", is_flag=True, help="Allow vertices without a label, and members without an edge."
)
k_option = click.option(
    "-k", "--clusters", "k", type=int, metavar="K", help="The number of clusters; chosen if left out."
)
resolution_option = click.option(
    "--resolution", type=float, metavar="R", help="As in Leiden: higher gives more clusters."
)
threshold_option = click.option(
    "--threshold", type=float, metavar="PHI", help="Call each cluster certified, weak or undecided at this conductance."
)
min_side_option = click.option(
    "--min-side",
    type=float,
    default=0.0,
    metavar="SHARE",
    help="Count only cuts with this share of a cluster on each side.",
)
labels_argument = stacked(click.argument("labels", type=INPUT), partial_option, min_side_option, label_options)
top_option = click.option(
    "--top", type=click.IntRange(0), default=20, metavar="N", help="List the N worst clusters; 0 for all."
)
_report = click.option("--report", type=Output(".html"), metavar="FILE", help="Write a self-contained HTML page.")
_results = stacked(
    output_option("the labels"),
    click.option(
        "--save", type=Output(".json"), metavar="FILE", help="Write the whole result as JSON, for 'cheeger verify'."
    ),
    _report,
    top_option,
    effort_option,
    seed_option,
)
_review = stacked(
    click.option(
        "--review",
        type=Output(*TABLES),
        metavar="FILE",
        help="Write the links to check in doubtful clusters, worst first.",
    ),
    click.option(
        "--min-link",
        type=click.FloatRange(0),
        metavar="W",
        help="Doubt a cluster that hangs on a link below this weight, and exit with 1 if there is one.",
    ),
)


@graph_command(
    k_option,
    resolution_option,
    click.option(
        "--regularization", type=float, metavar="R", help="0 minimises plain conductance; the default is 0.1."
    ),
    click.option("--expanders", is_flag=True, help="Run the paper's Algorithm 3, for fewer than K parts."),
    _results,
    certify_option,
)
def partition(
    graph: Any,
    k: int | None,
    resolution: float | None,
    regularization: float | None,
    expanders: bool,
    top: int,
    **rest: Any,
) -> Answer:
    """Find clusters, and bound how well each holds together."""
    if not expanders:
        given: dict[str, Any] = {} if regularization is None else {"regularization": regularization}
        return _answer(cheeger.partition(graph, k, resolution=resolution, **given, **rest), top)
    if k is None or regularization is not None or resolution is not None:
        raise click.UsageError("--expanders needs -k, and takes no --regularization or --resolution")
    return _answer(cheeger.expander_partition(graph, k, **rest), top)


@graph_command(output_option("a column of labels for each level"), _report, seed_option)
def hierarchy(graph: Any, seed: int) -> Answer:
    """Find nested clusterings, from coarse to fine."""
    found = cheeger.hierarchy(graph, seed=seed)

    def document() -> dict[str, Any]:
        levels = [
            {
                "k": k,
                "resolution": [low, high if math.isfinite(high) else None],
                "modularity": found.modularity[i],
                "stability": found.stability[i],
                "labels": found.levels[i],
            }
            for i, (k, (low, high)) in enumerate(zip(found.k.tolist(), found.resolutions.tolist(), strict=True))
        ]
        return {"default": found.default, "notes": found.notes, "vertices": graph.names, "levels": levels}

    return Answer(found.summary_lines(), document, table=found.table, columns=found.columns, files=_page(found))


@graph_command(labels_argument, threshold_option, keep_degrees_option, _results, _review, certify_option)
def audit(graph: Any, labels: str, partial: bool, table: Any, top: int, min_link: float | None, **rest: Any) -> Answer:
    """Find the weak clusters among those that you have.

    LABELS has a vertex and its cluster in each row. With --threshold, the exit status is 0 if every cluster is
    certified, 1 if any is weak, and otherwise 3 if any is undecided.
    """
    result = cheeger.audit(graph, labels_from(labels, graph, partial, table), **rest)
    answer = _answer(result, top)
    if result.threshold is not None:
        answer = answer._replace(status=verdict("weak" in result.status, "undecided" in result.status))
    return _reviewed(answer, result, min_link)


@graph_command(
    labels_argument,
    click.option("--phi", type=float, help="Also split and trim until every cluster is certified at this conductance."),
    keep_degrees_option,
    _results,
    _review,
    certify_option,
)
def repair(graph: Any, labels: str, partial: bool, table: Any, top: int, min_link: float | None, **rest: Any) -> Answer:
    """Improve the clusters that you have, and say what changed.

    LABELS has a vertex and its cluster in each row.
    """
    result = cheeger.repair(graph, labels_from(labels, graph, partial, table), **rest)
    return _reviewed(_answer(result, top), result, min_link)


@graph_command(
    click.option("--phi", type=float, required=True, help="The inside conductance to certify, such as 0.05."),
    keep_degrees_option,
    _results,
)
def decompose(graph: Any, top: int, **rest: Any) -> Answer:
    """Cut the graph into clusters that are all certified."""
    return _answer(cheeger.decompose(graph, **rest), top)


def labels_from(path: str, graph: Any, partial: bool, options: Any) -> Any:
    from cheeger.io.labels import read_aligned

    with second_file():
        return read_aligned(path, graph, partial, options)


def _answer(result: Any, top: int) -> Answer:
    from cheeger.clustering.summary import cluster_table, summary_lines
    from cheeger.io.labels import label_table

    def document() -> dict[str, Any]:
        from cheeger.io.saved import to_document

        return to_document(result)

    return Answer(
        summary_lines(result),
        document,
        table=lambda: cluster_table(result, top or None),
        columns=lambda: label_table(result),
        network=lambda path: cheeger.write_graph(result, path),
        files=_page(result),
    )


def _page(result: Any) -> dict[str, Any]:
    """Return the writer of --report, which names the file of labels too if the command has one."""
    labels = click.get_current_context().params.get("labels")
    title = (
        labels and f"{result.graph.file_name} with {'standard input' if labels == '-' else os.path.basename(labels)}"
    )
    return {"report": lambda path: cheeger.write_report(result, path, title=title)}


def _reviewed(answer: Answer, result: Any, min_link: float | None) -> Answer:
    """Add the review queue, if either of its options was given."""
    from cheeger.io.tables import write_table

    if min_link is None and not wanted("review"):
        return answer
    queue = cheeger.review_queue(result, min_link)
    hangs = min_link is not None and (result.weakest_link < min_link).any()
    return answer._replace(
        lines=[*answer.lines, *queue.summary_lines()],
        files={**answer.files, "review": lambda path: write_table(queue.columns(), path)},
        status=REFUTED if hangs else answer.status,
    )


COMMANDS = [partition, hierarchy, audit, repair, decompose]
