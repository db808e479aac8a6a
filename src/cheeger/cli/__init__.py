"""The command line: arguments in, tables out. Commands import what they need, so that `--help` is instant."""

import gc
import os
import sys
from collections.abc import Sequence

import click

from cheeger import __version__
from cheeger.cli import algebra, checks, choices, clusters, cuts, parquet
from cheeger.cli.exits import exit_status


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # In order of importance, not of the alphabet.


@click.group(
    cls=_Commands,
    commands=[
        *clusters.COMMANDS,
        *choices.COMMANDS,
        *cuts.COMMANDS,
        *algebra.COMMANDS,
        *checks.COMMANDS,
        *parquet.COMMANDS,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="Start with: cheeger partition edges.csv -k 8 -o labels.csv",
)
@click.version_option(__version__, message="cheeger %(version)s")
def commands() -> None:
    """Cluster graphs and prove how good each cluster is."""


def main() -> None:
    # Starting up makes many objects and no garbage, and BLAS is only ever used with one thread.
    gc.set_threshold(200_000)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    status = run(sys.argv[1:])
    gc.freeze()  # Spares a last collection over all of Numba's objects.
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status."""

    def invoke() -> int:
        with commands.make_context("cheeger", list(arguments)) as context:
            return commands.invoke(context) or 0

    return exit_status(invoke)
