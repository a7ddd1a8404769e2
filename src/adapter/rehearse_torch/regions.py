"""The bytes that a tensor covers, and whether two uses of them conflict."""

from typing import NamedTuple

import torch
from torch import Tensor

from . import memory


class Region(NamedTuple):
    allocation: memory.Allocation
    is_written: bool
    start: int  # bytes, as are the next and `strides`
    end: int
    shape: tuple[int, ...]  # empty if there are no gaps; else its last is the bytes of an element
    strides: tuple[int, ...]


def regions_of(tensors: list[Tensor], is_written: bool) -> list[Region]:
    regions = []
    for tensor in tensors:
        if tensor.layout is torch.strided and not tensor.is_nested and (count := tensor.numel()):
            size = tensor.element_size()
            start = int(tensor.storage_offset()) * size
            span = count
            shape: tuple[int, ...] = ()
            strides: tuple[int, ...] = ()
            if not tensor.is_contiguous():
                span = 1 + sum((length - 1) * step for length, step in zip(tensor.shape, tensor.stride(), strict=True))
                shape, strides = (*tensor.shape, size), (*(step * size for step in tensor.stride()), 1)
            regions.append(Region(memory.of(tensor), is_written, start, start + span * size, shape, strides))
    return regions


def conflict(a: Region, b: Region) -> bool:
    """Takes two regions of one allocation."""
    if not (a.is_written or b.is_written) or a.end <= b.start or b.end <= a.start:
        return False
    if a.start == b.start or not (a.shape or b.shape):
        return True
    # Columns of one matrix interleave, so only marking the bytes can tell.
    with torch._C._DisableTorchDispatch():
        base = min(a.start, b.start)
        marks = torch.zeros(max(a.end, b.end) - base, dtype=torch.bool, device=memory.CPU)
        first, second = (
            marks.as_strided(r.shape or (r.end - r.start,), r.strides or (1,), r.start - base) for r in (a, b)
        )
        first.fill_(True)
        return bool(second.any())
