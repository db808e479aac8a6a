"""The commands that end in one cut."""

import math
from typing import Any

import click

import cheeger
from cheeger.cli.job import (
    INPUT,
    Answer,
    certify_option,
    effort_option,
    graph_command,
    output_option,
    second_file,
    seed_option,
    table_encoding,
)

_side = output_option("cluster 1 for each member and 0 for the others")


@graph_command(
    click.option("--balance", type=float, metavar="B", help="Keep at least this share of the volume on each side."),
    click.option(
        "--gamma",
        type=float,
        metavar="G",
        help="With --balance: find a B/2-balanced cut, or prove all B-balanced ones are above G.",
    ),
    click.option(
        "--improve",
        type=INPUT,
        metavar="SET",
        help="Improve the set in this file: a name per line, or an earlier --output.",
    ),
    click.option("--sweep", is_flag=True, help="Take the plain sweep of the Fiedler vector."),
    table_encoding,
    _side,
    seed_option,
    certify_option,
)
def cut(
    graph: Any,
    balance: float | None,
    gamma: float | None,
    improve: str | None,
    sweep: bool,
    table_encoding: str,
    **rest: Any,
) -> Answer:
    """Find the sparsest cut, or a balanced one, or improve yours."""
    if (balance is not None) + (improve is not None) + sweep > 1:
        raise click.UsageError("give only one of --balance, --improve and --sweep")
    if gamma is not None:
        if balance is None:
            raise click.UsageError("--gamma needs --balance")
        found = cheeger.balanced_separator(graph, balance, gamma, seed=rest["seed"])
        return _answer(graph, found.cut, found, f"cut of balance {balance:g}")
    if improve is not None:
        members = _read_members(improve, graph, table_encoding)
        better, before = cheeger.improve_cut(graph, members, **rest), cheeger.conductance(graph, members)
        answer = _answer(graph, better, better, "cut")
        lines = [*answer.lines, f"The given set had conductance {before:.4g}."]
        return answer._replace(lines=lines, document=lambda: answer.document() | {"given_conductance": before})
    if balance is not None:
        best = cheeger.balanced_cut(graph, balance, **rest)
        return _answer(graph, best, best, f"cut of balance {balance:g}")
    best = (cheeger.sweep_cut if sweep else cheeger.sparsest_cut)(graph, **rest)
    return _answer(graph, best, best, "cut")


@graph_command(
    click.argument("vertices", nargs=-1, metavar="[VERTEX]..."),
    click.option("--seeds-file", type=INPUT, metavar="FILE", help="Read the vertices from a file, a name per line."),
    click.option("--max-volume", type=float, metavar="V", help="Find the sparsest cut of at most this volume."),
    table_encoding,
    _side,
    effort_option,
    seed_option,
    click.option(
        "--certify/--no-certify", default=False, help="Also prove a lower bound, which visits the whole graph."
    ),
)
def local(graph: Any, vertices: tuple[str, ...], seeds_file: str | None, table_encoding: str, **rest: Any) -> Answer:
    """Find the community around one or more vertices."""
    if bool(vertices) == (seeds_file is not None):
        raise click.UsageError("name the vertices to start from after FILE, or give --seeds-file")
    seeds = list(vertices) if seeds_file is None else _read_members(seeds_file, graph, table_encoding)
    found = cheeger.local_cut(graph, seeds, **rest)
    within = "" if rest["max_volume"] is None else " within the volume"
    return _answer(graph, found, found, f"set around the seeds{within}")


def _read_members(path: str, graph: Any, encoding: str) -> Any:
    from cheeger.io.vectors import read_members

    with second_file():
        return read_members(path, graph, encoding)


def _answer(graph: Any, found: Any, bound: Any, rivals: str) -> Answer:
    """`found` is a cut or None. `bound` has the lower bound that holds for all `rivals`."""
    import numpy as np

    from cheeger.clustering.summary import certainty, rounded_down
    from cheeger.graph.wording import counted, examples

    lines, document = [], dict.fromkeys(["conductance", "size", "volume", "members"])
    if found is not None:
        document = {key: getattr(found, key) for key in document}
        lines = [
            f"Found a cut of conductance {found.conductance:.4g}, around {counted(found.size, 'vertex')} with "
            f"{100 * found.volume / graph.volume:.3g}% of the volume.",
            f"Members: {examples(found.members, 20)}.",
        ]
    if not math.isnan(bound.lower_bound):
        lines += [f"No {rivals} has conductance below {rounded_down(bound.lower_bound)}."]
        lines += ["So this cut is proved optimal."] if found is bound and found.optimal else []
        lines += [certainty(bound.failure_probability)]
    document = {"lower_bound": bound.lower_bound, "failure_probability": bound.failure_probability} | document
    side = np.zeros(graph.n, int) if found is None else found.mask.astype(int)
    return Answer(lines, lambda: document, columns=lambda: {"vertex": graph.names, "cluster": side})


COMMANDS = [cut, local]
