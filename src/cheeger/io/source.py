"""A file's bytes, and errors that name a place in them."""

import bz2
import codecs
import contextlib
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from cheeger.io.pages import read_bytes
from cheeger.runtime.limits import require_memory
from cheeger.runtime.progress import announce

File = str | os.PathLike[str] | IO[Any]

_DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh[1-9]1AY": bz2.open, b"\xfd7zXZ\x00": lzma.open}
_CHUNK = 8 << 20  # Bytes unpacked between checks of the free memory.


class Source(NamedTuple):
    name: str
    data: bytes

    @property
    def suffix(self) -> str:
        """The extension in lower case, under that of any compression."""
        path = Path(self.name.lower())
        return (Path(path.stem) if path.suffix in (".gz", ".bz2", ".xz") else path).suffix

    def place(self, line: int | None = None) -> str:
        return self.name if line is None else f"{self.name}, line {line}"

    def error(self, line: int | None, message: str) -> ValueError:
        return ValueError(f"{self.place(line)}: {message}")

    @contextlib.contextmanager
    def blamed(self) -> Iterator[None]:
        """Put the file's name in front of any `ValueError` that lacks it."""
        try:
            yield
        except ValueError as error:
            if str(error).startswith(self.name):
                raise
            raise self.error(None, str(error)) from None

    def line_at(self, offset: int) -> int:
        return self.data[:offset].count(b"\n") + 1

    def after_line(self, offset: int) -> int:
        """Return the offset of the next line."""
        return self.data.find(b"\n", offset) + 1 or len(self.data)

    def text(self, encoding: str) -> "Source":
        """Return the same file in UTF-8 with plain line ends."""
        data, remedy = self.data, "pass its encoding, such as encoding='cp1252' or encoding='utf-16'"
        try:
            if not (codecs.lookup(encoding).name == "utf-8" and data.isascii()):
                data = str(data, encoding).removeprefix("\ufeff").encode()
        except LookupError:
            raise ValueError(f"there is no encoding {encoding!r}") from None
        except UnicodeError as error:
            line = self.line_at(getattr(error, "start", 0))
            raise self.error(line, f"this is not {encoding} text; {remedy}") from None
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        return Source(self.name, data)

    def require_room_to_unzip(self) -> None:
        if self.data.startswith(b"PK\x03\x04"):
            try:
                members = zipfile.ZipFile(io.BytesIO(self.data)).infolist()
            except zipfile.BadZipFile:
                raise self.error(None, "the file is damaged or cut short") from None
            require_memory(2 * sum(member.file_size for member in members), f"unpacking {self.name}")

    def lines(self) -> Iterator[tuple[int, int, str]]:
        """Yield (line number, offset, text) for each line."""
        offset = 0
        for number, line in enumerate(io.BytesIO(self.data), 1):
            yield number, offset, line.decode().removesuffix("\n")
            offset += len(line)


def load(file: File) -> Source:
    """Read a path, "-" for standard input, or an open file, and undo gzip, bzip2 or xz compression."""
    if isinstance(file, str | os.PathLike):
        name = "standard input" if file == "-" else os.fspath(file)
        announce(f"Reading {name}")
        if file != "-":
            require_memory(3 * os.path.getsize(Path(file).expanduser()), f"reading {name}")
        data = sys.stdin.buffer.read() if file == "-" else read_bytes(Path(file).expanduser())
    elif hasattr(file, "read"):
        name, data = str(getattr(file, "name", "the input")), file.read()
    else:
        raise ValueError(f"expected a path or an open file, got {type(file).__name__}")
    source = Source(name, data.encode() if isinstance(data, str) else data)
    for magic, decompressor in _DECOMPRESSORS.items():
        if re.match(magic, source.data):
            source = Source(name, _decompressed(source, decompressor))
    if not re.search(rb"\S", source.data):
        raise source.error(None, "the file is empty")
    return source


def _decompressed(source: Source, decompressor: Any) -> bytes:
    output = io.BytesIO()
    try:
        with decompressor(io.BytesIO(source.data)) as stream:
            while output.write(stream.read(_CHUNK)):
                require_memory(2 * output.tell(), f"unpacking {source.name}")
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise source.error(None, f"the compressed file is damaged or cut short ({error})") from None
    return output.getvalue()
