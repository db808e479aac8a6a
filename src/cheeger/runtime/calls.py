"""Calls that are recorded once and made later from compiled code, and the atomic operations that share them out.

A record is an array of 64-bit words. It holds the address of a compiled function and a copy of its arguments.
"""

import os
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

RECORD_WORDS = 256
HEADER_WORDS = 32  # Left to the caller. The function's address follows them, and then its arguments.

_WORD = ir.IntType(64)
_ENTRY = ir.FunctionType(_WORD, [_WORD, _WORD, _WORD, _WORD.as_pointer()])  # (start, stop, piece, arguments)


class Span(NamedTuple):
    """The rows from `start` to `stop`, which make up piece number `piece` of a step."""

    start: int
    stop: int
    piece: int


_SPAN = types.NamedUniTuple(types.uint64, 3, Span)


def recorder(function: Any) -> Any:
    """Return the intrinsic (record, arguments) that records `function(span, *arguments)` and gives its address."""

    @intrinsic
    def record_call(typing: Any, record: Any, arguments: Any) -> Any:
        signature: Any = types.Dispatcher(function).get_call_type(typing, (_SPAN, *arguments), {})
        compiled = function.overloads[signature.args]

        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            packed = context.get_value_type(arguments)
            assert context.get_abi_sizeof(packed) < 8 * (RECORD_WORDS - HEADER_WORDS)
            context.add_linking_libs([compiled.library])
            entry = _define_entry(context, builder.module, compiled, packed)
            words = context.make_array(record)(context, builder, values[0]).data
            builder.store(builder.ptrtoint(entry, _WORD), builder.gep(words, [_WORD(HEADER_WORDS)]))
            builder.store(
                values[1], builder.bitcast(builder.gep(words, [_WORD(HEADER_WORDS + 1)]), packed.as_pointer())
            )
            return builder.ptrtoint(words, _WORD)

        return types.int64(record, arguments), generate

    return record_call


def _define_entry(context: Any, module: Any, compiled: Any, packed: Any) -> Any:
    """Wrap a function in the one signature that all records share. It returns 1 if the function returns True."""
    entry = ir.Function(module, _ENTRY, module.get_unique_name("entry"))
    entry.linkage = "internal"
    builder = ir.IRBuilder(entry.append_basic_block())
    span = cgutils.pack_array(builder, entry.args[:3])
    arguments = cgutils.unpack_tuple(builder, builder.load(builder.bitcast(entry.args[3], packed.as_pointer())))
    _, result = context.call_internal_no_propagate(builder, compiled.fndesc, compiled.signature, [span, *arguments])
    builder.ret(builder.zext(result, _WORD) if compiled.signature.return_type == types.boolean else _WORD(0))
    return entry


@intrinsic
def _call(_: Any, record: Any, start: Any, stop: Any, piece: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words = builder.inttoptr(values[0], _WORD.as_pointer())
        entry = builder.inttoptr(builder.load(builder.gep(words, [_WORD(HEADER_WORDS)])), _ENTRY.as_pointer())
        return builder.call(entry, [*values[1:], builder.gep(words, [_WORD(HEADER_WORDS + 1)])])

    return types.int64(*[types.int64] * 4), generate


@intrinsic
def _header_word(_: Any, record: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(builder.gep(builder.inttoptr(values[0], _WORD.as_pointer()), [values[1]]))

    return types.int64(types.int64, types.int64), generate


def _cell(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, values[0]).data, [values[1]])


@intrinsic
def _atomic_load(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load_atomic(_cell(context, builder, signature, values), "acquire", 8)

    return types.int64(array, types.int64), generate


def _atomic(operation: str) -> Any:
    @intrinsic
    def update(_: Any, array: Any, index: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.atomic_rmw(operation, _cell(context, builder, signature, values), values[2], "acq_rel")

        return types.int64(array, types.int64, types.int64), generate

    return update


call: Any = _call  # (record's address, start, stop, piece)
header_word: Any = _header_word  # (record's address, index)
atomic_load: Any = _atomic_load  # (array, index)
# Each takes (array, index, value) and returns what was there before.
atomic_swap = _atomic("xchg")
atomic_add = _atomic("add")
atomic_max = _atomic("max")
yield_processor: Any = types.ExternalFunction("SwitchToThread" if os.name == "nt" else "sched_yield", types.int32())
