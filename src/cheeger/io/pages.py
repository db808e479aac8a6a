"""A large text in huge pages. Filling an ordinary `bytes` a small page at a time takes as long as splitting it."""

import contextlib
import mmap
import os
from pathlib import Path
from typing import Any, cast

import numpy as np

from cheeger.runtime.threads import even_pieces, run_all

_LARGE = 8 << 20


class _Pages(mmap.mmap):
    """Stands in for `bytes`. A method that a memory map lacks works on a copy."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self[:], name)

    def __reduce__(self) -> tuple[Any, ...]:
        return bytes, (self[:],)

    def __contains__(self, part: Any) -> bool:
        return self.find(part) >= 0

    def startswith(self, prefix: bytes, start: int = 0) -> bool:
        return self[start : start + len(prefix)] == prefix

    def isascii(self) -> bool:
        return bool(np.frombuffer(self, np.uint8).max() < 128)


def read_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size < _LARGE or not hasattr(mmap, "MADV_HUGEPAGE") or b"\0" in os.pread(file.fileno(), 4096, 0):
            return file.read()
        pages = _Pages(-1, size, flags=mmap.MAP_PRIVATE)
        with contextlib.suppress(OSError):
            pages.madvise(mmap.MADV_HUGEPAGE)
        view = memoryview(pages)
        counts = run_all(lambda part: os.preadv(file.fileno(), [view[slice(*part)]], part[0]), even_pieces(size))
        return cast(bytes, pages) if sum(counts) == size else file.read()
