"""The commands that look at a graph or a result."""

from typing import Any

import click

import cheeger
from cheeger.cli.exits import verdict
from cheeger.cli.job import INPUT, Answer, graph_command


@graph_command(
    click.argument("result", type=INPUT),
    click.option("--budget", type=float, default=600.0, metavar="SECONDS", show_default=True, help="When to give up."),
)
def verify(graph: Any, result: str, budget: float) -> Answer:
    """Check a saved result with independent code.

    RESULT is what --save wrote or --json printed. The exit status is 0 if it is verified, 1 if it is rejected, and 3
    if some bounds were not checked within the budget.
    """
    found = cheeger.verify(graph, "/dev/stdin" if result == "-" else result, budget=budget)
    return Answer(found.lines(), found.to_dict, status=verdict(bool(found.problems), bool(found.not_checked)))


@graph_command()
def info(graph: Any) -> Answer:
    """Say how a file was understood, and describe its graph."""
    from cheeger.cli.facts import facts

    found = facts(graph)
    return Answer(found.lines(), found._asdict)


COMMANDS = [verify, info]
