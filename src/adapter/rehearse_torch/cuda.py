"""torch.cuda and torch.accelerator for a node of H100s, with autocast and the compilers."""

import collections
import os
import types
from typing import Any

import torch

from . import memory, streams, transport
from .failures import refusal
from .imports import after_import
from .patching import Function, constant, replace_everywhere, wraps

_MEMORY = 80 << 30
_NODE = 8
_NOTHING = constant(None)


def device_count() -> int:
    devices = int(os.environ.get("REHEARSE_DEVICES") or _NODE)
    ranks = os.environ.get("LOCAL_WORLD_SIZE")
    return max(int(ranks), min(devices, _NODE)) if ranks else devices


def _exchange_device(index: int) -> int:
    if index < 0:
        return -1
    if index >= device_count():
        raise RuntimeError(f"CUDA error: invalid device ordinal {index}, with {device_count()} devices")
    previous, memory.thread.index = memory.thread.index, index
    return previous


def _properties(device: Any = None) -> Any:
    return types.SimpleNamespace(
        name="NVIDIA H100 80GB HBM3",
        gcnArchName="NVIDIA H100 80GB HBM3",
        major=9,
        minor=0,
        total_memory=_MEMORY,
        multi_processor_count=132,
        max_threads_per_multi_processor=2048,
        max_threads_per_block=1024,
        regs_per_multiprocessor=65536,
        shared_memory_per_block=48 << 10,
        shared_memory_per_block_optin=227 << 10,
        shared_memory_per_multiprocessor=228 << 10,
        L2_cache_size=50 << 20,
        warp_size=32,
        is_integrated=0,
        is_multi_gpu_board=0,
        pci_domain_id=0,
        pci_device_id=0,
        pci_bus_id=(index := memory.parse_device("cuda" if device is None else device).index),
        uuid=f"00000000-0000-0000-0000-{index:012x}",
    )


def _set_stream(stream: streams.Stream | None) -> None:
    streams.thread.stream = stream or streams.thread.stream


def _legacy_constructor(name: str) -> Any:
    """Stands for a type such as torch.cuda.FloatTensor."""
    on_host = getattr(torch, name)

    class Meta(type):
        def __call__(cls, *args: Any, device: Any = None) -> Any:
            return on_host(*args).cuda(device)

        def __instancecheck__(cls, tensor: Any) -> bool:
            return isinstance(tensor, on_host) and tensor.is_cuda

    return Meta(name, (), {"__module__": "torch.cuda", "dtype": on_host.dtype, "is_cuda": True})


