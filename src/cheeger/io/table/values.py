"""From the text of fields to numbers and names."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from cheeger.graph.names import INTEGER_TEXT
from cheeger.graph.numbering import Numbered, in_order
from cheeger.graph.wording import examples, quoted
from cheeger.io.table.base import SAMPLE, rounded_id
from cheeger.io.weights import Place
from cheeger.runtime.threads import run_all

_LONGEST_SHOWN = 1e11  # From here on, spreadsheets show and save a number in a few digits.


def as_numbers(texts: pl.Series, place: Place, what: str, decimal: str | None = None) -> np.ndarray:
    """Return texts as floats. They may use decimal commas or group their thousands, where that is unambiguous."""
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', got {decimal!r}")
    values = texts.cast(pl.Float64, strict=False)
    if values.has_nulls() or decimal == ",":
        readings = [_with_mark(texts, mark) for mark in decimal or ".,"]
        values = min(readings, key=lambda reading: reading.null_count())
        if values.has_nulls():
            row = values.is_null().arg_true()[0]
            fault = f"the {what} {quoted(texts[row])} is not a number" if texts[row] else f"the row has no {what}"
            raise ValueError(f"{place(row)}: {fault}; correct it{', or pass weight=False' * (what == 'weight')}")
        if not readings[-1].has_nulls() and not readings[-1].equals(values):
            row = (readings[-1] != values).arg_true()[0]
            raise two_readings(place(row), texts[row])
    return values.to_numpy()


def two_readings(place: str, text: str) -> ValueError:
    readings = f"{float(text.replace(',', '.')):g} or {text.replace(',', '').replace('.', '')}"
    return ValueError(f"{place}: {quoted(text)} could be {readings}; pass decimal='.' or decimal=','")


def _with_mark(texts: pl.Series, decimal: str) -> pl.Series:
    """Read numbers with this decimal mark, leaving null those that do not fit it."""
    gap = f"[{'.' if decimal == ',' else ','} '\u00a0\u202f]"
    text = pl.first().str.strip_chars()
    grouped = text.str.contains(rf"^[-+]?[1-9]\d{{0,2}}({gap}\d{{3}})+([{decimal}]\d*)?$")
    digits = pl.when(grouped | ~text.str.contains(gap)).then(text.str.replace_all(gap, "").str.replace(",", "."))
    return texts.to_frame().select(digits.cast(pl.Float64, strict=False)).to_series()


def integers_if_all(texts: pl.Series) -> pl.Series:
    """Return text as integers if every one of them prints back as written."""
    if texts.dtype == pl.String and texts.head(SAMPLE).str.contains(f"^({INTEGER_TEXT})$").all():
        integers = texts.cast(pl.Int64, strict=False)
        if integers.cast(pl.String).equals(texts):
            return integers
    return texts


def listed_names(texts: list[str]) -> np.ndarray:
    """Return a file's own list of distinct vertices, in its order."""
    return integers_if_all(pl.Series(texts, dtype=pl.String)).to_numpy(writable=True)


def as_vertices(ends: Numbered, place: Place) -> tuple[Numbered, list[str]]:
    """Turn distinct texts into names: integers if all are, and one name for each set of spellings that mean the same.

    `place` locates a text by its number. Also return notes.
    """
    texts = integers_if_all(ends.names)
    if texts.dtype != pl.String:
        return in_order(ends._replace(names=texts.to_numpy())), []
    values = texts.cast(pl.Float64, strict=False)
    if values.null_count() < len(texts):
        _refuse_rounded(texts, values, place)
        integer = texts.str.contains(f"^({INTEGER_TEXT})$")
        whole = texts.str.contains(r"^-?\d+(\.0+|(\.\d+)?[eE]\+\d+)$") & (values == values.floor())
        if integer.any() and whole.any() and (integer | whole).all():  # pandas writes 7.0, and R 1e+05.
            integers = texts.cast(pl.Int64, strict=False).zip_with(integer, values.cast(pl.Int64, strict=False))
            if not integers.has_nulls():
                note = f"Some integers are written as floats, such as {quoted(texts.filter(whole)[0])}."
                return in_order(ends._replace(names=integers.to_numpy())), [note]
    is_ascii = texts.str.len_bytes().sum() == texts.str.len_chars().sum()
    if not is_ascii:
        # A name is the same whether or not its accents are characters of their own, as macOS stores them.
        texts = texts.str.strip_chars()
        composed = texts.str.normalize("NFC")
        if composed.n_unique() < len(texts):
            kept = composed.unique(maintain_order=True)
            merged = composed.replace_strict(kept, pl.int_range(len(kept), eager=True)).to_numpy()
            texts = composed.zip_with(composed.is_duplicated(), texts).filter(composed.is_first_distinct())
            ends = Numbered(merged[ends.sources], merged[ends.targets], texts)
    jobs: list[Callable[[], Any]] = [partial(oddities, texts, "vertices", is_ascii), texts.to_numpy]
    notes, names = run_all(lambda job: job(), jobs)
    return ends._replace(names=names), notes


def _refuse_rounded(texts: pl.Series, values: pl.Series, place: Place) -> None:
    digits = texts.str.extract(r"^\d\.(\d+)[eE]\+\d+$").str.len_bytes()
    shortened = (values >= _LONGEST_SHOWN) & (digits < values.log10().floor())
    rounded = shortened | ((values >= 2.0**53) & texts.str.contains(r"^\d+(\.0+|(\.\d+)?[eE]\+\d+)$"))
    if len(found := rounded.arg_true()):
        raise rounded_id(place(found[0]), texts[found[0]])


def oddities(texts: pl.Series, plural: str, is_ascii: bool = False) -> list[str]:
    """Return notes on distinct names that may be typing errors."""
    name = pl.col("name")
    folded = name if is_ascii else name.str.normalize("NFKC")
    folded = folded.str.to_lowercase().str.strip_suffix(".0").str.strip_chars_end(".\x00")
    is_word = name.cast(pl.Float64, strict=False).is_finite().fill_null(False).not_()
    frame = texts.to_frame("name")
    distinct, words = frame.lazy().select(distinct=folded.n_unique(), words=is_word.sum()).collect().row(0)
    notes = []
    if distinct < len(texts):
        first, second = frame.filter(folded == folded.filter(folded.is_duplicated()).first())["name"][:2]
        notes.append(f"Names count as written, so {quoted(first)} and {quoted(second)} are different {plural}.")
    if 0 < 3 * words < len(texts):
        notes.append(f"Most {plural} are named by numbers, but not {examples(frame.filter(is_word)['name'])}.")
    return notes
