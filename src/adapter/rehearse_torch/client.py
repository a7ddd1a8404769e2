"""The transport with real values, over the library that connects a rank to `exec`.

A GPU's host runs ahead of a collective, but an operator on the CPU needs its values. So the host first makes a wait
that is never part of a diagnosis. If only running ahead can help, `exec` ends that wait, and operators go to the
backlog until the host really synchronizes.
"""

import ctypes
import functools
import io
import itertools
import os
import re
import sys
import threading
from collections.abc import Sequence
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p
from typing import Any

import torch
from torch import Tensor

from . import memory
from .backlog import Backlog, Step, postpone
from .failures import refuse
from .openmp import forget_openmp
from .operators import Operation, tensors_in
from .races import Clock, RaceDetector
from .regions import Region, regions_of
from .source import source
from .transport import HOST, MAIN, Call, Report

_TYPES = [torch.int8, torch.uint8, torch.int32, torch.uint32, torch.int64, torch.uint64, torch.float16, torch.float32]
_TYPES += [torch.float64, torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2]  # in NCCL's order, as are the next
_OPS = ["sum", "prod", "max", "min", "avg"]
_REPORTS = ["race", "error", "inconclusive"]
_NOT_READY = 600
_LAUNCH_QUEUE = 1024  # CUDA blocks a host that is this far ahead
_OWNER = "REHEARSE_RANK_PROCESS"  # a rank's children inherit RANK


def _locked(method: Any) -> Any:
    @functools.wraps(method)
    def locked(self: "Client", *args: Any) -> Any:
        with self._lock:
            return method(self, *args)

    return locked


