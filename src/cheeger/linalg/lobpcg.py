"""Knyazev's locally optimal block preconditioned conjugate gradients, for the lowest eigenpairs of Lx = λMx.

A block of vectors is a stack of panels, each n x width, so that one compiled width serves any number of vectors.
The Rayleigh-Ritz step normalises the basis by L and seeks the largest 1/λ. That keeps tiny eigenvalues accurate
relative to their own size, and the search directions are nearly L-orthogonal to begin with.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from cheeger.linalg.lanes import (
    DOUBLE,
    NARROW_PANEL,
    ONE,
    SINGLE,
    WIDE_PANEL,
    Precision,
    Width,
    aligned_empty,
    double_rows,
    plus,
    rows,
    zero,
)
from cheeger.linalg.laplacian import Laplacian, Packed, laplacian_row
from cheeger.linalg.panels import Preconditioner, copy, vertex_spans
from cheeger.runtime.calls import Span
from cheeger.runtime.hashing import scramble
from cheeger.runtime.jit import inlined, signed
from cheeger.runtime.programs import Program, Spans, step

_CHUNK = 64  # Rows whose products stay in the first-level cache.


class Rounding(NamedTuple):
    """What a precision allows."""

    dependent: float  # A direction that adds less energy than this to the others is dropped.
    drift: float  # How far the Gram matrices may be from the truth before they are computed afresh.
    per_spread: float  # The error of a value grows by this for each multiple of the lowest that it is.
    widest_spread: float  # Of the eigenvalues that one Rayleigh-Ritz step can resolve together.
    energy: float  # No stored vector has a Rayleigh quotient that is surer than this.


ROUNDING = {
    SINGLE: Rounding(dependent=1e-3, drift=4e-6, per_spread=1e-8, widest_spread=1e3, energy=1e-13),
    DOUBLE: Rounding(dependent=1e-5, drift=1e-11, per_spread=1e-14, widest_spread=1e7, energy=1e-30),
}


def block_shape(count: int) -> tuple[int, int]:
    """Return (panels, width) for `count` eigenpairs and a few guard vectors, which settle close eigenvalues."""
    if count < NARROW_PANEL:
        return 1, NARROW_PANEL
    return -(-(count + max(2, count // 8)) // WIDE_PANEL), WIDE_PANEL


class Lobpcg:
    """The state of one run. `values` ascend, and are infinite where the block has no vector yet.

    `deflate` gives the steps that remove from a panel the eigenvectors that are not sought.
    """

    def __init__(
        self,
        laplacian: Laplacian,
        count: int,
        precision: Precision,
        deflate: Callable[[np.ndarray], Program] = lambda panel: Program(),
    ) -> None:
        panels, lanes = block_shape(count)
        size = panels * lanes
        self.laplacian = laplacian
        self.precision = precision
        self.rounding = ROUNDING[precision]
        self.width = ONE * lanes
        self.values = np.full(size, np.inf)
        self._basis = aligned_empty(3, panels, laplacian.n, lanes, dtype=precision)
        self.directions, self.vectors, last_step = self._basis
        self.residuals = aligned_empty(panels, laplacian.n, lanes, dtype=precision)
        self._blocks = 1  # How many of the basis's three are in use.
        self._grams = np.zeros((2, 0, 0))  # Energies and masses of the vectors and the last step.
        self._graph = laplacian.packed(precision)
        self._edge_spans = laplacian.spans(self.vectors, 2 * panels)
        self._vertex_spans = vertex_spans(self.vectors, 4 * panels)
        self._deflate = deflate
        # Or each step would magnify what rounding has let back in.
        self._keep_deflated = sum(map(deflate, [*self.vectors, *last_step]), Program())

    def absorb(self, columns: np.ndarray) -> None:
        """Let the columns of an n x count array improve the vectors."""
        lanes = len(self.width)
        self.directions[:] = 0
        for panel, first in zip(self.directions, range(0, columns.shape[1], lanes), strict=False):
            part = columns[:, first : first + lanes]
            panel[:, : part.shape[1]] = part / np.abs(part).max(axis=0)
        self.absorb_directions()

    def absorb_noise(self, precondition: Preconditioner, rng: np.random.Generator) -> None:
        """Start from noise, smoothed by the preconditioner, in which every eigenvector has its share."""
        mass = self.laplacian.csr.mass
        spans = self._vertex_spans
        moments = np.empty((spans.count, len(self.width)))
        for residual, direction in zip(self.residuals, self.directions, strict=True):
            fill_noise(mass, rng, direction)
            smooth = _find_moments(spans, mass, direction, moments, self.width)
            smooth += _weigh(spans, mass, direction, moments, 1 / self.laplacian.total_mass, residual, self.width)
            (smooth + precondition(residual, direction)).run(2)
        self.absorb_directions()
        if np.isinf(self.values[-1]):
            # Smoothing left only the lowest eigenvectors. A block that grew from those alone could skip later ones.
            for direction in self.directions:
                fill_noise(mass, rng, direction)
                self._deflate(direction).run()
            self.absorb_directions()

    def search(self, precondition: Preconditioner) -> np.ndarray:
        """Step along the preconditioned `residuals`. Return each r'Zr: about the share of the energy that was error."""
        sum(map(precondition, self.residuals, self.directions), Program()).run()
        return self.absorb_directions()

    def find_residuals(self) -> None:
        """Fill `residuals`."""
        errors, masses = self._residual_sums()
        # The Gram matrices are updated by recurrence, which drifts when nearly dependent directions are mixed in.
        spread = self.values / self.values[0] if np.isfinite(self.values[0]) else self.values
        resolved = spread <= self.rounding.widest_spread
        drift = np.abs(errors[resolved]) + np.abs(self.values[resolved] * masses[resolved] - 1)
        if (drift > self.rounding.drift + self.rounding.per_spread * spread[resolved]).any():
            copy(self.vectors, self.directions).run()
            self._blocks = 1
            self._grams = np.zeros((2, 0, 0))
            self.absorb_directions()
            self._residual_sums()

    def _residual_sums(self) -> np.ndarray:
        """Return x'r and x'Mx for each vector."""
        values = np.where(np.isfinite(self.values), self.values, 0).astype(self.precision)
        sums = np.empty((self._edge_spans.count, 2, len(values)))
        _find_residuals(self._edge_spans, self._graph, self.vectors, values, self.residuals, sums, self.width).run()
        return sums.sum(axis=0)

    def absorb_directions(self) -> np.ndarray:
        """Replace the vectors by the best in the span of themselves, the last step and `directions`."""
        size = len(self.values)
        span = size * self._blocks
        products = self._products()
        alignments = products[0, span]
        means = products[1, span] / self.laplacian.total_mass
        grams = np.empty((2, span, span))
        grams[:, size:, size:] = self._grams
        grams[:, :, :size] = products[:, :span]
        grams[:, :size, size:] = products[:, size:span].transpose(0, 2, 1)
        grams[1, :size, :size] -= self.laplacian.total_mass * np.outer(means, means)
        self.values, mix = _rayleigh_ritz(grams, size, self.rounding.dependent)
        self._combine(mix, means @ mix[:size])
        if self._blocks > 1:
            last_step = mix.copy()
            last_step[size : 2 * size] = 0
            mix = np.concatenate([mix, last_step], axis=1)
        self._grams = mix.T @ grams @ mix
        self._blocks = min(self._blocks + 1, 3)
        return alignments

    def _products(self) -> np.ndarray:
        """Return S'LW and S'MW, for directions W and basis S. A last row has r'W and 1'MW."""
        size = len(self.values)
        spans = self._edge_spans
        basis = self._basis[: self._blocks].reshape(-1, *self.vectors.shape[1:])
        products = np.zeros((spans.count, 2, size * self._blocks + 1, size))
        scratch = aligned_empty(spans.count, 2, _CHUNK, len(self.width), dtype=self.precision)
        _gram(spans, self._graph, basis, self.residuals, products, scratch, self.width).run()
        if not np.isfinite(products[:, :, :-1]).all():
            raise FloatingPointError("the eigensolver overflowed")
        with np.errstate(all="ignore"):  # Before the first step, the residuals hold anything.
            return products.sum(axis=0)

    def _combine(self, mix: np.ndarray, offset: np.ndarray) -> None:
        spans = self._vertex_spans
        scratch = np.empty((spans.count, 2 * len(offset) + _CHUNK), self.precision)  # Padded to keep pieces apart.
        with np.errstate(over="ignore"):  # The next products would show it.
            weights = np.r_[mix, [-offset]].astype(self.precision)
        (_combine(spans, self._basis, self._blocks, weights, scratch, self.width) + self._keep_deflated).run()


