"""The criteria that pick a model's size. None visits the rows."""

import numpy as np

from pliant._mars.basis import EXACT_FIT, Basis
from pliant._mars.candidates import TIE
from pliant._mars.prune import Path
from pliant._mars.terms import HINGES
from pliant._runtime.records import Array

CRITERIA = ("gcv", "aic", "bic", "icomp")


def first_minimum(values: Array) -> int:
    """The first position whose value is the least, but for rounding."""
    least = values.min()
    return int((values <= least + TIE * abs(least)).argmax())


def gcv(rss: Array, terms: Array, search_costs: Array, rows: int, penalty: float) -> Array:
    """Generalised cross-validation (Friedman 1991, eq. 30 to 32)."""
    spare = 1.0 - (terms + penalty * (terms - 1) / 2 + search_costs) / rows
    return np.divide(rss, rows * spare**2, out=np.full(len(rss), np.inf), where=spare > 0)


def criterion_values(name: str, basis: Basis, path: Path, sizes: Array, rss: Array) -> Array:
    """A criterion for models with `sizes` terms and the given RSS, on a standardised target.

    Several outputs count as one long sample with a common variance.
    """
    rows, outputs, at = basis.rows, len(basis.squares), sizes - 1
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
