"""Sees every operator: gives its result a place, makes the waits that a GPU's host makes, and runs it."""

import functools
import re
import threading
import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch._C import DispatchKey
from torch.utils._python_dispatch import TorchDispatchMode

from . import collectives, generators, memory, streams, transport
from .failures import refuse
from .memory import CPU, Place
from .patching import Function, wraps

aten = torch.ops.aten
_FAKE = torch._C._TorchDispatchModeKey.FAKE

_IGNORES_VALUES = re.compile(r"new_\w+|\w+_like|is_same_size|is_pinned|is_set_to|_has_\w+|sym_\w+")
_NEEDS_ONE_DEVICE = re.compile(
    r"(add|b|badd)?b?mm|convolution|embedding|native_\w+_norm|cat|stack|gather"
    r"|nll_loss(2d)?_forward|(mse|smooth_l1|huber)_loss|binary_cross_entropy(_with_logits)?"
)
_NO_CPU_KERNEL = re.compile(
    r"from the '\w*CPU' backend|not implemented for '|(not|n't) support\w* .*\bCPU", re.IGNORECASE
)


def _decomposition(function: Any) -> DispatchKey | None:
    """Gives the kernel to call, if the operators that it calls are to be seen in the place of this one."""
    name = function.name()

    def has_kernel(key: DispatchKey) -> Any:
        return torch._C._dispatch_has_kernel(name) and torch._C._dispatch_has_kernel_for_dispatch_key(name, key)

    def has_python_kernel(key: DispatchKey) -> bool:
        return f"{name.replace('::', '/')}/{key.name}" in torch.library._impls

    keys = [DispatchKey.CPU, DispatchKey.CompositeExplicitAutograd]
    if has_kernel(DispatchKey.CompositeImplicitAutograd) and not has_kernel(DispatchKey.CPU):
        return DispatchKey.CompositeImplicitAutograd  # inference mode leaves these whole
    if function.namespace in ("_c10d_functional", "_dtensor"):
        return next(filter(has_kernel, keys), None)
    if function.namespace != "aten" and not has_kernel(DispatchKey.CPU):
        keys.append(DispatchKey.CUDA)
    return next(filter(has_python_kernel, keys), None)


class Operator:
    """What the schema says of one overload."""

    def __init__(self, function: Any) -> None:
        tags = function.tags
        self.function = function
        self.call = function._op if type(function) is torch._ops.OpOverload else function
        self.name: str = function._opname
        self.full_name: str = function.name()
        self.is_view = function.is_view or torch.Tag.inplace_view in tags or self.name == "_unsafe_view"
        self.reads_values = not _IGNORES_VALUES.fullmatch(self.name)
        self.needs_one_device = torch.Tag.pointwise in tags or bool(_NEEDS_ONE_DEVICE.fullmatch(self.name))
        self.is_random = torch.Tag.nondeterministic_seeded in tags
        self.gives_a_number = torch.Tag.data_dependent_output in tags
        self.gives_host_a_value = self.gives_a_number or torch.Tag.dynamic_output_shape in tags
        self.written = [
            (position, argument.name)
            for position, argument in enumerate(function._schema.arguments)
            if argument.alias_info and argument.alias_info.is_write
        ]
        self.collective = collectives.BY_NAME.get(self.name) if function.namespace == "c10d" else None
        self.decomposition = None if self.collective else _decomposition(function)


seen: dict[int, Operator] = {}  # by the overload's id, since Python computes its hash slowly


def look_up(function: Any) -> Operator:
    return seen.get(id(function)) or seen.setdefault(id(function), Operator(function))


def tensors_in(values: Iterable[Any]) -> list[Tensor]:
    found = []
    for value in values:
        kind = type(value)
        if kind is list or kind is tuple:
            if value and type(value[0]) is not int:
                found += tensors_in(value)
        elif kind is Tensor or issubclass(kind, Tensor):
            found.append(value)
    return found


class Operation(NamedTuple):
    """One call of an operator."""

    operator: Operator
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    inputs: list[Tensor]  # all tensors among the arguments

    def written(self) -> list[Tensor]:
        args, kwargs = self.args, self.kwargs
        return tensors_in([args[at] if at < len(args) else kwargs.get(name) for at, name in self.operator.written])

    def compute(self) -> Any:
        try:
            return self.operator.call(*self.args, **self.kwargs)
        except RuntimeError as error:
            if _NO_CPU_KERNEL.search(str(error)):
                refuse(f"{self.operator.function}, which PyTorch lacks on the CPU ({str(error).split('. ')[0]})")
            raise


def _synchronizes(operation: Operation) -> bool:
    name = operation.operator.name
    if name == "index":
        return any(index.dtype in (torch.bool, torch.uint8) for index in operation.inputs[1:])
    return name != "repeat_interleave" or operation.kwargs.get("output_size") is None


def _place_of(inputs: list[Tensor]) -> tuple[Place, int]:
    place, index = Place.UNKNOWN, memory.thread.index
    only_host_scalars = bool(inputs)
    for tensor in inputs:
        allocation = memory.of(tensor)
        if allocation.place is Place.GPU:
            return Place.GPU, allocation.index
        if allocation.place is Place.UNKNOWN:
            only_host_scalars = False
        elif tensor.dim():
            place = Place.HOST
    return Place.HOST if only_host_scalars else place, index


def _check_one_device(operation: Operation, index: int) -> None:
    for tensor in operation.inputs:
        allocation = memory.of(tensor)
        is_on_host = allocation.place is Place.HOST and tensor.dim() and tensor.numel()
        if is_on_host or (allocation.place is Place.GPU and allocation.index != index):
            raise RuntimeError(
                f"Expected all tensors to be on the same device, but {operation.operator.name} got cuda:{index} "
                f"and {memory.device_of(tensor)}"
            )


