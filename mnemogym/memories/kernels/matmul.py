"""Products and transposes of small float32 matrices, for use inside compiled loops.

A recurrence makes thousands of products that each take a microsecond or two. A BLAS call spends
as long again on packing its operands, cannot add into its output through numba, and may wake
threads. This keeps one tile of the output in vector registers instead.

A left operand may have any strides. In every other matrix, the entries of a row must be adjacent.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen, config
from numba.core.imputils import impl_ret_borrowed
from numba.extending import intrinsic

from mnemogym.memories.kernels.flat import empty_like
from mnemogym.theory.jit import compiled, inlined

_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
# Four rows of this many floats fill half of the vector registers that numba compiles for.
_WIDE = 64 if "+avx512f" in _FEATURES else 16
_HALF, _QUARTER = _WIDE // 2, _WIDE // 4
_LANE = ir.IntType(32)
_NO_PICK = np.zeros(0, np.intp)


class _Operands:
    """Emits the reads and writes of an intrinsic's matrices, `width` entries at a time."""

    def __init__(self, context: Any, builder: Any, kinds: Any, values: Any, width: int) -> None:
        self.context, self.builder, self.kinds, self.values = context, builder, kinds, values
        self.vector = ir.VectorType(ir.FloatType(), width)
        self.mask: Any = None

    def length(self, operand: int, axis: int = 0) -> Any:
        return self.builder.extract_value(self._array(operand).shape, axis)

    def address(self, operand: int, *index: Any) -> Any:
        kind, array = self.kinds[operand], self._array(operand)
        return cgutils.get_item_pointer(self.context, self.builder, kind, array, index)

    def spread(self, scalar: Any) -> Any:
        """A vector with `scalar` in every lane."""
        count = self.vector.count
        one = self.builder.insert_element(ir.VectorType(scalar.type, count)(None), scalar, _LANE(0))
        return self.builder.shuffle_vector(one, one, ir.VectorType(_LANE, count)(None))

    def limit(self, columns: Any) -> None:
        """From now on, touch only the first `columns` entries."""
        lanes = ir.VectorType(_LANE, self.vector.count)(list(range(self.vector.count)))
        self.mask = self.builder.icmp_signed(
            "<", lanes, self.spread(self.builder.trunc(columns, _LANE))
        )

    def load(self, operand: int, *index: Any) -> Any:
        pointer = self.builder.bitcast(self.address(operand, *index), self.vector.as_pointer())
        if self.mask is None:
            return self.builder.load(pointer, align=4)
        return self._masked("load", self.vector, pointer, _LANE(4), self.mask, self.vector(None))

    def store(self, value: Any, operand: int, *index: Any) -> None:
        pointer = self.builder.bitcast(self.address(operand, *index), self.vector.as_pointer())
        if self.mask is None:
            self.builder.store(value, pointer, align=4)
        else:
            self._masked("store", ir.VoidType(), value, pointer, _LANE(4), self.mask)

    def _array(self, operand: int) -> Any:
        array = self.context.make_array(self.kinds[operand])
        return array(self.context, self.builder, self.values[operand])

    def _masked(self, verb: str, result: Any, *arguments: Any) -> Any:
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        name = f"llvm.masked.{verb}.v{self.vector.count}f32.p0"
        return self.builder.call(
            cgutils.get_or_insert_function(self.builder.module, kind, name), arguments
        )


def _panel(rows: int, width: int, ragged: bool) -> Any:
    """`_product` on `width` columns from j, or if `ragged` on the fewer that are left."""
    a, b, start, pick, out = range(5)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        matrices, j = _Operands(context, builder, signature.args, arguments, width), arguments[-1]
        if ragged:
            matrices.limit(builder.sub(matrices.length(out, 1), j))

        def first_value(row: Any) -> Any:
            shared = builder.icmp_signed("==", matrices.length(start), j.type(1))
            source = cgutils.alloca_once_value(builder, builder.select(shared, j.type(0), row))
            with builder.if_then(cgutils.is_not_null(builder, matrices.length(pick))):
                builder.store(builder.load(matrices.address(pick, row)), source)
            return matrices.load(start, builder.load(source), j)

        def tile(i: Any, count: int) -> None:
            tile_rows = [builder.add(i, i.type(r)) for r in range(count)]
            sums = [cgutils.alloca_once_value(builder, first_value(row)) for row in tile_rows]
            with cgutils.for_range(builder, matrices.length(b)) as loop:
                right = matrices.load(b, loop.index, j)
                for row, total in zip(tile_rows, sums, strict=True):
                    left = matrices.spread(builder.load(matrices.address(a, row, loop.index)))
                    term = builder.fmul(left, right, flags=["contract"])
                    builder.store(
                        builder.fadd(builder.load(total), term, flags=["contract"]), total
                    )
            for row, total in zip(tile_rows, sums, strict=True):
                matrices.store(builder.load(total), out, row, j)

        done, height = j.type(0), matrices.length(out)
        for count in (rows, 1):
            end = builder.sub(height, builder.srem(height, j.type(count)))
            with cgutils.for_range_slice(builder, done, end, j.type(count)) as (i, _):
                tile(i, count)
            done = end
        return context.get_dummy_value()

    def panel(typing_context: Any, a: Any, b: Any, start: Any, pick: Any, out: Any, j: Any) -> Any:
        if a.dtype == b.dtype == start.dtype == out.dtype == types.float32:
            return types.void(a, b, start, pick, out, types.intp), generate
        return None

    return intrinsic(panel)


