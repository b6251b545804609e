"""Noise-free test functions, as Surjanovic and Bingham's library states them.

Each takes its inputs as columns, and comes with their usual ranges.
"""

import numpy as np
from scipy.stats import qmc


def borehole(rw, r, tu, hu, tl, hl, length, kw):
    reach = np.log(r / rw)
    losses = 1 + 2 * length * tu / (reach * rw**2 * kw) + tu / tl
    return 2 * np.pi * tu * (hu - hl) / (reach * losses)


def piston(mass, area, v0, k, p0, ta, t0):
    force = p0 * area + 19.62 * mass - k * v0 / area
    gas = p0 * v0 * ta / t0
    volume = area / (2 * k) * (np.sqrt(force**2 + 4 * k * gas) - force)
    return 2 * np.pi * np.sqrt(mass / (k + area**2 * gas / volume**2))


def wing_weight(area, fuel, aspect, sweep, q, taper, thickness, load, gross, paint):
    cosine = np.cos(np.radians(sweep))
    shape = (aspect / cosine**2) ** 0.6 * taper**0.04 * (100 * thickness / cosine) ** -0.3
    loads = fuel**0.0035 * q**0.006 * (load * gross) ** 0.49
    return 0.036 * area**0.758 * shape * loads + area * paint


def otl_circuit(rb1, rb2, rf, rc1, rc2, beta):
    base, gain = 12 * rb2 / (rb1 + rb2), beta * (rc2 + 9)
    return ((base + 0.74) * gain + 11.35 * rf + 0.74 * rf * gain / rc1) / (gain + rf)


def ishigami(a, b, c):
    return np.sin(a) + 7 * np.sin(b) ** 2 + 0.1 * c**4 * np.sin(a)


def branin(a, b):
    valley = b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10


def robot_arm(*arm):
    angles, lengths = np.cumsum(arm[:4], axis=0), np.array(arm[4:])
    return np.abs((lengths * np.exp(1j * angles)).sum(axis=0))


def franke(a, b):
    a, b = 9 * a, 9 * b
    peaks = 0.75 * np.exp(-((a - 2) ** 2 + (b - 2) ** 2) / 4)
    peaks += 0.75 * np.exp(-((a + 1) ** 2) / 49 - (b + 1) / 10)
    peaks += 0.5 * np.exp(-((a - 7) ** 2 + (b - 3) ** 2) / 4)
    return peaks - 0.2 * np.exp(-((a - 4) ** 2) - (b - 7) ** 2)


def friedman(a, b, c, d, e):
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def currin(a, b):
    ratio = np.polyval([2300, 1900, 2092, 60], a) / np.polyval([100, 500, 4, 20], a)
    return (1 - np.exp(-1 / (2 * b))) * ratio


def camel(a, b):
    return (4 - 2.1 * a**2 + a**4 / 3) * a**2 + a * b + 4 * (b**2 - 1) * b**2


def g_function(*x):
    return np.prod([(np.abs(4 * each - 2) + j / 2) / (1 + j / 2) for j, each in enumerate(x)], 0)


def _ranges(lows, highs):
    return np.array([lows, highs], dtype=float)


USUAL = {
    borehole: _ranges(
        [0.05, 100, 63070, 990, 63.1, 700, 1120, 9855],
        [0.15, 50000, 115600, 1110, 116, 820, 1680, 12045],
    ),
    piston: _ranges(
        [30, 0.005, 0.002, 1000, 90000, 290, 340], [60, 0.02, 0.01, 5000, 110000, 296, 360]
    ),
    wing_weight: _ranges(
        [150, 220, 6, -10, 16, 0.5, 0.08, 2.5, 1700, 0.025],
        [200, 300, 10, 10, 45, 1, 0.18, 6, 2500, 0.08],
    ),
    otl_circuit: _ranges([50, 25, 0.5, 1.2, 0.25, 50], [150, 70, 3, 2.5, 1.2, 300]),
    ishigami: _ranges([-np.pi] * 3, [np.pi] * 3),
    branin: _ranges([-5, 0], [10, 15]),
}
OTHERS = {
    robot_arm: _ranges([0] * 8, [2 * np.pi] * 4 + [1] * 4),
    franke: _ranges([0] * 2, [1] * 2),
    friedman: _ranges([0] * 5, [1] * 5),
    currin: _ranges([0] * 2, [1] * 2),
    camel: _ranges([-2, -1], [2, 1]),
    g_function: _ranges([0] * 4, [1] * 4),
}


def runs(function, count, seed):
    """A Latin hypercube, and the function's values on it."""
    lows, highs = (USUAL | OTHERS)[function]
    X = lows + (highs - lows) * qmc.LatinHypercube(len(lows), seed=seed).random(count)
    return X, function(*X.T)
