"""How near the three hot kernels come to what one core of this machine can do."""

import numba
import numpy as np
from common import Table, friedman, seconds

from pliant import MeshKernelRegressor
from pliant._data.rows import LocalRows
from pliant._data.sample import make_sample
from pliant._local import node_sums, tree
from pliant._mars import sums
from pliant._mars.choosing import Recipe
from pliant._mars.fitting import lay_out
from pliant._mars.forward import grow
from pliant._mars.growth import Growth
from pliant._mars.layout import make_block
from pliant._runtime.lanes import WIDTH, aligned_zeros, load, spread, store, total

ROUNDS = 10**6


@numba.njit
def multiply_adds(x):
    """Eight independent chains: 8 vector operations a round."""
    a, b, c, d, e, f, g, h = (
        spread(x),
        spread(2 * x),
        spread(3 * x),
        spread(4 * x),
        spread(5 * x),
        spread(6 * x),
        spread(7 * x),
        spread(8 * x),
    )
    for _ in range(ROUNDS):
        a, b, c, d, e, f, g, h = (
            a * x + x,
            b * x + x,
            c * x + x,
            d * x + x,
            e * x + x,
            f * x + x,
            g * x + x,
            h * x + x,
        )
    return total(a + b + c + d + e + f + g + h)


@numba.njit
def updates(bins):
    """Add to vectors in the first-level cache, in order."""
    for _ in range(ROUNDS * WIDTH // len(bins)):
        for at in range(0, len(bins), WIDTH):
            store(bins, at, load(bins, at) + 1.0)


def is_vectorised(kernel):
    """Compiled afresh, as cached code cannot be inspected."""
    fresh = numba.njit(kernel.py_func)
    fresh.compile(kernel.signatures[0])
    return f"<{WIDTH} x double>" in fresh.inspect_llvm(kernel.signatures[0])


def forward_pass(rows=30_000, partners=24):
    X, y = friedman(rows)
    samples = LocalRows([make_sample(X.T, y[None], None)])
    growth = Growth(2, partners, 3.0)
    layout = lay_out(samples, np.zeros(10, dtype=int), Recipe(growth))
    blocks = samples.derive(make_block, layout)
    terms = grow(blocks, layout, growth).terms
    time = seconds(
        lambda: sums.sum_node(blocks.blocks[0], layout.grid, terms, 0, np.arange(partners), False)
    )
    return rows * 10 * 2 * partners / WIDTH / time


def neighbours(rows=4_096, axes=24):
    """In so many axes nothing is pruned: a subtraction and a multiply-add per vector."""
    points = np.random.default_rng(0).normal(size=(rows, axes))
    planted, _ = tree.plant(points)
    return 500 * rows * axes * 2 / WIDTH / seconds(lambda: tree.nearest(planted, points[:500], 32))


def mesh(rows=4_096, axes=4):
    """So wide a kernel skips nothing: beside the distance, 15 operations per vector."""
    X, y = friedman(rows, 5)
    settings = {"complexity": 2, "interpolation": "cube", "scaling": "minmax", "n_jobs": 1}
    model = MeshKernelRegressor(**settings).fit(X[:, :axes], y)
    corners = np.indices([2] * axes).reshape(axes, -1).T * 0.5 + 0.25
    return (
        3**axes * rows * (2 * axes + 15) / WIDTH / seconds(lambda: model.predict(corners), most=200)
    )


if __name__ == "__main__":
    bins = aligned_zeros(2_000)
    arithmetic = 8 * ROUNDS / seconds(lambda: multiply_adds(0.5))
    memory = ROUNDS / seconds(lambda: updates(bins))
    results = Table(
        "kernel", "vector operations per ns", "the machine's limit", "share", "vectorised"
    )
    for name, rate, limit, kernel in (
        ("MARS sums (bin updates)", forward_pass(), memory, sums.sum_node),
        ("nearest neighbours (arithmetic)", neighbours(), arithmetic, tree.search),
        ("mesh nodes (arithmetic)", mesh(), arithmetic, node_sums.node_means),
    ):
        results.add(
            name, rate / 1e9, limit / 1e9, f"{rate / limit:.0%}", str(is_vectorised(kernel))
        )
