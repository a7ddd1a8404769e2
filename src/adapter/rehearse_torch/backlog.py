"""Work whose values are not there yet: NCCL's calls in flight, and the operators that a host ran ahead of."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from . import memory
from .operators import Operation, tensors_in
from .regions import Region, conflict


@dataclasses.dataclass(eq=False)
class Step:
    action: Callable[[], None] | None  # None once it is done
    tensors: list[Tensor]  # all that the action uses, as aliases that nobody else has
    regions: list[Region]
    after: list["Step"]
    event: int | None = None  # the action may run once this has come, and the steps in `after` are done


@contextlib.contextmanager
def _plainly() -> Iterator[None]:
    """Autocast and autograd have already seen an operator that runs late."""
    with torch._C._DisableTorchDispatch(), torch._C.DisableTorchFunction(), torch._C._DisableAutocast():
        with torch._C._AutoDispatchBelowADInplaceOrView():
            yield


class Backlog:
    def __init__(self) -> None:
        self.steps: dict[Step, None] = {}  # oldest first

    def add(self, step: Step) -> Step:
        self.steps[step] = None
        for region in step.regions:
            region.allocation.pending = region.allocation.pending or {}
            region.allocation.pending.setdefault(step, []).append(region)
        return step

    def before(self, regions: list[Region]) -> list[Step]:
        """Gives the steps that must be done before the regions are used."""
        return [
            step
            for region in regions
            if region.allocation.pending
            for step, others in region.allocation.pending.items()
            if any(conflict(region, other) for other in others)
        ]

    def finish(self, steps: list[Step], has_come: Callable[[int], bool]) -> bool:
        """Does the steps and all that they follow, up to the first event that has not come."""
        stack = steps[::-1]
        while stack:
            step = stack[-1]
            if earlier := next((other for other in step.after if other.action), None):
                stack.append(earlier)
            elif step.action and step.event is not None and not has_come(step.event):
                return False
            else:
                self._do(stack.pop())
        return True

    def finish_ready(self, has_come: Callable[[int], bool]) -> None:
        for step in list(self.steps):
            if not any(other.action for other in step.after):
                self.finish([step], has_come)

    def move_out(self, storage: Any) -> None:
        """Gives the steps that use a storage a copy of it, so that the program may free it."""
        allocation = memory.of_storage(storage)
        if allocation.pending:
            with _plainly():
                copy = torch.UntypedStorage(storage.nbytes()).copy_(storage)
                for step in allocation.pending:
                    for tensor in step.tensors:
                        if memory.of(tensor) is allocation:
                            tensor.set_(copy, tensor.storage_offset(), tensor.shape, tensor.stride())
            allocation.pending.clear()

    def _do(self, step: Step) -> None:
        action, step.action = step.action, None
        if action:
            del self.steps[step]
            for region in step.regions:
                region.allocation.pending.pop(step, None)
            step.tensors, step.regions, step.after = [], [], []
            with _plainly():
                action()


def postpone(operation: Operation) -> tuple[Any, Callable[[], None], list[Tensor]]:
    """Gives a result of the right shapes, the function that fills it, and the tensors that this uses."""
    with _plainly():
        originals = {}

        def to_meta(tensor: Tensor) -> Tensor:
            meta = torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device="meta")
            originals[id(meta)] = tensor
            return meta

        def allocate(meta: Tensor) -> Tensor:
            if (original := originals.get(id(meta))) is not None:
                return original if original.shape == meta.shape else original.resize_(meta.shape)
            return torch.empty_strided(meta.shape, meta.stride(), dtype=meta.dtype, device=memory.CPU)

        args, kwargs = tree_map_only(Tensor, to_meta, (operation.args, operation.kwargs))
        if "device" in kwargs:
            kwargs["device"] = memory.Device("meta")
        result = tree_map_only(Tensor, allocate, operation.operator.function(*args, **kwargs))
        # The program may change a tensor's shape in place before the operator runs.
        args, kwargs, targets = tree_map_only(Tensor, Tensor.detach, (operation.args, operation.kwargs, result))

    def fill() -> None:
        computed = operation._replace(args=args, kwargs=kwargs).compute()
        pairs = zip(targets, computed, strict=True) if isinstance(targets, (tuple, list)) else [(targets, computed)]
        for target, value in pairs:
            for one, other in zip(tensors_in([target]), tensors_in([value]), strict=False):
                if one.data_ptr() != other.data_ptr():
                    (one if one.shape == other.shape else one.resize_(other.shape)).copy_(other)

    return result, fill, tensors_in([*args, *kwargs.values(), targets])
