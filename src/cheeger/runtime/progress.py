"""Long jobs say what they are doing; the command line listens."""

import contextlib
import contextvars
from collections.abc import Callable, Iterator

Listener = Callable[[str, float | None], None]

_listener: contextvars.ContextVar[Listener | None] = contextvars.ContextVar("progress_listener", default=None)


def announce(stage: str, fraction: float | None = None) -> None:
    """Name the current stage, such as "Certifying clusters", and the share of it that is done, if known."""
    if (listener := _listener.get()) is not None:
        listener(stage, fraction)


@contextlib.contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send every announcement inside the `with` block to `listener`, which any thread may call."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