def _install_devices() -> None:
    def statistics(*_: Any, **__: Any) -> dict[str, int]:
        return collections.defaultdict(int)

    allocator = {
        "memory_stats": statistics,
        "empty_cache": _NOTHING,
        "reset_peak_memory_stats": _NOTHING,
        "reset_accumulated_memory_stats": _NOTHING,
    }
    replace_everywhere(
        torch.cuda,
        {
            **allocator,
            **dict.fromkeys(("_lazy_init", "init", "ipc_collect", "set_per_process_memory_fraction"), _NOTHING),
            **dict.fromkeys(("utilization", "memory_usage", "device_memory_used", "temperature"), constant(0)),
            **dict.fromkeys(("power_draw", "clock_rate", "get_sync_debug_mode"), constant(0)),
            **dict.fromkeys(("is_available", "can_device_access_peer"), constant(True)),
            "_lazy_call": lambda function, **_: function(),
            "device_count": device_count,
            "current_device": lambda: memory.thread.index,
            "_exchange_device": _exchange_device,
            "_maybe_exchange_device": _exchange_device,
            "get_device_properties": _properties,
            "get_arch_list": constant(["sm_90"]),
            "get_allocator_backend": constant("native"),
            "mem_get_info": constant((_MEMORY, _MEMORY)),
            "memory_summary": constant(""),
            "memory_stats_as_nested_dict": constant({}),
            "set_sync_debug_mode": _NOTHING,
            "Stream": streams.Stream,
            "Event": streams.Event,
            "current_stream": lambda device=None: streams.thread.stream,
            "default_stream": constant(streams.DEFAULT),
            "set_stream": _set_stream,
            "synchronize": lambda device=None: transport.current.synchronize(None),
            "is_current_stream_capturing": constant(False),
            "cudart": constant(types.SimpleNamespace(cudaProfilerStart=constant(0), cudaProfilerStop=constant(0))),
            "check_error": _NOTHING,
        },
    )
    kinds = ("Float", "Double", "Half", "BFloat16", "Long", "Int", "Short", "Char", "Byte", "Bool")
    vars(torch.cuda).update({f"{kind}Tensor": _legacy_constructor(f"{kind}Tensor") for kind in kinds})

    @wraps(torch, "set_default_tensor_type")
    def _(original: Function, kind: Any) -> None:
        name = kind if isinstance(kind, str) else f"{kind.__module__}.{kind.__name__}"
        original(name.replace(".cuda", ""))
        torch.set_default_device("cuda" if ".cuda" in name else None)

    vars(torch.cuda.profiler).update(start=_NOTHING, stop=_NOTHING)
    vars(torch.cuda.memory).update(_record_memory_history=_NOTHING, _dump_snapshot=_NOTHING)
    vars(torch.cuda.nccl).update(version=constant((2, 28, 9)))
    vars(torch.cuda.nvtx).update(
        dict.fromkeys(("range_push", "range_pop", "range_start", "range_end", "mark"), constant(0))
    )
    vars(torch).update(Stream=streams.Stream, Event=streams.Event)
    replace_everywhere(torch.accelerator, {**allocator, "get_memory_info": constant((_MEMORY, _MEMORY))})

    def set_device(index: int) -> None:
        torch.cuda._initialized = True  # DeviceMesh chooses a GPU unless the script has
        _exchange_device(index)

    vars(torch._C).update(
        _cuda_setDevice=set_device,
        _cuda_getDevice=torch.cuda.current_device,
        _get_accelerator=constant(memory.Device("cuda")),
        _accelerator_getAccelerator=constant(memory.Device("cuda")),
        _accelerator_getDeviceIndex=torch.cuda.current_device,
        _accelerator_setDeviceIndex=set_device,
        _accelerator_exchangeDevice=_exchange_device,
        _accelerator_maybeExchangeDevice=_exchange_device,
        _accelerator_getStream=torch.cuda.current_stream,
        _accelerator_setStream=_set_stream,
        _accelerator_synchronizeDevice=torch.cuda.synchronize,
    )


def _install_autocast() -> None:
    """The CPU's autocast serves as the GPU's, and the other way round."""
    swapped = {"cuda": "cpu", "cpu": "cuda"}

    @wraps(torch, "is_autocast_enabled", "set_autocast_enabled", "get_autocast_dtype", "set_autocast_dtype")
    def _(original: Function, *args: Any, **kwargs: Any) -> Any:
        if not args or not isinstance(args[0], str):
            args = (kwargs.pop("device_type", "cuda"), *args)
        return original(swapped.get(args[0], args[0]), *args[1:], **kwargs)

    vars(torch).update(get_autocast_gpu_dtype=lambda: torch.get_autocast_dtype("cuda"))
    torch.set_autocast_dtype("cuda", torch.float16)
    torch.set_autocast_dtype("cpu", torch.bfloat16)


def _install_compilers() -> None:
    torch.jit._state.disable()

    @wraps(torch, "compile")
    def _(original: Function, model: Any = None, **_: Any) -> Any:
        torch.compiler.set_stance("force_eager")
        return original(model, backend="eager")

    @wraps(torch.export, "export")
    def _(original: Function, *args: Any, **kwargs: Any) -> Any:
        memory.thread.is_exporting = True
        try:
            return original(*args, **kwargs)
        finally:
            memory.thread.is_exporting = False

    torch.cuda.CUDAGraph.__new__ = refusal("CUDA graphs")
    after_import("triton.runtime.jit", lambda jit: setattr(jit.JITFunction, "run", refusal("a Triton kernel")))
    after_import("triton.runtime.autotuner", lambda tuner: setattr(tuner.Autotuner, "run", refusal("a Triton kernel")))


def install() -> None:
    @wraps(torch.autograd.profiler.profile, "__init__")
    def _(original: Function, *args: Any, **kwargs: Any) -> None:
        kwargs.pop("use_cuda", None)
        original(*args, **{**kwargs, "use_cpu": True, "use_device": None})

    _install_devices()
    _install_autocast()
    _install_compilers()
