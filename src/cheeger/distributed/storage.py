"""File operations that work alike on a disk and in an object store."""

import contextlib
import os
from typing import Any

import fsspec


def locate(location: str | os.PathLike[str]) -> tuple[Any, str]:
    """Return a file system and the path in it. It remembers no listing, since other processes write there too."""
    return fsspec.url_to_fs(os.fspath(location), use_listings_cache=False)


def move_together(filesystem: Any, folders: list[str], moves: list[tuple[str, str]]) -> None:
    """Make the folders and move the files in order, or undo it all. An object store cannot move a whole folder."""
    with contextlib.ExitStack() as undo:
        for folder in folders:
            if not filesystem.exists(folder):
                filesystem.makedirs(folder, exist_ok=True)
                undo.callback(_remove_if_empty, filesystem, folder)
        for source, target in moves:
            filesystem.mv(source, target)
            undo.callback(filesystem.mv, target, source)
        undo.pop_all()


def _remove_if_empty(filesystem: Any, folder: str) -> None:
    with contextlib.suppress(OSError):
        filesystem.rmdir(folder)
