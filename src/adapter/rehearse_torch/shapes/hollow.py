"""Runs an operator if it is small and its inputs are known, and else gives outputs of the right shapes.

Those are ordinary tensors whose memory is never touched, so PyTorch's C++ takes them. Their allocation is marked
unknown.
"""

import collections
import mmap
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from .. import kernels, memory
from ..operators import Operation, tensors_in
from ..transport import HOST
from . import unknown

# Integers are indices, counts, masks and pickles, which programs need. Floats seldom are, and random ones least.
_MOST_INTEGERS = 1 << 21
_MOST_FLOATS = 1 << 16
_MOST_RANDOM_FLOATS = 1 << 12
_META = memory.Device("meta")
_INITIALIZERS = {"fill_", "zero_", "normal_", "uniform_"}
_PLAIN = {type(None), int, bool, float, torch.dtype}
_MAP_NORESERVE = 0x4000
_SKIPPED = 0x5EED  # the top bits of the seed of a generator some of whose draws were skipped
_is_meta = torch._C.TensorBase.is_meta.__get__


class _Output(NamedTuple):
    shape: tuple[int, ...]
    stride: tuple[int, ...]
    dtype: torch.dtype
    input: int | None  # the position of the input that it is


class _Plan(NamedTuple):
    result: Any  # with an _Output for each tensor
    is_small: bool


# These are by operator and arguments' shapes, and the ranks pass them on. None is for a shape that follows values.
plans: dict[Any, _Plan | None] = {}


def is_small(tensor: Tensor, is_random: bool) -> bool:
    if not (tensor.dtype.is_floating_point or tensor.dtype.is_complex):
        return bool(tensor.numel() <= _MOST_INTEGERS)
    return bool(tensor.numel() <= (_MOST_RANDOM_FLOATS if is_random else _MOST_FLOATS))


def allocate(shape: tuple[int, ...], stride: tuple[int, ...], dtype: torch.dtype) -> Tensor:
    tensor: Tensor
    try:
        tensor = torch._C._VariableFunctions.empty_strided(shape, stride, dtype=dtype, device=memory.CPU)
    except RuntimeError:  # Linux lends more than it has only if asked to
        count = 1 + sum((length - 1) * step for length, step in zip(shape, stride, strict=True))
        space = mmap.mmap(-1, count * dtype.itemsize, mmap.MAP_PRIVATE | _MAP_NORESERVE)
        tensor = torch.frombuffer(space, dtype=dtype).as_strided(shape, stride)
    memory.of(tensor).is_unknown = True
    return tensor


def is_known(tensor: Tensor) -> bool:
    """Fetches what calls have given to the tensor."""
    allocation = memory.of(tensor)
    while allocation.pending:
        allocation.pending.pop(0)(tensor)
    return not allocation.is_unknown


def covers_storage(tensor: Tensor) -> bool:
    return tensor.nbytes >= tensor.untyped_storage().nbytes() and 0 not in tensor.stride()


def forget(tensor: Tensor) -> None:
    allocation = memory.of(tensor)
    allocation.is_unknown, allocation.pending = True, None
    if allocation.is_exposed:
        unknown.hooks.doubt(unknown.STEERS)


def _signature(values: Iterable[Any], keeps_floats: bool) -> tuple[Any, ...]:
    parts: list[Any] = []
    for value in values:
        kind = type(value)
        if kind is Tensor or issubclass(kind, Tensor):
            parts += Tensor, value.shape, value.stride(), value.dtype
        elif kind is list or kind is tuple:
            parts.append(_signature(value, keeps_floats))
        elif kind is float and not keeps_floats:
            parts.append(float)
        elif kind in _PLAIN:
            parts += kind, value
        else:
            parts.append(None if isinstance(value, torch._C.Generator) else str(value))
    return tuple(parts)


def _make_plan(operation: Operation) -> _Plan:
    metas: list[Tensor] = []

    def to_meta(tensor: Tensor) -> Tensor:
        metas.append(torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device="meta"))
        return metas[-1]

    def describe(meta: Tensor) -> _Output:
        position = next((at for at, other in enumerate(metas) if other is meta), None)
        return _Output(tuple(meta.shape), meta.stride(), meta.dtype, position)

    args, kwargs = tree_map_only(Tensor, to_meta, (operation.args, operation.kwargs))
    if "device" in kwargs:
        kwargs["device"] = _META
    kwargs.update(dict.fromkeys({"generator"} & kwargs.keys()))
    result = operation.operator.function(*args, **kwargs)
    outputs = tensors_in([result]) + operation._replace(args=args, kwargs=kwargs).written()
    is_light = operation.operator.name not in kernels.HEAVY
    return _Plan(
        tree_map_only(Tensor, describe, result),
        is_light and all(is_small(t, operation.operator.is_random) for t in outputs),
    )


