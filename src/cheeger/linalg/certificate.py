"""The conjugate-gradient test, which proves that an eigenvalue exceeds a target.

If L - target M has a nonpositive direction x, the residual's component along x never shrinks while every curvature
is positive. That component starts as a standard Gaussian, so a residual under δ is a false proof with probability
at most 0.8 δ. docs/theory.md has the argument.
"""

import numpy as np

from cheeger.errors import ConvergenceError
from cheeger.graph.csr import Csr
from cheeger.linalg.cg import ConjugateGradients
from cheeger.linalg.multigrid import Preconditioner

SMALLEST_CERTIFIED = 1e-24  # Rounding in the vectors has energy near 1e-32, and must stay far below the target.
_MOST_STEPS = 3000


def refute(
    csr: Csr, precondition: Preconditioner, target: float, below: np.ndarray, failure: float, rng: np.random.Generator
) -> np.ndarray | None:
    """Return a vector off the constant and the columns of `below` whose Rayleigh quotient is at most `target`.

    None means that there is no such vector, except with probability `failure`. The preconditioner must be built from
    L alone, and neither it nor the target may depend on what `rng` draws next.
    """
    start = np.sqrt(csr.mass) * rng.standard_normal(csr.n)
    deflate = np.ascontiguousarray(below) if below.shape[1] else None
    run = ConjugateGradients(csr, precondition, start, target, by_mass=True, deflate=deflate)
    for _ in range(_MOST_STEPS):
        if run.norm <= failure:
            return None
        if not run.step():
            return run.direction
    raise ConvergenceError("the certificate did not converge")