def fill_noise(mass: np.ndarray, rng: np.random.Generator, panel: np.ndarray) -> None:
    """Fill the columns with noise that has, on average, an equal share of every eigenvector."""
    _fill_noise(Spans(*panel.shape), mass, int(rng.integers(2**62)), panel, ONE * panel.shape[1]).run()


def _rayleigh_ritz(grams: np.ndarray, size: int, dependent: float) -> tuple[np.ndarray, np.ndarray]:
    energies = grams[0].diagonal()
    scale = np.where(energies > 0, energies, np.inf) ** -0.5
    if not np.isfinite(grams).all():
        raise FloatingPointError("the eigensolver overflowed")
    scaled = grams * scale * scale[:, None]
    # The current vectors stay in the span whole, so that dropping a dependent direction cannot make them worse.
    current, others = _selectors(len(scale), size)
    current = _orthonormal(current, scaled[0], dependent)
    others = others - current @ (current.T @ scaled[0] @ others)
    axes = np.concatenate([current, _orthonormal(others, scaled[0], dependent)], axis=1)
    values = np.full(size, np.inf)
    mix = np.zeros((len(scale), size))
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


def _orthonormal(columns: np.ndarray, gram: np.ndarray, dependent: float) -> np.ndarray:
    """Return a basis of the columns' span, less its dependent directions, that is orthonormal under `gram`."""
    if not columns.size:
        return columns
    weights, axes, _ = lapack.dsyevd(columns.T @ gram @ columns)
    first = weights.searchsorted(dependent)
    return columns @ (axes[:, first:] / np.sqrt(weights[first:]))


