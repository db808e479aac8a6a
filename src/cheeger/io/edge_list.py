"""Edge lists: CSV, TSV, SNAP, KONECT, Gephi's tables and NetworkX's `write_edgelist`."""

import re
from collections import Counter
from itertools import islice
from typing import Any

import polars as pl

from cheeger.graph.columns import WEIGHT, EdgeColumns, chosen, edge_columns, find, plain, twin_ends, usual_ends
from cheeger.graph.edges import Edges
from cheeger.graph.names import is_integer_text
from cheeger.graph.wording import counted, examples, quoted
from cheeger.io import delimited
from cheeger.io.adjacency import looks_like_matrix, read_matrix
from cheeger.io.delimited import BLANKS, Dialect, Row, is_number
from cheeger.io.layout import below_title, cells_at, layout_notes, mostly_numbers, usual_width
from cheeger.io.source import Options, Source
from cheeger.io.spelling import edges_between

_KONECT = re.compile(rb"\s*% *(sym|asym|bip)[ \t]+(\w+)")
_NETWORKX_ATTRIBUTES = re.compile(rb"([ \t]*([#%].*)?\n)*+[^\n{]+[ ,;\t]\{('.*)?\} *(\n|$)")
_TITLE_WORDS = re.compile(r"node|vertex|name|user|person|friend|gene|protein|author|item|entity|character|^id|id$")


def read_edge_list(source: Source, options: Options, matrix_too: bool = False) -> Edges:
    if tuples := re.match(rb"\([^()\n\"]*,[^()\n\"]*\)([ ,;\t])\(", source.data):  # NetworkX leaves these names bare.
        source = Source(source.name, re.sub(rb"(?<![\w'])\([^()\n\"]*\)", rb'"\g<0>"', source.data))
        options = options._replace(separator=tuples[1].decode(), header=False)
    if _NETWORKX_ATTRIBUTES.match(source.data):
        source, options = _without_attributes(source, options)
    if (konect := _KONECT.match(source.data)) and options.weight is None:
        options = options._replace(weight=False if konect[2] == b"unweighted" else None, header=False)
    dialect, rows = delimited.sample(source, options.separator)
    if not rows:
        raise source.error(None, "the file has no edges, only comments or empty rows")
    if matrix_too and options.source is None and not konect and looks_like_matrix(rows):
        return read_matrix(source, options)
    header, body = _find_header(rows, options)
    if not body:
        raise source.error(rows[-1].line, "the file has a header but no edges")
    width = usual_width(body)
    titles = header.cells if header else _titles_in_comment(source, dialect, body[0].line, width)
    notes = layout_notes(dialect, rows, header, body)
    try:
        if titles:
            titles = [""] * (width == len(titles) + 1 and all(row.cells[-1] for row in body)) + titles  # R's row names
            numeric = [mostly_numbers(body, position) for position in range(len(titles))]
            picked = edge_columns(titles, numeric, options.source, options.target, options.weight)
        else:
            picked = _untitled_columns(body, width, options, bool(konect))
    except ValueError as error:
        raise source.error((header or body[0]).line, str(error)) from None
    if header and len(body) > 5 and _is_no_edge(body[0], body[1:], picked):
        raise source.error(body[0].line, f"{examples(body[0].cells)} is no edge between numbered vertices; remove it")
    types: dict[int, Any] = {
        end: pl.Int64 if all(map(is_integer_text, cells_at(body, end))) else pl.String for end in picked[:2]
    }
    if picked.weight is not None:
        if dialect.separator == ";" and options.decimal is None:
            _require_plain_points(source, body, picked.weight)
        types.setdefault(picked.weight, pl.String if options.decimal == "," else pl.Float64)
    frame = delimited.read_columns(source, body[0].line, dialect, len(titles) or width, types)
    notes += picked.notes
    first = frame[str(picked.source)]
    unmistakable = header and (usual_ends(titles) or picked.weight is not None)
    if unmistakable and first.dtype == pl.String and (first == titles[picked.source]).any():
        # Files that were joined end to end repeat their header.
        frame = frame.remove(pl.all_horizontal(pl.col(str(i)).cast(pl.String) == titles[i] for i in types))
    sources = delimited.required(source, frame, picked.source, "source vertex")
    targets = delimited.required(source, frame, picked.target, "target vertex")
    for column in (sources, targets):
        delimited.refuse_spreadsheet_errors(source, column, frame["line"])
    if not titles and options.header is None and (reason := _first_row_is_no_edge(source, dialect, body[0], frame)):
        frame, sources, targets = frame[1:], sources[1:], targets[1:]
        notes.append(f"Line {body[0].line} {reason}.")
    if konect and konect[1] == b"bip":
        sources, targets = "L" + sources.cast(pl.String), "R" + targets.cast(pl.String)
        notes.append("The two sides of this bipartite graph are numbered apart, so names begin with L or R.")
    weights = None if picked.weight is None else delimited.weight_column(source, frame, picked.weight, options.decimal)
    if len(frame) and (skipped := frame["line"][-1] - frame["line"][0] + 1 - len(frame)):
        notes.append(f"Passed over {counted(skipped, 'line')} without an edge, such as comments and empty rows.")
    return edges_between(sources, targets, weights, notes)


