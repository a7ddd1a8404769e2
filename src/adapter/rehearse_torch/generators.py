"""Random numbers. A GPU draws from the CPU's generator, as the job would over Gloo, until it is seeded apart."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch

from . import memory
from .imports import after_import
from .patching import constant, replace_everywhere, with_constructor

_Generator = torch.Generator
_host = torch.default_generator


class _GpuGenerator(torch.Generator):
    @property
    def device(self) -> torch.device:
        return memory.parse_device("cuda")


class _DefaultGenerator:
    active = _host

    def __getattr__(self, name: str) -> Any:
        return getattr(self.active, name)

    def manual_seed(self, seed: int) -> torch.Generator:
        self.active = _Generator().manual_seed(seed)
        if torch.equal(self.active.get_state(), _host.get_state()):
            self.active = _host
        return self.active


_gpu = _DefaultGenerator()


@contextlib.contextmanager
def drawing_on_gpu() -> Iterator[None]:
    if _gpu.active is _host:
        yield
        return
    saved = _host.get_state()
    _host.set_state(_gpu.active.get_state())
    try:
        yield
    finally:
        _gpu.active.set_state(_host.get_state())
        _host.set_state(saved)


def _seed_all(seed: int) -> torch.Generator:
    _gpu.active = _host
    return _host.manual_seed(int(seed))


def _make(device: Any = "cpu") -> torch.Generator:
    return _GpuGenerator() if memory.parse_device(device).type == "cuda" else _Generator(device)


def _leave_out_offsets(module: Any) -> None:
    """DTensor moves the offset of a GPU's generator for each shard, and the CPU's has none."""
    tracker = module.OffsetBasedRNGTracker
    tracker.distribute_region_enabled = property(constant(False), constant(None))
    tracker._distribute_region = constant(contextlib.nullcontext())
    tracker._get_device_state = lambda _: torch.zeros(16, dtype=torch.uint8, device="cuda")
    tracker._set_device_state = constant(None)


class _EveryDevice:
    def __getitem__(self, index: int) -> _DefaultGenerator:
        return _gpu


def install() -> None:
    replace_everywhere(torch.random, {"manual_seed": _seed_all})
    vars(torch).update(Generator=with_constructor(_Generator, _make))
    vars(torch.cuda).update(default_generators=_EveryDevice())
    after_import("torch.distributed.tensor._random", _leave_out_offsets)
