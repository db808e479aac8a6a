"""A hint to the processor, for kernels that know which memory they will miss a few steps ahead."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


@intrinsic
def _prefetch(_: Any, array: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        offset = builder.mul(
            context.cast(builder, arguments[1], row, types.intp), builder.extract_value(view.strides, 0)
        )
        address = builder.gep(builder.bitcast(view.data, cgutils.voidptr_t), [offset])
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, *map(cgutils.int32_t, (0, 3, 1))])  # To read, into every cache, as data.
        return context.get_dummy_value()

    return types.none(array, row), generate


prefetch: Any = _prefetch  # (array, row): harmless even out of bounds