_whole = _panel(4, _WIDE, ragged=False)
_most, _half, _quarter = (_panel(*size, True) for size in [(4, _WIDE), (4, _HALF), (8, _QUARTER)])


@intrinsic  # type: ignore[untyped-decorator]
def _strided(typing_context: Any, array: Any) -> Any:
    """The array, typed as having any strides, so that `_product` is compiled only once."""
    kind = array.copy(layout="A", readonly=False)
    return kind(array), lambda context, builder, _, given: impl_ret_borrowed(
        context, builder, kind, given[0]
    )


@compiled
def _product(a: Any, b: Any, start: Any, pick: Any, out: Any) -> None:
    left = out.shape[1] % _WIDE
    end = out.shape[1] - left
    for j in range(0, end, _WIDE):
        _whole(a, b, start, pick, out, j)
    if left > _HALF:
        _most(a, b, start, pick, out, end)
    elif left > _QUARTER:
        _half(a, b, start, pick, out, end)
    elif left:
        _quarter(a, b, start, pick, out, end)


@inlined
def multiply_onto(a: Any, b: Any, start: Any, out: Any, pick: Any = _NO_PICK) -> None:
    """out = start[pick] + a @ b. With no `pick`, `start` has one row or as many as `out`."""
    _product(_strided(a), _strided(b), _strided(start), _strided(pick), _strided(out))


@inlined
def multiply_add(a: Any, b: Any, out: Any) -> None:
    """out += a @ b"""
    multiply_onto(a, b, out, out)


@inlined
def product(a: Any, b: Any) -> Any:
    """a @ b"""
    out = np.zeros((len(a), b.shape[1]), np.float32)
    multiply_add(a, b, out)
    return out


@intrinsic  # type: ignore[untyped-decorator]
def _add_run(typing_context: Any, source: Any, i: Any, target: Any, k: Any, j: Any) -> Any:
    """target[k] += source[i], on up to `_WIDE` columns from j."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _, i, _, k, j = arguments
        matrices = _Operands(context, builder, signature.args, arguments, _WIDE)
        left = builder.sub(matrices.length(0, 1), j)
        # Without AVX-512, a masked store is several times slower than a plain one.
        with builder.if_else(builder.icmp_signed(">=", left, j.type(_WIDE))) as branches:
            for branch, ragged in zip(branches, (False, True), strict=True):
                with branch:
                    if ragged:
                        matrices.limit(left)
                    total = builder.fadd(matrices.load(0, i, j), matrices.load(2, k, j))
                    matrices.store(total, 2, k, j)
        return context.get_dummy_value()

    return types.void(source, types.intp, target, types.intp, types.intp), generate


@inlined
def add_rows(source: Any, pick: Any, target: Any) -> None:
    """target[pick[i]] += source[i], for each row i."""
    for i in range(len(source)):
        for j in range(0, source.shape[1], _WIDE):
            _add_run(source, i, target, pick[i], j)


@intrinsic  # type: ignore[untyped-decorator]
def _flip_square(typing_context: Any, source: Any, target: Any, i: Any, j: Any) -> Any:
    """Transpose the square at source[i, j] into target[j, i], by interleaving its halves."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        side, (i, j) = _QUARTER, arguments[2:]
        matrices = _Operands(context, builder, signature.args, arguments, side)
        rows = [matrices.load(0, builder.add(i, i.type(r)), j) for r in range(side)]
        orders = np.arange(2 * side).reshape(2, side).T.reshape(2, side).tolist()
        for _ in range(side.bit_length() - 1):
            rows = [
                builder.shuffle_vector(rows[r], rows[r + side // 2], ir.VectorType(_LANE, side)(o))
                for r in range(side // 2)
                for o in orders
            ]
        for r, row in enumerate(rows):
            matrices.store(row, 1, builder.add(j, j.type(r)), i)
        return context.get_dummy_value()

    return types.void(source, target, types.intp, types.intp), generate


@compiled
def transposed(source: Any) -> Any:
    """A C-contiguous copy of source.T, for a C-contiguous float32 `source`."""
    rows, columns = source.shape
    target = empty_like(source.T)
    if min(rows, columns) < _QUARTER:
        for i in range(rows):
            for j in range(columns):
                target[j, i] = source[i, j]
        return target
    for j in range(0, columns, _QUARTER):
        for i in range(0, rows, _QUARTER):
            _flip_square(source, target, min(i, rows - _QUARTER), min(j, columns - _QUARTER))
    return target
