"""Rows of a narrow array as single SIMD values, so that one kernel serves one vector or a panel of them.

In a kernel, `x = rows(array, width)` makes `x[u]` the whole of row u, and `x[u] += w * x[v]` then works on every column
at once. A pass over the edges costs mostly index loads and mispredicted branches, which the columns share.
LLVM does not find this by itself, because it knows neither the width nor that the arrays are distinct.

Rows may be in single or double precision. Two rows are combined in the higher one, and a number takes the row's.
"""

import math
import operator
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

Width = tuple[int, ...]  # Only its length matters: a tuple's length is part of its type, hence known when compiling.
ONE: Width = (0,)

Precision: TypeAlias = type[np.float32] | type[np.float64]
SINGLE: Precision = np.float32
DOUBLE: Precision = np.float64

NARROW_PANEL = 4  # Columns. They cost little more than one.
WIDE_PANEL = 16  # In single precision, a row is then one cache line.
_CACHE_LINE = 64  # Bytes, and also the widest register.


def width_of(array: np.ndarray) -> Width:
    return ONE if array.ndim == 1 else ONE * array.shape[-1]


def row_cost(panel: np.ndarray) -> float:
    """Return about how much dearer a pass over this panel is than one over a single vector."""
    return 1 + panel.shape[-1] * panel.itemsize / 24


def aligned_empty(*shape: int, dtype: Any = DOUBLE) -> np.ndarray:
    """Return an array that starts on a cache line, so that no SIMD load straddles two."""
    size = math.prod(shape)
    if size < 4096:
        return np.empty(shape, dtype)
    raw = np.empty(size + _CACHE_LINE, dtype)
    skip = -raw.ctypes.data % _CACHE_LINE // raw.itemsize
    return raw[skip : skip + size].reshape(shape)


class _Lanes(types.Type):
    def __init__(self, number: Any, count: int) -> None:
        self.number = number
        self.count = count
        super().__init__(f"Lanes({number}, {count})")


def _row_type(number: Any, count: int) -> Any:
    return number if count == 1 else _Lanes(number, count)