@step
def _fill_noise(span: Span, mass: np.ndarray, key: int, panel: np.ndarray, width: Width) -> None:
    for u in range(signed(span.start), signed(span.stop)):
        scale = 2.0**-63 / np.sqrt(mass[u])
        for lane in range(len(width)):
            panel[u, lane] = scale * np.int64(scramble(key + u * len(width) + lane))


@step
def _find_moments(span: Span, mass: np.ndarray, panel: np.ndarray, moments: np.ndarray, width: Width) -> None:
    x = double_rows(panel, width)
    total = zero(x)
    for u in range(span.start, span.stop):
        total += mass[u] * x[u]
    rows(moments, width)[span.piece] = total


@step
def _weigh(
    span: Span, mass: np.ndarray, panel: np.ndarray, moments: np.ndarray, share: float, result: np.ndarray, width: Width
) -> None:
    """Write M (x - mean)."""
    x = double_rows(panel, width)
    out = rows(result, width)
    mean = zero(x)
    for piece in range(len(moments)):
        mean += share * rows(moments, width)[piece]
    for u in range(span.start, span.stop):
        out[u] = mass[u] * (x[u] - mean)


@step
def _find_residuals(
    span: Span,
    graph: Packed,
    vectors: np.ndarray,
    values: np.ndarray,
    residuals: np.ndarray,
    sums: np.ndarray,
    width: Width,
) -> None:
    panels = len(vectors)
    totals = rows(sums[span.piece], width)
    for panel in range(panels):
        x = rows(vectors[panel], width)
        r = rows(residuals[panel], width)
        value = rows(values, width)[panel]
        error = mass = zero(totals)
        for u in range(span.start, span.stop):
            weighted = graph.mass[u] * x[u]
            r[u] = residual = laplacian_row(graph, x, u) - value * weighted
            error = plus(error, x[u] * residual)
            mass = plus(mass, x[u] * weighted)
        totals[panel] = error
        totals[panels + panel] = mass


