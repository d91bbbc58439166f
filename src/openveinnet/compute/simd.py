"""A vector of 16 floats for Numba code. LLVM maps it to whatever registers the processor has.

Arrays are flat and C-contiguous, and hold float32, or bfloat16 seen as uint16. Nothing is bounds-checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir  # type: ignore[import-untyped]
from numba import extending, types
from numba.core import cgutils

LANES = 16
"""Numbers in a vector."""

WIDE = bool(binding.get_host_cpu_features().get("avx512bw"))
"""Whether the registers hold 32 vectors. Otherwise they hold only eight."""

SUMS = 7 if WIDE else 4
"""Sums to build side by side. More keep the multipliers busier, as long as they all fit in registers."""

Vector = Any
"""Exists in compiled code only. It has + − × ÷, with vectors and with numbers."""

_intrinsic: Callable[..., Any] = extending.intrinsic
_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_FLOATS, _INTS, _SHORTS, _MASK = (
    ir.VectorType(t, LANES) for t in (_FLOAT, _INT, ir.IntType(16), ir.IntType(1))
)


class _VectorType(types.Type):
    pass


_vector = _VectorType("simd")


@extending.register_model(_VectorType)
class _VectorModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)  # type: ignore[no-untyped-call]


def _ints(value: int | list[int]) -> Any:
    return ir.Constant(_INTS, [value] * LANES if isinstance(value, int) else value)


def _repeat(builder: Any, value: Any) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, LANES), ir.Undefined)
    return builder.shuffle_vector(builder.insert_element(empty, value, _INT(0)), empty, _ints(0))


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, name)  # type: ignore[no-untyped-call]
    return builder.call(function, values)


def _operation(build: Callable[..., Any], result: Any = _vector) -> Any:
    """A compiled function from `build(builder, *vectors)`. Numbers among its arguments fill all lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = [
            value if kind == _vector else _repeat(builder, context.cast(builder, value, kind, types.float32))
            for value, kind in zip(values, signature.args, strict=True)
        ]
        return build(builder, *vectors)

    typers = {
        1: lambda _, a: (result(a), generate),
        2: lambda _, a, b: (result(a, b), generate),
        3: lambda _, a, b, c: (result(a, b, c), generate),
        4: lambda _, a, b, c, d: (result(a, b, c, d), generate),
    }
    return _intrinsic(typers[build.__code__.co_argcount - 1])


def _define_operator(symbol: Any, instruction: str) -> None:
    compiled = _operation(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))
    extending.overload(symbol)(lambda a, b: (lambda a, b: compiled(a, b)) if _vector in (a, b) else None)


for _instruction, _symbols in {
    "fadd": (operator.add, operator.iadd),
    "fsub": (operator.sub, operator.isub),
    "fmul": (operator.mul, operator.imul),
    "fdiv": (operator.truediv,),
}.items():
    for _symbol in _symbols:
        _define_operator(_symbol, _instruction)


