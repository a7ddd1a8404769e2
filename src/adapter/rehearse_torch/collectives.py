"""Turns each of c10d's operators into the NCCL calls that ProcessGroupNCCL makes for it."""

import threading
from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor
from torch._C import _distributed_c10d as c10d

from .failures import refusal, refuse
from .groups import Backend, backend_of
from .patching import Function
from .transport import Call

_OPS = {0: "sum", 1: "avg", 2: "prod", 3: "min", 4: "max", 8: "sum"}  # by ReduceOp's numbers
_PREMUL_SUM = 8
_REDUCIBLE = {torch.int8, torch.uint8, torch.int32, torch.int64, torch.float16, torch.float32, torch.float64}
_REDUCIBLE |= {torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2, torch.uint32, torch.uint64}

_latest = threading.local()  # an operator is not given the factor of its PREMUL_SUM


def _flat(tensor: Tensor) -> Tensor:
    """Gives the elements in the order of memory, which is all that NCCL sees."""
    if tensor.layout is not torch.strided:
        refuse("a collective on a sparse tensor")
    if tensor.is_complex():
        tensor = torch.view_as_real(tensor)
    if not tensor.is_contiguous():
        tensor = tensor.permute(sorted(range(tensor.dim()), key=tensor.stride, reverse=True))
        if not tensor.is_contiguous():
            raise ValueError("Tensors must be non-overlapping and dense")
    return tensor if tensor.dtype in _REDUCIBLE else tensor.view(-1).view(torch.uint8)


def _move(kind: str, input: Tensor | None, output: Tensor | None, peer: int = 0) -> Call:
    if input is not None and output is not None and input.dtype != output.dtype:
        raise TypeError("output tensor must have the same type as input tensor")
    return Call(kind, input if input is None else _flat(input), output if output is None else _flat(output), peer=peer)


def _reduce(kind: str, input: Tensor, output: Tensor, op: Any, root: int = 0) -> Call:
    number = op.op()
    if number not in _OPS:
        refuse("a bitwise reduction, which NCCL lacks")
    name = _OPS[number]
    if input.dtype is torch.bool:
        if name == "avg":
            raise TypeError("Cannot use ReduceOp.AVG with boolean inputs")
        name = "max" if name == "sum" else name
    elif input.dtype not in _REDUCIBLE and not input.is_complex():
        raise TypeError(f"Input tensor data type is not supported for NCCL process group: {input.dtype}")
    factor = float(_latest.op.__getstate__()[1]) if number == _PREMUL_SUM else None
    return _move(kind, input, output, root)._replace(op=name, factor=factor)


def _check_shares(whole: Tensor, share: Tensor, backend: Backend) -> None:
    if whole.numel() != share.numel() * backend.size():
        raise ValueError(f"a tensor of {whole.numel()} elements is not world_size times one of {share.numel()}")


def _backend(group: Any, tensor: Tensor) -> Backend:
    return backend_of(dist.ProcessGroup.unbox(group), tensor)


def _check_contiguous(group: Any, *tensors: Tensor) -> None:
    """NCCL's coalesced calls, sends and receives are less strict, as is Gloo."""
    layouts = (torch.contiguous_format, torch.channels_last, torch.channels_last_3d)
    for tensor in tensors:
        if tensor.layout is torch.strided and not any(tensor.is_contiguous(memory_format=each) for each in layouts):
            if not _backend(group, tensor).on_host:
                raise ValueError("Tensors must be contiguous")


def allreduce_coalesced_(tensors: list[Tensor], group: Any, op: Any, async_op: bool = True, timeout: int = -1) -> Any:
    calls = [_reduce("all_reduce", tensor, tensor, op) for tensor in tensors]
    return _backend(group, tensors[0]).launch("", calls, tensors, async_op).boxed()


def allreduce_(
    tensors: list[Tensor], group: Any, op: Any, sparse: Any, async_op: bool = True, timeout: int = -1
) -> Any:
    _check_contiguous(group, *tensors)
    return tensors, allreduce_coalesced_(tensors, group, op, async_op)


