"""Several bytes at a time, for kernels that read text. `PADDING` bytes must follow the last one of interest."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

PADDING = 32


def _load(context: Any, builder: Any, signature: Any, arguments: Any, kind: ir.Type) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.load(builder.bitcast(builder.gep(data, [arguments[1]]), kind.as_pointer()), align=1)


@intrinsic
def _word_at(_: Any, text: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _load(context, builder, signature, arguments, ir.IntType(64))

    return types.uint64(text, types.uint64), generate


@intrinsic
def _matches(_: Any, text: Any, offset: Any, byte: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), PADDING)
        first = builder.insert_element(vector(None), arguments[2], ir.IntType(32)(0))
        wanted = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), PADDING)(None))
        equal = builder.icmp_unsigned("==", _load(context, builder, signature, arguments, vector), wanted)
        return builder.zext(builder.bitcast(equal, ir.IntType(PADDING)), ir.IntType(64))

    return types.uint64(text, types.uint64, types.uint8), generate


@intrinsic
def _lowest_bit(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.uint64(types.uint64), generate


word_at: Any = _word_at  # (text, offset): eight bytes as an integer, the first lowest
matches: Any = _matches  # (text, offset, byte): a bit for each of the next `PADDING` bytes that equals `byte`
lowest_bit: Any = _lowest_bit  # (bits): the position of the lowest that is set
