"""The commands that end in vectors."""

from typing import TYPE_CHECKING, Any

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

if TYPE_CHECKING:
    from cheeger.clustering.summary import ClusterTable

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
    click.argument("rhs", type=INPUT, required=False),
    click.option("--fixed", type=INPUT, metavar="FILE", help="Vertices at which x is held, with their values."),
    click.option("--shift", type=float, default=0.0, metavar="S", help="Solve (L + S D)x = b."),
    click.option("--rtol", type=float, default=1e-8, show_default=True, help="The residual's size relative to b."),
    click.option("--project", is_flag=True, help="Subtract b's mean on each component, if it is not zero."),
    value_options,
    output_option("the solution"),
)
def solve(graph: Any, rhs: str | None, fixed: str | None, table: Any, **rest: Any) -> Answer:
    """Solve the Laplacian system Lx = b, or interpolate fixed values.

    RHS has a vertex and its value in each row, or several values for several systems. Vertices left out have 0.
    The file of --fixed has the same form.
    """
    from cheeger.graph.wording import counted
    from cheeger.io.vectors import read_values

    if rhs is None and fixed is None:
        raise click.UsageError("give a file RHS, or --fixed")
    with second_file():
        if rhs is not None:
            rest["b"] = _vector_if_single(read_values(rhs, graph, table)[0])
        if fixed is not None:
            values, listed = read_values(fixed, graph, table)
            rest["fixed"] = listed, _vector_if_single(values[listed])
    x = cheeger.solve(graph, **rest)
    vectors = {"x": x} if x.ndim == 1 else {f"x{i}": column for i, column in enumerate(x.T, 1)}
    return Answer(
        [f"Solved {counted(len(vectors), 'system')} to a relative residual of at most {rest['rtol']:g}."],
        lambda: {"rtol": rest["rtol"], "vertices": graph.names, "solution": x},
        table=lambda: _first_rows({"vertex": graph.names}, vectors),
        columns=lambda: {"vertex": graph.names} | vectors,
    )


@graph_command(
    click.argument("pairs", type=INPUT, required=False),
    click.option(
        "--rtol", type=float, default=0.3, show_default=True, help="For all edges: the largest relative error."
    ),
    value_options,
    output_option("the resistances", per_vertex=False),
    seed_option,
)
def resistance(graph: Any, pairs: str | None, table: Any, rtol: float, seed: int) -> Answer:
    """Find effective resistances: of given pairs exactly, or of all edges.

    PAIRS has two vertices in each row.
    """
    import scipy.sparse as sp

    from cheeger.graph.wording import counted
    from cheeger.io.vectors import read_pairs

    if pairs is None:
        edges = sp.triu(cheeger.effective_resistance(graph, rtol=rtol, seed=seed), format="csr").tocoo()
        ends = {"source": graph.names[edges.row], "target": graph.names[edges.col]}
        values = edges.data
        headline = (
            f"Estimated {counted(len(values), 'resistance')}. With probability 0.99, none is off by over {rtol:.0%}."
        )
    else:
        with second_file():
            names = graph.names[read_pairs(pairs, graph, table)]
        ends = {"source": names[:, 0], "target": names[:, 1]}
        values = cheeger.effective_resistance(graph, names, rtol=rtol)
        headline = f"Solved for {counted(len(names), 'resistance')}."
    return Answer(
        [headline],
        lambda: ends | {"resistance": values},
        table=lambda: _first_rows(ends, {"resistance": values}),
        columns=lambda: ends | {"resistance": values},
    )


def _vector_if_single(columns: Any) -> Any:
    return columns[:, 0] if columns.shape[1] == 1 else columns


def _first_rows(names: dict[str, Any], numbers: dict[str, Any]) -> "ClusterTable":
    from cheeger.clustering.summary import ClusterTable, shown_name

    count = len(next(iter(names.values())))
    rows = [
        (*(shown_name(column[i]) for column in names.values()), *(f"{column[i]:.8g}" for column in numbers.values()))
        for i in range(min(count, _ROWS_SHOWN))
    ]
    footer = f"... and {count - len(rows):,} more; --output writes all" if count > len(rows) else ""
    return ClusterTable((*names, *numbers), (False,) * len(names) + (True,) * len(numbers), rows, footer)


COMMANDS = [spectrum, solve, resistance]
