"""Exceptions of our own. Bad input raises a plain `ValueError`."""


class ConvergenceError(RuntimeError):
    """An iteration stopped short of the accuracy that was asked for."""
