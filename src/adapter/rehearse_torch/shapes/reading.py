"""Carries what is unknown from tensors to Python's numbers, texts and pickles, and back."""

import sys
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map

from .. import memory, streams, transport
from ..patching import Function, wraps
from . import hollow, unknown
from .unknown import UnknownNumber

_MOST_LISTED = 1 << 16
_TYPES = {bool: torch.bool, int: torch.int64, float: torch.float32}


def _is_unknown(value: Any) -> bool:
    """The host reads the value next, so it waits for it as it would on a GPU."""
    if not isinstance(value, Tensor) or value.is_meta:
        return unknown.is_unknown(value)
    tensor = memory.innermost(value.trigger_wait() if hasattr(value, "trigger_wait") else value)
    allocation = memory.of(tensor)
    if (allocation.is_unknown or allocation.pending) and memory.is_on_gpu(tensor):
        transport.current.synchronize(streams.current())
    return not hollow.is_known(tensor)


def _holds_unknown(data: Any) -> bool:
    if isinstance(data, (list, tuple)):
        return not set(map(type, data)) <= {int, float, bool} and any(map(_holds_unknown, data))
    return _is_unknown(data)


def _kind(value: Any) -> Any:
    if not isinstance(value, Tensor):
        return value.kind
    return bool if value.dtype is torch.bool else float if value.is_floating_point() or value.is_complex() else int


def _listed(shape: tuple[int, ...], kind: type) -> Any:
    return [_listed(shape[1:], kind) for _ in range(shape[0])] if shape else UnknownNumber(kind)


def _zero(value: Any) -> Any:
    """Gives what a constructor takes its type from."""
    if isinstance(value, Tensor):
        return torch.zeros((), dtype=value.dtype, device="cpu")
    return value.kind() if unknown.is_unknown(value) else value


def unknown_tensor(shape: tuple[int, ...], dtype: torch.dtype, device: str, requires_grad: bool) -> Tensor:
    """This stands for the values in a pickle."""
    tensor = torch.empty(shape, dtype=dtype, device=device)
    hollow.forget(tensor)
    return tensor.requires_grad_(requires_grad)


def _construct(constructor: Function, *args: Any, **options: Any) -> Any:
    if not args or isinstance(args[0], Tensor) or not _holds_unknown(args[0]):
        return constructor(*args, **options)
    zeros = tree_map(_zero, args[0])
    tensor = constructor(zeros, *args[1:], **options)
    hollow.forget(tensor)
    return tensor


def _with_unknown_scalars(_: type, function: Function, types: Any, args: Any = (), kwargs: Any = None) -> Any:
    def as_tensor(value: Any) -> Any:
        return unknown_tensor((), _TYPES[value.kind], "cpu", False) if unknown.is_unknown(value) else value

    args, kwargs = tree_map(as_tensor, (args, kwargs or {}))
    return function(*args, **kwargs)


def install() -> None:
    unknown.install()
    unknown.hooks.as_number = lambda value: (
        UnknownNumber(_kind(value)) if isinstance(value, Tensor) and _is_unknown(value) else value
    )
    UnknownNumber.__torch_function__ = classmethod(_with_unknown_scalars)  # type: ignore[attr-defined]

    @wraps(Tensor, "item")
    def _(original: Function, tensor: Tensor) -> Any:
        return UnknownNumber(_kind(tensor)) if tensor.numel() == 1 and _is_unknown(tensor) else original(tensor)

    @wraps(Tensor, "__float__", "__int__")
    def _(original: Function, tensor: Tensor) -> Any:
        if tensor.numel() != 1 or not _is_unknown(tensor):
            return original(tensor)
        integer = unknown.note_use(sys._getframe(2))
        return float("nan") if original.__name__ == "__float__" else integer

    @wraps(Tensor, "__repr__", "tolist", "numpy")
    def _(original: Function, tensor: Tensor, **options: Any) -> Any:
        is_refused = original.__name__ == "numpy" and tensor.is_cuda and not options.get("force")
        if is_refused or not _is_unknown(tensor):
            memory.of(tensor).is_exposed |= original.__name__ == "numpy" and not tensor.is_cuda
            return original(tensor, **options)
        if original.__name__ == "__repr__":
            return unknown.as_text(f"tensor(?, size={tuple(tensor.shape)})" if tensor.dim() else "tensor(?)")
        if tensor.numel() > _MOST_LISTED:
            transport.current.report("inconclusive", "a tensor that was never computed is read whole", "")
        listed = _listed(tuple(tensor.shape), _kind(tensor))
        return listed if original.__name__ == "tolist" else __import__("numpy").array(listed, dtype=object)

    # NumPy keeps a tensor of no dimensions as an object, which it then cannot work with.
    @wraps(Tensor, "__array__")
    def _(original: Function, tensor: Tensor, dtype: Any = None, **_: Any) -> Any:
        if tensor.dim() or tensor.is_cuda or not _is_unknown(tensor):
            return original(tensor, dtype)
        return sys.modules["numpy"].array(float(unknown.note_use(sys._getframe(2))), dtype)

    @wraps(torch, "from_numpy", "as_tensor", "asarray")
    def _(original: Function, *args: Any, **options: Any) -> Any:
        tensor = original(*args, **options)
        if args and hasattr(args[0], "__array_interface__"):
            memory.of(tensor).is_exposed |= args[0].__array_interface__["data"][0] == tensor.data_ptr()
        return tensor

    wraps(torch, "tensor", "as_tensor")(_construct)
    unknown.hooks.construct = _construct

    @wraps(torch, "full")
    def _(original: Function, *args: Any, **options: Any) -> Any:
        if len(args) < 2 or not _is_unknown(args[1]):
            return original(*args, **options)
        tensor = original(args[0], _kind(args[1])(), **options)
        hollow.forget(tensor)
        return tensor

    @wraps(Tensor, "__reduce_ex__")
    def _(original: Function, tensor: Tensor, protocol: int) -> Any:
        if type(tensor) is not Tensor or not _is_unknown(tensor):
            return original(tensor, protocol)
        return unknown_tensor, (tuple(tensor.shape), tensor.dtype, tensor.device.type, tensor.requires_grad)

    torch.serialization.add_safe_globals([unknown_tensor, unknown.unpickle])