class Client:
    def __init__(self) -> None:
        self._reset()
        os.register_at_fork(after_in_child=self._reset)
        if "RANK" in os.environ:
            os.environ.setdefault(_OWNER, str(os.getpid()))

    def _reset(self) -> None:
        self._library: Any = None
        self._lock: Any = threading.RLock()
        self._races = RaceDetector(self._report_race)
        self._backlog = Backlog()
        self._is_ahead = self._has_raced = False
        self._streams: dict[int, c_void_p] = {}  # those that may have work
        self._events: list[tuple[c_void_p | None, Clock]] = []
        self._communicators: list[tuple[c_void_p, int]] = []  # each with this process's rank in it
        self._gates: dict[int, Step] = {}
        self._gate_ids = itertools.count(1)
        self._rank = self._generation = 0

    def _call(self, name: str, *args: Any) -> bool:
        """Gives False for what is not ready."""
        status = getattr(self._library, f"rh_{name}")(*args)
        if status not in (0, _NOT_READY):
            reason = self._library.rh_ncclGetLastError(None).decode(errors="replace")
            raise torch.distributed.DistBackendError(f"{name} failed with code {status}: {reason}")
        return bool(status == 0)

    def _block(self, name: str, *args: Any) -> bool:
        """Makes a call that may wait, and lets the rank's other threads go on meanwhile."""
        state = self._lock._release_save()
        try:
            return self._call(name, *args)
        finally:
            self._lock._acquire_restore(state)

    def _annotate(self, name: str = "", line: str | None = None) -> str:
        line = source() if line is None else line
        self._library.rh_annotate(name.encode(), line.encode(errors="replace"))
        return line

    def _make(self, name: str, *args: Any) -> c_void_p:
        handle = c_void_p()
        self._call(name, byref(handle), *args)
        return handle

    def _stream(self, stream: int) -> c_void_p:
        if stream not in self._streams:
            self._streams[stream] = c_void_p() if stream == MAIN else self._make("cudaStreamCreateWithFlags", 1)
        return self._streams[stream]

    @_locked
    def arrive(self, rank: int, world_size: int) -> None:
        if not self._library:
            self._connect(rank, world_size)
            self._annotate()
            self._block("host_barrier", b"init_process_group", (c_int * world_size)(*range(world_size)), world_size)

    @_locked
    def attach(self, rank: int, world_size: int) -> None:
        self._generation += 1
        if not self._library:
            self._connect(rank, world_size)
        elif rank != self._rank:
            refuse("a process that changes its rank")

    def _connect(self, rank: int, world_size: int) -> None:
        forget_openmp(os.getpid())
        self._rank = rank
        self._library = ctypes.CDLL(os.environ["REHEARSE_CLIENT"])
        self._library.rh_ncclGetLastError.restype = ctypes.c_char_p
        self._call("attach", rank, world_size)
        self._on_gate = ctypes.CFUNCTYPE(None, c_uint64)(self._reach_gate)
        self._library.rh_on_gate(self._on_gate)
        if isinstance(sys.stdout, io.TextIOWrapper):  # `exec` may end the process at any call
            sys.stdout.reconfigure(line_buffering=True)

    def _attach_by_environment(self) -> bool:
        if not self._library and os.environ.get(_OWNER) == str(os.getpid()) and "WORLD_SIZE" in os.environ:
            self.attach(int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"]))
        return bool(self._library)

    def _name(self, name: str) -> bytes:
        """Groups are numbered anew after the default one is destroyed."""
        return (name if self._generation == 1 else f"{name} of init {self._generation}").encode()

    @_locked
    def communicator(self, name: str, description: str, ranks: Sequence[int], on_host: bool) -> int:
        self._annotate()
        handle = c_void_p()
        # PyTorch names a group by a count, from 0 for the default one, or else by a long hash.
        number = re.sub(r"^0\b/?|(?<=^\w{6})\w+", "", name)
        label = self._name(f"{'group' if description == 'undefined' else description} {number}".strip())
        function = "comm_join" if on_host else "comm_create"
        self._block(function, byref(handle), label, (c_int * len(ranks))(*ranks), len(ranks))
        self._communicators.append((handle, ranks.index(self._rank)))
        return len(self._communicators) - 1

    @_locked
    def meet(self, name: str, ranks: Sequence[int]) -> None:
        self._annotate()
        self._block("host_barrier", self._name(name), (c_int * len(ranks))(*ranks), len(ranks))

    @_locked
    def destroy(self, communicator: int, aborts: bool) -> None:
        self._annotate()
        self._block("ncclCommAbort" if aborts else "ncclCommDestroy", self._communicators[communicator][0])
        self._collect()

    def _enqueue(
        self, call: Call, sent: c_void_p | None, received: c_void_p | None, communicator: int, stream: int
    ) -> None:
        handle = self._communicators[communicator][0]
        tensor = call.output if call.kind in ("recv", "reduce_scatter") or call.input is None else call.input
        assert tensor is not None
        count, kind, op = tensor.numel(), _TYPES.index(tensor.dtype), c_int(_OPS.index(call.op))
        if call.kind == "all_to_all":
            size = c_int()
            self._call("ncclCommCount", handle, byref(size))
            count //= size.value
        if call.factor is not None:
            with torch._C._DisableTorchDispatch():
                factor = torch.full((), call.factor, dtype=tensor.dtype, device=memory.CPU)
            self._call("ncclRedOpCreatePreMulSum", byref(op), c_void_p(factor.data_ptr()), kind, 1, handle)
        function, buffers, options = {
            "all_reduce": ("AllReduce", (sent, received), (op,)),
            "reduce": ("Reduce", (sent, received), (op, call.peer)),
            "broadcast": ("Broadcast", (sent, received), (call.peer,)),
            "all_gather": ("AllGather", (sent, received), ()),
            "reduce_scatter": ("ReduceScatter", (sent, received), (op,)),
            "all_to_all": ("AlltoAll", (sent, received), ()),
            "send": ("Send", (sent,), (call.peer,)),
            "recv": ("Recv", (received,), (call.peer,)),
        }[call.kind]
        self._call(f"nccl{function}", *buffers, c_size_t(count), kind, *options, handle, self._stream(stream))

    @_locked
    def launch(self, communicator: int, stream: int, calls: Sequence[Call], name: str) -> None:
        # The mock sees only shared memory, so inputs are copied to that, and outputs from it.
        inputs: list[tuple[Tensor, c_void_p]] = []
        outputs: list[tuple[Tensor, c_void_p]] = []
        owned: list[c_void_p] = []

        def stage(tensor: Tensor | None, copies: list[tuple[Tensor, c_void_p]] | None) -> c_void_p | None:
            if tensor is None:
                return None
            owned.append(self._make("cudaMalloc", c_size_t(max(tensor.nbytes, 1))))
            if copies is not None:
                with torch._C._DisableTorchDispatch():
                    copies.append((tensor.detach(), owned[-1]))
            return owned[-1]

        def copy_in() -> None:
            for tensor, address in inputs:
                ctypes.memmove(address, tensor.data_ptr(), tensor.nbytes)

        def copy_out() -> None:
            for tensor, address in outputs:
                ctypes.memmove(tensor.data_ptr(), address, tensor.nbytes)
            for address in owned:
                self._call("free", address)

        buffers = []
        for call in calls:
            is_root = call.peer == self._communicators[communicator][1]
            is_read = call.kind != "broadcast" or is_root
            is_written = (
                is_root if call.kind == "reduce" else not (call.kind == "broadcast" and is_root and _is_in_place(call))
            )
            buffers.append(
                (stage(call.input, inputs if is_read else None), stage(call.output, outputs if is_written else None))
            )
        sources, targets = [tensor for tensor, _ in inputs], [tensor for tensor, _ in outputs]
        reads, writes = regions_of(sources, False), regions_of(targets, True)
        line = source()
        self._races.communicate(communicator, stream, reads + writes, name or calls[0].kind, line)
        earlier = self._unfinished_before(reads)
        self._annotate(name, line)
        if earlier:
            gate = next(self._gate_ids)

            def open_gate() -> None:
                copy_in()
                self._gates.pop(gate, None)
                self._call("open_gate", c_uint64(gate))

            self._gates[gate] = self._backlog.add(Step(open_gate, sources, reads, earlier))
            earlier = [self._gates[gate]]
            self._call("hold_stream", self._stream(stream), c_uint64(gate))
        else:
            copy_in()
        self._call("ncclGroupStart")
        try:
            for call, (sent, received) in zip(calls, buffers, strict=True):
                self._enqueue(call, sent, received, communicator, stream)
        finally:
            self._block("ncclGroupEnd")
        self._backlog.add(Step(copy_out, targets, writes, earlier + self._backlog.before(writes), self.record(stream)))

    @_locked
    def _reach_gate(self, gate: int) -> None:
        step = self._gates.pop(gate, None)
        try:
            if step and not self._backlog.finish([step], self._has_come) and not self._has_raced:
                refuse("a collective whose input's memory is still in use behind another")
        except Exception as error:  # C cannot pass it on
            self.report("error", f"raised {type(error).__name__}: {error}", source())

    def _has_come(self, event: int) -> bool:
        handle = self._events[event][0]
        return handle is None or self._call("cudaEventQuery", handle)

    def _await(self, event: int) -> bool:
        handle = self._events[event][0]
        if handle is None or self._is_ahead:
            return self._has_come(event)
        self._annotate()
        self._is_ahead = not self._block("await_event", handle)
        return not self._is_ahead

    def _await_for_good(self, event: int) -> bool:
        self._annotate()
        return self._block("cudaEventSynchronize", self._events[event][0])

    def _collect(self) -> None:
        self._is_ahead = False
        self._backlog.finish_ready(self._has_come)

    def _unfinished_before(self, regions: list[Region]) -> list[Step]:
        if not self._backlog.steps:
            return []
        steps = self._backlog.before(regions)
        return [] if self._backlog.finish(steps, self._await) else [step for step in steps if step.action]

    @_locked
    def run(self, stream: int, operation: Operation) -> Any:
        operator = operation.operator
        regions = regions_of(operation.inputs, False) if operator.reads_values else []
        if operator.written:
            regions += regions_of(operation.written(), True)
        earlier = self._unfinished_before(regions)
        if earlier and (
            stream == HOST
            or (operator.gives_host_a_value and operator.name != "index")
            or len(self._backlog.steps) > _LAUNCH_QUEUE
        ):
            self._races.use(stream, regions, operator.name, source())
            self._backlog.finish(earlier, self._await_for_good)
            earlier = []
        if earlier:
            try:
                result, fill, tensors = postpone(operation)
            except NotImplementedError:
                refuse(f"{operator.function} ahead of a collective that has not finished")
        else:
            result = operation.compute()
        if stream != HOST and "empty" not in operator.name:
            regions += regions_of(tensors_in([result]), True)
        if earlier:
            self._backlog.add(Step(fill, tensors, regions, earlier))
        if regions:
            self._races.use(stream, regions, operator.name, source())
        return result

    @_locked
    def read(self, tensor: Tensor) -> None:
        regions = regions_of([tensor], False)
        self._races.use(HOST, regions, "the script", source())
        self._backlog.finish(self._backlog.before(regions), self._await_for_good)

    @_locked
    def release(self, storage: Any) -> None:
        memory.of_storage(storage).accesses = None  # what it gets next is other memory
        self._backlog.move_out(storage)

    @_locked
    def record(self, stream: int) -> int:
        handle = None
        if stream in self._streams:
            handle = self._make("cudaEventCreateWithFlags", 2)
            self._annotate()
            self._call("cudaEventRecord", handle, self._streams[stream])
        self._events.append((handle, self._races.snapshot(stream)))
        return len(self._events) - 1

    @_locked
    def wait(self, stream: int, event: int) -> None:
        handle, clock = self._events[event]
        self._races.wait(stream, clock)
        if handle:
            self._annotate()
            self._call("cudaStreamWaitEvent", self._stream(stream), handle, 0)

    @_locked
    def expect(self, event: int) -> None:
        # C++ may read the values with no operator.
        if not self._is_ahead and self._await(event):
            self._collect()

    @_locked
    def query(self, event: int) -> bool:
        if not self._has_come(event):
            return False
        self._races.wait(HOST, self._events[event][1])
        self._collect()
        return True

    @_locked
    def synchronize_event(self, event: int) -> None:
        if self._events[event][0]:
            self._await_for_good(event)
        self._races.wait(HOST, self._events[event][1])
        self._collect()

    @_locked
    def synchronize(self, stream: int | None) -> None:
        if self._backlog.steps and (stream is None or stream in self._streams):
            self._annotate()
            if stream is None:
                self._block("cudaDeviceSynchronize")
            else:
                self._block("cudaStreamSynchronize", self._streams[stream])
            self._collect()
        self._races.synchronize(stream)

    def _report_race(self, message: str, line: str) -> None:
        self._has_raced = True
        self.report("race", message, line)

    @_locked
    def report(self, kind: Report, message: str, source: str) -> None:
        if not self._attach_by_environment() and kind == "inconclusive":
            self.attach(0, 1)
        if self._library:
            sys.stdout.flush()
            self._annotate("", source)
            self._call("report", _REPORTS.index(kind), message.encode(errors="replace")[:4000])

    @_locked
    def leave(self) -> None:
        # A rank that ends before it makes a process group is then known to be gone.
        if "TORCHELASTIC_RUN_ID" in os.environ:
            self._attach_by_environment()
        self.synchronize(None)


def _is_in_place(call: Call) -> bool:
    return call.input is not None and call.output is not None and call.input.data_ptr() == call.output.data_ptr()
