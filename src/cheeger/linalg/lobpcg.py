"""Knyazev's locally optimal block preconditioned conjugate gradients, for the lowest eigenpairs of Lx = λMx.

A block of vectors is a stack of panels, each n x width, so that one compiled width serves any number of vectors.
The Rayleigh-Ritz step normalises the basis by L and seeks the largest 1/λ. That keeps tiny eigenvalues accurate
relative to their own size, and the search directions are nearly L-orthogonal to begin with.
"""

import functools
from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from cheeger.graph.csr import Csr
from cheeger.linalg.lanes import ONE, Width, aligned_empty, rows, zero
from cheeger.linalg.laplacian import laplacian_row
from cheeger.linalg.multigrid import Preconditioner
from cheeger.runtime.hashing import scramble
from cheeger.runtime.jit import kernel
from cheeger.runtime.threads import checkpoint, even_pieces, pieces, run_all, run_pieces

_DEPENDENT = 1e-5  # A direction that adds less energy than this to the others is dropped.
WIDEST_SPREAD = 1e7  # Of the eigenvalues that one Rayleigh-Ritz step can resolve together.
_CHUNK = 64  # Rows whose products stay in the first-level cache.


def block_shape(count: int) -> tuple[int, int]:
    """Return (panels, width) for `count` eigenpairs and a few guard vectors, which settle close eigenvalues."""
    if count <= 3:
        return 1, 4
    return -(-(count + max(2, count // 8)) // 12), 12


class Lobpcg:
    """The state of one run. `values` ascend, and are infinite where the block has no vector yet.

    `deflate` removes from a panel, in place, the eigenvectors that are not sought.
    """

    def __init__(self, csr: Csr, count: int, deflate: Callable[[np.ndarray], None] = lambda panel: None) -> None:
        self._deflate = deflate
        panels, width = block_shape(count)
        self.csr, self._width, self._size = csr, ONE * width, panels * width
        self._basis = aligned_empty(3, panels, csr.n, width)
        self.directions, self.vectors, _ = self._basis  # The third block is the last step taken.
        self.residuals = aligned_empty(panels, csr.n, width)
        self._blocks, self._total_mass = 1, float(csr.mass.sum())
        self._grams = np.zeros((2, 0, 0))  # Energies and masses of the vectors and the last step.
        self._edge_spans, self._vertex_spans = pieces(csr.indptr, 2 * panels), even_pieces(csr.n, 4 * self._size)
        self.values = np.full(self._size, np.inf)

    def absorb(self, columns: np.ndarray) -> None:
        """Let the columns of an n x count array improve the vectors."""
        self.directions[:], width = 0, len(self._width)
        for panel, first in zip(self.directions, range(0, columns.shape[1], width), strict=False):
            part = columns[:, first : first + width]
            panel[:, : part.shape[1]] = part
        self.absorb_directions()

    def absorb_noise(self, precondition: Preconditioner, rng: np.random.Generator) -> None:
        """Start from noise, smoothed by the preconditioner, in which every eigenvector has its share."""
        mass, spans = self.csr.mass, self._vertex_spans
        for residual, direction in zip(self.residuals, self.directions, strict=True):
            fill_noise(mass, rng, direction)
            for _ in range(2):
                run_pieces(spans, _weigh, mass, direction, mass @ direction / self._total_mass, residual, self._width)
                precondition(residual, direction)
        self.absorb_directions()
        if np.isinf(self.values[-1]):
            # Smoothing left only the lowest eigenvectors. A block that grew from those alone could skip later ones.
            for direction in self.directions:
                fill_noise(mass, rng, direction)
                self._deflate(direction)
            self.absorb_directions()

    def search(self, precondition: Preconditioner) -> np.ndarray:
        """Step along the preconditioned `residuals`. Return each r'Zr: about the share of the energy that was error."""
        for residual, direction in zip(self.residuals, self.directions, strict=True):
            precondition(residual, direction)
        return self.absorb_directions()

    def find_residuals(self) -> np.ndarray:
        """Fill `residuals`, and return x'r, x'Mx and r'M^-1 r for each vector."""
        sums = self._residual_sums()
        # The Gram matrices are updated by recurrence, which drifts when nearly dependent directions are mixed in.
        spread = self.values / self.values[0] if np.isfinite(self.values[0]) else self.values
        resolved = spread <= WIDEST_SPREAD
        drift = np.abs(sums[0, resolved]) + np.abs(self.values[resolved] * sums[1, resolved] - 1)
        if (drift > 1e-11 + 1e-14 * spread[resolved]).any():
            self.directions[:], self._blocks, self._grams = self.vectors, 1, np.zeros((2, 0, 0))
            self.absorb_directions()
            return self._residual_sums()
        return sums

    def _residual_sums(self) -> np.ndarray:
        values = np.where(np.isfinite(self.values), self.values, 0.0)

        def job(span: tuple[int, int]) -> np.ndarray:
            sums = np.empty((3, self._size))
            _find_residuals(*span, self.csr, self.vectors, values, self.residuals, sums, self._width)
            return sums

        return functools.reduce(np.add, run_all(job, self._edge_spans))

    def absorb_directions(self) -> np.ndarray:
        """Replace the vectors by the best in the span of themselves, the last step and `directions`."""
        checkpoint()
        size, basis = self._size, self._basis[: self._blocks].reshape(-1, *self.vectors.shape[1:])
        span = size * self._blocks

        def job(rows: tuple[int, int]) -> np.ndarray:
            products, scratch = np.zeros((2, span + 1, size)), np.empty((2, _CHUNK, len(self._width)))
            _gram(*rows, self.csr, basis, self.residuals, products, scratch, self._width)
            return products

        products = functools.reduce(np.add, run_all(job, self._edge_spans))
        alignments, means = products[0, span], products[1, span] / self._total_mass
        grams = np.empty((2, span, span))
        grams[:, size:, size:] = self._grams
        grams[:, :, :size] = products[:, :span]
        grams[:, :size, size:] = products[:, size:span].transpose(0, 2, 1)
        grams[1, :size, :size] -= self._total_mass * np.outer(means, means)
        self.values, mix = _rayleigh_ritz(grams, size)
        offset = means @ mix[:size]
        run_pieces(self._vertex_spans, _combine_job, self._basis, self._blocks, mix, offset, self._width)
        for panel in (*self.vectors, *self._basis[2]):  # Or each step would magnify what rounding has let back in.
            self._deflate(panel)
        if self._blocks > 1:
            last_step = mix.copy()
            last_step[size : 2 * size] = 0
            mix = np.concatenate([mix, last_step], axis=1)
        self._grams, self._blocks = mix.T @ grams @ mix, min(self._blocks + 1, 3)
        return alignments

    def columns(self, scales: np.ndarray) -> np.ndarray:
        """Return the first vectors, times `scales`, as the columns of an array."""
        columns, width = np.empty((self.csr.n, len(scales))), len(self._width)
        for panel, first in zip(self.vectors, range(0, len(scales), width), strict=False):
            part = scales[first : first + width]
            np.multiply(panel[:, : len(part)], part, out=columns[:, first : first + width])
        return columns


def fill_noise(mass: np.ndarray, rng: np.random.Generator, panel: np.ndarray) -> None:
    """Fill the columns with noise that has, on average, an equal share of every eigenvector."""
    run_pieces(even_pieces(*panel.shape), _fill_noise, mass, int(rng.integers(2**62)), panel)


def _rayleigh_ritz(grams: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    energies = grams[0].diagonal()
    scale = np.where(energies > 0, energies, np.inf) ** -0.5
    if not np.isfinite(grams).all():
        raise FloatingPointError("the eigensolver overflowed")
    scaled = grams * scale * scale[:, None]
    # The current vectors stay in the span whole, so that dropping a dependent direction cannot make them worse.
    current, others = _selectors(len(scale), size)
    current = _orthonormal(current, scaled[0])
    others = others - current @ (current.T @ scaled[0] @ others)
    axes = np.concatenate([current, _orthonormal(others, scaled[0])], axis=1)
    values, mix = np.full(size, np.inf), np.zeros((len(scale), size))
    if axes.size:
        inverses, best, _ = lapack.dsyevd(axes.T @ scaled[1] @ axes)
        found = min(size, np.count_nonzero(inverses > 0))
        values[:found] = 1 / inverses[::-1][:found]
        mix[:, :found] = scale[:, None] * (axes @ best[:, ::-1][:, :found])
    return values, mix


@functools.lru_cache(maxsize=6)
def _selectors(span: int, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the identity's columns for the current vectors, which are the basis's second block, and for the rest."""
    identity = np.eye(span)
    return identity[:, size : 2 * size].copy(), np.delete(identity, np.s_[size : 2 * size], axis=1)


def _orthonormal(columns: np.ndarray, gram: np.ndarray) -> np.ndarray:
    """Return a basis of the columns' span, less its dependent directions, that is orthonormal under `gram`."""
    if not columns.size:
        return columns
    weights, axes, _ = lapack.dsyevd(columns.T @ gram @ columns)
    first = weights.searchsorted(_DEPENDENT)
    return columns @ (axes[:, first:] / np.sqrt(weights[first:]))


@kernel
def _fill_noise(start: int, stop: int, mass: np.ndarray, key: int, panel: np.ndarray) -> None:
    for u in range(start, stop):
        scale = 1 / np.sqrt(mass[u])
        for lane in range(panel.shape[1]):
            panel[u, lane] = scale * np.int64(scramble(key + u * panel.shape[1] + lane)) * 2.0**-63


@kernel
def _weigh(
    start: int, stop: int, mass: np.ndarray, panel: np.ndarray, means: np.ndarray, result: np.ndarray, width: Width
) -> None:
    x, out, mean = rows(panel, width), rows(result, width), rows(means, width)[0]
    for u in range(np.uint32(start), np.uint32(stop)):
        out[u] = mass[u] * (x[u] - mean)


@kernel
def _find_residuals(
    start: int, stop: int, csr: Csr, vectors: np.ndarray, values: np.ndarray, residuals: np.ndarray, sums: np.ndarray,
    width: Width,
) -> None:  # fmt: skip
    panels, totals = len(vectors), rows(sums, width)
    for panel in range(panels):
        x, r, value = rows(vectors[panel], width), rows(residuals[panel], width), rows(values, width)
        totals[panel] = totals[panels + panel] = totals[2 * panels + panel] = zero(width)
        for first in range(start, stop, _CHUNK):  # Two loops, because one would run out of registers.
            for u in range(np.uint32(first), np.uint32(min(first + _CHUNK, stop))):
                r[u] = laplacian_row(csr, x, u, width) - csr.mass[u] * value[panel] * x[u]
            drift = weight = square = zero(width)
            for u in range(np.uint32(first), np.uint32(min(first + _CHUNK, stop))):
                drift += x[u] * r[u]
                weight += csr.mass[u] * x[u] * x[u]
                square += (1 / csr.mass[u]) * r[u] * r[u]
            totals[panel] += drift
            totals[panels + panel] += weight
            totals[2 * panels + panel] += square


@kernel
def _gram(
    start: int, stop: int, csr: Csr, basis: np.ndarray, residuals: np.ndarray, products: np.ndarray,
    scratch: np.ndarray, width: Width,
) -> None:  # fmt: skip
    """Add S'LW and S'MW to `products`, for directions W and basis S. A last row takes r'W and 1'MW."""
    panels, lanes, last = len(residuals), len(width), (products.shape[1] - 1) * len(residuals)
    energies, masses = rows(products[0], width), rows(products[1], width)
    stiff, heavy = rows(scratch[0], width), rows(scratch[1], width)
    for first in range(start, stop, _CHUNK):
        length = min(_CHUNK, stop - first)
        for panel in range(panels):
            w, r = rows(basis[panel], width), rows(residuals[panel], width)
            alignment = moment = zero(width)
            for row in range(length):
                u = np.uint32(first + row)
                stiff[row], heavy[row] = laplacian_row(csr, w, u, width), csr.mass[u] * w[u]
            for row in range(length):
                u = np.uint32(first + row)
                alignment += r[u] * w[u]
                moment += heavy[row]
            energies[last + panel] += alignment
            masses[last + panel] += moment
            for other in range(len(basis)):
                entries = rows(basis[other], ONE)
                for lane in range(0, lanes, 2):  # Two columns at a time, for four independent sums.
                    energy = mass = next_energy = next_mass = zero(width)
                    for row in range(length):
                        entry, next_entry = (
                            entries[(first + row) * lanes + lane],
                            entries[(first + row) * lanes + lane + 1],
                        )
                        energy += entry * stiff[row]
                        mass += entry * heavy[row]
                        next_energy += next_entry * stiff[row]
                        next_mass += next_entry * heavy[row]
                    place = (other * lanes + lane) * panels + panel
                    energies[place] += energy
                    masses[place] += mass
                    energies[place + panels] += next_energy
                    masses[place + panels] += next_mass


def _combine_job(
    start: int, stop: int, basis: np.ndarray, blocks: int, mix: np.ndarray, offset: np.ndarray, width: Width
) -> None:
    _combine(start, stop, basis, blocks, mix, offset, np.empty((2, len(offset))), width)


@kernel
def _combine(
    start: int, stop: int, basis: np.ndarray, blocks: int, mix: np.ndarray, offset: np.ndarray, scratch: np.ndarray,
    width: Width,
) -> None:  # fmt: skip
    """In place, row by row: step = (directions, step) mix - offset, and vectors = vectors mix + step."""
    panels, n, lanes = basis.shape[1], basis.shape[2], len(width)
    entries, out, weights, new = rows(basis, ONE), rows(basis, width), rows(mix, width), rows(scratch, width)
    for u in range(start, stop):
        for panel in range(panels):
            step, kept = zero(width) - rows(offset, width)[panel], zero(width)
            for source in range(blocks * panels):
                part = zero(width)
                for lane in range(lanes):
                    part += entries[(source * n + u) * lanes + lane] * weights[(source * lanes + lane) * panels + panel]
                if panels <= source < 2 * panels:
                    kept += part
                else:
                    step += part
            new[panel], new[panels + panel] = kept + step, step
        for panel in range(2 * panels):
            out[(panels + panel) * n + u] = new[panel]