def broadcast_(tensors: list[Tensor], group: Any, root: int, _: int, async_op: bool = True, timeout: int = -1) -> Any:
    backend, [tensor] = _backend(group, tensors[0]), tensors
    _check_contiguous(group, tensor)
    call = _move("broadcast", tensor, tensor, root)
    return tensors, backend.launch("", [call], tensors, async_op).boxed()


def reduce_(
    tensors: list[Tensor], group: Any, op: Any, root: int, _: int, async_op: bool = True, timeout: int = -1
) -> Any:
    backend, [tensor] = _backend(group, tensors[0]), tensors
    _check_contiguous(group, tensor)
    return backend.launch("", [_reduce("reduce", tensor, tensor, op, root)], tensors, async_op).boxed()


def allgather_into_tensor_coalesced_(
    outputs: list[Tensor], inputs: list[Tensor], group: Any, async_op: bool = True
) -> Any:
    backend = _backend(group, inputs[0])
    calls = []
    for output, input in zip(outputs, inputs, strict=True):
        _check_shares(output, input, backend)
        calls.append(_move("all_gather", input, output))
    return backend.launch("", calls, outputs, async_op).boxed()


def _allgather_base_(output: Tensor, input: Tensor, group: Any, async_op: bool = True, timeout: int = -1) -> Any:
    _check_contiguous(group, input, output)
    return output, allgather_into_tensor_coalesced_([output], [input], group, async_op)


def _check_list(tensors: list[Tensor], backend: Backend) -> None:
    if len(tensors) != backend.size():
        raise ValueError(f"a list of {len(tensors)} tensors was given to a group of {backend.size()} ranks")


def allgather_(
    lists: list[list[Tensor]], inputs: list[Tensor], group: Any, async_op: bool = True, timeout: int = -1
) -> Any:
    backend, [outputs], [input] = _backend(group, inputs[0]), lists, inputs
    _check_list(outputs, backend)
    _check_contiguous(group, input)
    if any(output.shape != outputs[0].shape for output in outputs):
        calls = [_move("broadcast", input if at == backend.rank() else o, o, at) for at, o in enumerate(outputs)]
        return lists, backend.launch("all_gather", calls, outputs, async_op).boxed()
    whole = outputs[0].new_empty((len(outputs), *outputs[0].shape))
    _check_shares(whole, input, backend)
    call = _move("all_gather", input.contiguous(), whole)
    return lists, backend.launch("", [call], outputs, async_op, list(zip(outputs, whole, strict=True))).boxed()


def reduce_scatter_tensor_coalesced_(
    outputs: list[Tensor], inputs: list[Tensor], group: Any, op: Any, async_op: bool = True, timeout: int = -1
) -> Any:
    backend = _backend(group, inputs[0])
    calls = []
    for output, input in zip(outputs, inputs, strict=True):
        _check_shares(input, output, backend)
        calls.append(_reduce("reduce_scatter", input, output, op))
    return backend.launch("", calls, outputs, async_op).boxed()


def _reduce_scatter_base_(
    output: Tensor, input: Tensor, group: Any, op: Any, async_op: bool = True, timeout: int = -1
) -> Any:
    return output, reduce_scatter_tensor_coalesced_([output], [input], group, op, async_op)


def reduce_scatter_(
    outputs: list[Tensor], lists: list[list[Tensor]], group: Any, op: Any, async_op: bool = True, timeout: int = -1
) -> Any:
    backend, [inputs] = _backend(group, outputs[0]), lists
    _check_list(inputs, backend)
    if all(input.shape == inputs[0].shape for input in inputs):
        return outputs, reduce_scatter_tensor_coalesced_(outputs, [torch.stack(inputs)], group, op, async_op)
    calls = [_reduce("reduce", i, outputs[0] if at == backend.rank() else i, op, at) for at, i in enumerate(inputs)]
    return outputs, backend.launch("reduce_scatter", calls, outputs, async_op).boxed()


