"""Polars hangs in a forked child, which has its thread pool but not the threads. There, a new process does its work."""

import functools
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

_HELPER = """
import pickle, sys
sys.path[:] = pickle.load(sys.stdin.buffer)
function, arguments, keywords = pickle.load(sys.stdin.buffer)
try:
    outcome = function(*arguments, **keywords), None
except Exception as error:
    outcome = None, error
pickle.dump(outcome, sys.stdout.buffer)
"""

_FORKED_WITHOUT_EXEC = 0x40  # Linux's PF_FORKNOEXEC.


def _began_as_fork() -> bool:
    """Whether a fork came before this module was imported, too early for the hook below. Only Linux tells."""
    try:
        status = Path("/proc/self/stat").read_bytes()
    except OSError:
        return False
    flags = status.rpartition(b")")[2].split()[6]
    return bool(int(flags) & _FORKED_WITHOUT_EXEC)


_forked = _began_as_fork()


def _note_fork() -> None:
    global _forked
    _forked = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


def fork_safe(function: Function) -> Function:
    """Mark a module's function that uses Polars. Its arguments and its result must be plain values that pickle."""

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        if not _forked:
            return function(*arguments, **keywords)
        request = pickle.dumps(sys.path) + pickle.dumps((call, arguments, keywords))
        reply = subprocess.run([sys.executable, "-P", "-c", _HELPER], input=request, stdout=subprocess.PIPE, check=True)
        result, error = pickle.loads(reply.stdout)
        if error is not None:
            raise error
        return result

    return cast(Function, call)