def _without_attributes(source: Source, options: Options) -> tuple[Source, Options]:
    """Replace NetworkX's dictionaries of attributes by the weight alone."""
    key = re.escape(options.weight if isinstance(options.weight, str) else "weight").encode()
    data, found = re.subn(rb"\{[^{\n]*'%b': (?:np\.\w+\()?'?([^,}')\n]+).*" % key, rb"\1", source.data)
    if not found and isinstance(options.weight, str):
        raise source.error(None, f"no edge has the attribute {quoted(options.weight)}")
    data = re.sub(rb"(?m)\{('.*)?\} *$", b"1" if found else b"", data)
    weight = 3 if found and options.weight is not False else False
    return Source(source.name, data), options._replace(weight=weight, header=False)


def _find_header(rows: list[Row], options: Options) -> tuple[Row | None, list[Row]]:
    """Return the row of titles, if there plainly is one, and the rows of data."""
    asked = [choice for choice in options[:3] if isinstance(choice, str) and not choice.isdecimal()]
    if options.header is not False:
        for index, row in enumerate(rows[:30]):
            named = asked and all(find(row.cells, [plain(choice)]) is not None for choice in asked)
            if (named or usual_ends(row.cells)) and not _is_prose(row, rows[index + 1 :]):
                return row, rows[index + 1 :]
    first, *rest = below_title(rows)
    if options.header is None:
        if (
            len(rest) > 1
            and _is_header(first, rest)
            and first.filled < rest[0].filled
            and _is_header(rest[0], rest[1:])
        ):
            first, *rest = rest  # That row named groups of columns.
        return (first, rest) if _is_header(first, rest) else (None, [first, *rest])
    return (first, rest) if options.header else (None, [first, *rest])


def _is_prose(row: Row, rest: list[Row]) -> bool:
    """Tell "Flights from Oslo to Rome" above two columns from a header."""
    return bool(rest) and row.filled > max(len(other.cells) for other in rest[-20:])


def _is_header(first: Row, rest: list[Row]) -> bool:
    cells = [cell for cell in first.cells if cell]
    if first.cells[0] == "" and cells == [str(i) for i in range(len(cells))]:  # pandas, without titles
        return len(cells) > 1
    if any(map(is_number, cells)) or len(cells) < 2:
        return False
    if find(cells[2:], WEIGHT[:3]) is not None or (not rest and (_is_wordy(cells[:2]) or not first.cells[0])):
        return True
    recurs = any(cell in row.cells[:2] for row in rest for cell in cells[:2])
    numeric = [position for position, cell in enumerate(first.cells) if cell and mostly_numbers(rest, position)]
    if recurs:
        return any(plain(first.cells[position]) in WEIGHT for position in numeric)
    # A first weight such as "n/a" is a fault to report, not a title.
    return any(
        re.match(r"[^\W\d]", first.cells[i]) and plain(first.cells[i]) not in ("na", "null", "none") for i in numeric
    )


def _require_plain_points(source: Source, body: list[Row], position: int) -> None:
    """Where semicolons separate fields, a point often groups thousands."""
    if all(re.fullmatch(r"\d{1,3}|[1-9]\d{0,2}(\.\d{3})+", cell) for cell in cells_at(body, position)):
        for row in body:
            if (cell := "".join(cells_at([row], position))).count(".") == 1:
                readings = f"{quoted(cell)} could be {float(cell):g} or {cell.replace('.', '')}"
                raise source.error(row.line, f"{readings}; pass decimal='.' or decimal=','")


def _is_no_edge(row: Row, rest: list[Row], picked: EdgeColumns) -> bool:
    """Spot a row of units below the header."""
    ends = [cell for end in picked[:2] for cell in cells_at([row], end)]
    others = [cell for end in picked[:2] for cell in cells_at(rest, end)]
    return bool(ends) and not any(map(is_number, ends)) and all(map(is_number, others))


def _titles_in_comment(source: Source, dialect: Dialect, first_line: int, width: int) -> list[str]:
    """SNAP and NumPy's `savetxt` put the titles in a comment."""
    for _, _, text in reversed(list(islice(source.lines(), first_line - 1))):
        cells = delimited.split(text.lstrip("#% \t")[:2000], BLANKS if dialect.separator == "\t" else dialect.separator)
        if len(cells) == width and not any(map(is_number, cells)) and (usual_ends(cells) or twin_ends(cells)):
            return cells
    return []