def _pairs(inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> list[Call]:
    sends = [_move("send", input, None, peer) for peer, input in enumerate(inputs)]
    return sends + [_move("recv", None, output, peer) for peer, output in enumerate(outputs)]


def alltoall_(outputs: list[Tensor], inputs: list[Tensor], group: Any, async_op: bool = True, timeout: int = -1) -> Any:
    backend = _backend(group, inputs[0])
    _check_list(inputs, backend)
    _check_list(outputs, backend)
    return outputs, backend.launch("all_to_all", _pairs(inputs, outputs), outputs, async_op).boxed()


def alltoall_base_(
    output: Tensor,
    input: Tensor,
    group: Any,
    receives: list[int],
    sends: list[int],
    async_op: bool = True,
    timeout: int = -1,
) -> Any:
    backend = _backend(group, input)

    def parts(tensor: Tensor, sizes: list[int]) -> Sequence[Tensor]:
        if not tensor.is_contiguous():
            raise ValueError("Tensors must be contiguous")
        sizes = sizes or [len(tensor) // backend.size()] * backend.size()
        if len(sizes) != backend.size() or sum(sizes) != len(tensor):
            raise RuntimeError(f"Split sizes {sizes} do not divide {len(tensor)} rows among {backend.size()} ranks")
        return list(tensor.split_with_sizes(sizes))

    if receives or sends or input.numel() != output.numel() or input.numel() % backend.size():
        calls = _pairs(parts(input, sends), parts(output, receives))
    else:
        calls = [_move("all_to_all", input, output)]
    return backend.launch("all_to_all_single", calls, [output], async_op).boxed()


def gather_(
    lists: list[list[Tensor]], inputs: list[Tensor], group: Any, root: int, async_op: bool = True, timeout: int = -1
) -> Any:
    backend = _backend(group, inputs[0])
    outputs = lists[0] if backend.rank() == root else []
    if backend.rank() == root:
        _check_list(outputs, backend)
    calls = [_move("send", inputs[0], None, root), *_pairs([], outputs)]
    return backend.launch("gather", calls, outputs, async_op).boxed()


def scatter_(
    outputs: list[Tensor], lists: list[list[Tensor]], group: Any, root: int, async_op: bool = True, timeout: int = -1
) -> Any:
    backend = _backend(group, outputs[0])
    inputs = lists[0] if backend.rank() == root else []
    if backend.rank() == root:
        _check_list(inputs, backend)
    calls = [*_pairs(inputs, []), _move("recv", None, outputs[0], root)]
    return outputs, backend.launch("scatter", calls, outputs, async_op).boxed()


def send(tensors: list[Tensor], group: Any, peer: int, tag: int) -> Any:
    return _backend(group, tensors[0]).exchange(_move("send", tensors[0], None, peer), tensors[0], tag).boxed()


def recv_(tensors: list[Tensor], group: Any, peer: int, tag: int) -> Any:
    return _backend(group, tensors[0]).exchange(_move("recv", None, tensors[0], peer), tensors[0], tag).boxed()


def barrier(tensor: Tensor, group: Any, *_: Any) -> Any:
    return dist.ProcessGroup.unbox(group).barrier().boxed()


BY_NAME: dict[str, Function] = {
    function.__name__: function
    for function in (
        *(allreduce_, allreduce_coalesced_, broadcast_, reduce_, gather_, scatter_, send, recv_, barrier),
        *(allgather_, _allgather_base_, allgather_into_tensor_coalesced_, alltoall_, alltoall_base_),
        *(reduce_scatter_, _reduce_scatter_base_, reduce_scatter_tensor_coalesced_),
    )
}
BY_NAME["recv_any_source_"] = refusal("a receive from any rank, which NCCL lacks")
BY_NAME["allgather_coalesced_"] = refusal("all_gather_coalesced, which NCCL lacks")


def install() -> None:
    def remembering(field: Any) -> property:
        def set_op(options: Any, op: Any) -> None:
            _latest.op = op
            field.__set__(options, op)

        return property(field.__get__, set_op)

    kinds: Any = (c10d.AllreduceOptions, c10d.ReduceOptions, c10d.ReduceScatterOptions, c10d.AllreduceCoalescedOptions)
    for kind in kinds:
        kind.reduceOp = remembering(kind.reduceOp)
