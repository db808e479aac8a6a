"""Output files that appear whole or not at all."""

import contextlib
import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path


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
    require_writable(path)
    stream, target = _is_stream(Path(path)), Path(os.path.realpath(path))
    with tempfile.TemporaryDirectory(prefix=".cheeger-", dir=None if stream else target.parent) as folder:
        draft = Path(folder, Path(path).name)
        yield draft
        with draft.open("r+b") as written:
            if stream:
                with open(path, "ab") as sink:
                    shutil.copyfileobj(written, sink)
                return
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def _is_stream(path: Path) -> bool:
    # /dev/stdout may lead to a regular file that the shell has open; replacing that would lose the other output.
    descriptor = str(path) in ("/dev/stdout", "/dev/stderr") or str(path.parent) in ("/dev/fd", "/proc/self/fd")
    return descriptor or (path.exists() and not path.is_file() and not path.is_dir())
