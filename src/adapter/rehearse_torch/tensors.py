"""Makes tensors say that they are on a GPU, and move there and back."""

from typing import Any

import torch
from torch import Tensor
from torch.utils._device import DeviceContext, _device_constructors

from . import memory, streams, transport
from .memory import CPU, Place, device_of, parse_device
from .patching import Function, constant, with_constructor, wraps

_to: Function = Tensor.to
_parse_to: Function = torch._C._nn._parse_to

_LIKE = [f"{name}_like" for name in ("empty", "zeros", "ones", "full", "rand", "randn", "randint")]
_NEW = [f"new_{name}" for name in ("empty", "empty_strided", "zeros", "ones", "full")]


def _parse_move(*args: Any, **kwargs: Any) -> Any:
    if args and isinstance(args[0], Tensor):
        args = (device_of(args[0]), args[0].dtype, *args[1:])
    elif args and type(args[0]) is int:
        args = (parse_device(args[0]), *args[1:])
    elif type(kwargs.get("device")) is int:
        kwargs["device"] = parse_device(kwargs["device"])
    return _parse_to(*args, **kwargs)


def _move(tensor: Tensor, *args: Any, copy: bool = False, **kwargs: Any) -> Any:
    if len(args) == 1 and type(args[0]) is torch.dtype:
        return _to(tensor, *args, copy=copy, **kwargs)
    if len(args) > 2 and type(args[-1]) is type(args[-2]) is bool:
        args, copy = args[:-1], args[-1]
    device, dtype, non_blocking, layout = _parse_move(*args, **kwargs)
    options = {"dtype": dtype, "non_blocking": non_blocking, "memory_format": layout or torch.preserve_format}
    origin = device_of(tensor)
    device = origin if device is None else parse_device(device)
    if device.type not in ("cpu", "cuda"):
        return _to(tensor, device, copy=copy, **options)
    device = device if device.type == "cuda" else CPU
    allocation = memory.of(memory.innermost(tensor))
    if allocation.place is Place.UNKNOWN and device.type == origin.type == "cuda":
        memory.put(allocation, origin := device)
    if device == origin:
        return _to(tensor, copy=copy, **options)
    outer, memory.thread.destination = memory.thread.destination, device
    try:
        moved = _to(tensor, CPU, copy=True, **options)
    finally:
        memory.thread.destination = outer
    if moved.grad_fn:
        moved.grad_fn.register_hook(lambda given, _: tuple(g if g is None else _move(g, origin) for g in given))
    return moved


def _cuda(tensor: Tensor, device: Any = None, non_blocking: bool = False, **kwargs: Any) -> Any:
    return _move(tensor, "cuda" if device is None else device, non_blocking=non_blocking, **kwargs)


def _pin(tensor: Tensor, device: Any = None) -> Tensor:
    if memory.of(tensor).is_pinned:
        return tensor
    pinned = tensor.clone()
    allocation = memory.of(memory.innermost(pinned))
    allocation.place, allocation.is_pinned = Place.HOST, True
    return pinned


def _before_reading(tensor: Tensor) -> None:
    if memory.is_on_gpu(tensor):
        transport.current.synchronize(streams.current())
    transport.current.read(memory.innermost(tensor))


def _default_device() -> Any:
    modes = torch.overrides._get_current_function_mode_stack()
    return next((mode.device for mode in reversed(modes) if isinstance(mode, DeviceContext)), None)


def _from_data(original: Function, data: Any, *args: Any, device: Any = None, **kwargs: Any) -> Any:
    device = _default_device() if device is None else device
    if device is not None and parse_device(device).type not in ("cpu", "cuda"):
        return original(data, *args, device=device, **kwargs)
    is_pinned, requires_grad = kwargs.pop("pin_memory", False), kwargs.pop("requires_grad", False)
    if isinstance(data, Tensor):
        made = original(data, *args, device=memory.real_device(data), **kwargs)
    else:
        _before_reading_items(data)
        made = original(data, *args, device=CPU, **kwargs)
    made = made if device is None else _move(made, device)
    made = _pin(made) if is_pinned else made
    return made.requires_grad_() if requires_grad else made


def _before_reading_items(data: Any) -> None:
    if isinstance(data, Tensor):
        _before_reading(data)
    elif isinstance(data, (list, tuple)) and data and not isinstance(data[0], (int, float)):
        for item in data:
            _before_reading_items(item)


