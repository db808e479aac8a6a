"""Preconditioned conjugate gradients on L - shift M, off the constant vector. It both solves and certifies."""

import numpy as np

from cheeger.graph.csr import Csr
from cheeger.linalg.lanes import ONE, rows
from cheeger.linalg.laplacian import laplacian_row
from cheeger.linalg.multigrid import Preconditioner
from cheeger.runtime.jit import kernel
from cheeger.runtime.threads import checkpoint, even_pieces, pieces, run_pieces


class ConjugateGradients:
    """The state of one run from x = 0. The caller decides when to stop.

    With `deflate` (M-orthonormal columns, M-orthogonal to the constant) the run stays M-orthogonal to those too.
    `norm` is the residual's 2-norm, or with `by_mass` its M^-1 norm.
    """

    def __init__(
        self, csr: Csr, precondition: Preconditioner, b: np.ndarray, shift: float = 0.0, *, by_mass: bool = False,
        deflate: np.ndarray | None = None,
    ) -> None:  # fmt: skip
        self._csr, self._precondition, self._shift, self._deflate = csr, precondition, float(shift), deflate
        self._by_mass, self._total_mass = by_mass, float(csr.mass.sum())
        self._edge_spans, self._vertex_spans = pieces(csr.indptr), even_pieces(csr.n)
        self.x, self.direction, self.residual = np.zeros(csr.n), np.zeros(csr.n), b.copy()
        self._work = np.zeros(csr.n)
        self._alignment, self.steps = np.inf, 0
        self._advance(0.0, float(b.sum()))

    def step(self) -> bool:
        """Take one step, or return False if `direction` has a Rayleigh quotient of at most `shift`."""
        checkpoint()
        mass, residual, work = self._csr.mass, self.residual, self._work
        self._precondition(residual[:, None], work[:, None])
        if self._deflate is not None:
            work -= self._deflate @ ((mass * work) @ self._deflate)
        alignment, moment = _totals(run_pieces(self._vertex_spans, _align, residual, work, mass))
        mean = moment / self._total_mass
        alignment -= mean * self._residual_sum
        if not 0 < alignment < np.inf:
            raise FloatingPointError("the preconditioner is not positive definite to working precision")
        run_pieces(self._vertex_spans, _turn, self.direction, work, mean, alignment / self._alignment)
        products = run_pieces(self._edge_spans, _shifted_product, self._csr, self._shift, self.direction, work)
        curvature, product_sum = _totals(products)
        if not curvature > 0:
            return False
        self._alignment, self.steps, norm = alignment, self.steps + 1, self.norm
        self._advance(alignment / curvature, self._residual_sum - alignment / curvature * product_sum)
        if self.norm < norm / 100:  # The sum that rounding left behind is now large beside the residual.
            self._advance(0.0, self._residual_sum)
        return True

    def _advance(self, length: float, residual_sum: float) -> None:
        mass = self._csr.mass
        if self._deflate is not None:
            self.residual -= mass * (self._deflate @ ((self.residual - length * self._work) @ self._deflate))
        arguments = self.x, self.residual, self.direction, self._work, mass, length, residual_sum / self._total_mass
        square, self._residual_sum = _totals(run_pieces(self._vertex_spans, _advance, *arguments, self._by_mass))
        self.norm = float(np.sqrt(square))


def _totals(pairs: list[tuple[float, float]]) -> tuple[float, float]:
    return pairs[0] if len(pairs) == 1 else (sum(pair[0] for pair in pairs), sum(pair[1] for pair in pairs))


@kernel
def _align(start: int, stop: int, residual: np.ndarray, z: np.ndarray, mass: np.ndarray) -> tuple[float, float]:
    alignment = moment = 0.0
    for u in range(np.uint32(start), np.uint32(stop)):
        alignment += residual[u] * z[u]
        moment += mass[u] * z[u]
    return alignment, moment


@kernel
def _turn(start: int, stop: int, direction: np.ndarray, z: np.ndarray, mean: float, memory: float) -> None:
    for u in range(np.uint32(start), np.uint32(stop)):
        direction[u] = z[u] - mean + memory * direction[u]


@kernel
def _shifted_product(
    start: int, stop: int, csr: Csr, shift: float, direction: np.ndarray, product: np.ndarray
) -> tuple[float, float]:
    p, curvature, total = rows(direction, ONE), 0.0, 0.0
    for u in range(np.uint32(start), np.uint32(stop)):
        product[u] = value = laplacian_row(csr, p, u, ONE) - shift * csr.mass[u] * p[u]
        curvature += value * p[u]
        total += value
    return curvature, total


@kernel
def _advance(
    start: int, stop: int, x: np.ndarray, residual: np.ndarray, direction: np.ndarray, product: np.ndarray,
    mass: np.ndarray, length: float, drift: float, by_mass: bool,
) -> tuple[float, float]:  # fmt: skip
    square = total = 0.0
    for u in range(np.uint32(start), np.uint32(stop)):
        x[u] += length * direction[u]
        residual[u] = value = residual[u] - length * product[u] - drift * mass[u]
        square += value * value / mass[u] if by_mass else value * value
        total += value
    return square, total
