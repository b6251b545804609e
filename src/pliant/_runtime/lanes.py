"""Eight doubles as one value in a kernel.

Numba vectorises only long, plain loops, and ours are short or carry a histogram. LLVM lowers
these values to whatever vector registers the machine has, and adds them in the same order on all.
They take ``+ - * /``, with each other and with numbers.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.polynomial import Chebyshev, Polynomial

from pliant._runtime.jit import inlined, kernel, signed
from pliant._runtime.records import Array

WIDTH = 8  # one cache line, and the widest vector register of common machines
_DOUBLE_BYTES = 8
_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)
_INDEX = ir.IntType(32)
_MANTISSA_BITS = 52
_EXPONENT_BIAS = 1023
_ROUNDER = 1.5 * 2.0**_MANTISSA_BITS  # adding it leaves the nearest integer in the low bits

Lanes = Any
Operation = Callable[..., Any]


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _DOUBLES)


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, WIDTH)(order))


def _lowering(operation: Operation) -> Operation:
    """Code that spreads any plain numbers over the lanes and then applies `operation`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = []
        for kind, value in zip(signature.args, arguments, strict=True):
            if kind != _lanes:
                number = context.cast(builder, value, kind, types.float64)
                first = builder.insert_element(_DOUBLES(None), number, _INDEX(0))
                value = _shuffle(builder, first, [0] * WIDTH)
            operands.append(value)
        return operation(builder, *operands)

    return generate


def _define_operator(functions: tuple[Operation, ...], instruction: str) -> None:
    """Make Python's operator `functions` emit an LLVM `instruction`, if either side is lanes."""

    def emit(builder: Any, x: Any, y: Any) -> Any:
        # "contract" lets a product and a sum fuse into one instruction.
        return getattr(builder, instruction)(x, y, flags=["contract"])

    def result_type(x: Any, y: Any) -> Any:
        return _lanes if _lanes in (x, y) else None

    for function in functions:
        type_callable(function)(lambda context: result_type)
        for pair in (_lanes, _lanes), (_lanes, types.Number), (types.Number, _lanes):
            lower_builtin(function, *pair)(_lowering(emit))


_define_operator((operator.add, operator.iadd), "fadd")
_define_operator((operator.sub, operator.isub), "fsub")
_define_operator((operator.mul, operator.imul), "fmul")
_define_operator((operator.truediv,), "fdiv")


def _address(context: Any, builder: Any, kind: Any, array: Any, start: Any) -> Any:
    """A pointer to eight elements of a contiguous array, counted as if it were flat."""
    fields = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        late = builder.icmp_signed(">", builder.add(start, start.type(WIDTH)), fields.nitems)
        early = builder.icmp_signed("<", start, start.type(0))
        with builder.if_then(builder.or_(early, late), likely=False):
            context.call_conv.return_user_exc(builder, IndexError, ("lanes are out of bounds",))
    return builder.bitcast(builder.gep(fields.data, [start]), _DOUBLES.as_pointer())


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """``array.flat[start : start + 8]``"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, *arguments), align=_DOUBLE_BYTES)

    if array.layout == "C" and array.dtype == types.float64:
        return _lanes(array, types.intp), generate
    return None


@intrinsic
def store(_: Any, array: Any, start: Any, value: Any) -> Any:
    """``array.flat[start : start + 8] = value``"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(
            arguments[2], _address(context, builder, array, *arguments[:2]), align=_DOUBLE_BYTES
        )

    if array.layout == "C" and array.dtype == types.float64 and array.mutable:
        return types.void(array, types.intp, _lanes), generate
    return None


