"""Rows of a narrow array as single SIMD values, so that one kernel serves one vector or a block of them.

In a kernel, `x = rows(array, width)` makes `x[u]` the whole of row u, and `x[u] += w * x[v]` then works on every column
at once. A pass over the edges costs mostly index loads and mispredicted branches, which the columns share.
LLVM does not find this by itself, because it knows neither the width nor that the arrays are distinct.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

Width = tuple[int, ...]  # Only its length matters: a tuple's length is part of its type, hence known when compiling.
ONE: Width = (0,)


def width_of(array: np.ndarray) -> Width:
    return ONE if array.ndim == 1 else ONE * array.shape[-1]


class _Lanes(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Lanes({count})")


class _Rows(types.Type):
    def __init__(self, count: int) -> None:
        self.row = types.float64 if count == 1 else _Lanes(count)
        self.count = count
        super().__init__(f"Rows({count})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        # In registers of four: LLVM would pad a single vector of twelve to sixteen, and then run out.
        size = min(lanes.count, 4)
        super().__init__(manager, lanes, ir.ArrayType(ir.VectorType(ir.DoubleType(), size), lanes.count // size))


@register_model(_Rows)
class _RowsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, view: _Rows) -> None:
        super().__init__(manager, view, ir.DoubleType().as_pointer())


@intrinsic
def _rows(_: Any, array: Any, width: Any) -> Any:
    assert (array.dtype, array.layout) == (types.float64, "C")

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    return _Rows(len(width))(array, width), generate


@intrinsic
def _zero(_: Any, width: Any) -> Any:
    row = _Rows(len(width)).row
    return row(width), lambda context, *_: context.get_constant_null(row)


rows: Any = _rows  # (array, width): a view that neither checks bounds nor keeps the array alive
zero: Any = _zero  # (width): a row of zeros


@infer_global(operator.getitem)
class _GetRow(AbstractTemplate):
    def generic(self, arguments: Any, _: Any) -> Any:
        view, index = arguments
        return view.row(view, types.unliteral(index)) if isinstance(view, _Rows) else None


@infer_global(operator.setitem)
class _SetRow(AbstractTemplate):
    def generic(self, arguments: Any, _: Any) -> Any:
        view, index, _ = arguments
        return types.none(view, types.unliteral(index), view.row) if isinstance(view, _Rows) else None


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    view = signature.args[0]
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    first = builder.gep(arguments[0], [builder.mul(index, index.type(view.count))], inbounds=True)
    return builder.bitcast(first, context.get_value_type(view.row).as_pointer())


@lower_builtin(operator.getitem, _Rows, types.Integer)
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(_address(context, builder, signature, arguments), align=8)


@lower_builtin(operator.setitem, _Rows, types.Integer, types.Any)
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)
    return context.get_dummy_value()


class _Arithmetic(AbstractTemplate):
    def generic(self, arguments: Any, _: Any) -> Any:
        lanes = next((argument for argument in arguments if isinstance(argument, _Lanes)), None)
        return lanes and lanes(*(lanes if argument == lanes else types.float64 for argument in arguments))


def _define_arithmetic(instruction: str, *operators: Any) -> None:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        row = context.get_value_type(signature.return_type)
        result, vector = row(None), row.element

        def register(operand: Any, i: int) -> Any:
            if operand.type == row:
                return builder.extract_value(operand, i)
            first = builder.insert_element(vector(None), operand, ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.count)(None))

        for i in range(row.count):  # Multiply-adds may fuse. Certificates use single vectors, which never come here.
            value = getattr(builder, instruction)(*(register(x, i) for x in arguments), flags=["contract"])
            result = builder.insert_value(result, value, i)
        return result

    for function in operators:
        infer_global(function)(_Arithmetic)
        for operands in ((_Lanes, _Lanes), (_Lanes, types.float64), (types.float64, _Lanes)):
            lower_builtin(function, *operands)(generate)


_define_arithmetic("fadd", operator.add, operator.iadd)
_define_arithmetic("fsub", operator.sub, operator.isub)
_define_arithmetic("fmul", operator.mul, operator.imul)


def aligned_empty(*shape: int) -> np.ndarray:
    """Return an array that starts on a cache line, so that no SIMD load straddles two."""
    size = math.prod(shape)
    if size < 4096:
        return np.empty(shape)
    raw = np.empty(size + 8)
    skip = -raw.ctypes.data % 64 // 8
    return raw[skip : skip + size].reshape(shape)
