"""The handle of a collective, and its future. Waiting for either blocks a stream, and not the host."""

import functools
import threading
import weakref
from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from . import streams, transport
from .patching import Function, wraps

# C++ may wait for a work at any time, and keeps no Python object alive.
_works: list["Work"] = []


class _Thread(threading.local):
    waits_at_once = False  # DDP's C++ is about to wait for the future that it asks for
    reads_at_once = False  # DDP's C++ will copy the result to the host


_thread = _Thread()


class Work(dist.Work):
    def __init__(self, event: int | None, results: Sequence[Tensor], stream: int | None = None, blocks: bool = False):
        super().__init__()
        self.event, self.stream, self.blocks = event, stream, blocks
        self.results = [weakref.ref(tensor) for tensor in results]
        self.kept = results  # until they have been asked for
        _works.append(self)

    def wait(self, timeout: Any = None) -> bool:
        self.kept = ()
        if self.event is not None:
            if self.stream != streams.current():
                transport.current.wait(streams.current(), self.event)
            if self.blocks or timeout or _thread.reads_at_once:
                transport.current.synchronize_event(self.event)
            else:
                transport.current.expect(self.event)
        return True

    def synchronize(self) -> None:
        self.wait()

    block_current_stream = synchronize

    def is_completed(self) -> bool:
        return self.event is None or transport.current.query(self.event)

    def is_success(self) -> bool:
        return True

    def result(self) -> list[Tensor]:
        return [tensor for reference in self.results if (tensor := reference()) is not None]

    def get_future(self) -> Any:
        results, self.kept = self.result(), ()
        return Future(self, results)


class Future(torch.futures.Future):
    """As NCCL's, it is complete at once, and its callbacks run on a stream of their own."""

    callbacks = streams.Stream()

    def __init__(self, work: Work, value: Any) -> None:
        super().__init__()
        self.work = work
        self.set_result(value)
        # DDP waits for its futures in C++, where we cannot see it, at the end of the backward pass.
        if _thread.waits_at_once:
            work.wait()
        elif torch._C._current_graph_task_id() != -1:
            torch.autograd.Variable._execution_engine.queue_callback(work.wait)

    def wait(self) -> Any:
        self.work.wait()
        return self.value()

    def then(self, callback: Function) -> "Future":
        with self.callbacks:
            self.work.wait()
            value = callback(self)
            return Future(Work(transport.current.record(streams.current()), [], streams.current()), value)

    def add_done_callback(self, callback: Function) -> None:
        self.then(callback)


def _while_set(flag: str, original: Function, *args: Any) -> Any:
    setattr(_thread, flag, True)
    try:
        return original(*args)
    finally:
        setattr(_thread, flag, False)


def install() -> None:
    hooks = "_delay_all_reduce", "_run_comm_hook", "_run_allreduce_hook"
    wraps(dist.Reducer, *hooks)(functools.partial(_while_set, "waits_at_once"))
    wraps(dist.Reducer, "_rebuild_buckets")(functools.partial(_while_set, "reads_at_once"))
    wraps(dist, "_verify_params_across_processes")(functools.partial(_while_set, "reads_at_once"))

    # Lightning builds DDP on a stream that it never waits for, and counts on the start-up that follows to take longer.
    @wraps(torch.nn.parallel.DistributedDataParallel, "__init__")
    def _(original: Function, *args: Any, **kwargs: Any) -> None:
        original(*args, **kwargs)
        streams.order(streams.current(), transport.MAIN)

    @wraps(torch.futures, "wait_all", "collect_all")
    def _(original: Function, futures: list[Any]) -> Any:
        for future in futures:
            if isinstance(future, Future):
                future.wait()
        return original(futures)
