"""The conjugate-gradient test, which proves that an eigenvalue exceeds a target.

If L - target M has a nonpositive direction x, the residual's component along x never shrinks while every curvature
is positive. That component starts as a standard Gaussian, so a residual under δ is a false proof with probability
at most 0.8 δ. docs/theory.md has the argument.
"""

import numpy as np

from cheeger.errors import ConvergenceError
from cheeger.linalg.cg import BROKE_DOWN, NOT_POSITIVE, ConjugateGradients, Equation
from cheeger.linalg.lanes import DOUBLE, ONE
from cheeger.linalg.laplacian import Laplacian
from cheeger.linalg.panels import Preconditioner

SMALLEST_CERTIFIED = 1e-24  # Rounding in the vectors has energy near 1e-32, and must stay far below the target.
_MOST_STEPS = 3000


def refute(
    laplacian: Laplacian,
    precondition: Preconditioner,
    target: float,
    below: np.ndarray,
    failure: float,
    rng: np.random.Generator,
) -> np.ndarray | None:
    """Return a vector off the constant and the columns of `below` whose Rayleigh quotient is at most `target`.

    None means that there is no such vector, except with probability `failure`. The preconditioner must be built from
    L alone, in double precision, and neither it nor the target may depend on what `rng` draws next.
    """
    mass = laplacian.csr.mass
    deflate = np.ascontiguousarray(below) if below.shape[1] else None
    run = ConjugateGradients(Equation(laplacian, 1 / mass, target), precondition, DOUBLE, ONE, deflate)
    run.start((np.sqrt(mass) * rng.standard_normal(laplacian.n))[:, None])
    run.iterate(failure, _MOST_STEPS)
    if run.states[0] == NOT_POSITIVE:
        return run.direction[:, 0]
    if run.states[0] == BROKE_DOWN:
        raise FloatingPointError("the preconditioner is not positive definite to working precision")
    if not run.norms[0] <= failure:
        raise ConvergenceError("the certificate did not converge")
    return None
