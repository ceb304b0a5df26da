"""The LLVM instructions behind each word of `vector`, registered with Numba on import."""

import inspect
import operator
import os
from collections.abc import Callable
from itertools import product
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from tepal.engine.host import LANES, TRIPLE
from tepal.engine.jit import vector

# llvmlite and Numba are untyped.
type Value = Any
type Builder = Any
type Kind = Any
type Emitter = Callable[..., Value]

F32, I32, I64, VOID = ir.FloatType(), ir.IntType(32), ir.IntType(64), ir.VoidType()
FLOATS, INTEGERS = ir.VectorType(F32, LANES), ir.VectorType(I32, LANES)
ON_X86, ON_ARM = TRIPLE.startswith("x86_64"), TRIPLE.startswith(("aarch64", "arm64"))


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, scalar: Kind, element: Kind) -> None:
        self.scalar, self.native = scalar, ir.VectorType(element, LANES)
        super().__init__(f"Lanes({scalar})")


@register_model(Lanes)
class LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, kind.native)


VECTOR = Lanes(types.float32, F32)
INTEGER_VECTOR = Lanes(types.int32, I32)
MASK = Lanes(types.boolean, ir.IntType(1))


def define(
    word: Callable[..., Any], result: Kind, *parameters: Kind
) -> Callable[[Emitter], Emitter]:
    """Give `word` a body. Arguments are cast to `parameters`, except where that is None."""

    def register(emit: Emitter) -> Emitter:
        def result_for(*kinds: Kind) -> Kind:
            return result if isinstance(result, types.Type) else result(*kinds)

        def lower(context: Any, builder: Builder, signature: Any, values: list[Value]) -> Value:
            given = zip(values, signature.args, parameters, strict=True)
            value = emit(builder, *(_cast(context, builder, *argument) for argument in given))
            return context.get_dummy_value() if result is types.void else value

        result_for.pysig = inspect.signature(word)  # type: ignore[attr-defined]
        type_callable(word)(lambda _: result_for)
        lower_builtin(word, types.VarArg(types.Any))(lower)
        return emit

    return register


def _cast(context: Any, builder: Builder, value: Value, kind: Kind, wanted: Kind) -> Value:
    if wanted is None or kind == wanted:
        return value
    if not isinstance(wanted, Lanes):
        return context.cast(builder, value, kind, wanted)
    scalar = context.cast(builder, value, kind, wanted.scalar)
    first = builder.insert_element(ir.Constant(wanted.native, None), scalar, I32(0))
    return _shuffle(builder, first, first, [0] * LANES)


def _shuffle(builder: Builder, left: Value, right: Value, lanes: list[int]) -> Value:
    return builder.shuffle_vector(left, right, ir.Constant(INTEGERS, lanes))


def _call(builder: Builder, name: str, result: Kind, *values: Value) -> Value:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _assembly(builder: Builder, text: str) -> None:
    builder.asm(ir.FunctionType(VOID, []), text, "", [], side_effect=True)


# Operators. Numba finds them by the classes of their operands, so one rule serves each symbol.

FLOAT_ARITHMETIC = {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}
COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}
INTEGER_ARITHMETIC = {"add": "add", "mul": "mul", "xor": "xor", "and_": "and_"}
INTEGER_ARITHMETIC |= {"lshift": "shl", "rshift": "lshr"}


def _define_operator(name: str) -> None:
    def lanes_of(*kinds: Kind) -> Kind:
        return next((kind for kind in kinds if isinstance(kind, Lanes)), None)

    def result_for(left: Kind, right: Kind) -> Kind:
        lanes = lanes_of(left, right)
        return MASK if lanes is not None and name in COMPARISONS else lanes

    def lower(context: Any, builder: Builder, signature: Any, values: list[Value]) -> Value:
        lanes = lanes_of(*signature.args)
        given = zip(values, signature.args, strict=True)
        left, right = (_cast(context, builder, value, kind, lanes) for value, kind in given)
        if name in COMPARISONS:
            return builder.fcmp_ordered(COMPARISONS[name], left, right)
        if lanes == VECTOR:
            return getattr(builder, FLOAT_ARITHMETIC[name])(left, right, flags=["contract"])
        return getattr(builder, INTEGER_ARITHMETIC[name])(left, right)

    in_place = [f"i{name}"] if name in FLOAT_ARITHMETIC else []
    for symbol in (getattr(operator, spelling) for spelling in [name, *in_place]):
        type_callable(symbol)(lambda _: result_for)
        for operands in [(Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)]:
            lower_builtin(symbol, *operands)(lower)


