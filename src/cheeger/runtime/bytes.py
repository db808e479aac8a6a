"""Machine instructions for kernels that read text. `PADDING` bytes must follow the last one of interest."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

PADDING = 32


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any, kind: ir.Type) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), kind.as_pointer())


@intrinsic
def _word_at(_: Any, text: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, arguments, ir.IntType(64)), align=1)

    return types.uint64(text, types.uint64), generate


@intrinsic
def _put_word(_: Any, text: Any, offset: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _pointer(context, builder, signature, arguments, ir.IntType(64)), align=1)
        return context.get_dummy_value()

    return types.none(text, types.uint64, types.uint64), generate


@intrinsic
def _matches(_: Any, text: Any, offset: Any, byte: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), PADDING)
        first = builder.insert_element(vector(None), arguments[2], ir.IntType(32)(0))
        wanted = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), PADDING)(None))
        loaded = builder.load(_pointer(context, builder, signature, arguments, vector), align=1)
        equal = builder.icmp_unsigned("==", loaded, wanted)
        return builder.zext(builder.bitcast(equal, ir.IntType(PADDING)), ir.IntType(64))

    return types.uint64(text, types.uint64, types.uint8), generate


@intrinsic
def _lowest_bit(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.uint64(types.uint64), generate


@intrinsic
def _fused_multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fma(*arguments)

    return types.float64(types.float64, types.float64, types.float64), generate


word_at: Any = _word_at  # (text, offset): eight bytes as an integer, the first lowest
put_word: Any = _put_word  # (text, offset, word)
matches: Any = _matches  # (text, offset, byte): a bit for each of the next `PADDING` bytes that equals `byte`
fused_multiply_add: Any = _fused_multiply_add  # (a, b, c): a * b + c, rounded once
lowest_bit: Any = _lowest_bit  # (bits): the position of the lowest that is set
