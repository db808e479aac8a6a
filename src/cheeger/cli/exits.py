"""How a command ends: its status, and one line on what went wrong."""

import contextlib
import errno
import os
import re
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator

import click

from cheeger.cli.terminal import as_options, say
from cheeger.errors import ConvergenceError

PASSED, REFUTED, BAD_INPUT, UNDECIDED, FAILED, INTERRUPTED, PIPE_CLOSED = 0, 1, 2, 3, 4, 130, 141

_GRACE = 1.0  # Seconds for an interrupted command to unwind by itself.
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def verdict(refuted: bool, undecided: bool) -> int:
    return REFUTED if refuted else UNDECIDED if undecided else PASSED


def exit_status(run: Callable[[], int]) -> int:
    """Return what `run` returns, or report its exception and return the status for that."""
    try:
        status = run()
        sys.stdout.flush()
        return status
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return BAD_INPUT
    except click.UsageError as error:
        advice = f" See '{error.ctx.command_path} --help'." if error.ctx else ""
        return _fail(BAD_INPUT, error.format_message().removesuffix(".") + "." * bool(advice) + advice)
    except KeyboardInterrupt:
        say("Interrupted.", error=True)
        return INTERRUPTED
    except BrokenPipeError:
        _discard_unwritten()
        return PIPE_CLOSED
    except OSError as error:
        _discard_unwritten()
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        remedy = "; free some space, or write to another place" if error.errno in _NO_ROOM else ""
        return _fail(BAD_INPUT, message + remedy)
    except (ValueError, ImportError) as error:
        return _fail(BAD_INPUT, as_options(str(error)))
    except (MemoryError, ConvergenceError) as error:
        return _fail(FAILED, as_options(str(error)) or "out of memory")
    except Exception:  # A bug. Python's own status for it, 1, would read as a verdict.
        traceback.print_exc()
        return FAILED


def _discard_unwritten() -> None:
    """Python flushes standard output once more when it exits, and a failure there would replace our status."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(status: int, message: str) -> int:
    say("cheeger: error: " + re.sub(r"\s*\n\s*", " ", message), error=True)
    return status


@contextlib.contextmanager
def prompt_interrupt() -> Iterator[None]:
    """End the process soon after Ctrl-C, even inside LAPACK, or in the compiler, which may swallow the exception."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    listener, sender = socket.socketpair()
    sender.setblocking(False)
    previous = signal.set_wakeup_fd(sender.fileno())

    def watch() -> None:
        with listener:
            while received := listener.recv(1):
                if received[0] == signal.SIGINT:
                    time.sleep(_GRACE)
                    os.write(2, b"\nInterrupted.\n")
                    os._exit(INTERRUPTED)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        signal.set_wakeup_fd(previous)
        sender.close()
