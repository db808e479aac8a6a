"""The commands that help to choose: a value of phi, or one of two clusterings."""

from pathlib import Path
from typing import Any

import click

import cheeger
from cheeger.cli.clusters import keep_degrees_option, labels_argument, labels_from, partial_option, top_option
from cheeger.cli.job import (
    INPUT,
    Answer,
    Output,
    ReadingOption,
    effort_option,
    graph_command,
    label_options,
    output_option,
    seed_option,
    wanted,
)
from cheeger.io.suffixes import PICTURES


def _numbers(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> list[float]:
    try:
        return [float(word) for text in texts for word in text.split(",")]
    except ValueError:
        raise click.BadParameter("give numbers with commas between them, as in 0.05,0.1") from None


@graph_command(
    labels_argument,
    click.option(
        "--phi",
        "phis",
        multiple=True,
        callback=_numbers,
        metavar="PHI,...",
        help="The values to try, if not 0.01 to 0.3.",
    ),
    keep_degrees_option,
    output_option("the table", per_vertex=False),
    click.option(
        "--plot", type=Output(*PICTURES, or_none=False), metavar="FILE", help="Draw it as .png, .svg or .pdf."
    ),
    effort_option,
    seed_option,
)
def scan(graph: Any, labels: str, partial: bool, table: Any, phis: list[float], **rest: Any) -> Answer:
    """Choose phi: see what repair would split and cut at each.

    LABELS has a vertex and its cluster in each row.
    """
    from cheeger import plot
    from cheeger.clustering.scan import DEFAULT_PHIS
    from cheeger.runtime.extras import require

    # A bare figure needs no display. Without Matplotlib, the command stops before the work.
    figure: Any = wanted("plot") and require("matplotlib.figure", "--plot").Figure(layout="constrained")
    found = cheeger.scan_phi(graph, labels_from(labels, graph, partial, table), phis or DEFAULT_PHIS, **rest)

    def draw(path: Path) -> None:
        plot.scan(found, figure.subplots())
        figure.savefig(path)

    def document() -> dict[str, Any]:
        return {"given_clusters": found.given_clusters, **found.columns(), "notes": found.notes}

    return Answer(found.summary_lines(), document, table=found.table, columns=found.columns, files={"plot": draw})


@graph_command(
    click.argument("first", type=INPUT),
    click.argument("second", type=INPUT),
    partial_option,
    output_option("each cluster's closest match", per_vertex=False),
    top_option,
    effort_option,
    seed_option,
    label_options,
    click.option("--second-cluster", cls=ReadingOption, metavar="COLUMN", help="SECOND's column, if not --cluster."),
)
def compare(
    graph: Any, first: str, second: str, second_cluster: str | None, partial: bool, table: Any, top: int, **rest: Any
) -> Answer:
    """Say how far two clusterings agree, with the verdicts on each.

    FIRST and SECOND have a vertex and its cluster in each row.
    """
    one = labels_from(first, graph, partial, table)
    try:
        other = labels_from(second, graph, partial, table._replace(cluster=second_cluster or table.cluster))
    except ValueError as error:  # Let the advice name the option for this file.
        raise ValueError(str(error).replace(" cluster=", " --second-cluster ")) from None
    found = cheeger.compare(graph, one, other, **rest)

    def document() -> dict[str, Any]:
        from cheeger.clustering.verdicts import VERDICTS

        keys = "compared", "adjusted_rand", "mutual_information", "pairwise_f1"
        sides = {
            title: {"k": result.k, "unassigned": result.unassigned, "modularity": modularity}
            | {"verdicts": {name: (result.verdicts == name).sum() for name in VERDICTS}}
            for title, result, modularity in zip(
                ("first", "second"), (found.first, found.second), found.modularity, strict=True
            )
        }
        return {key: getattr(found, key) for key in keys} | sides | {"matches": found.columns()}

    return Answer(found.summary_lines(), document, table=lambda: found.table(top or None), columns=found.columns)


COMMANDS = [scan, compare]
