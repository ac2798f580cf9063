"""A numba type for a vector of eight float32 values ("lanes"), so that one kernel call trains eight fits.

Numba does not vectorise a gather from scattered rows, which is nearly all of the work. The intrinsics here take
numba types and emit LLVM IR, which have no useful Python annotations.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

LANE_COUNT = 8
_LLVM_VECTOR = ir.VectorType(ir.FloatType(), LANE_COUNT)
_LANE_ARRAY = types.Array(types.float32, 2, "C")


class _VectorType(types.Type):
    """The numba type of a value that is held as `_LLVM_VECTOR`."""

    def __init__(self) -> None:
        super().__init__(name="Lanes")


_VECTOR = _VectorType()
register_model(_VectorType)(
    lambda manager, numba_type: models.PrimitiveModel(manager, numba_type, _LLVM_VECTOR)
)


def create_lane_array(row_count: int) -> np.ndarray:
    """Return float32 zeros of shape (row_count, LANE_COUNT), as `load_row` and `store_row` require.

    The array is aligned to its row size, so that no row straddles two cache lines.
    """
    buffer = np.zeros((row_count + 1) * LANE_COUNT, np.float32)
    offset = -buffer.ctypes.data // buffer.itemsize % LANE_COUNT
    return buffer[offset : offset + row_count * LANE_COUNT].reshape(row_count, LANE_COUNT)


def copy_to_lane_array(values: np.ndarray) -> np.ndarray:
    """Return an aligned float32 copy of `values` (rows, LANE_COUNT)."""
    aligned = create_lane_array(len(values))
    aligned[:] = values
    return aligned


def _is_lane_array(array_type: types.Type) -> bool:
    """Return whether `array_type` is a 2-dimensional C-contiguous float32 array, writable or not."""
    return isinstance(array_type, types.Array) and array_type.copy(readonly=False) == _LANE_ARRAY


def _emit_row_pointer(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
    """Emit the address of row `arguments[1]` of the array `arguments[0]`."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(data, _LLVM_VECTOR.as_pointer()), [row])


@intrinsic
def load_row(_: Any, array: Any, row: Any) -> Any:
    """Return `array[row]` as a vector, without a bounds check."""

    def emit_code(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        return builder.load(
            _emit_row_pointer(context, builder, signature, arguments), align=4, typ=_LLVM_VECTOR
        )

    return (_VECTOR(array, row), emit_code) if _is_lane_array(array) else None


@intrinsic
def store_row(_: Any, array: Any, row: Any, vector: Any) -> Any:
    """Assign `array[row] = vector`, without a bounds check."""

    def emit_code(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _emit_row_pointer(context, builder, signature, arguments), align=4)

    return (types.void(array, row, _VECTOR), emit_code) if _is_lane_array(array) else None


@intrinsic
def broadcast(_: Any, value: Any) -> Any:
    """Return a vector with `value` in every lane."""

    def emit_code(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        first = builder.insert_element(_LLVM_VECTOR(ir.Undefined), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANE_COUNT)(None))

    return _VECTOR(types.float32), emit_code


@intrinsic
def is_any_greater(_: Any, left: Any, right: Any) -> Any:
    """Return whether any lane of `left` is greater than the same lane of `right`."""

    def emit_code(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        bits = builder.bitcast(builder.fcmp_ordered(">", *arguments), ir.IntType(LANE_COUNT))
        return builder.icmp_unsigned("!=", bits, ir.IntType(LANE_COUNT)(0))

    return types.boolean(_VECTOR, _VECTOR), emit_code


def _overload_operators(operators: tuple[Callable[..., Any], ...], instruction: str) -> None:
    """Implement the binary `operators` for two vectors with the LLVM `instruction`."""

    def emit_code(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        return getattr(builder, instruction)(*arguments)

    @intrinsic
    def apply_instruction(_: Any, left: Any, right: Any) -> Any:
        return _VECTOR(left, right), emit_code

    for binary_operator in operators:
        overload(binary_operator)(
            lambda left, right: (
                (lambda left, right: apply_instruction(left, right)) if left == right == _VECTOR else None
            )
        )


_overload_operators((operator.add, operator.iadd), "fadd")
_overload_operators((operator.sub, operator.isub), "fsub")
_overload_operators((operator.mul,), "fmul")
_overload_operators((operator.truediv,), "fdiv")