for _name in FLOAT_ARITHMETIC | COMPARISONS | INTEGER_ARITHMETIC:
    _define_operator(_name)


def _define_for(symbol: Any, result_for: Callable[..., Kind], emit: Emitter, *classes: Any) -> None:
    type_callable(symbol)(lambda _: result_for)
    lower_builtin(symbol, *classes)(lambda _, builder, __, values: emit(builder, *values))


def _vector_only(kind: Kind) -> Kind:
    return kind if kind == VECTOR else None


def _elementwise(name: str) -> Emitter:
    return lambda builder, value: _call(builder, f"llvm.{name}.v{LANES}f32", FLOATS, value)


_define_for(operator.neg, _vector_only, ir.IRBuilder.fneg, Lanes)
_define_for(abs, _vector_only, _elementwise("fabs"), Lanes)
_define_for(
    operator.add,
    lambda pointer, items: pointer if isinstance(pointer, types.CPointer) else None,
    lambda builder, pointer, items: builder.gep(pointer, [items]),
    types.CPointer,
    types.Integer,
)

# Lanes

for _word in (vector.sqrt, vector.floor, vector.sin, vector.cos):
    define(_word, VECTOR, VECTOR)(_elementwise(_word.__name__))
define(vector.splat, VECTOR, VECTOR)(lambda _, value: value)
define(vector.lane_numbers, INTEGER_VECTOR)(lambda _: ir.Constant(INTEGERS, list(range(LANES))))
define(vector.where, VECTOR, MASK, VECTOR, VECTOR)(ir.IRBuilder.select)
define(vector.to_integers, INTEGER_VECTOR, VECTOR)(lambda b, value: b.fptosi(value, INTEGERS))
define(vector.to_floats, VECTOR, INTEGER_VECTOR)(lambda b, value: b.sitofp(value, FLOATS))
define(vector.bits_of, INTEGER_VECTOR, VECTOR)(lambda b, value: b.bitcast(value, INTEGERS))
define(vector.from_bits, VECTOR, INTEGER_VECTOR)(lambda b, value: b.bitcast(value, FLOATS))

define(vector.lowest_bit, types.int64, types.int64)(lambda b, bits: b.cttz(bits, ir.IntType(1)(1)))


@define(vector.nonzero_lanes, types.int64, VECTOR)
def _nonzero_lanes(builder: Builder, value: Value) -> Value:
    lanes = builder.fcmp_unordered("!=", value, ir.Constant(FLOATS, None))
    return builder.zext(builder.bitcast(lanes, ir.IntType(LANES)), I64)


LANE_BITS = [1 << bit for bit in reversed(range(LANES.bit_length() - 1))]


@define(vector.total, types.float32, VECTOR)
def _total(builder: Builder, value: Value) -> Value:
    for bit in LANE_BITS:
        partners = _shuffle(builder, value, value, [lane ^ bit for lane in range(LANES)])
        value = builder.fadd(value, partners)
    return builder.extract_element(value, I32(0))


@define(vector.transpose, types.void, None)
def _transpose(builder: Builder, square: Value) -> None:
    """Each round swaps one bit of the row number with the same bit of the lane number."""
    places = [builder.gep(square, [I64(row)]) for row in range(LANES)]
    rows = [builder.load(place) for place in places]
    for bit, row in product(LANE_BITS, range(LANES)):
        if not row & bit:
            low = [lane - bit + LANES if lane & bit else lane for lane in range(LANES)]
            pair = rows[row], rows[row + bit]
            rows[row] = _shuffle(builder, *pair, low)
            rows[row + bit] = _shuffle(builder, *pair, [lane + bit for lane in low])
    for value, place in zip(rows, places, strict=True):
        builder.store(value, place)


