"""Process groups that use communicators and streams as ProcessGroupNCCL does."""

import contextlib
import copy
import datetime
import os
import types
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor
from torch._C import _distributed_c10d as c10d

from . import memory, streams, transport
from .failures import refusal
from .imports import after_import
from .patching import Function, constant, replace_everywhere, wraps
from .source import source
from .transport import Call
from .work import Work

_TIMEOUT = datetime.timedelta(minutes=10)  # only shown; `exec` has its own


class Options:
    def __init__(self, is_high_priority_stream: bool = False) -> None:
        self.is_high_priority_stream = is_high_priority_stream
        self.config = types.SimpleNamespace()
        self.global_ranks_in_group: list[int] = []
        self.split_from: Backend | None = None
        self.group_name = ""
        self._timeout = _TIMEOUT


class Channel:
    """A communicator, with the stream that its asynchronous calls go to."""

    def __init__(self, name: str, description: str, ranks: Sequence[int], on_host: bool) -> None:
        self.communicator = transport.current.communicator(name, description, ranks, on_host)
        self.stream = streams.Stream()


def first_claim(store: Any, key: str, claim: str) -> str:
    """Gives what the first of a group's ranks to use the key has said."""
    with contextlib.suppress(dist.DistError):  # the store's rank has ended, which the mock will find
        return str(store.compare_set(key, "", claim).decode())
    return claim


