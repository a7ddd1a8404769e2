"""Says where a tensor would be. All are really on the CPU, so each storage carries its place."""

import enum
import threading
from typing import Any

import torch
from torch import Tensor

Device = torch.device
CPU = Device("cpu")
real_device = torch._C.TensorBase.device.__get__
_storage_of = torch._C.TensorBase.untyped_storage


class Place(enum.IntEnum):
    """A result has the greatest place of its inputs."""

    # PyTorch's C++ made it beside some tensor that we did not see. It passes for the GPU's until it meets another.
    UNKNOWN = 0
    HOST = 1
    GPU = 2


class Allocation:
    __slots__ = ("accesses", "index", "is_exposed", "is_pinned", "is_unknown", "journaled", "pending", "place")

    def __init__(self) -> None:
        self.place = Place.HOST
        self.index = 0  # the GPU's
        self.is_pinned = False
        self.accesses: Any = None  # the race detector's
        self.pending: Any = None  # the backlog's, or with shapes only the values that calls will bring
        self.journaled: Any = None  # the journal's
        self.is_exposed = False  # NumPy shares its memory, and reads that unseen
        self.is_unknown = False  # some of its values were never computed


class _Thread(threading.local):
    index = 0  # the current GPU's
    destination: torch.device | None = None  # where the `Tensor.to` that is running copies to
    is_exporting = False  # torch.export would make fake tensors for a GPU, which C++ cannot use


thread = _Thread()


def of_storage(storage: Any) -> Allocation:
    names = storage.__dict__
    allocation: Allocation | None = names.get("_allocation")
    if allocation is None:
        allocation = names["_allocation"] = Allocation()
    return allocation


def innermost(tensor: Tensor) -> Tensor:
    """Gives the plain tensor in a wrapper, such as a DTensor's shard."""
    while type(tensor) is not Tensor and hasattr(tensor, "__tensor_flatten__"):
        tensor = getattr(tensor, tensor.__tensor_flatten__()[0][0])
    return tensor


def of(tensor: Tensor) -> Allocation:
    try:
        storage = _storage_of(tensor)
        return storage.__dict__.get("_allocation") or of_storage(storage)
    except NotImplementedError:  # it is sparse, or functorch's
        allocation = Allocation()
        allocation.place, allocation.index = Place.UNKNOWN, thread.index
        return allocation


def is_on_gpu(tensor: Tensor) -> bool:
    return of(innermost(tensor)).place is not Place.HOST and real_device(tensor) == CPU


def device_of(tensor: Tensor) -> torch.device:
    real: torch.device = real_device(tensor)
    if real != CPU or thread.is_exporting:
        return real
    allocation = of(innermost(tensor))
    return CPU if allocation.place is Place.HOST else Device("cuda", allocation.index)


def parse_device(device: Any) -> torch.device:
    """Gives a GPU its index."""
    parsed = Device("cuda", device) if isinstance(device, int) else Device(device)
    return Device("cuda", thread.index) if parsed.type == "cuda" and parsed.index is None else parsed


def put(allocation: Allocation, device: torch.device) -> None:
    allocation.place = Place.GPU if device.type == "cuda" else Place.HOST
    allocation.index = device.index or 0
