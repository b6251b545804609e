"""The criteria that pick a model's size. None visits the rows."""

import numpy as np

from pliant._families.links import MAX_EXPONENT
from pliant._mars.basis import EXACT_FIT, Basis
from pliant._mars.candidates import TIE
from pliant._mars.prune import Path
from pliant._mars.terms import HINGES
from pliant._runtime.records import Array

_TINY = 1e-300  # stands in for a gain of zero
_LEAST_SPARE = 1e-3  # rows: with none to spare, no gain can pay for a term
_GENTLE = 1.5  # a fall in the logarithm of the gain, from one term to the next, that is usual
CRITERIA = ("gcv", "aic", "bic", "icomp")


def first_minimum(values: Array) -> int:
    """The first position whose value is the least, but for rounding."""
    least = values.min()
    return int((values <= least + TIE * abs(least)).argmax())


def gcv(rss: Array, terms: Array, search_costs: Array, rows: int, penalty: float) -> Array:
    """Generalised cross-validation (Friedman 1991, eq. 30 to 32)."""
    spare = 1.0 - (terms + penalty * (terms - 1) / 2 + search_costs) / rows
    return np.divide(rss, rows * spare**2, out=np.full(len(rss), np.inf), where=spare > 0)


def _inflation(basis: Basis, path: Path) -> Array:
    """For each size, the error to expect on new rows as a multiple of the RSS.

    A term that costs c parameters must lower the logarithm of the RSS by 2c over the rows that are
    spare. On large tables this is GCV. On small ones, where GCV allows no third term, it leaves
    the last word to the evidence. Outside an experiment the charge rises as the spare rows run out
    (Hurvich and Tsai 1989), since a search then fits anything.
    """
    spare = basis.rows - np.arange(1, basis.size + 1)
    charges = 2 * basis.costs[path.order] * path.noise / np.maximum(spare, 1)
    if not basis.is_experiment:
        charges *= basis.rows / np.maximum(spare, 1)
    return np.exp(np.minimum(charges.cumsum(), MAX_EXPONENT / 2))


def best_stop(basis: Basis, noise: Array | None) -> int:
    """The size at which the forward pass would best have stopped, judged as by `_inflation`."""
    spare = basis.rows - np.arange(1, basis.size + 1)
    explained = (basis.cholesky.projection**2).sum(axis=1).cumsum()
    rss = np.maximum(basis.total - explained, EXACT_FIT * basis.total + _TINY)
    costs = basis.costs if noise is None else basis.costs * np.maximum(noise.diagonal(), 1.0)
    return 1 + int((np.log(rss) + (2 * costs / np.maximum(spare, _LEAST_SPARE)).cumsum()).argmin())


def cliffs(path: Path, rows: int) -> Array:
    """For each size, a factor against a last term that is far weaker than the strongest.

    Real effects tail off by degrees. After a cliff, a term that only just pays is likelier luck.
    """
    gains = np.maximum(-np.diff(path.rss), _TINY)
    if not len(gains):
        return np.ones(1)
    steps = np.maximum(-np.diff(np.log(gains), prepend=np.log(gains[0])) - _GENTLE, 0.0)
    spare = np.maximum(rows - np.arange(2, len(gains) + 2), 1)
    return np.exp(np.append(0.0, np.minimum((2 * steps / spare).cumsum(), MAX_EXPONENT / 2)))


def criterion_values(name: str, basis: Basis, path: Path, sizes: Array, rss: Array) -> Array:
    """A criterion for models with `sizes` terms and the given RSS, on a standardised target.

    Several outputs count as one long sample with a common variance.
    """
    rows, outputs, at = basis.rows, len(basis.squares), sizes - 1
    if name == "gcv" and basis.by_evidence:
        return np.where(sizes < rows, rss / rows * _inflation(basis, path)[at], np.inf)
    if name == "gcv":
        return gcv(rss, sizes, path.search_costs[at], rows, basis.penalty)
    cells = rows * outputs
    variance = np.maximum(rss / path.rss[0], EXACT_FIT) if path.rss[0] else np.ones(len(rss))
    misfit = cells * (np.log(2 * np.pi * variance) + 1)
    parameters = outputs * sizes + _count_knots(basis, path)[at] + path.search_costs[at] + 1
    if name == "icomp":
        rank = outputs * sizes + 1
        of_variance = 2 * variance**2 / cells  # the last entry of the inverse Fisher matrix
        trace = outputs * variance * path.trace[at] + of_variance
        log_det = outputs * (sizes * np.log(variance) + path.log_det[at]) + np.log(of_variance)
        values = misfit + rank * np.log(trace / rank) - log_det
    else:
        values = misfit + parameters * (2.0 if name == "aic" else np.log(cells))
    return np.where(parameters < cells, values, np.inf)  # past that, any target fits exactly


def _count_knots(basis: Basis, path: Path) -> Array:
    """For each size, the distinct knots that its terms use."""
    terms, counts = basis.terms, []
    knots: set[tuple[int, float]] = set()
    for node in basis.nodes[path.order]:
        hinges = (above for above in terms.lineage(node) if terms.kind[above] in HINGES)
        knots.update((terms.input[hinge], terms.knot[hinge]) for hinge in hinges)
        counts.append(len(knots))
    return np.array(counts)