def _if_greater(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


def _lanes_at_least(builder: Any, a: Any, b: Any) -> Any:
    return builder.zext(builder.bitcast(builder.fcmp_ordered(">=", a, b), ir.IntType(LANES)), ir.IntType(64))


def _total(builder: Any, a: Any) -> Any:
    for step in (8, 4, 2, 1):
        a = builder.fadd(a, builder.shuffle_vector(a, a, _ints([lane ^ step for lane in range(LANES)])))
    return builder.extract_element(a, _INT(0))


def _power_of_two(builder: Any, a: Any) -> Any:
    return builder.bitcast(builder.shl(builder.add(builder.fptosi(a, _INTS), _ints(127)), _ints(23)), _FLOATS)


def _add_products(builder: Any, total: Any, a: Any, b: Any) -> Any:
    """LLVM knows this pattern as one instruction, such as x86's `pmaddwd`."""
    shorts, ints = (ir.VectorType(ir.IntType(bits), 2 * LANES) for bits in (16, 32))
    products = builder.mul(*(builder.sext(builder.bitcast(x, shorts), ints) for x in (a, b)))
    halves = (builder.shuffle_vector(products, products, _ints(list(range(n, 2 * LANES, 2)))) for n in (0, 1))
    return builder.bitcast(builder.add(builder.bitcast(total, _INTS), builder.add(*halves)), _FLOATS)


def _shuffle(order: list[int]) -> Any:
    return _operation(lambda builder, a, b: builder.shuffle_vector(a, b, _ints(order)))


fill = _operation(lambda builder, a: a)
if_greater = _operation(_if_greater)
larger = _operation(lambda builder, a, b: _if_greater(builder, a, b, a, b))
smaller = _operation(lambda builder, a, b: _if_greater(builder, b, a, a, b))
magnitude = _operation(lambda builder, a: _call(builder, "llvm.fabs.v16f32", _FLOATS, a))
rounded = _operation(lambda builder, a: _call(builder, "llvm.rint.v16f32", _FLOATS, a))
floor = _operation(lambda builder, a: _call(builder, "llvm.floor.v16f32", _FLOATS, a))
power_of_two = _operation(_power_of_two)
total = _operation(_total, types.float32)
lanes_at_least = _operation(_lanes_at_least, types.int64)
"""One bit for each lane in which a ≥ b."""
from_whole = _operation(lambda builder, a: builder.sitofp(builder.bitcast(a, _INTS), _FLOATS))
"""The numbers that the int32 lanes of a sum of `add_products` hold."""
interleave_low = _shuffle([lane // 2 + lane % 2 * LANES for lane in range(LANES)])
interleave_high = _shuffle([lane // 2 + lane % 2 * LANES + LANES // 2 for lane in range(LANES)])
evens = _shuffle(list(range(0, 2 * LANES, 2)))
odds = _shuffle(list(range(1, 2 * LANES, 2)))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.gep(array.data, [values[1]])


def _first_lanes(builder: Any, count: Any) -> Any:
    return builder.icmp_signed("<", _ints(list(range(LANES))), _repeat(builder, builder.trunc(count, _INT)))


def _generate_load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, name = (_FLOATS, "f32") if signature.args[0].dtype == types.float32 else (_SHORTS, "i16")
    address = builder.bitcast(_address(context, builder, signature, values), kind.as_pointer())
    if len(values) == 2:
        raw = builder.load(address, align=2)
    else:
        mask = _first_lanes(builder, values[2])
        raw = _call(builder, f"llvm.masked.load.v16{name}.p0", kind, address, _INT(2), mask, kind(None))
    return (
        raw if kind is _FLOATS else builder.bitcast(builder.shl(builder.zext(raw, _INTS), _ints(16)), _FLOATS)
    )


def _generate_store(context: Any, builder: Any, signature: Any, values: Any) -> None:
    raw, name = values[2], "f32"
    if signature.args[0].dtype != types.float32:
        nearest = builder.add(builder.bitcast(raw, _INTS), _ints(0x8000))
        raw, name = builder.trunc(builder.lshr(nearest, _ints(16)), _SHORTS), "i16"
    address = builder.bitcast(_address(context, builder, signature, values), raw.type.as_pointer())
    if len(values) == 3:
        builder.store(raw, address, align=2)
    else:
        # AMD's processors without AVX-512 take many times as long over a masked store, even a full one.
        with builder.if_else(builder.icmp_signed(">=", values[3], values[3].type(LANES))) as (whole, part):
            with whole:
                builder.store(raw, address, align=2)
            with part:
                mask = _first_lanes(builder, values[3])
                _call(builder, f"llvm.masked.store.v16{name}.p0", ir.VoidType(), raw, address, _INT(2), mask)


def _generate_gather(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    places, out = builder.fptosi(values[1], _INTS), _FLOATS(None)
    for lane in map(_INT, range(LANES)):
        address = _address(context, builder, signature, [values[0], builder.extract_element(places, lane)])
        out = builder.insert_element(out, builder.load(address), lane)
    return out


def _generate_peek(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_address(context, builder, signature, values))


def _generate_poke(context: Any, builder: Any, signature: Any, values: Any) -> None:
    builder.store(values[2], _address(context, builder, signature, values))


def _generate_products(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array, at, sums, vector, step, count = values
    for n in range(SUMS):
        offset = builder.select(builder.icmp_signed("<", at.type(n), count), at.type(n), at.type(0))
        place = builder.add(at, builder.mul(offset, step))
        factor = _repeat(builder, builder.load(_address(context, builder, signature, [array, place])))
        added = _add_products(builder, builder.extract_value(sums, n), vector, factor)
        sums = builder.insert_value(sums, added, n)
    return sums


_index, _sums = types.int64, types.UniTuple(_vector, SUMS)  # type: ignore[no-untyped-call]
empty_sums = _intrinsic(lambda _: (_sums(), lambda *_: ir.ArrayType(_FLOATS, SUMS)(None)))
add_products = _intrinsic(
    lambda _, array, at, sums, vector, step, count: (
        _sums(array, _index, sums, vector, _index, _index),
        _generate_products,
    )
)
"""Adds `vector` times `array[at + n * step]` to the nth of `sums`. Only `count` factors are read.

Each factor is a pair of int16, so a lane gains two products. The sums are int32, and those past `count` are
of no use.
"""
load = _intrinsic(lambda _, array, at: (_vector(array, _index), _generate_load))
store = _intrinsic(lambda _, array, at, vector: (types.void(array, _index, vector), _generate_store))
load_some = _intrinsic(lambda _, array, at, count: (_vector(array, _index, _index), _generate_load))
"""Reads at most `count` lanes; the others are zero."""
store_some = _intrinsic(
    lambda _, array, at, vector, count: (types.void(array, _index, vector, _index), _generate_store)
)
gather = _intrinsic(lambda _, array, at: (_vector(array, at), _generate_gather))
"""Reads fp32 at a vector of whole numbers, which are exact below 2²⁴."""
peek = _intrinsic(lambda _, array, at: (array.dtype(array, _index), _generate_peek))
"""`array[at]` without the test for a negative index."""
poke = _intrinsic(lambda _, array, at, value: (types.void(array, _index, array.dtype), _generate_poke))