def _install_factories() -> None:
    names = {function.__name__ for function in _device_constructors() if vars(torch).get(function.__name__) is function}
    from_data = {"tensor", "as_tensor", "asarray"}

    @wraps(torch, *names - from_data, *_LIKE, "normal")
    @wraps(Tensor, *_NEW)
    def _(original: Function, *args: Any, **kwargs: Any) -> Any:
        if type(kwargs.get("device")) is int:
            kwargs["device"] = parse_device(kwargs["device"])
        return original(*args, **kwargs)

    @wraps(torch, *from_data)
    def _(original: Function, *args: Any, **kwargs: Any) -> Any:
        return _from_data(original, *args or [kwargs.pop("data" if "data" in kwargs else "obj")], **kwargs)

    @wraps(Tensor, "new_tensor")
    def _(_: Function, tensor: Tensor, data: Any, dtype: Any = None, device: Any = None, **kwargs: Any) -> Any:
        return torch.tensor(
            data, dtype=dtype or tensor.dtype, device=tensor.device if device is None else device, **kwargs
        )

    @wraps(Tensor, "new")
    def _(original: Function, tensor: Tensor, *args: Any, **kwargs: Any) -> Any:
        return _move(original(tensor, *args), kwargs.get("device", tensor.device))

    make_wrapper: Function = Tensor._make_wrapper_subclass

    def make_wrapper_on_cpu(*args: Any, **kwargs: Any) -> Any:
        if kwargs.get("device") is not None and parse_device(kwargs["device"]).type == "cuda":
            kwargs["device"] = CPU
        return make_wrapper(*args, **kwargs)

    Tensor._make_wrapper_subclass = staticmethod(make_wrapper_on_cpu)

    def make_device(*args: Any, **kwargs: Any) -> torch.device:
        return parse_device(args[0]) if args and type(args[0]) is int else memory.Device(*args, **kwargs)

    if torch._C._accelerator_getAccelerator() is None:  # then C++ takes no number for a device
        vars(torch).update(device=with_constructor(memory.Device, make_device))


def _install_storages() -> None:
    def tag(storage: Any) -> str | None:
        allocation = memory.of_storage(storage)
        if storage.device != CPU or allocation.place is Place.HOST:
            return None
        with torch._C._DisableTorchDispatch():
            whole = torch.empty(0, dtype=torch.uint8, device=CPU).set_(storage)
        _before_reading(whole)
        return f"cuda:{allocation.index}"

    def restore(storage: Any, location: str) -> Any:
        if not location.startswith("cuda"):
            return None
        memory.put(memory.of_storage(storage), parse_device(location))
        return storage

    torch.serialization.register_package(0, tag, restore)

    @wraps(torch.UntypedStorage, "resize_")
    def _(original: Function, storage: Any, size: int) -> Any:
        if not size:
            transport.current.release(storage)
        return original(storage, size)

    @wraps(torch.UntypedStorage, "clone")
    def _(original: Function, storage: Any) -> Any:
        allocation = memory.of_storage(storage)
        if allocation.place is Place.HOST:
            return original(storage)
        return torch.empty(0, dtype=torch.uint8, device=CPU).set_(storage).clone().untyped_storage()


def install() -> None:
    _install_factories()
    _install_storages()
    torch._C._nn._parse_to = _parse_move
    methods = {
        "device": property(device_of),
        "is_cuda": property(memory.is_on_gpu),
        "is_cpu": property(lambda tensor: device_of(tensor) == CPU),
        "get_device": lambda tensor: device_of(tensor).index if memory.is_on_gpu(tensor) else -1,
        "to": _move,
        "cuda": _cuda,
        "cpu": lambda tensor, **kwargs: _move(tensor, CPU, **kwargs),
        "type_as": lambda tensor, other: _move(tensor, other),
        "pin_memory": _pin,
        "is_pinned": lambda tensor, device=None: memory.of(memory.innermost(tensor)).is_pinned,
        "record_stream": constant(None),
    }
    for name, method in methods.items():
        setattr(Tensor, name, method)

    @wraps(Tensor, "tolist", "__repr__", "__dlpack__")
    def _(original: Function, tensor: Tensor, **kwargs: Any) -> Any:
        _before_reading(tensor)
        return original(tensor, **kwargs)

    @wraps(Tensor, "numpy")
    def _(original: Function, tensor: Tensor, *, force: bool = False) -> Any:
        if memory.of(tensor).place is Place.GPU and not force:
            raise TypeError(f"can't convert {tensor.device} device type tensor to numpy. Use Tensor.cpu() first.")
        _before_reading(tensor)
        return original(tensor, force=force)

    @wraps(Tensor, "type")
    def _(original: Function, tensor: Tensor, dtype: Any = None, *args: Any, **kwargs: Any) -> Any:
        if dtype is None:
            return original(tensor).replace("torch.", "torch.cuda." if tensor.is_cuda else "torch.")
        if isinstance(dtype, torch.dtype):
            return original(tensor, dtype, *args, **kwargs)
        name = dtype if isinstance(dtype, str) else f"{dtype.__module__}.{dtype.__name__}"
        return _move(original(tensor, name.replace(".cuda", "")), "cuda" if ".cuda" in name else CPU)

    @wraps(torch._C, "_group_tensors_by_device_and_dtype")
    def _(original: Function, lists: Any, with_indices: bool = False) -> Any:
        devices = [device_of(tensor) for tensor in lists[0]]
        groups = {}
        for device in dict.fromkeys(devices):
            chosen = [at for at, other in enumerate(devices) if other == device]
            parts = [[tensors[at] for at in chosen] if tensors else [] for tensors in lists]
            for (_, dtype), (grouped, indices) in original(parts, with_indices).items():
                groups[device, dtype] = grouped, [chosen[at] for at in indices]
        return groups
