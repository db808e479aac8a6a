"""Text, tables and progress. Users' names pass through here, and are never read as markup or escapes."""

import contextlib
import json
import math
import re
import sys
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from cheeger.runtime.progress import listening

if TYPE_CHECKING:
    from cheeger.clustering.summary import ClusterTable

_PATIENCE = 0.7  # Seconds before anything is said about the wait.
_SPELLINGS = {
    "weight=False": "--unweighted",
    "bipartite=True": "--bipartite",
    "bipartite=False": "--no-bipartite",
    "table-header=True": "--table-header",
    "table-header=False": "--no-table-header",
    "weights_are=": "--weights-are ",
    "header=True": "--header",
    "header=False": "--no-header",
    "partial=True": "--partial",
    "project=True": "--project",
    "certify=True": "--certify",
}
_OPTION = re.compile(
    r"(?<![\w'\"/])(source|target|weight|vertex|cluster|(?:table-)?(?:format|separator|decimal|encoding|sheet))=(\S?)"
)
_STATUS_STYLES = {
    "certified": "green",
    "weak": "bold red",
    "undecided": "yellow",
    "sound": "green",
    "splits": "bold red",
}


def as_options(message: str) -> str:
    """Spell the keyword arguments in a message as options.

    >>> as_options("pass weight='rank' or weight=False")
    "pass --weight 'rank' or --unweighted"
    """
    message, *shown = message.partition(". The table begins ")  # What follows is the user's own text.
    for keyword, option in _SPELLINGS.items():
        message = message.replace(keyword, option)
    message = _OPTION.sub(lambda match: f"--{match[1]} {match[2]}".rstrip(), message)
    return re.sub(r"(--\w+ ('[^']*'|\d+)) and --", r"\1 --", message) + "".join(shown)


def printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def say(text: str = "", *, error: bool = False, **style: Any) -> None:
    stream = sys.stderr if error else sys.stdout
    encoding = stream.encoding or "utf-8"
    text = printable(text).encode(encoding, "backslashreplace").decode(encoding)
    if stream.isatty() and not error:
        _console(error).print(text, style=" ".join(style) or None)
    else:
        click.echo(text, stream)


def show_table(table: "ClusterTable", *, error: bool = False) -> None:
    say(error=error)
    if error or not sys.stdout.isatty():
        for line in table.to_text().split("\n"):
            say(line, error=error)
        return
    from rich import box
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header, numeric in zip(table.headers, table.numeric, strict=True):
        # In a narrow window, names wrap; a figure is never cut short.
        whole = numeric or header in ("verdict", "status")
        title = header.replace(" ", "\n") if numeric else header
        grid.add_column(Text(title), justify="right" if numeric else "left", overflow="fold", no_wrap=whole)
    for row in table.rows:
        cells = zip(table.headers, map(printable, row), strict=True)
        grid.add_row(
            *(
                Text(cell, _STATUS_STYLES.get(cell, "") if header in ("verdict", "status") else "")
                for header, cell in cells
            )
        )
    _console(error).print(grid)
    if table.footer:
        say(table.footer)


def to_json(document: dict[str, Any]) -> str:
    """Return strict JSON, with a line for each key."""

    def encode(value: Any) -> str:
        missing = isinstance(value, float) and not math.isfinite(value)
        return json.dumps(None if missing else value, allow_nan=False, default=lambda array: array.tolist())

    return "{\n" + ",\n".join(f"{encode(key)}: {encode(value)}" for key, value in document.items()) + "\n}"


def _console(error: bool) -> Any:
    from rich.console import Console

    return Console(stderr=error, markup=False, emoji=False, highlight=False)


@contextlib.contextmanager
def working() -> Iterator[None]:
    """Say so when kernels are being compiled, and on a terminal show the stage of a long job."""
    from numba.core import event

    notice = "Compiling kernels for this machine. This happens once; later runs start quickly."
    display = _Display() if sys.stderr.isatty() else None
    notify = threading.Timer(_PATIENCE, display.tell if display else lambda text: say(text, error=True), [notice])
    first = threading.Lock()

    class Compiling(event.Listener):
        def on_start(self, _: Any) -> None:
            if first.acquire(blocking=False):
                notify.start()

        def on_end(self, _: Any) -> None:
            pass

    with contextlib.ExitStack() as stack:
        if display:
            stack.enter_context(display.shown())
        stack.callback(notify.cancel)
        stack.enter_context(event.install_listener("numba:compile", Compiling()))
        yield


class _Display:
    """One line on standard error, which leaves no trace."""

    def __init__(self) -> None:
        from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

        columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
        self.progress = Progress(*columns, console=_console(error=True), transient=True, redirect_stdout=False)
        self.task = self.progress.add_task("Working", total=None)

    def tell(self, text: str) -> None:
        self.progress.console.print(text)

    def _update(self, stage: str, fraction: float | None) -> None:
        self.progress.update(self.task, description=printable(stage) + (f" {fraction:.0%}" if fraction else ""))

    def _start(self) -> None:
        self.progress.start()
        self.progress.console.show_cursor()  # A process that is killed could not bring it back.

    @contextlib.contextmanager
    def shown(self) -> Iterator[None]:
        timer = threading.Timer(_PATIENCE, self._start)
        timer.start()
        try:
            with listening(self._update):
                yield
        finally:
            timer.cancel()
            timer.join()
            if self.progress.live.is_started:
                self.progress.stop()
