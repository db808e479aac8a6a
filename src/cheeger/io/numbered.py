"""Formats that declare their size and number the vertices from 1: Matrix Market, DIMACS and METIS."""

import re
from typing import Any

import numpy as np
import polars as pl

from cheeger.graph.edges import Edges
from cheeger.graph.wording import counted, quoted
from cheeger.io import delimited
from cheeger.io.delimited import BLANKS, Dialect
from cheeger.io.source import Options, Source
from cheeger.runtime.limits import require_graph_size, require_memory

_SIZES = re.compile(r"[0-9]{1,30}([ \t]+[0-9]{1,30})*")


def read_matrix_market(source: Source, options: Options) -> Edges:
    """Also takes Network Repository's files, whose banner or size line may be missing or commented out."""
    banner = re.match(rb"\s*%+ *MatrixMarket(.*)", source.data, re.IGNORECASE)
    kinds = banner[1].decode().lower().split() if banner else []
    if refused := {"complex", "hermitian", "skew-symmetric"}.intersection(kinds):
        raise source.error(1, f"a {refused.pop()} matrix has negative or complex entries, so it is no graph")
    line, sizes, commented = 0, [], None
    for line, _, text in source.lines():
        if (numbers := _sizes(text.lstrip("% \t"))) and len(numbers) == 3 and numbers[0] == numbers[1] and "%" in text:
            commented = line, numbers
        elif text.strip() and not text.lstrip().startswith("%"):
            sizes = numbers
            break
    if commented and "array" not in kinds and (len(sizes) != 3 or sizes[0] != sizes[1] or sizes[0] < commented[1][0]):
        line, sizes = commented
    if len(sizes) != (2 if "array" in kinds else 3):
        raise source.error(
            line, "expected the numbers of rows, columns and entries; for an edge list, pass format='edges'"
        )
    n = sizes[0]
    _require_size(source, line, max(sizes[:2]), sizes[2] if len(sizes) == 3 else n * (n - 1) // 2)
    if sizes[1] != n:
        raise source.error(line, f"an adjacency matrix must be square, but this is {n:,} by {sizes[1]:,}")
    notes = ["Read Matrix Market; vertices are numbered from 1."]
    if "array" in kinds:
        frame = delimited.read_columns(source, line + 1, Dialect(BLANKS), 1, {0: pl.Float64})
        _require_count(source, line, n * (n + 1) // 2 if "symmetric" in kinds else n * n, len(frame), "value")
        weights = delimited.weight_column(source, frame, 0, options.decimal)
        ends = np.triu_indices(n) if "symmetric" in kinds else np.divmod(np.arange(n * n), n)
        stored = weights > 0
        return Edges(
            ends[0][stored], ends[1][stored], None if options.weight is False else weights[stored], _names(n), notes
        )
    first = next((row for row in delimited.rows(source, source.data, 1, Dialect(BLANKS)) if row.line > line), None)
    valued = bool({"real", "integer", "double"}.intersection(kinds)) or (first is not None and len(first.cells) > 2)
    if valued and "pattern" in kinds and options.weight is None:
        raise source.error(1, "the banner says pattern, but entries have values; pass weight=3 or weight=False")
    edges = _read_entries(source, line + 1, Dialect(BLANKS), 0, valued, n, options, notes)
    _require_count(source, line, sizes[2], len(edges.sources), "edge")
    return edges


def read_dimacs(source: Source, options: Options) -> Edges:
    dialect = Dialect(BLANKS, re.compile(r"[ \t]*[cnv#%]"))
    rows = delimited.rows(source, source.data, 1, dialect)
    problem, first = next(rows, None), next(rows, None)
    if problem is None or problem.cells[0] != "p" or len(sizes := _sizes(" ".join(problem.cells[2:]))) != 2:
        raise source.error(problem and problem.line, "expected DIMACS' problem line, such as 'p sp VERTICES EDGES'")
    _require_size(source, problem.line, *sizes)
    lettered = first is None or first.cells[0] in ("a", "e")  # The PACE challenges leave the letter out.
    valued = first is not None and len(first.cells) > 2 + lettered
    notes = ["Read DIMACS; vertices are numbered from 1."]
    if valued and problem.cells[1] == "sp" and options.weight is None:
        notes.append("Its arc lengths are used as weights, so a longer arc binds its ends more tightly.")
    edges = _read_entries(source, first.line if first else 0, dialect, int(lettered), valued, sizes[0], options, notes)
    if 2 * len(edges.sources) != sizes[1] and len(edges.sources) != 2 * sizes[1]:  # Writers differ on directions.
        _require_count(source, problem.line, sizes[1], len(edges.sources), "edge")
    return edges


def _read_entries(
    source: Source, line: int, dialect: Dialect, first: int, valued: bool, n: int, options: Options, notes: list[str]
) -> Edges:
    types: dict[int, Any] = {first: pl.Int64, first + 1: pl.Int64}
    if weighted := valued and options.weight is not False:
        types[first + 2] = pl.Float64
    frame = delimited.read_columns(source, line, dialect, first + 2 + valued, types)
    sources, targets = (
        positions(source, delimited.required(source, frame, column, "vertex"), frame["line"], n)
        for column in (first, first + 1)
    )
    weights = delimited.weight_column(source, frame, first + 2, options.decimal) if weighted else None
    return Edges(sources, targets, weights, _names(n), notes)


def read_metis(source: Source, options: Options) -> Edges:
    heading = ((line, offset, text) for line, offset, text in source.lines() if text.strip()[:1] not in ("", "%", "#"))
    line, offset, text = next(heading, (1, 0, ""))
    sizes, advice = _sizes(text), "if this is an edge list, pass format='edges'"
    if not 2 <= len(sizes) <= 4 or not re.fullmatch("[01]{3}", code := f"{[*sizes, 0][2]:03}"):
        raise source.error(line, f"expected METIS' header 'VERTICES EDGES [FORMAT [CONSTRAINTS]]'; {advice}")
    n, m = sizes[:2]
    _require_size(source, line, n, m)
    skipped = (code[0] == "1") + (code[1] == "1") * min(max([*sizes, 1, 1][3], 1), len(source.data))
    stride, start = 1 + (code[2] == "1"), offset + len(text.encode()) + 1
    parts: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = [
        (np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))
    ]
    require_memory(80 * min(m, len(source.data)), f"reading {source.name}")
    next_line, vertex = line + 1, 0
    for chunk in source.chunks(start):
        texts = pl.Series([chunk.replace(b"\t", b" ").removesuffix(b"\n")]).cast(pl.String).str.split("\n")[0]
        kept = ~texts.str.contains("^ *%")
        lines, words = kept.arg_true().to_numpy() + next_line, texts.filter(kept).str.extract_all("[^ ]+")
        counts = words.list.len().to_numpy().astype(np.int64)
        if len(extra := np.flatnonzero(counts[max(n - vertex, 0) :])):
            where = lines[max(n - vertex, 0) + extra[0]]
            raise source.error(where, f"the header declares {counted(n, 'vertex')}, but more lines follow; {advice}")
        degrees, odd = np.divmod(np.maximum(counts - skipped, 0), stride)
        if odd.any():
            raise source.error(lines[odd.argmax()], "the row is short: its last neighbour has no weight")
        fields = words.filter(degrees > 0).list.slice(skipped).explode().drop_nulls()
        arc_lines = np.repeat(lines, degrees)
        weights = delimited.weights(source, fields[1::2], arc_lines) if stride == 2 else np.empty(0)
        owners = np.repeat(np.arange(vertex, vertex + len(lines), dtype=np.int32), degrees)
        parts.append((owners, positions(source, fields[::stride], arc_lines, n), weights))
        next_line, vertex = next_line + len(texts), vertex + len(lines)
    sources, targets, weights = map(np.concatenate, zip(*parts, strict=True))
    loops = np.count_nonzero(sources == targets)
    # Editors drop the empty lines of isolated vertices at the end, but not more of them than the file has bytes.
    if 2 * m not in (len(sources), len(sources) + loops, len(sources) - loops) or n > vertex + len(source.data):
        raise source.error(
            line,
            f"the header declares {counted(n, 'vertex')} and {counted(m, 'edge')}, each to be listed twice, but the "
            f"file has {counted(vertex, 'row')} with {counted(len(sources), 'neighbour')}; {advice}",
        )
    notes = ["Read METIS; vertices are numbered from 1." + " Its vertex weights are not used." * bool(skipped)]
    return Edges(sources, targets, weights if stride == 2 and options.weight is not False else None, _names(n), notes)


def positions(source: Source, numbers: pl.Series, lines: Any, n: int) -> np.ndarray:
    """Return vertex numbers from 1 to n as positions."""
    values = numbers.cast(pl.Int64, strict=False).fill_null(0).to_numpy()
    if len(values) and (values.min() < 1 or values.max() > n):
        row = int(np.argmax((values < 1) | (values > n)))
        raise source.error(lines[row], f"{quoted(numbers[row])} is not a vertex number from 1 to {n:,}")
    return np.subtract(values, 1, dtype=np.int32, casting="unsafe")


def _sizes(text: str) -> list[int]:
    return [int(word) for word in text.split()] if _SIZES.fullmatch(text.strip()) else []


def _names(n: int) -> np.ndarray:
    return np.arange(1, n + 1)


def _require_size(source: Source, line: int, vertices: int, edges: int) -> None:
    require_graph_size(vertices, edges, f"{source.place(line)}: the declared graph")


def _require_count(source: Source, line: int, declared: int, found: int, noun: str) -> None:
    if declared != found:
        cause = "; it may have been cut short" if found < declared else ""
        raise source.error(line, f"the header declares {counted(declared, noun)}, but the file has {found:,}{cause}")