def _copy_across(operation: Operation, host: memory.Allocation | None, is_async: bool, to_gpu: bool) -> Any:
    """Copies between the host and a GPU. Without `host`, the copy allocates that side."""
    stream = streams.current()
    if not is_async or not (to_gpu or host is None or host.is_pinned):
        transport.current.synchronize(stream)
        return transport.current.run(transport.HOST, operation)
    if to_gpu and host and not host.is_pinned:
        # CUDA has read pageable memory by the time that it returns.
        *others, pageable = operation.inputs
        staged = dispatch(aten.clone.default, (pageable,), {})
        args = (*others, staged, *operation.args[len(operation.inputs) :])
        operation = operation._replace(args=args, inputs=[*others, staged])
    return transport.current.run(stream, operation)


def _with_mode(function: Function, /, *args: Any, **kwargs: Any) -> Any:
    """Calls a function so that its operators are seen."""
    torch._C._push_on_torch_dispatch_stack(_MODE)
    try:
        with torch._C._SetExcludeDispatchKeyGuard(DispatchKey.Python, False):
            return function(*args, **kwargs)
    finally:
        torch._C._pop_torch_dispatch_stack(None)


def dispatch(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    operator = look_up(function)
    if operator.decomposition is not None:
        return _with_mode(function._op_dk, operator.decomposition, *args, **kwargs)
    if operator.is_view:
        return operator.call(*args, **kwargs)
    if operator.collective:
        return _with_mode(operator.collective, *args, **kwargs)

    inputs = tensors_in(args)
    destination = None
    is_pinned = False
    if kwargs:
        inputs += tensors_in(kwargs.values())
        device = kwargs.get("device")
        # Python's factories always give `pin_memory`. Those in C++ copy the device of some tensor, which is the CPU.
        if device is not None and (device.type == "cuda" or kwargs.get("pin_memory") is not None):
            destination = memory.parse_device(device)
            if device.type == "cuda":
                kwargs["device"] = CPU
        if kwargs.get("pin_memory"):
            is_pinned, kwargs["pin_memory"] = True, False
    if torch._C._get_dispatch_mode(_FAKE):
        return operator.call(*args, **kwargs)
    operation = Operation(operator, args, kwargs, inputs)
    place, index = origin, _ = _place_of(inputs)
    is_move = function is aten._to_copy.default
    if is_move:
        destination = memory.thread.destination or destination
    if destination:
        place, index = Place.GPU if destination.type == "cuda" else Place.HOST, destination.index or 0

    if is_move and (origin is Place.HOST) != (place is Place.HOST):
        is_async, to_gpu = kwargs.get("non_blocking", False), origin is Place.HOST
        result = _copy_across(operation, memory.of(args[0]) if to_gpu else None, is_async, to_gpu)
        is_pinned = is_async and not to_gpu
    elif function is aten.copy_.default and {memory.of(t).place for t in inputs} == {Place.HOST, Place.GPU}:
        to_gpu = memory.of(args[0]).place is Place.GPU
        return _copy_across(operation, memory.of(args[to_gpu]), len(args) > 2 and args[2], to_gpu)
    else:
        stream = transport.HOST if place is Place.HOST else streams.current()
        # A backward pass takes its devices from the forward pass, which has been checked.
        is_mixable = place is Place.GPU and operator.needs_one_device and len(inputs) > 1
        if is_mixable and torch._C._current_graph_task_id() == -1:
            _check_one_device(operation, index)
        if operator.gives_host_a_value and stream != transport.HOST and _synchronizes(operation):
            transport.current.synchronize(stream)
        if operator.is_random and stream != transport.HOST:
            with generators.drawing_on_gpu():
                result = transport.current.run(stream, operation)
        else:
            result = transport.current.run(stream, operation)

    if operator.written:
        for tensor in operation.written():
            allocation = memory.of(tensor)
            if allocation.place is Place.UNKNOWN and place is not Place.UNKNOWN:
                allocation.place, allocation.index, allocation.accesses = place, index, None
    for tensor in (result,) if type(result) is Tensor else tensors_in((result,)):
        if not (operator.written and id(tensor) in map(id, inputs)):
            allocation = memory.of(tensor)
            allocation.place, allocation.index, allocation.is_pinned = place, index, is_pinned
    return result


class _Mode(TorchDispatchMode):
    supports_higher_order_operators = True

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # nothing is compiled, and skipping would import the compiler

    def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if not isinstance(function, torch._ops.OpOverload):
            refuse(f"the higher-order operator {function.name()}")
        for kind in types:
            if kind.__torch_dispatch__ is not Tensor.__torch_dispatch__ and not torch._C._get_dispatch_mode(_FAKE):
                return NotImplemented  # a subclass such as DTensor comes back with plain tensors
        return dispatch(function, args, kwargs or {})


_MODE = _Mode()
_library = torch.library.Library("c10d", "IMPL")


def install() -> None:
    # PyTorch asks this before every operator, and nobody registers a rule for our mode.
    registry: Any = torch._library.simple_registry
    find = registry.find_torch_dispatch_rule
    registry.find_torch_dispatch_rule = lambda function, kind: None if kind is _Mode else find(function, kind)

    torch._C._push_on_torch_dispatch_stack(_MODE)
    wraps(threading.Thread, "_bootstrap_inner")(_with_mode)
    # These serve where PyTorch has turned the mode off.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for name, function in collectives.BY_NAME.items():
            _library.impl(name, functools.partial(_with_mode, function), "CPU")
