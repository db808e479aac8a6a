"""The commands that end in vectors."""

from typing import Any

import click

import cheeger
from cheeger.cli.job import (
    INPUT,
    Answer,
    graph_command,
    output_option,
    second_file,
    seed_option,
    value_options,
)

_DEFAULT_COUNT = 6
_ROWS_SHOWN = 20


@graph_command(
    click.option("-k", type=int, metavar="K", help=f"How many eigenvalues, zero included (default {_DEFAULT_COUNT})."),
    click.option("--normalized/--plain", default=True, help="The normalized Laplacian (default), or D - A."),
    click.option("--tol", type=float, default=1e-5, show_default=True, help="The eigenvalues' relative accuracy."),
    click.option("--method", type=click.Choice(["lobpcg", "power", "inverse_power"]), default="lobpcg"),
    output_option("the eigenvectors"),
    seed_option,
)
def spectrum(graph: Any, k: int | None, **rest: Any) -> Answer:
    """Find the Laplacian's lowest eigenvalues and their vectors."""
    from cheeger.clustering.summary import ClusterTable
    from cheeger.graph.wording import counted

    found = cheeger.spectrum(graph, min(_DEFAULT_COUNT, graph.n) if k is None else k, **rest)
    pairs = enumerate(zip(found.values, found.residuals, strict=True), 1)
    rows: list[tuple[str, ...]] = [(str(i), f"{value:.6g}", f"{residual:.1e}") for i, (value, residual) in pairs]
    kind = "normalized" if rest["normalized"] else "plain"
    return Answer(
        [f"The lowest {counted(len(rows), 'eigenvalue')} of the {kind} Laplacian."],
        lambda: {"normalized": rest["normalized"], "values": found.values, "residuals": found.residuals},
        table=lambda: ClusterTable(("index", "eigenvalue", "residual"), (True,) * 3, rows, ""),
        columns=lambda: {"vertex": graph.names} | {f"v{i}": vector for i, vector in enumerate(found.vectors.T, 1)},
    )


@graph_command(
    click.argument("rhs", type=INPUT),
    click.option("--rtol", type=float, default=1e-8, show_default=True, help="The residual's size relative to b."),
    click.option("--project", is_flag=True, help="Subtract b's mean on each component, if it is not zero."),
    value_options,
    output_option("the solution"),
)
def solve(graph: Any, rhs: str, table: Any, **rest: Any) -> Answer:
    """Solve the Laplacian system Lx = b.

    RHS has a vertex and its value in each row, or several values for several systems. Vertices left out have 0.
    """
    from cheeger.clustering.summary import ClusterTable, shown_name
    from cheeger.graph.wording import counted
    from cheeger.io.vectors import read_values

    with second_file():
        b = read_values(rhs, graph, table)
    x = cheeger.solve(graph, b[:, 0] if b.shape[1] == 1 else b, **rest)
    vectors = {"x": x} if x.ndim == 1 else {f"x{i}": column for i, column in enumerate(x.T, 1)}
    rows = [
        (shown_name(name), *(f"{vector[i]:.8g}" for vector in vectors.values()))
        for i, name in enumerate(graph.names[:_ROWS_SHOWN])
    ]
    footer = f"... and {graph.n - len(rows):,} more; --output writes all" if graph.n > len(rows) else ""
    return Answer(
        [f"Solved {counted(len(vectors), 'system')} to a relative residual of at most {rest['rtol']:g}."],
        lambda: {"rtol": rest["rtol"], "vertices": graph.names, "solution": x},
        table=lambda: ClusterTable(("vertex", *vectors), (False, *[True] * len(vectors)), rows, footer),
        columns=lambda: {"vertex": graph.names} | vectors,
    )


COMMANDS = [spectrum, solve]
