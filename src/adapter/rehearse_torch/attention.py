"""Attention over DTensors, whose sharding rules and context parallelism know only the GPU's operator."""

from typing import Any

import torch
from torch import Tensor

from . import memory
from .imports import after_import
from .patching import Function, constant, wraps

aten = torch.ops.aten
_library = torch.library.Library("aten", "IMPL")


def _forward(
    query: Tensor, key: Tensor, value: Tensor, dropout: float = 0, is_causal: bool = False, *_: Any, **options: Any
) -> Any:
    output, sums = aten._scaled_dot_product_flash_attention_for_cpu(query, key, value, dropout, is_causal, **options)
    seed, offset = query.new_empty(2, dtype=torch.uint64), query.new_empty((), dtype=torch.uint64)
    return output, sums, None, None, query.size(2), key.size(2), seed, offset, query.new_empty(0)


def _backward(*args: Any, **options: Any) -> Any:
    tensors, dropout_and_causal = args[:6], args[10:12]
    return aten._scaled_dot_product_flash_attention_for_cpu_backward(*tensors, *dropout_and_causal, **options)


def _attend(
    original: Function,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    **options: Any,
) -> Any:
    if not hasattr(query, "device_mesh") or not memory.is_on_gpu(query):
        return original(query, key, value, attn_mask, dropout_p, is_causal, **options)
    if attn_mask is not None or dropout_p or query.dim() != 4 or query.size(3) != value.size(3):
        torch.backends.cuda.enable_flash_sdp(False)
        try:
            return original(query, key, value, attn_mask, dropout_p, is_causal, **options)
        finally:
            torch.backends.cuda.enable_flash_sdp(True)
    if torch.is_autocast_enabled("cuda"):
        query, key, value = (tensor.to(torch.get_autocast_dtype("cuda")) for tensor in (query, key, value))
    return aten._scaled_dot_product_flash_attention(query, key, value, 0.0, is_causal, scale=options.get("scale"))[0]


def install() -> None:
    _library.impl("_scaled_dot_product_flash_attention", _forward, "CPU")
    _library.impl("_scaled_dot_product_flash_attention_backward", _backward, "CPU")
    wraps(torch.nn.functional, "scaled_dot_product_attention")(_attend)
    # The CPU has other kernels, so a choice among the GPU's could leave it none.
    after_import("torch.nn.attention", lambda module: setattr(module, "_sdpa_kernel", constant(None)))
