"""GloVe's inner loop: AdaGrad on weighted least squares, a pair at a time.

The table has the shape (rows, blocks, 2, LANES): eight weights, then their eight sums of squared
steps, fill one cache line. numba's own vectoriser cannot tell that two rows are apart, so the
arithmetic is spelt in LLVM's generic vectors, which it lowers for whatever processor it finds.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending
from numba.core import cgutils, types

from jsonmill.tree.jit import kernel

LANES = 8
PAIR = np.dtype(
    [("word", np.int32), ("context", np.int32), ("target", np.float32), ("weight", np.float32)]
)

# An intrinsic is called without its first argument, which type checkers cannot follow.
intrinsic: Any = extending.intrinsic

_AHEAD = 4
_INT, _FLOAT = ir.IntType(32), ir.FloatType()
_INTS, _FLOATS = ir.VectorType(_INT, LANES), ir.VectorType(_FLOAT, LANES)


def _block(context: Any, builder: Any, signature: Any, table: Any, row: Any, block: Any) -> Any:
    """Pointers to the weights and the sums of ``table[row, block]``."""
    array, index = context.make_array(signature.args[0])(context, builder, table), block.type
    line = builder.add(builder.mul(row, builder.extract_value(array.shape, 1)), block)
    lines = builder.bitcast(array.data, ir.ArrayType(_FLOATS, 2).as_pointer())
    return [builder.gep(lines, [line, index(half)], inbounds=True) for half in (0, 1)]


def _call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, arguments, **options)


@intrinsic
def _prefetch(typing: Any, table: Any, row: Any, block: Any) -> Any:
    """Start to load ``table[row, block]`` into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        weights, _ = _block(context, builder, signature, *arguments)
        address = builder.bitcast(weights, cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(3), _INT(1))

    return types.void(table, types.intp, types.intp), generate


@intrinsic
def _dot(typing: Any, table: Any, first: Any, second: Any, blocks: Any) -> Any:
    """The dot product of the weights of two rows."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, *rows, blocks = arguments
        total = cgutils.alloca_once_value(builder, _FLOATS([0.0] * LANES))
        with cgutils.for_range(builder, blocks) as loop:
            both = (_block(context, builder, signature, table, row, loop.index) for row in rows)
            product = builder.fmul(*(builder.load(weights, align=4) for weights, _ in both))
            builder.store(builder.fadd(builder.load(total), product), total)
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        return _call(builder, name, _FLOAT, _FLOAT(0), builder.load(total), fastmath=["reassoc"])

    return types.float32(table, types.intp, types.intp, types.intp), generate


@intrinsic
def _step(typing: Any, table: Any, first: Any, second: Any, block: Any, scale: Any) -> Any:
    """In two rows: ``step = scale * other; weights -= step / sqrt(sums); sums += step ** 2``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        table, *rows, block, scale = arguments
        scales = builder.insert_element(_FLOATS(None), scale, _INT(0))
        scales = builder.shuffle_vector(scales, scales, _INTS(None))
        pointers = [_block(context, builder, signature, table, row, block) for row in rows]
        values = [[builder.load(pointer, align=4) for pointer in row] for row in pointers]
        for (to_weights, to_sums), (weights, sums), (other, _) in zip(
            pointers, values, reversed(values)
        ):
            step = builder.fmul(scales, other)
            # Halving and negating the exponent gives 1/sqrt within 3.5%, ample for a step size.
            halved = builder.lshr(builder.bitcast(sums, _INTS), _INTS([1] * LANES))
            rate = builder.bitcast(builder.sub(_INTS([0x5F37642F] * LANES), halved), _FLOATS)
            builder.store(builder.fsub(weights, builder.fmul(step, rate)), to_weights, align=4)
            builder.store(builder.fadd(sums, builder.fmul(step, step)), to_sums, align=4)

    return types.void(table, types.intp, types.intp, types.intp, types.float32), generate


@kernel(fastmath={"contract"})
def descend(table: np.ndarray, pairs: np.ndarray, learning_rate: np.float32) -> None:
    """Take one step for each `PAIR` record, in order."""
    blocks = table.shape[1]
    for i in range(len(pairs)):
        pair, later = pairs[i], pairs[min(i + _AHEAD, len(pairs) - 1)]
        word, context = pair["word"], pair["context"]
        later_word, later_context = later["word"], later["context"]
        scale = (
            learning_rate * pair["weight"] * (_dot(table, word, context, blocks) - pair["target"])
        )
        for block in range(blocks):
            _prefetch(table, later_word, block)
            _prefetch(table, later_context, block)
            _step(table, word, context, block, scale)


@kernel
def mean_loss(table: np.ndarray, pairs: np.ndarray) -> float:
    """Half the weighted squared error, averaged over `PAIR` records."""
    total = 0.0
    for pair in pairs:
        error = _dot(table, pair["word"], pair["context"], table.shape[1]) - pair["target"]
        total += pair["weight"] * error * error
    return total / (2 * len(pairs))
