"""The terms of a response surface, for small tables: lines, their products and their powers.

A designed experiment has few values of each input, and a hinge search has too little to go on.
Lines count from the middle of the range, where such designs make them orthogonal.
"""

import math
from itertools import combinations

import numpy as np

from pliant._data.rows import Rows
from pliant._mars.basis import EXACT_FIT, Basis, GrowingFit, GrowingTree, NewFactor
from pliant._mars.candidates import TIE
from pliant._mars.grid import Block
from pliant._mars.growth import Growth
from pliant._mars.layout import Layout
from pliant._mars.lines import Line, single_factors
from pliant._mars.terms import FactorKind
from pliant._runtime.records import Array

MAX_ROWS = 200  # with more, hinges follow any curve that a low power could
_EXPERIMENT_ROWS = 64  # a full factorial in six inputs; their composite design has fewer runs
_EXPERIMENT_VALUES = 7  # of any one input: a composite design has five, and a mixture's up to seven
_MAX_CANDIDATES = 600  # all pairs of some thirty inputs; with more, luck outweighs the rows
_MAX_POWER = 5  # of a single input; two inputs get cubes, and more get squares
_NEW_SHARE = 1e-9  # of a candidate's squared length that must lie outside the model
_SPARE_ROWS = 1  # so that there is a residual to judge by

Product = tuple[int, ...]  # of lines, by position


def _candidates(lines: list[Line], growth: Growth) -> list[Product]:
    products: list[Product] = []
    sociable = [i for i, line in enumerate(lines) if line.column not in growth.solitary]
    highest_power = {1: _MAX_POWER, 2: 3}.get(len(lines), 2)
    for degree in range(1, growth.max_degree + 1):
        among = range(len(lines)) if degree == 1 else sociable
        if len(products) + math.comb(len(among), degree) > _MAX_CANDIDATES:
            break
        for product in combinations(among, degree):
            if len({lines[i].column for i in product}) == degree:
                products.append(product)
    for i, line in enumerate(lines):
        if line.kind == FactorKind.LINE and line.column not in (*growth.linear, *growth.steered):
            products += [(i,) * power for power in range(2, highest_power + 1)]
    return sorted(products, key=len)


def _forward(columns: Array, y: Array, lengths: Array, most: int) -> list[int]:
    """Greedy selection. `columns` and `y` are weighted, and the first column is the constant."""
    columns, y, chosen, total = columns.copy(), y.copy(), [0], (y**2).sum()
    while len(chosen) < most:
        unit = columns[chosen[-1]] / np.linalg.norm(columns[chosen[-1]])
        columns -= np.outer(columns @ unit, unit)
        y -= np.outer(y @ unit, unit)
        free = (columns**2).sum(axis=1)
        is_new = free > _NEW_SHARE * lengths
        gains = np.divide(((columns @ y.T) ** 2).sum(axis=1), free, out=0 * free, where=is_new)
        if gains.max() <= EXACT_FIT * total:
            break
        chosen.append(
            int((gains >= gains.max() * (1 - TIE)).argmax())
        )  # a tie goes to the simplest
    return chosen


def _as_tree(products: list[Product], lines: list[Line]) -> tuple[GrowingTree, list[int]]:
    tree = GrowingTree(sum(map(len, products)))
    nodes: dict[Product, int] = {(): 0}
    for product in products:
        for length in range(1, len(product) + 1):
            if product[:length] not in nodes:
                line, parent = lines[product[length - 1]], nodes[product[: length - 1]]
                subset = 0 if line.members is None else tree.add_subset(line.members)
                factor = NewFactor(line.kind, line.knot, subset)
                nodes[product[:length]] = tree.add(parent, line.column, [factor])[0]
    return tree, [nodes[product] for product in products]


def needs_no_hinges(layout: Layout) -> bool:
    """Whether every input has so few values that its line and its square span all its effects."""
    values = np.diff(layout.grid.start) - 1
    return bool((values <= np.where(layout.grid.is_text, 2, 3)).all())


def _is_experiment(layout: Layout, rows: int) -> bool:
    values = np.diff(layout.grid.start) - 1
    return rows <= _EXPERIMENT_ROWS and bool((values <= min(_EXPERIMENT_VALUES, rows / 2)).all())


def _search_costs(candidates: int, terms: int, is_experiment: bool) -> Array:
    """The j-th best of K useless candidates gains about 2 ln (K / j), so it costs half of that.

    In an experiment most candidates may be real. Any other table is charged as for the first.
    """
    ranks = np.arange(1, terms) if is_experiment else np.ones(terms - 1)
    return np.append(0.0, np.log(candidates / ranks))


def _whole(block: Block) -> Block:
    return block


def grow_polynomial(blocks: Rows, layout: Layout, growth: Growth) -> Basis | None:
    """None if the table is too large or too wide for it."""
    if not 2 + _SPARE_ROWS <= blocks.count <= MAX_ROWS:
        return None
    parts = blocks.gather(_whole)
    block = Block(*(np.concatenate(field, axis=-1) for field in zip(*parts, strict=True)))
    lines, factors = single_factors(layout, block)
    products = [(), *_candidates(lines, growth)]
    if not 1 < len(products) <= _MAX_CANDIDATES + len(lines):
        return None
    root = np.sqrt(block.weight)
    columns = np.array([factors[list(product)].prod(axis=0) for product in products]) * root
    y = block.y * root
    most = min(growth.terms_for(blocks.count), blocks.count - _SPARE_ROWS)
    chosen = _forward(columns, y, (columns**2).sum(axis=1), most)

    tree, nodes = _as_tree([products[index] for index in chosen], lines)
    values = np.zeros((tree.count, len(root)))
    values[nodes] = columns[chosen]
    fit, with_targets = (
        GrowingFit(len(nodes), blocks.count, (y**2).sum(axis=1)),
        np.vstack([values, y]),
    )
    for node in nodes:
        fit.add(node, with_targets @ values[node])
    is_experiment = _is_experiment(layout, blocks.count)
    penalty, search_costs = 0.0, _search_costs(len(products), fit.size, is_experiment)
    if growth.penalty is not None:
        penalty, search_costs = growth.penalty, np.zeros(fit.size)
    reason = "a polynomial suits this small table better than hinges"
    return Basis(
        tree.terms,
        fit.result(),
        search_costs,
        fit.squares,
        blocks.count,
        penalty,
        reason,
        growth.by_evidence,
        is_experiment,
    )