class Backend:
    """What NCCL's and Gloo's backends share."""

    NAME = ""
    on_host = False
    supports_splitting = supports_coalescing = supports_tensor_alloc = supports_time_estimate = False
    Options = _Options = Options
    _set_sequence_number_for_group = _set_default_timeout = _add_ephemeral_timeout = staticmethod(constant(None))
    _group_start = _group_end = staticmethod(constant(None))

    def __init__(self, store: Any, rank: int, size: int, options: Any = None, timeout: Any = None) -> None:
        self.options = copy.copy(options) or Options()
        self._store, self._rank, self._size = store, rank, size
        self._gpus: set[int] = set()
        self.group: Any = None
        self.channels: dict[str, Channel] = {}
        self.is_eager = self.is_closed = False
        self.splits = 0
        self.batch: list[Call] | None = None
        self.batch_copies: list[tuple[Tensor, Tensor]] = []

    def name(self) -> str:
        return self.NAME

    def rank(self) -> int:
        return self._rank

    def size(self) -> int:
        return self._size

    @property
    def ranks(self) -> Sequence[int]:
        return self.options.global_ranks_in_group or range(self._size)

    def channel(self, suffix: str = "", members: Sequence[int] | None = None) -> Channel:
        if self.is_closed:
            raise dist.DistBackendError("The process group has been destroyed or aborted")
        if suffix not in self.channels:
            ranks = self.ranks if members is None else [self.ranks[member] for member in members]
            name = f"{self.group.group_name}{'/gloo' * self.on_host}{suffix}"
            self.channels[suffix] = Channel(name, self.group.group_desc, ranks, self.on_host)
        return self.channels[suffix]

    def use_gpu(self, index: int) -> None:
        """NCCL refuses a communicator that has two ranks on one GPU, and hangs if only one of them makes it."""
        if self.on_host or index in self._gpus:
            return
        self._gpus.add(index)
        rank = self.ranks[self._rank]
        node = os.environ.get("GROUP_RANK", rank // torch.cuda.device_count())
        visible = os.environ.get("CUDA_VISIBLE_DEVICES", "").replace(",", " ").split()
        gpu = visible[index] if index < len(visible) else index
        key = f"gpu {gpu} of node {node} in {self.group.group_name}"
        other, _, line = first_claim(self._store, key, f"{rank} {source()}").partition(" ")
        if other != str(rank):
            raise dist.DistBackendError(
                f"Duplicate GPU detected: rank {rank} and rank {other} (at {line}) both use cuda:{gpu}. "
                "Give each its own, with torch.cuda.set_device"
            )

    def use_gpus_of(self, calls: list[Call]) -> None:
        for allocation in map(memory.of, _tensors(calls)):
            if allocation.place is memory.Place.GPU:
                self.use_gpu(allocation.index)

    def launch(
        self,
        name: str,
        calls: list[Call],
        results: Sequence[Tensor],
        is_async: bool = True,
        copies: Sequence[tuple[Tensor, Tensor]] = (),
        channel: Channel | None = None,
    ) -> Work:
        """Enqueues the calls, and after them each copy to a first tensor from a second."""
        self.use_gpus_of(calls if name != "barrier" else [])  # a barrier chooses its GPU by the rank
        if self.batch is not None:
            self.batch += calls
            self.batch_copies += copies
            return Work(None, results)
        channel = channel or self.channel()
        stream = channel.stream if is_async or self.on_host else streams.thread.stream
        uses_gpu = not self.on_host or any(memory.of(t).place is memory.Place.GPU for t in _tensors(calls))
        if uses_gpu:
            streams.order(streams.current(), stream.stream_id)
        transport.current.launch(channel.communicator, stream.stream_id, calls, name)
        event = transport.current.record(stream.stream_id)
        if copies:
            if self.on_host:
                transport.current.synchronize_event(event)
            with stream, torch.no_grad():
                torch._foreach_copy_(*zip(*copies, strict=True))
            event = transport.current.record(stream.stream_id)
        blocks = self.on_host or name == "barrier" or os.environ.get("TORCH_NCCL_BLOCKING_WAIT") == "1"
        return Work(event, results, stream.stream_id, blocks)

    def exchange(self, call: Call, tensor: Tensor, tag: int) -> Work:
        raise NotImplementedError

    def split(self) -> None:
        """Every rank of the parent takes part in a split, whether or not it joins a child."""
        self.splits += 1
        transport.current.meet(f"split {self.splits} of {self.group.group_desc} ({self.group.group_name})", self.ranks)

    def close(self, aborts: bool) -> None:
        self.is_closed = True
        while self.channels:
            transport.current.destroy(self.channels.popitem()[1].communicator, aborts)


def _tensors(calls: list[Call]) -> Iterator[Tensor]:
    return (tensor for call in calls for tensor in (call.input, call.output) if tensor is not None)


class ProcessGroupNCCL(Backend):
    NAME = "nccl"
    supports_splitting = supports_coalescing = True
    NCCLConfig = types.SimpleNamespace

    def exchange(self, call: Call, tensor: Tensor, tag: int) -> Work:
        if self.batch is not None or self.is_eager:
            return self.launch(call.kind, [call], [tensor])
        pair = sorted({self._rank, call.peer})
        channel = self.channel(f"/{pair[0]}:{pair[-1]}", pair)
        return self.launch(call.kind, [call._replace(peer=pair.index(call.peer))], [tensor], channel=channel)

    def eager_connect_single_device(self, device: torch.device) -> None:
        self.is_eager = True
        self.use_gpu(memory.parse_device(device or "cuda").index)
        if self.options.split_from:
            self.options.split_from.split()
        self.channel()

    def perform_nocolor_split(self, device: torch.device) -> None:
        self.split()

    def comm_split_count(self) -> int:
        return self.splits

    def _is_initialized(self) -> bool:
        return "" in self.channels

    def abort(self) -> None:
        self.close(aborts=True)


class ProcessGroupGloo(Backend):
    """Gloo's calls go to the mock too, so that a hang between the two libraries is found."""

    NAME = "gloo"
    on_host = True

    def exchange(self, call: Call, tensor: Tensor, tag: int) -> Work:
        # Each direction and tag makes progress by itself.
        pair = (self._rank, call.peer) if call.kind == "send" else (call.peer, self._rank)
        channel = self.channel(f"/{pair[0]}>{pair[1]}#{tag}", pair)
        return self.launch(call.kind, [call._replace(peer=pair.index(call.peer))], [tensor], channel=channel)


class _Unused(Backend):
    """PyTorch's `fake` backend, which trainers give to the axes of a mesh that they do not communicate on."""

    NAME = "fake"
    channel = exchange = staticmethod(refusal("a collective on the backend fake"))


_backends: "weakref.WeakKeyDictionary[Any, dict[str, Backend]]" = weakref.WeakKeyDictionary()


def backend_for(group: Any, device_type: str) -> Backend:
    backend = _backends.get(group, {}).get(device_type)
    if backend is None:
        raise RuntimeError(f"No backend type associated with device type {device_type}")
    return backend


def backend_of(group: Any, tensor: Tensor) -> Backend:
    place = memory.of(tensor).place
    is_host = place is memory.Place.HOST or (place is memory.Place.UNKNOWN and "cuda" not in _backends.get(group, {}))
    return backend_for(group, "cpu" if is_host else "cuda")


def _barrier(group: Any, opts: Any = None, **_: Any) -> Work:
    backends = _backends[group]
    device = opts.device.type if hasattr(opts, "device") and opts.device.type in backends else next(iter(backends))
    for index in getattr(opts, "device_ids", [])[:1]:
        backends[device].use_gpu(index)
    token = torch.zeros(1, device="cpu" if backends[device].on_host else "cuda")
    return backends[device].launch("barrier", [Call("all_reduce", token, token)], [], getattr(opts, "asyncOp", True))


def _start_coalescing(group: Any, device: torch.device) -> None:
    backend_for(group, device.type).batch = []


def _end_coalescing(group: Any, device: torch.device) -> Work:
    backend = backend_for(group, device.type)
    calls, copies, backend.batch, backend.batch_copies = backend.batch, backend.batch_copies, None, []
    return backend.launch("", calls, [], copies=copies) if calls else Work(None, [])


def _split(parent: Any, ranks: list[int], *, group_name: str, group_desc: str | None = None, **options: Any) -> Any:
    backend_for(parent, "cuda").split()
    if parent.rank() not in ranks:
        return None
    store = dist.PrefixStore(f"{group_name}/", parent.get_group_store())
    group = dist.ProcessGroup(store, ranks.index(parent.rank()), len(ranks))
    group._set_default_backend(group.BackendType.NCCL)
    wanted = [device.type for device in options.get("device_types") or parent._device_types]
    for device in wanted:
        outer = backend_for(parent, device)
        backend = type(outer)(store, group.rank(), group.size())
        backend.options.global_ranks_in_group = [outer.ranks[rank] for rank in ranks]
        group._register_backend(memory.Device(device), getattr(group.BackendType, outer.NAME.upper()), backend)
    group._set_group_name(group_name)
    group._set_group_desc(group_desc or "undefined")
    group._get_backend(memory.Device("cuda")).eager_connect_single_device(parent.bound_device_id)
    return group


def _close(group: Any, aborts: bool) -> None:
    for backend in _backends.get(group, {}).values():
        backend.close(aborts)


def install() -> None:
    group_class: Any = dist.ProcessGroup

    @wraps(group_class, "_register_backend")
    def _(original: Function, group: Any, device: torch.device, kind: Any, backend: Any = None) -> None:
        if isinstance(backend, c10d.FakeProcessGroup) and dist.is_initialized():
            backend = _Unused(None, group.rank(), group.size())
        if not isinstance(backend, Backend):
            refusal(f"the backend {backend.name()}")()
        if not dist.is_initialized():
            transport.current.attach(group.rank(), group.size())
        backend.group = weakref.proxy(group)
        _backends.setdefault(group, {})[device.type] = backend
        # C++ keeps a group's name in its backend, and looks for that under the tensors' real device.
        placeholder = c10d.FakeProcessGroup._create_internal(group.rank(), group.size())
        original(group, memory.CPU, kind, placeholder)

    methods = {
        "_get_backend": lambda group, device: backend_for(group, device.type),
        "_device_types": property(lambda group: [memory.Device(device) for device in _backends.get(group, ())]),
        "_start_coalescing": _start_coalescing,
        "_end_coalescing": _end_coalescing,
        "barrier": _barrier,
        "monitored_barrier": lambda group, *args, **kwargs: _barrier(group).wait() and None,
        "split_group": _split,
        "shutdown": lambda group: _close(group, aborts=False),
        "abort": lambda group: _close(group, aborts=True),
        "set_timeout": constant(None),
    }
    for name, method in methods.items():
        setattr(group_class, name, method)

    classes = {"ProcessGroupNCCL": ProcessGroupNCCL, "ProcessGroupGloo": ProcessGroupGloo}
    replace_everywhere(dist.distributed_c10d, classes)
    vars(dist).update(classes)
    vars(c10d).update(classes, _dump_nccl_trace=c10d._dump_fr_trace, _dump_nccl_trace_json=c10d._dump_fr_trace_json)
    vars(dist.distributed_c10d).update(
        _NCCL_AVAILABLE=True,
        default_pg_nccl_timeout=_TIMEOUT,
        # The mock compares all that TORCH_DISTRIBUTED_DEBUG=DETAIL would.
        _create_process_group_wrapper=lambda wrapped_pg, **_: wrapped_pg,
    )
    vars(dist.rpc).update(init_rpc=refusal("torch.distributed.rpc"))
    symmetric = dict.fromkeys(("empty", "rendezvous", "get_symm_mem_workspace"), refusal("symmetric memory"))
    after_import("torch.distributed._symmetric_memory", lambda module: vars(module).update(symmetric))
