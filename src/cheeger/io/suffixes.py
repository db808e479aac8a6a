"""What an output's extension promises. One that names no format, such as .txt or .out, promises nothing."""

import os
from collections.abc import Sequence
from pathlib import PurePath

TABLES = (".csv", ".tsv", ".parquet")
GRAPHS = (".gexf", ".graphml")
PICTURES = (".png", ".svg", ".pdf")

_ALIASES = {".tab": ".tsv", ".htm": ".html"}
_COMPRESSIBLE = (".csv", ".tsv", *GRAPHS)
_FORMATS = {
    "tables": ".xlsx .xlsm .xlsb .xls .ods .numbers .feather .arrow .ipc .orc .avro .pq .parq .dta .sav .arff .dbf",
    "databases": ".db .sqlite .sqlite3 .duckdb .sql",
    "arrays": ".npz .npy .mat .mtx .mm .h5 .hdf5 .hdf .h5ad .h5mu .loom .zarr .nc .rds .rda .rdata .pkl .pickle .pt",
    "graphs": ".gml .net .paj .pajek .clu .dot .gv .gdf .sif .xgmml .cx .cx2 .cyjs .cys .gephi .gt .graphmlz .gpickle "
    ".lgl .ncol .tgf .tlp .dl .vna .leda .g6 .s6 .adjlist .edgelist .graph .metis .mgraph .chaco .dimacs .gr .col .clq",
    "documents": ".json .jsonl .ndjson .geojson .xml .yaml .yml .toml .html .md .tex .rtf .doc .docx .odt .pptx",
    "pictures": ".jpg .jpeg .gif .bmp .tif .tiff .webp .eps .ps",
    "archives": ".gz .bgz .xz .bz2 .zst .zstd .lz4 .lzma .zip .7z .rar .tar .tgz",
}
_NAMED = {*TABLES, *GRAPHS, *PICTURES, *" ".join(_FORMATS.values()).split()}


def format_of(path: str | os.PathLike[str]) -> str:
    """Return the extension that names a file's format, beneath any .gz, or "" if there is none.

    >>> format_of("a.GEXF.gz"), format_of("a.tab"), format_of("graph.part.2")
    ('.gexf', '.tsv', '')
    """
    suffix = PurePath(PurePath(path).name.lower().removesuffix(".gz")).suffix
    suffix = _ALIASES.get(suffix, suffix)
    return suffix if suffix in _NAMED else ""


def is_compressed(path: str | os.PathLike[str]) -> bool:
    return PurePath(path).name.lower().endswith(".gz")


def require_format(path: str | os.PathLike[str], formats: Sequence[str], *, or_none: bool = True) -> str:
    """Return `format_of(path)`, or raise `ValueError` unless it is among `formats` or, with `or_none`, empty."""
    found, compressed = format_of(path), is_compressed(path)
    can_compress = (found or formats[0]) in _COMPRESSIBLE
    if (found in formats or (or_none and not found)) and (can_compress or not compressed):
        return found
    fault = f"cannot write this as {found}{'.gz' * compressed}" if found or or_none else "the extension names no format"
    choices = f"{', '.join(formats[:-1])} or {formats[-1]}" if len(formats) > 1 else formats[0]
    raise ValueError(f"{os.fspath(path)}: {fault}; use {choices}")