def _untitled_columns(body: list[Row], width: int, options: Options, konect: bool) -> EdgeColumns:
    numbers = list(range(1, width + 1))
    choices = {"source": options.source, "target": options.target, "weight": options.weight}
    picked = {key: chosen(numbers, choice, key) for key, choice in choices.items() if choice and choice is not True}
    spare = [position for position in range(width) if position not in picked.values() and cells_at(body, position)]
    if len(spare) < 2 - len(picked.keys() - {"weight"}):
        raise ValueError(
            f"an edge needs two vertices, but the row is {examples(body[0].cells)}; if another character separates "
            "them, pass separator="
        )
    first, second = (picked[key] if key in picked else spare.pop(0) for key in ("source", "target"))
    if not picked and second > first + 1 and mostly_numbers(body, first) != mostly_numbers(body, second):
        raise ValueError(f"column {first + 2} is empty; if the ends are elsewhere, pass source= and target=")
    weight = picked.get("weight")
    if spare and weight is None and options.weight is not False:
        weight = _untitled_weight(body, first, second, spare, konect)
    weighing = "unweighted" if weight is None else f"weighted by column {weight + 1}"
    notes = [f"Edges join columns {first + 1} and {second + 1}, {weighing}."]
    if unused := [position + 1 for position in spare if position != weight]:
        notes.append(f"Ignored column{'s' * (len(unused) > 1)} {examples(unused)}.")
    return EdgeColumns(first, second, weight, notes)


def _untitled_weight(body: list[Row], first: int, second: int, spare: list[int], konect: bool) -> int | None:
    third, ends = spare[0], [cells_at(body, first), cells_at(body, second)]
    cells, ask = cells_at(body, third), f"pass weight={third + 1} or weight=False"
    if konect:
        return third
    if len({row.filled for row in body}) > 3:
        raise ValueError("the rows differ in length; for lists of neighbours, pass format='adjlist' or format='metis'")
    alike = mostly_numbers(body, first) == mostly_numbers(body, second)
    fractional = any(is_number(cell) and not float(cell.replace(",", ".")).is_integer() for cell in ends[0] + ends[1])
    numeric = any(is_number(cell.replace(",", "")) for cell in cells)
    shifted = not numeric and not set(ends[0]) & set(ends[1]) and (not alike or set(cells) & set(ends[0] + ends[1]))
    if shifted or (fractional and not set(ends[0]) & set(ends[1]) and set(cells) & set(ends[0] + ends[1])):
        raise ValueError("cannot tell which columns are the two ends; pass their numbers, as in source=1 and target=3")
    if not numeric:
        if later := [position for position in spare if mostly_numbers(body, position)]:
            raise ValueError(f"column {later[0] + 1} may hold weights; pass weight={later[0] + 1} or weight=False")
        return None
    if all(re.fullmatch(r"[6-9]\d{8}|1\d{9}(\d{3}|\.\d+)?", cell) for cell in cells):
        raise ValueError(f"column {third + 1} looks more like times than weights; {ask}")
    return third


def _first_row_is_no_edge(source: Source, dialect: Dialect, row: Row, frame: pl.DataFrame) -> str | None:
    """Say what a first row holds, where only the whole file shows that it is no edge."""
    sources, targets = frame[:, 1], frame[:, 2]
    if len(frame) < 3:
        return None
    if sources.dtype == targets.dtype == pl.Int64:
        if row.filled == 2 and targets[0] == len(frame) - 1:
            largest = max(sources[1:].to_numpy().max(), targets[1:].to_numpy().max())
            if targets[0] > largest + 1 and sources[0] in (largest, largest + 1):
                return "gives the numbers of vertices and edges"
        return None
    names = [str(sources[0]), str(targets[0])]
    if any(map(is_number, row.cells)):
        return None
    others = pl.concat([sources[1:].cast(pl.String), targets[1:].cast(pl.String)])
    if others.head(delimited.SAMPLE).is_in(names).any() or others.is_in(names).any():
        return None
    shapes = Counter(map(_shape, others.head(delimited.SAMPLE)))
    if any(re.search(r"\d", name) and shapes[_shape(name)] for name in names):
        return None
    if _is_wordy(names) or (twin_ends(names) and not shapes[_shape(names[0])]):
        return f"is a header: {examples(names)}"
    # An edge whose ends have no other edge is ordinary in a file that has more of them.
    lone = others.is_unique().to_numpy().reshape(2, -1).all(axis=0)
    if dialect.separator != BLANKS and not lone.any() and max(map(len, names)) > 1:
        raise source.error(
            row.line, f"{examples(names)} could be a header or an edge; pass header=True or header=False"
        )
    return None


def _is_wordy(names: list[str]) -> bool:
    return all(_TITLE_WORDS.search(plain(name)) for name in names)


def _shape(name: str) -> str:
    return "x" if len(name) == 1 else re.sub(r"\d+", "0", name) if len(name) < 16 else "long"