# Memory


@define(vector.stack, lambda like: types.CPointer(types.unliteral(like)), None)
def _stack(builder: Builder, like: Value) -> Value:
    return cgutils.alloca_once(builder, like.type, size=vector.STACK_ITEMS)


def _lanes_at(builder: Builder, pointer: Value, offset: Value) -> Value:
    kind = ir.VectorType(pointer.type.pointee, LANES)
    return builder.bitcast(builder.gep(pointer, [offset]), kind.as_pointer())


@define(vector.load, VECTOR, None, types.int64)
def _load(builder: Builder, pointer: Value, offset: Value) -> Value:
    value = builder.load(_lanes_at(builder, pointer, offset), align=1)
    return value if value.type == FLOATS else builder.uitofp(value, FLOATS)


@define(vector.store, types.void, None, types.int64, VECTOR)
def _store(builder: Builder, pointer: Value, offset: Value, value: Value) -> None:
    builder.store(value, _lanes_at(builder, pointer, offset), align=1)


@define(vector.gather, VECTOR, None, INTEGER_VECTOR)
def _gather(builder: Builder, pointer: Value, offsets: Value) -> Value:
    # Scalar loads: the gather instructions are no faster on AMD, or on Intel since "Downfall".
    value = ir.Constant(FLOATS, None)
    for lane in map(I32, range(LANES)):
        offset = builder.sext(builder.extract_element(offsets, lane), I64)
        value = builder.insert_element(value, builder.load(builder.gep(pointer, [offset])), lane)
    return value


# Control and threads

define(vector.keep_rolled, types.void)(lambda builder: _assembly(builder, ""))
define(vector.pause, types.void)(
    lambda builder: _assembly(builder, "pause" if ON_X86 else "yield" if ON_ARM else "")
)
define(vector.yield_core, types.void)(
    lambda builder: _call(builder, "SwitchToThread" if os.name == "nt" else "sched_yield", I32)
)
define(vector.atomic_load, types.int64, None)(
    lambda builder, pointer: builder.load_atomic(pointer, "acquire", 8)
)
define(vector.atomic_increment, types.void, None)(
    lambda builder, pointer: builder.atomic_rmw("add", pointer, I64(1), "acq_rel")
)


@define(vector.compare_and_swap, types.boolean, None, types.int64, types.int64)
def _compare_and_swap(builder: Builder, pointer: Value, expected: Value, new: Value) -> Value:
    return builder.extract_value(builder.cmpxchg(pointer, expected, new, "acq_rel", "acquire"), 1)


@define(vector.call, types.void, types.int64, None)
def _call_kernel(builder: Builder, address: Value, arguments: Value) -> None:
    kind = ir.FunctionType(VOID, [arguments.type])
    builder.call(builder.inttoptr(address, kind.as_pointer()), [arguments])


@define(vector.flush_denormals, types.int64)
def _flush_denormals(builder: Builder) -> Value:
    mode, flush = I64(0), 0
    if ON_X86:
        register = cgutils.alloca_once(builder, I32)
        _call(builder, "llvm.x86.sse.stmxcsr", VOID, register)
        mode, flush = builder.zext(builder.load(register), I64), 0x8040  # MXCSR's FTZ and DAZ
    elif ON_ARM:
        mode, flush = _call(builder, "llvm.aarch64.get.fpcr", I64), 1 << 24  # FPCR's FZ
    _set_float_mode(builder, builder.or_(mode, I64(flush)))
    return mode


@define(vector.restore_float_mode, types.void, types.int64)
def _set_float_mode(builder: Builder, mode: Value) -> None:
    if ON_X86:
        register = cgutils.alloca_once_value(builder, builder.trunc(mode, I32))
        _call(builder, "llvm.x86.sse.ldmxcsr", VOID, register)
    elif ON_ARM:
        _call(builder, "llvm.aarch64.set.fpcr", VOID, mode)
