"""Says which kernel a GPU would run for an operator."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .operators import Operation

TYPES = {
    torch.bool: "pred",
    torch.uint8: "u8",
    torch.int8: "i8",
    torch.int32: "i32",
    torch.uint32: "u32",
    torch.int64: "i64",
    torch.uint64: "u64",
    torch.float8_e4m3fn: "f8e4m3",
    torch.float8_e5m2: "f8e5m2",
    torch.float16: "f16",
    torch.bfloat16: "bf16",
    torch.float32: "f32",
    torch.float64: "f64",
}

# Each product has the position of its first factor.
_PRODUCTS = {"mm": 0, "bmm": 0, "_scaled_mm": 0, "_int_mm": 0, "addmm": 1, "baddbmm": 1, "_addmm_activation": 1}
_ATTENTION = "_scaled_dot_product_flash_attention_for_cpu"
_GATHERS = {"embedding", "index", "index_select", "gather", "nll_loss_forward"}
_SCATTERS = {"index_put_", "index_add_", "index_copy_", "scatter_", "scatter_add_"}
OVERWRITES = {
    "copy_",
    "fill_",
    "zero_",
    "normal_",
    "uniform_",
    "random_",
    "bernoulli_",
    "_foreach_copy_",
    "_foreach_zero_",
}
HEAVY = {*_PRODUCTS, _ATTENTION, f"{_ATTENTION}_backward", "convolution", "convolution_backward", "_grouped_mm"}


class Kernel(NamedTuple):
    """Its word and sizes are those of the journal."""

    word: str
    name: str
    type: str
    sizes: Sequence[int]


def _type(tensor: Tensor, allows_tf32: bool) -> str:
    return "tf32" if allows_tf32 and tensor.dtype is torch.float32 else TYPES.get(tensor.dtype, "f32")


def _bytes(tensors: Sequence[Tensor]) -> int:
    """An expanded tensor is read once."""
    size = 0
    for tensor in tensors:
        if tensor.layout is torch.strided:
            size += tensor.nbytes if tensor.is_contiguous() else min(tensor.nbytes, tensor.untyped_storage().nbytes())
    return size


def attention(query: Tensor, key: Tensor, value: Tensor, is_causal: bool, is_backward: bool) -> Kernel:
    heads, kv_heads = math.prod(query.shape[-3:-2]), math.prod(key.shape[-3:-2])
    sizes = (math.prod(query.shape[:-3]), query.size(-2), key.size(-2), heads, kv_heads, query.size(-1), value.size(-1))
    return Kernel("attention", "", _type(query, False), (*sizes, int(is_causal), int(is_backward)))


def _heavy(operation: Operation, outputs: list[Tensor]) -> Kernel:
    name = operation.operator.name
    args: Any = operation.args
    kind = _type(args[_PRODUCTS.get(name, 0)], torch.backends.cuda.matmul.fp32_precision == "tf32")
    if name in _PRODUCTS:
        left, right = args[_PRODUCTS[name] :][:2]
        return Kernel("matmul", "", kind, (left.shape[-2], right.shape[-1], left.shape[-1], math.prod(left.shape[:-2])))
    if name == _ATTENTION:
        return attention(args[0], args[1], args[2], len(args) > 4 and args[4], False)
    if name.startswith(_ATTENTION):
        return attention(args[1], args[2], args[3], args[7], True)
    if name == "_grouped_mm":
        flops = 2 * args[0].numel() * args[1].shape[-1]
    elif name == "convolution":
        flops = 2 * (args[0] if args[6] else outputs[0]).numel() * math.prod(args[1].shape[1:])
    else:
        flops = 2 * args[1 if args[7] else 0].numel() * math.prod(args[2].shape[1:]) * sum(args[10][:2])
    kind = _type(args[0], name != "_grouped_mm")  # cuDNN allows TF32 by default
    return Kernel("compute", name, kind, (flops, _bytes(operation.inputs) + _bytes(outputs)))


def kernel_of(operation: Operation, outputs: list[Tensor]) -> Kernel | None:
    """The outputs include those that are written in place. Gives None if nothing is launched."""
    name = operation.operator.name
    if name in HEAVY:
        return _heavy(operation, outputs)
    if "empty" in name or not (size := _bytes(outputs)):
        return None
    if name in _GATHERS:
        size = 2 * size + _bytes(operation.inputs[1:])
    elif name in _SCATTERS:
        size = 3 * _bytes(operation.inputs[1:])
    elif name in OVERWRITES:
        size = _bytes(operation.inputs)
    elif operation.operator.reads_values:
        size += _bytes(operation.inputs)
    return Kernel("compute", name.strip("_"), "", (0, size))