class _Rows(types.Type):
    """Rows of `stored` numbers, which are read as `read` ones."""

    def __init__(self, stored: Any, read: Any, count: int) -> None:
        self.number = stored
        self.stored = _row_type(stored, count)
        self.row = _row_type(read, count)
        self.count = count
        super().__init__(f"Rows({stored}, {read}, {count})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        # In whole registers: LLVM would pad a single vector of twelve to sixteen, and then run out.
        size = math.gcd(lanes.count, 8 * _CACHE_LINE // lanes.number.bitwidth)
        register = ir.VectorType(manager[lanes.number].get_value_type(), size)
        super().__init__(manager, lanes, ir.ArrayType(register, lanes.count // size))


@register_model(_Rows)
class _RowsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, view: _Rows) -> None:
        super().__init__(manager, view, manager[view.number].get_value_type().as_pointer())


def _view(array: Any, width: Any, read: Any) -> Any:
    assert array.dtype in (types.float32, types.float64)
    assert array.layout == "C"

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    return _Rows(array.dtype, read, len(width))(array, width), generate


@intrinsic
def _rows(_: Any, array: Any, width: Any) -> Any:
    return _view(array, width, array.dtype)


@intrinsic
def _double_rows(_: Any, array: Any, width: Any) -> Any:
    return _view(array, width, types.float64)


@intrinsic
def _zero(_: Any, view: Any) -> Any:
    return view.row(view), lambda context, *_: context.get_constant_null(view.row)


@intrinsic
def _plus(_: Any, total: Any, term: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _combined(context, builder, "fadd", ["reassoc", "contract"], signature, arguments)

    return total(total, term), generate


rows: Any = _rows  # (array, width): a view that neither checks bounds nor keeps the array alive
double_rows: Any = _double_rows  # Likewise, but reading converts to double precision.
zero: Any = _zero  # (view): a row of zeros
plus: Any = _plus  # (total, term): their sum. A loop of these may add in any fixed order, so it can be vectorised.


def _converted(context: Any, builder: Any, value: Any, source: Any, target: Any) -> Any:
    """Turn a number or a row into the type `target`."""
    if source == target or not isinstance(target, _Lanes):
        return context.cast(builder, value, source, target)
    layout = context.get_value_type(target)
    size = layout.element.count
    result = layout(None)
    for i in range(layout.count):
        register = layout.element(None)
        for lane in range(size):  # LLVM turns these into one instruction.
            number = _lane(context, builder, value, source, i * size + lane, target.number)
            register = builder.insert_element(register, number, ir.IntType(32)(lane))
        result = builder.insert_value(result, register, i)
    return result


def _lane(context: Any, builder: Any, value: Any, source: Any, lane: int, number: Any) -> Any:
    if not isinstance(source, _Lanes):
        return context.cast(builder, value, source, number)
    register, place = divmod(lane, value.type.element.count)
    entry = builder.extract_element(builder.extract_value(value, register), ir.IntType(32)(place))
    return context.cast(builder, entry, source.number, number)


@infer_global(operator.getitem)
class _GetRow(AbstractTemplate):
    def generic(self, arguments: Any, _: Any) -> Any:
        view, index = arguments
        return view.row(view, types.unliteral(index)) if isinstance(view, _Rows) else None


@infer_global(operator.setitem)
class _SetRow(AbstractTemplate):
    def generic(self, arguments: Any, _: Any) -> Any:
        view, index, value = arguments
        return types.none(view, types.unliteral(index), types.unliteral(value)) if isinstance(view, _Rows) else None


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    view = signature.args[0]
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    first = builder.gep(arguments[0], [builder.mul(index, index.type(view.count))], inbounds=True)
    return builder.bitcast(first, context.get_value_type(view.stored).as_pointer())


@lower_builtin(operator.getitem, _Rows, types.Integer)
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    view = signature.args[0]
    value = builder.load(_address(context, builder, signature, arguments), align=view.number.bitwidth // 8)
    return _converted(context, builder, value, view.stored, view.row)


@lower_builtin(operator.setitem, _Rows, types.Integer, types.Any)
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    view = signature.args[0]
    value = _converted(context, builder, arguments[2], signature.args[2], view.stored)
    builder.store(value, _address(context, builder, signature, arguments), align=view.number.bitwidth // 8)
    return context.get_dummy_value()


class _Arithmetic(AbstractTemplate):
    def generic(self, arguments: Any, _: Any) -> Any:
        lanes = [argument for argument in arguments if isinstance(argument, _Lanes)]
        if not lanes:
            return None
        return max(lanes, key=lambda row: row.number.bitwidth)(*map(types.unliteral, arguments))


def _combined(context: Any, builder: Any, instruction: str, flags: list[str], signature: Any, arguments: Any) -> Any:
    target = signature.return_type
    operands = [_converted(context, builder, *pair, target) for pair in zip(arguments, signature.args, strict=True)]
    emit = getattr(builder, instruction)
    if not isinstance(target, _Lanes):
        return emit(*operands, flags=flags)
    result = context.get_value_type(target)(None)
    for i in range(result.type.count):
        register = emit(*(builder.extract_value(operand, i) for operand in operands), flags=flags)
        result = builder.insert_value(result, register, i)
    return result


def _define_arithmetic(instruction: str, *operators: Any) -> None:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # Multiply-adds may fuse. Certificates use single vectors, which never come here.
        return _combined(context, builder, instruction, ["contract"], signature, arguments)

    for function in operators:
        infer_global(function)(_Arithmetic)
        for operands in ((_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes)):
            lower_builtin(function, *operands)(generate)


_define_arithmetic("fadd", operator.add, operator.iadd)
_define_arithmetic("fsub", operator.sub, operator.isub)
_define_arithmetic("fmul", operator.mul, operator.imul)
