"""Replaces those of PyTorch's own functions that look at values, but make the same calls whatever they see."""

import ctypes
import math
import sys
from typing import Any

import torch
from torch import Tensor

from .. import memory, streams, transport
from ..patching import Function, wraps
from . import hollow


def install() -> None:
    # Only the CPU's kernel reads the indices on the host, to check them.
    @wraps(torch.nn.functional, "one_hot")
    def _(original: Function, tensor: Tensor, num_classes: int = -1) -> Any:
        if num_classes < 0 or hollow.is_known(tensor):
            return original(tensor, num_classes)
        return tensor.new_zeros((*tensor.shape, num_classes)).scatter_(-1, tensor.unsqueeze(-1), 1)

    # It would draw again until no value is out of range. Inverting the distribution needs one draw.
    @wraps(torch.nn.init, "_no_grad_trunc_normal_")
    def _(_: Function, tensor: Tensor, mean: float, std: float, a: float, b: float, generator: Any = None) -> Any:
        scale = std * math.sqrt(2)
        with torch.no_grad():
            tensor.uniform_(math.erf((a - mean) / scale), math.erf((b - mean) / scale), generator=generator)
            return tensor.erfinv_().mul_(scale).add_(mean).clamp_(a, b)

    # The answer only chooses a kernel.
    @wraps(torch.nn.modules.transformer, "_detect_is_causal_mask")
    def _(original: Function, mask: Tensor | None, is_causal: bool | None = None, size: int | None = None) -> Any:
        return original(mask, is_causal if mask is None or hollow.is_known(mask) else bool(is_causal), size)

    # Unless it is being captured, SyncBatchNorm reads the ranks' counts to leave out those with no samples.
    @wraps(torch.cuda, "is_current_stream_capturing")
    def _(original: Function) -> Any:
        if sys._getframe(2).f_globals.get("__name__") != "torch.nn.modules._functions":
            return original()
        transport.current.synchronize(streams.current())
        return True

    # It skips a step whose gradients overflowed, but the steps of these optimizers make no calls.
    @wraps(torch.amp.GradScaler, "_maybe_opt_step")
    def _(original: Function, scaler: Any, optimizer: Any, state: Any, *args: Any, **options: Any) -> Any:
        is_local = type(optimizer) in (torch.optim.SGD, torch.optim.Adam, torch.optim.AdamW)
        has_hooks = optimizer._optimizer_step_pre_hooks or optimizer._optimizer_step_post_hooks
        if not is_local or has_hooks or all(map(hollow.is_known, state["found_inf_per_device"].values())):
            return original(scaler, optimizer, state, *args, **options)
        transport.current.synchronize(streams.current())
        return optimizer.step(*args, **options)

    # Pickles are padded in this way, and must not differ between two runs of a rank.
    @wraps(Tensor, "resize_")
    def _(original: Function, tensor: Tensor, *args: Any, **options: Any) -> Any:
        storage = tensor.untyped_storage()
        before = storage.nbytes()
        result = original(tensor, *args, **options)
        if storage.nbytes() > before and memory.real_device(tensor) == memory.CPU:
            if hollow.is_small(tensor, is_random=False):
                ctypes.memset(storage.data_ptr() + before, 0, storage.nbytes() - before)
            else:
                hollow.forget(tensor)
        return result
