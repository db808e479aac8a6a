"""The command line: arguments in, tables out. Commands import what they need, so that `--help` is instant."""

import sys
from collections.abc import Sequence

import click

from cheeger import __version__
from cheeger.cli import algebra, checks, clusters, cuts, parquet
from cheeger.cli.exits import exit_status


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # In order of importance, not of the alphabet.


@click.group(
    cls=_Commands,
    commands=[*clusters.COMMANDS, *cuts.COMMANDS, *algebra.COMMANDS, *checks.COMMANDS, *parquet.COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="Start with: cheeger partition edges.csv -k 8 -o labels.csv",
)
@click.version_option(__version__, message="cheeger %(version)s")
def commands() -> None:
    """Cluster graphs and prove how good each cluster is."""


def main(arguments: Sequence[str] | None = None) -> None:
    def run() -> int:
        with commands.make_context("cheeger", list(sys.argv[1:] if arguments is None else arguments)) as context:
            return commands.invoke(context) or 0

    sys.exit(exit_status(run))
