"""The independent checker: plain NumPy and SciPy, sharing no kernel with what it checks."""

from cheeger.verification.claims import Verification, verify

__all__ = ["Verification", "verify"]
