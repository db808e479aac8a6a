"""Output files that appear whole or not at all."""

import contextlib
import errno
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

STANDARD_OUTPUT = "/dev/stdout"  # Never opened by this name, so it serves on any system.


def require_writable(path: str | os.PathLike[str]) -> None:
    """Raise the `OSError` that writing `path` would end in. Call it before long work."""
    target = Path(os.path.realpath(path))
    if _is_stream(Path(path)):
        return
    if target.is_dir() or os.fspath(path).endswith(os.sep):
        raise IsADirectoryError(errno.EISDIR, "this is a folder; give a file name", os.fspath(path))
    if not target.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "its folder does not exist; create that first", os.fspath(path))
    if not os.access(target.parent, os.W_OK | os.X_OK) or (target.exists() and not os.access(target, os.W_OK)):
        raise PermissionError(errno.EACCES, "no permission to write there", os.fspath(path))


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path with the same file name. It takes the place of `path` if the `with` block succeeds.

    A symbolic link is followed and an existing file keeps its permissions. A pipe or a device, such as /dev/stdout,
    cannot be replaced, and receives a copy.
    """
    with _drafting(path) as draft:
        with _blamed(path):
            yield draft
        _publish({os.fspath(path): draft})


def write_together(writers: Mapping[str, Callable[[Path], None]]) -> None:
    """Have each writer fill a temporary file for its path, as in `replacing`. Then replace all the files, or none."""
    with contextlib.ExitStack() as stack:
        drafts = {path: stack.enter_context(_drafting(path)) for path in writers}
        for path, write in writers.items():
            with _blamed(path):
                write(drafts[path])
        _publish(drafts)


@contextlib.contextmanager
def _drafting(path: str | os.PathLike[str]) -> Iterator[Path]:
    require_writable(path)
    parent = None if _is_stream(Path(path)) else Path(os.path.realpath(path)).parent
    with _blamed(path):
        folder = tempfile.TemporaryDirectory(prefix=".cheeger-", dir=parent)
    with folder:
        yield Path(folder.name, Path(path).name)


@contextlib.contextmanager
def _blamed(path: str | os.PathLike[str]) -> Iterator[None]:
    """Make an error name the caller's path, where it would name a temporary file or nothing."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None


def _publish(drafts: dict[str, Path]) -> None:
    """Renaming comes last, because it is the step that is least likely to fail and the only one that can be undone."""
    files = {path: draft for path, draft in drafts.items() if not _is_stream(Path(path))}
    for path, draft in files.items():
        with _blamed(path):
            with draft.open("r+b") as written:
                os.fsync(written.fileno())
            if os.path.exists(path):
                shutil.copymode(path, draft)
    for path, draft in drafts.items():
        if path not in files:
            with _blamed(path):
                _copy_to_stream(draft, Path(path))
    with contextlib.ExitStack() as undo:
        for path, draft in files.items():
            with _blamed(path):
                _rename(draft, Path(os.path.realpath(path)), undo)
        undo.pop_all()


def _rename(draft: Path, target: Path, undo: contextlib.ExitStack) -> None:
    if not target.exists():
        draft.replace(target)
        undo.callback(target.unlink)
        return
    earlier = draft.with_name("earlier" if draft.name != "earlier" else "former")
    with contextlib.suppress(OSError):  # Not every file system has hard links.
        os.link(target, earlier)
    draft.replace(target)
    if earlier.exists():
        undo.callback(earlier.replace, target)


def _copy_to_stream(draft: Path, path: Path) -> None:
    descriptor = _descriptor(path)
    if descriptor == 1 and sys.stdout is not None:
        sys.stdout.flush()
    # An open descriptor may be a socket, which cannot be opened again by name.
    with (
        draft.open("rb") as written,
        open(path, "ab") if descriptor is None else open(descriptor, "wb", closefd=False) as sink,
    ):
        shutil.copyfileobj(written, sink)


def _descriptor(path: Path) -> int | None:
    """Return the number of the open file that `path` stands for, if any."""
    if numbered := re.fullmatch(r"/(?:dev|proc/self)/fd/([0-9]+)", path.as_posix()):
        return int(numbered[1])
    return {STANDARD_OUTPUT: 1, "/dev/stderr": 2}.get(path.as_posix())


def _is_stream(path: Path) -> bool:
    # /dev/stdout may lead to a regular file that the shell has open; replacing that would lose the other output.
    return _descriptor(path) is not None or (path.exists() and not path.is_file() and not path.is_dir())
