"""The operators of SyncBatchNorm, which PyTorch has only for GPUs."""

import torch
from torch import Tensor

_library = torch.library.Library("aten", "IMPL")


def _others(input: Tensor) -> list[int]:
    return [0, *range(2, input.dim())]


def _wide(input: Tensor) -> Tensor:
    return input.to(torch.promote_types(input.dtype, torch.float32))


def _spread(channels: Tensor, input: Tensor) -> Tensor:
    return channels.view(-1, *[1] * (input.dim() - 2))


def batch_norm_stats(input: Tensor, eps: float) -> tuple[Tensor, Tensor]:
    variance, mean = torch.var_mean(_wide(input), _others(input), correction=0)
    return mean, (variance + eps).rsqrt()


def batch_norm_gather_stats_with_counts(
    input: Tensor,
    means: Tensor,
    invstds: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    momentum: float,
    eps: float,
    counts: Tensor,
) -> tuple[Tensor, Tensor]:
    count = _wide(counts).sum()
    shares = counts[:, None] / count
    mean = (means * shares).sum(0)
    variance = ((invstds**-2 - eps + (means - mean) ** 2) * shares).sum(0)
    for running, value in (running_mean, mean), (running_var, variance * count / (count - 1)):
        if running is not None:
            running.lerp_(value.to(running.dtype), momentum)
    return mean, (variance + eps).rsqrt()


def batch_norm_elemt(
    input: Tensor, weight: Tensor | None, bias: Tensor | None, mean: Tensor, invstd: Tensor, eps: float
) -> Tensor:
    output = (input - _spread(mean, input)) * _spread(invstd if weight is None else invstd * weight, input)
    return (output if bias is None else output + _spread(bias, input)).to(input.dtype)


def batch_norm_backward_reduce(
    gradient: Tensor, input: Tensor, mean: Tensor, invstd: Tensor, *_: object
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    plain = _wide(gradient).sum(_others(input))
    centered = (gradient * (input - _spread(mean, input))).sum(_others(input))
    return plain, centered, centered * invstd, plain.clone()


def batch_norm_backward_elemt(
    gradient: Tensor,
    input: Tensor,
    mean: Tensor,
    invstd: Tensor,
    weight: Tensor | None,
    plain: Tensor,
    centered: Tensor,
    counts: Tensor,
) -> Tensor:
    count = counts.sum()
    slope = (input - _spread(mean, input)) * _spread(centered / count * invstd**2, input)
    scale = _spread(invstd if weight is None else invstd * weight, input)
    return ((gradient - _spread(plain / count, input) - slope) * scale).to(input.dtype)


def install() -> None:
    for name, function in globals().items():
        if name.startswith("batch_norm_") and not torch._C._dispatch_has_kernel_for_dispatch_key(
            f"aten::{name}", "CPU"
        ):
            _library.impl(name, function, "CPU")
