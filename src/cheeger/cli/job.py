"""What the commands on one graph share: options for reading it, checks on paths, and the way results are shown."""

import contextlib
import functools
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from cheeger.cli import terminal
from cheeger.cli.exits import PASSED, prompt_interrupt
from cheeger.io.suffixes import GRAPHS, TABLES, format_of, require_format

if TYPE_CHECKING:
    from cheeger.clustering.summary import ClusterTable
    from cheeger.graph.core import Graph

Decorator = Callable[[Callable[..., Any]], Any]

INPUT = click.Path(readable=False)  # Checked below.
_OUTPUTS = ("output", "save", "report", "review", "plot")
_FORMATS = "edges, matrix, transposed, adjlist, sif, mtx, metis, dimacs, pajek, gml, graphml, gexf, parquet or npz"


def stacked(*decorators: Decorator) -> Decorator:
    return lambda function: functools.reduce(lambda inner, outer: outer(inner), reversed(decorators), function)


class Output(click.Path):
    """A file to write in one of these formats. With `or_none`, a name that says no format gets the first."""

    def __init__(self, *formats: str, or_none: bool = True) -> None:
        super().__init__(readable=False)
        self.formats = formats
        self.or_none = or_none


class ReadingOption(click.Option):
    """Listed apart in a command's help."""


class _Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, kind in (("Options", click.Option), ("Options for an ambiguous file", ReadingOption)):
            options = [option for option in self.get_params(ctx) if type(option) is kind]
            with formatter.section(title):
                formatter.write_dl([record for option in options if (record := option.get_help_record(ctx))])