def _plan(operation: Operation, keeps_floats: bool = False) -> _Plan | None:
    operator, args, kwargs, inputs = operation
    keeps_floats |= not inputs or "upsample" in operator.name  # only these have shapes that follow floats
    arguments = _signature((*args, *kwargs.values()), keeps_floats)
    key = (operator.full_name, arguments, torch.get_default_dtype(), *kwargs)
    try:
        return plans[key]
    except KeyError:
        pass
    try:
        plan = _make_plan(operation)
    except RuntimeError:
        if not operator.gives_host_a_value:
            raise
        plan = None
    if "torch.classes" not in str(operator.function._schema):  # such objects cannot be passed on
        plans[key] = plan
    return plan


def _build(result: Any, inputs: list[Tensor]) -> Any:
    if type(result) is not _Output:
        return type(result)(_build(item, inputs) for item in result) if isinstance(result, (list, tuple)) else result
    if result.input is None:
        return allocate(result.shape, result.stride, result.dtype)
    given = inputs[result.input]
    return given if given.shape == result.shape else given.resize_(result.shape)


def _generator(operation: Operation) -> torch.Generator:
    return operation.kwargs.get("generator") or torch.default_generator


def _skip(operation: Operation, plan: _Plan, written: list[Tensor]) -> Any:
    result = _build(plan.result, operation.inputs)
    if operation.operator.name == "native_batch_norm" and operation.args[5]:
        written = tensors_in(operation.args[3:5])  # its schema does not say that training writes the statistics
    for tensor in written:
        forget(tensor)
    if operation.operator.is_random and operation.operator.name not in kernels.HEAVY:
        # Ranks that skip different numbers of draws must not go on to draw the same.
        generator = _generator(operation)
        draw = int(torch.randint(1 << 40, (), generator=generator, device=memory.CPU))
        generator.manual_seed(_SKIPPED << 48 | draw + sum(t.numel() for t in tensors_in([result])))
    return result


def _run_unplanned(operation: Operation, error: Exception | None, give_up: Callable[[str], Any]) -> Any:
    """The meta device has refused the operator, which may be the script's fault."""
    operator = operation.operator
    if all(map(is_known, operation.inputs)):
        return operation.compute()
    if operator.gives_host_a_value:
        return give_up(f"the shape of {operator.name} follows values that were never computed")
    if error and not isinstance(error, NotImplementedError) and "fake impl" not in str(error):
        raise error
    if not operator.name.endswith("_"):
        return give_up(f"PyTorch cannot tell the shape of {operator.name} without values")
    for tensor in operation.written():
        forget(tensor)
    return operation.args[0] if operator.function._schema.returns else None


def _run_on_meta(operation: Operation) -> Any:
    """A model's initializers change nothing there, and a plan shows that their arguments are in order."""
    is_initializer = operation.operator.name in _INITIALIZERS and len(operation.inputs) == 1
    if is_initializer and _plan(operation, keeps_floats=True):
        return operation.inputs[0]
    return operation.compute()


def _read_by(operation: Operation, written: list[Tensor]) -> list[Tensor]:
    """A tensor that is replaced whole need not be known."""
    if not written or not (operation.operator.name in kernels.OVERWRITES or "out" in operation.kwargs):
        return operation.inputs if operation.operator.reads_values else []
    uses = collections.Counter(map(id, operation.inputs))
    replaced = {id(tensor) for tensor in written if uses[id(tensor)] == 1 and covers_storage(tensor)}
    return [tensor for tensor in operation.inputs if id(tensor) not in replaced]


def run(stream: int, operation: Operation, give_up: Callable[[str], Any]) -> Any:
    """`give_up` ends the rank with a doubt."""
    operator, inputs = operation.operator, operation.inputs
    if any(map(_is_meta, inputs)):
        return _run_on_meta(operation)
    if operation.kwargs.get("device") == _META or operator.full_name.startswith("profiler::"):
        return operation.compute()
    if operator.gives_a_number:
        if all(map(is_known, inputs)):
            return operation.compute()
        unknown.hooks.doubt(unknown.STEERS)
        return operator.name == "_local_scalar_dense" and inputs[0].dtype is not torch.bool and 1
    try:
        plan = _plan(operation)
    except RuntimeError as error:
        return _run_unplanned(operation, error, give_up)
    if plan is None:
        return _run_unplanned(operation, None, give_up)
    written = operation.written() if operator.written else []
    read = _read_by(operation, written) if plan.is_small else []
    # A host's draw is still a fair one, which picks a batch as well as any other.
    is_adrift = operator.is_random and stream != HOST and _generator(operation).initial_seed() >> 48 == _SKIPPED
    if not plan.is_small or is_adrift or any(memory.of(t).is_unknown and not memory.of(t).pending for t in read):
        return _skip(operation, plan, written)
    if not all(map(is_known, read)):
        return _skip(operation, plan, written)
    for tensor in written:
        allocation = memory.of(tensor)
        allocation.is_unknown, allocation.pending = False, None
    result = operation.compute()
    # Memory that nothing has written must not differ between two runs of a rank.
    return result.zero_() if "empty" in operator.name else result
