"""Compiled kernels on disk. The cache is optional: whatever goes wrong with it, the kernel is compiled instead.

Numba's own cache keeps an index beside numbered files, and the two fall out of step when processes race or a write is
cut short. It also watches only a kernel's own source file. Here a file's name is a digest of all that its machine code
depends on, so there is no index, and a file is either right or not found.

This module holds all our use of Numba's undocumented classes, which is why pyproject.toml caps Numba's version.
"""

import contextlib
import functools
import hashlib
import importlib.resources
import os
import pickle
import re
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import CompileResultCacheImpl
from numba.core.serialize import dumps

_SUFFIX = ".kernel"
_DIGEST_LENGTH = 24  # Hexadecimal digits.


def enable_cache(dispatcher: Any, function: Callable[..., Any], options: dict[str, Any]) -> None:
    """Cache what `dispatcher` compiles from `function` with these options."""
    with contextlib.suppress(OSError):  # An installation without sources has nothing to name the files by.
        dispatcher._cache = _KernelCache(function, options)


class _KernelCache:
    """The methods that Numba's dispatcher calls. A file holds a checksum, then one compiled signature."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._function = function
        self._options = options
        self._name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
        # Taken at import, because an upgrade may replace the sources before the kernel's first call.
        self._version = _sources_digest(function.__module__)

    @functools.cached_property
    def _numba(self) -> CompileResultCacheImpl:
        """Finds a writable folder or raises, and turns machine code into plain values and back."""
        return CompileResultCacheImpl(self._function)

    @property
    def cache_path(self) -> str:
        return self._numba.locator.get_cache_path()

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Return the compiled function, or None to have it compiled."""
        context.refresh()
        with contextlib.suppress(Exception):
            content = self._path(signature, context.codegen()).read_bytes()
            checksum = content[:_DIGEST_LENGTH]
            payload = content[_DIGEST_LENGTH:]
            if checksum == _digest(payload).encode():
                stored_signature, code = pickle.loads(payload)
                if stored_signature == signature:  # Two types can print alike.
                    return self._numba.rebuild(context, code)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(Exception):
            if self._numba.check_cachable(compiled):
                self._numba.locator.ensure_cache_path()
                self._remove_other_versions()
                payload = dumps((signature, self._numba.reduce(compiled)))
                _write_whole(self._path(signature, compiled.codegen), _digest(payload).encode() + payload)

    def _path(self, signature: Any, codegen: Any) -> Path:
        variant = (
            self._function.__code__.co_firstlineno,
            self._options,
            str(signature),
            codegen.magic_tuple(),  # The processor and its features.
            numba.__version__,
            np.__version__,
            os.environ.get("NUMBA_BOUNDSCHECK"),
            sys.version,
        )
        return Path(self.cache_path, f"{self._name}.{self._version}.{_digest(repr(variant).encode())}{_SUFFIX}")

    def _remove_other_versions(self) -> None:
        for path in Path(self.cache_path).glob(f"{self._name}.*{_SUFFIX}"):
            if self._version not in path.name:
                with contextlib.suppress(OSError):
                    path.unlink()


def _write_whole(path: Path, content: bytes) -> None:
    draft = path.with_suffix(f".{uuid.uuid4().hex[:8]}{_SUFFIX}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_DIGEST_LENGTH]


@functools.cache
def _sources_digest(module: str) -> str:
    """Return a digest of a module and of all that it imports from the package, directly or not."""
    source = _source(module)
    imports = re.findall(rb"^from (cheeger\.[\w.]+) import", source, re.MULTILINE)
    return _digest(source + "".join(_sources_digest(imported.decode()) for imported in imports).encode())


def _source(module: str) -> bytes:
    """Works in a zip archive too."""
    package, _, inner = module.partition(".")
    root = importlib.resources.files(package)
    path = inner.replace(".", "/")
    return root.joinpath(f"{path}/__init__.py" if root.joinpath(path).is_dir() else f"{path}.py").read_bytes()