@step
def _gram(
    span: Span,
    graph: Packed,
    basis: np.ndarray,
    residuals: np.ndarray,
    products: np.ndarray,
    scratch: np.ndarray,
    width: Width,
) -> None:
    panels = len(residuals)
    lanes = len(width)
    last = (products.shape[2] - 1) * panels
    energies = rows(products[span.piece, 0], width)
    masses = rows(products[span.piece, 1], width)
    lw = rows(scratch[span.piece, 0], width)
    mw = rows(scratch[span.piece, 1], width)
    for first in range(signed(span.start), signed(span.stop), _CHUNK):
        length = min(_CHUNK, signed(span.stop) - first)
        for panel in range(panels):
            w = rows(basis[panel], width)
            r = rows(residuals[panel], width)
            alignment = moment = zero(w)
            for row in range(length):
                u = np.uint32(first + row)
                lw[row] = laplacian_row(graph, w, u)
                mw[row] = weighted = graph.mass[u] * w[u]
                alignment += r[u] * w[u]
                moment += weighted
            energies[last + panel] += alignment
            masses[last + panel] += moment
            for other in range(len(basis)):
                entries = rows(basis[other, first:], ONE)
                for lane in range(0, lanes, 4):
                    sums = _four_products(entries, lane, lanes, length, lw, mw)
                    for i in range(4):
                        place = (other * lanes + lane + i) * panels + panel
                        energies[place] += sums[i]
                        masses[place] += sums[4 + i]


@inlined
def _four_products(entries: Any, lane: int, lanes: int, length: int, lw: Any, mw: Any) -> Any:
    """Return the products of four columns with LW, and then with MW. Eight sums at once keep the processor busy."""
    e0 = e1 = e2 = e3 = m0 = m1 = m2 = m3 = zero(lw)
    for row in range(length):
        place = row * lanes + lane
        e0 += entries[place] * lw[row]
        m0 += entries[place] * mw[row]
        e1 += entries[place + 1] * lw[row]
        m1 += entries[place + 1] * mw[row]
        e2 += entries[place + 2] * lw[row]
        m2 += entries[place + 2] * mw[row]
        e3 += entries[place + 3] * lw[row]
        m3 += entries[place + 3] * mw[row]
    return e0, e1, e2, e3, m0, m1, m2, m3


@step
def _combine(span: Span, basis: np.ndarray, blocks: int, mix: np.ndarray, scratch: np.ndarray, width: Width) -> None:
    """In place, row by row: step = (directions, step, 1) mix, and vectors = vectors mix + step."""
    _, panels, n, _ = basis.shape
    lanes = len(width)
    entries = rows(basis, ONE)
    out = rows(basis, width)
    weights = rows(mix, width)
    new = rows(scratch[span.piece], width)
    for u in range(signed(span.start), signed(span.stop)):
        for panel in range(panels):
            moved = weights[blocks * panels * lanes * panels + panel]
            kept = zero(out)
            for source in range(blocks * panels):
                part = zero(out)
                for lane in range(lanes):
                    part += entries[(source * n + u) * lanes + lane] * weights[(source * lanes + lane) * panels + panel]
                if panels <= source < 2 * panels:
                    kept += part
                else:
                    moved += part
            new[panel] = kept + moved
            new[panels + panel] = moved
        for panel in range(2 * panels):
            out[(panels + panel) * n + u] = new[panel]