def _smaller(builder: Any, x: Any, y: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", x, y), x, y)


def _larger(builder: Any, x: Any, y: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", x, y), x, y)


def _fold(builder: Any, x: Any, combine: Operation) -> Any:
    """Reduce the lanes to one number, by combining halves, then quarters, then neighbours."""
    for shift in 4, 2, 1:
        x = combine(builder, x, _shuffle(builder, x, [lane ^ shift for lane in range(WIDTH)]))
    return builder.extract_element(x, _INDEX(0))


@intrinsic
def spread(_: Any, x: Any) -> Any:
    """The number `x` in every lane."""
    return _lanes(x), _lowering(lambda b, x: x)


@intrinsic
def minimum(_: Any, x: Any, y: Any) -> Any:
    return _lanes(x, y), _lowering(_smaller)


@intrinsic
def maximum(_: Any, x: Any, y: Any) -> Any:
    return _lanes(x, y), _lowering(_larger)


@intrinsic
def at_most(_: Any, x: Any, y: Any) -> Any:
    """1 where x <= y, and 0 elsewhere."""
    return _lanes(x, y), _lowering(lambda b, x, y: b.uitofp(b.fcmp_ordered("<=", x, y), _DOUBLES))


@intrinsic
def total(_: Any, x: Any) -> Any:
    """The sum of the lanes."""
    return types.float64(x), _lowering(lambda b, x: _fold(b, x, ir.IRBuilder.fadd))


@intrinsic
def least(_: Any, x: Any) -> Any:
    """The smallest lane."""
    return types.float64(x), _lowering(lambda b, x: _fold(b, x, _smaller))


@intrinsic
def greatest(_: Any, x: Any) -> Any:
    """The largest lane."""
    return types.float64(x), _lowering(lambda b, x: _fold(b, x, _larger))


@intrinsic
def sqrt(_: Any, x: Any) -> Any:
    def root(builder: Any, x: Any) -> Any:
        signature = ir.FunctionType(_DOUBLES, [_DOUBLES])
        return builder.call(builder.module.declare_intrinsic("llvm.sqrt.v8f64", (), signature), [x])

    return _lanes(x), _lowering(root)


def _each(number: int) -> Any:
    """An integer constant in every lane."""
    return _INTEGERS([number] * WIDTH)


@intrinsic
def _power_of_two(_: Any, rounded: Any) -> Any:
    """2 ** n, given n + `_ROUNDER`."""

    def build(builder: Any, x: Any) -> Any:
        exponent = builder.add(builder.bitcast(x, _INTEGERS), _each(_EXPONENT_BIAS))
        return builder.bitcast(builder.shl(exponent, _each(_MANTISSA_BITS)), _DOUBLES)

    return _lanes(rounded), _lowering(build)


@intrinsic
def _floor_log2(_: Any, x: Any) -> Any:
    """The exponent of a positive number, read from its bits."""

    def build(builder: Any, x: Any) -> Any:
        exponent = builder.lshr(builder.bitcast(x, _INTEGERS), _each(_MANTISSA_BITS))
        return builder.sitofp(builder.sub(exponent, _each(_EXPONENT_BIAS)), _DOUBLES)

    return _lanes(x), _lowering(build)


_LN2 = math.log(2.0)
_LEAST_EXPONENT = -600.0  # leaves room to multiply the result without reaching slow subnormals


def _exp_series(degree: int) -> tuple[float, ...]:
    """A polynomial for e ** x within ln 2 / 2 of zero, the highest power first."""
    fitted = Chebyshev.interpolate(np.exp, degree, (-_LN2 / 2, _LN2 / 2))
    return tuple(fitted.convert(kind=Polynomial).coef[::-1].tolist())


FINE, ROUGH = _exp_series(8), _exp_series(5)  # good to a relative 2e-12 and 2e-7
# 2 atanh(r) / r in powers of r², the highest first. Eight terms give `log` its thirteen digits.
_ATANH_SERIES = tuple(2.0 / power for power in range(15, 0, -2))


@inlined
def exp(x: Lanes, series: tuple[float, ...] = FINE) -> Lanes:
    """e ** x, for x up to 700. Below -600 it stays at e ** -600."""
    x = maximum(x, _LEAST_EXPONENT)
    # e ** x = 2 ** n × e ** rest, with n the integer nearest to x / ln 2.
    rounded = x * (1.0 / _LN2) + _ROUNDER
    rest = x - (rounded - _ROUNDER) * _LN2
    value = spread(series[0])
    for coefficient in series[1:]:
        value = value * rest + coefficient
    return value * _power_of_two(rounded)


@inlined
def log(x: Lanes) -> Lanes:
    """The natural logarithm of a positive number, to thirteen digits."""
    # x = 2 ** exponent × m, with m within a factor √2 of one; ln m = 2 atanh((m - 1) / (m + 1)).
    exponent = _floor_log2(x * math.sqrt(2.0))
    mantissa = x * _power_of_two(_ROUNDER - exponent)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    square = ratio * ratio
    series = spread(0.0)
    for coefficient in _ATANH_SERIES:
        series = series * square + coefficient
    return series * ratio + exponent * _LN2


@inlined
def padded(count: int) -> int:
    """`count`, rounded up to whole vectors."""
    return (count + WIDTH - 1) // WIDTH * WIDTH


@kernel
def aligned_zeros(size: int) -> Array:
    """A vector that starts on a cache line. Lanes that straddle two cost twice as much."""
    space = np.zeros(size + WIDTH)
    skip = -(signed(space.ctypes.data) // _DOUBLE_BYTES) % WIDTH
    return space[skip : skip + size]