_reading = functools.partial(click.option, cls=ReadingOption)
column_options = stacked(
    _reading("--source", metavar="COLUMN", help="One end's column, by title or by number from 1; A,B for several."),
    _reading("--target", metavar="COLUMN", help="The column of the other end."),
    _reading("--weight", metavar="COLUMN", help="The column or attribute of weights."),
    _reading("--unweighted", is_flag=True, help="Ignore weights."),
    _reading(
        "--weights-are",
        type=click.Choice(["similarities", "distances", "evalues", "correlations"]),
        metavar="KIND",
        help="similarities; distances, which become 1/d; evalues, -log10(e); or correlations, without the negative.",
    ),
    _reading("--bipartite/--no-bipartite", default=None, help="Whether the two ends are two kinds of vertex."),
)
_file_options = stacked(
    _reading("--header/--no-header", default=None, help="Whether the first row holds titles."),
    _reading("--separator", metavar="CHAR", help="The character between fields, or 'tab' or 'space'."),
    _reading("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    _reading("--encoding", metavar="NAME", default="utf-8", help="The graph file's encoding, if not UTF-8."),
    _reading("--sheet", metavar="NAME", help="The sheet of a workbook."),
    _reading("--format", metavar="NAME", help=f"One of {_FORMATS}."),
)
table_encoding = _reading("--table-encoding", metavar="NAME", default="utf-8", help="The second file's encoding.")
label_column_options = stacked(
    _reading("--vertex", metavar="COLUMN", help="The labels' column of vertices; A,B for several."),
    _reading("--cluster", metavar="COLUMN", help="The labels' column of clusters."),
)
_table_options = stacked(
    _reading("--table-header/--no-table-header", default=None, help="Whether the second file has titles."),
    _reading("--table-separator", metavar="CHAR", help="The second file's separator."),
    table_encoding,
    _reading("--table-sheet", metavar="NAME", help="The second file's sheet."),
)
# A command with either of these gets them as one argument, `table`.
label_options = stacked(
    label_column_options,
    _table_options,
    _reading("--table-format", type=click.Choice(["table", "communities", "clu"]), help="The labels' format."),
)
value_options = stacked(
    _table_options, _reading("--table-decimal", type=click.Choice([".", ","]), help="The second file's decimal mark.")
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")
seed_option = click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="Seed for all that is random."
)
effort_option = click.option(
    "--effort", type=float, default=1.0, metavar="E", help="A multiple of the work spent on tightening the bounds."
)
certify_option = click.option(
    "--certify/--no-certify", default=True, help="Prove lower bounds (default), or skip them."
)


def output_option(what: str, per_vertex: bool = True) -> Decorator:
    graph = ", with the graph as .gexf or .graphml" * per_vertex
    return click.option(
        "-o",
        "--output",
        type=Output(*TABLES, *GRAPHS * per_vertex, ".json"),
        metavar="FILE",
        help=f"Write {what} as .csv, .tsv or .parquet{graph}, or to '-' for standard output; "
        ".json gets what --json prints.",
    )


class Answer(NamedTuple):
    """What a command found. The parts that may be large are made on demand."""

    lines: Sequence[str]  # The first is the verdict.
    document: Callable[[], dict[str, Any]]
    table: Callable[[], "ClusterTable"] | None = None
    columns: Callable[[], dict[str, Any]] | None = None  # For --output.
    network: Callable[[Path], None] | None = None  # For --output as a graph, if that has more than the columns.
    files: Mapping[str, Callable[[Path], None]] = {}  # The writers of further outputs, by option.
    status: int = PASSED


def graph_command(*options: Decorator) -> Callable[[Callable[..., Answer]], click.Command]:
    """Make a command of `function(graph, **its options)`."""

    def decorate(function: Callable[..., Answer]) -> click.Command:
        def run(file: str, as_json: bool, threads: int | None, **given: Any) -> int:
            outputs = _checked_outputs(click.get_current_context())
            given = {key: value for key, value in given.items() if key not in _OUTPUTS}
            reading = {key: given.pop(key) for key in ("header", "separator", "decimal", "encoding", "sheet", "format")}
            piped = bool({"-", "/dev/stdout"}.intersection(outputs.values()))
            if piped and as_json:
                raise click.UsageError("--json and an output file cannot share standard output")
            with prompt_interrupt(), terminal.working(), _threads(threads):
                from cheeger.io.read import read_graph

                graph = read_graph(file, **reading, **columns_chosen(given))
                answer = function(graph, **_with_table_options(given))
                document = functools.cache(lambda: terminal.to_json(answer.document() | {"input": graph.notes}))
                shown = document() if as_json else answer.table and answer.table()
                _write(graph, answer, document, outputs)
            if as_json:
                click.echo(shown)
            else:
                _show(file, graph, answer.lines, shown, list(outputs.values()), piped)
            return answer.status

        threads = click.option("--threads", type=click.IntRange(1), metavar="N", help="Use at most N threads.")
        command = click.command(function.__name__, _Command, help=function.__doc__)
        file = click.argument("file", type=INPUT)
        return stacked(command, file, *options, json_option, threads, column_options, _file_options)(run)

    return decorate


def columns_chosen(given: dict[str, Any]) -> dict[str, Any]:
    """Take the options of `column_options` out of `given`, as keyword arguments."""
    columns = {key: given.pop(key) for key in ("source", "target", "weight", "weights_are", "bipartite")}
    if given.pop("unweighted"):
        if columns["weight"] is not None:
            raise click.UsageError("give --weight or --unweighted, not both")
        columns["weight"] = False
    return columns


def _with_table_options(given: dict[str, Any]) -> dict[str, Any]:
    """Gather what `label_options` or `value_options` gave into the argument `table`."""
    from cheeger.io.options import Options

    if "table_sheet" in given:
        keys = [key for key in given if key.startswith("table_") or key in ("vertex", "cluster")]
        given["table"] = Options(**{key.removeprefix("table_"): given.pop(key) for key in keys})
    return given


@contextlib.contextmanager
def second_file() -> Iterator[None]:
    """Let advice name the options for this file, not those for the graph."""
    try:
        yield
    except ValueError as error:
        raise ValueError(
            re.sub(r" (header|separator|decimal|encoding|sheet|format)=", r" table-\1=", str(error))
        ) from None


@contextlib.contextmanager
def _threads(count: int | None) -> Iterator[None]:
    from cheeger.runtime.threads import thread_count, thread_limit

    with thread_limit(count or thread_count()):
        os.environ.setdefault("POLARS_MAX_THREADS", str(thread_count()))
        yield


def _checked_outputs(context: click.Context) -> dict[str, str]:
    """Refuse, before any work, a file that cannot be read or written, and an output that would replace another file.

    Return the outputs' paths by option.
    """
    from cheeger.io.atomic import STANDARD_OUTPUT, require_writable

    inputs, outputs, kinds = [], {}, {}
    for option in context.command.params:
        name = option.name or ""
        if (path := context.params[name]) is not None and option.type is INPUT:
            inputs.append(path)
        elif path is not None and isinstance(option.type, Output):
            outputs[name] = path
            kinds[path] = option.type
    if inputs.count("-") > 1:
        raise click.UsageError("only one file can come from standard input")
    taken = [os.fstat(0) if path == "-" else os.stat(path) for path in inputs]
    places = [os.path.realpath(STANDARD_OUTPUT if path == "-" else path) for path in outputs.values()]
    for path, place in zip(outputs.values(), places, strict=True):
        if path != "-":
            require_writable(path)
        if os.path.isfile(path) and any(os.path.samestat(os.stat(path), other) for other in taken):
            raise ValueError(f"{path} is also an input, which would be lost; give the output another name")
        if places.count(place) > 1:
            raise ValueError(f"{path} is given for two outputs; give each its own file")
    for path, kind in kinds.items():
        require_format(path, kind.formats, or_none=kind.or_none)
    return outputs


def wanted(option: str) -> bool:
    """Whether the running command was given this output option."""
    return click.get_current_context().params[option] is not None


def _write(graph: "Graph", answer: Answer, document: Callable[[], str], outputs: dict[str, str]) -> None:
    """Replace all outputs or none."""
    from cheeger.io.atomic import STANDARD_OUTPUT, write_together
    from cheeger.io.networks import write_network
    from cheeger.io.tables import write_table

    def write(option: str, draft: Path) -> None:
        if option in answer.files:
            answer.files[option](draft)
        elif option == "save" or answer.columns is None or format_of(draft) == ".json":
            draft.write_text(document() + "\n", encoding="utf-8")
        elif format_of(draft) not in GRAPHS:
            write_table(answer.columns(), draft)
        elif answer.network:
            answer.network(draft)
        else:
            write_network(graph, answer.columns(), draft)

    write_together(
        {STANDARD_OUTPUT if path == "-" else path: functools.partial(write, option) for option, path in outputs.items()}
    )


def _show(file: str, graph: "Graph", lines: Sequence[str], table: Any, written: list[str], piped: bool) -> None:
    from cheeger.graph.wording import counted

    say = functools.partial(terminal.say, error=piped)
    say(f"Read {'standard input' if file == '-' else file}: {counted(graph.n, 'vertex')}, {counted(graph.m, 'edge')}.")
    for note in graph.notes:
        say(f"  {note}", dim=True)
    say()
    say(lines[0], bold=True)
    for line in lines[1:]:
        if line != graph.origin:  # The notes have said it.
            say(terminal.as_options(line))
    if table and table.rows:
        terminal.show_table(table, error=piped)
    if written and not piped:
        say()
        say(f"Wrote {', '.join(written)}.")
