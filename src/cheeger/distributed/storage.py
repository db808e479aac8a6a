"""File operations that work alike on a disk and in an object store."""

import contextlib
import os
from typing import Any

import fsspec


def locate(location: str | os.PathLike[str]) -> tuple[Any, str]:
    """Return a file system and the path in it. It remembers no listing, since other processes write there too."""
    return fsspec.url_to_fs(os.fspath(location), use_listings_cache=False)


def move_together(filesystem: Any, moves: list[tuple[str, str]]) -> None:
    """Move each file to its new path in order, and all back if one fails. An object store cannot move a folder."""
    with contextlib.ExitStack() as undo:
        for source, target in moves:
            filesystem.mv(source, target)
            undo.callback(filesystem.mv, target, source)
        undo.pop_all()
