"""CUDA's streams and events, as PyTorch shows them."""

import itertools
import threading
import time
from typing import Any

from . import memory, transport

new_id = itertools.count(transport.MAIN + 1).__next__


class Event:
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.id: int | None = None
        self.device = memory.parse_device("cuda")
        self._time = 0.0

    def record(self, stream: "Stream | None" = None) -> None:
        self.id = transport.current.record(stream.stream_id if stream else current())
        self._time = time.perf_counter()

    def wait(self, stream: "Stream | None" = None) -> None:
        if self.id is not None:
            transport.current.wait(stream.stream_id if stream else current(), self.id)

    def query(self) -> bool:
        return self.id is None or transport.current.query(self.id)

    def synchronize(self) -> None:
        if self.id is not None:
            transport.current.synchronize_event(self.id)

    def elapsed_time(self, end: "Event") -> float:
        return (end._time - self._time) * 1000


class Stream:
    device_type = 1

    def __init__(self, device: Any = None, priority: int = 0, *, stream_id: int | None = None, **_: Any) -> None:
        self.stream_id = self.cuda_stream = self.native_handle = new_id() if stream_id is None else stream_id
        self.priority = priority
        self._outer: list[Stream] = []

    @property
    def device(self) -> memory.Device:
        return memory.parse_device("cuda")

    @property
    def device_index(self) -> int:
        return memory.thread.index

    @staticmethod
    def priority_range() -> tuple[int, int]:
        return 0, -3

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record(self)
        return event

    def wait_event(self, event: Event) -> None:
        event.wait(self)

    def wait_stream(self, stream: "Stream") -> None:
        order(stream.stream_id, self.stream_id)

    def query(self) -> bool:
        return self.record_event().query()

    def synchronize(self) -> None:
        transport.current.synchronize(self.stream_id)

    def is_capturing(self) -> bool:
        return False

    def __enter__(self) -> "Stream":
        self._outer.append(thread.stream)
        thread.stream = self
        return self

    def __exit__(self, *_: object) -> None:
        thread.stream = self._outer.pop()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and other.stream_id == self.stream_id

    def __hash__(self) -> int:
        return self.stream_id


DEFAULT = Stream(stream_id=transport.MAIN)


class _Thread(threading.local):
    stream = DEFAULT


thread = _Thread()


def current() -> int:
    return thread.stream.stream_id


def order(earlier: int, later: int) -> None:
    """Makes a stream wait for all that another has been given."""
    if earlier != later:
        transport.current.wait(later, transport.current.record(earlier))
