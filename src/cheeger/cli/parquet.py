"""The commands that run on Dask."""

from typing import Any

import click

import cheeger
from cheeger.cli import terminal
from cheeger.cli.clusters import (
    k_option,
    keep_degrees_option,
    min_side_option,
    partial_option,
    resolution_option,
    threshold_option,
)
from cheeger.cli.exits import verdict
from cheeger.cli.job import (
    column_options,
    columns_chosen,
    effort_option,
    json_option,
    label_column_options,
    seed_option,
    stacked,
)

_on_dask = stacked(
    click.option("-o", "--output", required=True, metavar="FOLDER", help="Where to write the tables."),
    click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler. Without one, workers start on loopback."),
    click.option("--workers", type=click.IntRange(1), metavar="N", help="How many local workers to start."),
    click.option("--memory-limit", metavar="SIZE", help="Memory for each local worker, such as 4GB."),
    keep_degrees_option,
    min_side_option,
    effort_option,
    seed_option,
    json_option,
    column_options,
)
_with_labels = stacked(click.argument("labels"), partial_option, label_column_options)


@click.command("partition-parquet")
@click.argument("edges")
@k_option
@resolution_option
@_on_dask
def partition_parquet(as_json: bool, **given: Any) -> int:
    """Find clusters in a Parquet table too large for one machine, on Dask.

    EDGES is a Parquet file, folder or pattern. The exit status is 3 if a cluster was too large for a worker to certify.
    """
    return _run("partition_parquet", as_json, given)


@click.command("audit-parquet")
@click.argument("edges")
@threshold_option
@_on_dask
@_with_labels
def audit_parquet(as_json: bool, **given: Any) -> int:
    """Audit Parquet tables too large for one machine, on Dask.

    EDGES and LABELS are Parquet files, folders or patterns. The exit status is as for audit, and 3 also if a cluster
    was too large for a worker.
    """
    return _run("audit_parquet", as_json, given)


@click.command("split-parquet")
@click.argument("edges")
@click.option("--phi", type=float, required=True, help="The inside conductance to certify, such as 0.05.")
@_on_dask
@_with_labels
def split_parquet(as_json: bool, **given: Any) -> int:
    """Split clusters until all are certified, on Dask.

    EDGES and LABELS are Parquet files, folders or patterns. The exit status is 3 if a cluster was too large for a
    worker.
    """
    return _run("split_parquet", as_json, given)


def _run(function: str, as_json: bool, given: dict[str, Any]) -> int:
    columns = columns_chosen(given)
    with terminal.working():
        result = getattr(cheeger.distributed, function)(**given, **columns)
    if as_json:
        click.echo(terminal.to_json(result.to_dict()))
    else:
        for line in result.lines():
            terminal.say(line)
        terminal.show_table(result.table())
    return verdict(result.weak > 0, result.undecided > 0 or bool(result.too_large))


COMMANDS = [partition_parquet, audit_parquet, split_parquet]
