"""Small pieces of the sentences in notes and errors."""

from typing import Any


def counted(count: Any, noun: str) -> str:
    """Return a count with its noun.

    >>> counted(1, "edge"), counted(1200, "unknown vertex")
    ('1 edge', '1,200 unknown vertices')
    """
    plural = noun.removesuffix("ex") + "ices" if noun.endswith("vertex") else noun + "s"
    return f"{count:,} {noun if count == 1 else plural}"


def quoted(value: Any) -> str:
    """Return a user's value on one short line, with control characters escaped."""
    text = repr(value.item() if hasattr(value, "item") else value)
    return text if len(text) <= 60 else f"{text[:50]}...{text[-1]}"


def examples(values: Any, limit: int = 5) -> str:
    """Return the first few values and the number of the others."""
    more = f" and {len(values) - limit:,} more" if len(values) > limit else ""
    return ", ".join(map(quoted, values[:limit])) + more
