"""Lists a rank's calls, waits and kernels, for `exec` to make a scenario of: see src/import/journal/reader.h."""

import itertools
import os
import threading
from collections.abc import Sequence
from typing import Any, TextIO

import torch
from torch import Tensor

from . import groups, kernels, memory, streams, transport
from .operators import Operation, tensors_in
from .patching import Function, wraps
from .regions import regions_of
from .source import source
from .transport import HOST, MAIN, Call, Transport

_LINES_HELD = 4096


class _Storage:
    """Numbers a storage, and counts it among the GPU's memory while it lives."""

    __slots__ = ("journal", "number", "size")

    def __init__(self, journal: "Journal", size: int) -> None:
        self.journal, self.number, self.size = journal, next(journal.storages), size
        journal.in_use += size
        if journal.in_use > journal.peak:
            journal.peak = journal.in_use

    def __del__(self) -> None:
        self.journal.in_use -= self.size


def _runs(ranks: Sequence[int]) -> str:
    """Gives the first, the stride and the count of each run of ranks."""
    stride = ranks[1] - ranks[0] if len(ranks) > 1 else 1
    if stride > 0 and list(ranks) == list(range(ranks[0], ranks[-1] + 1, stride)):
        return f"{ranks[0]} {stride} {len(ranks)}"
    return " ".join(f"{rank} 0 1" for rank in ranks)


class Journal:
    """A transport that notes what it passes on to another. An entry is in the file before the rank blocks on it."""

    def __init__(self, inner: Transport, folder: str, suffix: str) -> None:
        self._inner, self._folder, self._suffix = inner, folder, suffix
        self.storages = itertools.count()
        self.in_use = self.peak = 0
        self.reset()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def reset(self) -> None:
        """A forked process has its parent's storages, but a journal of its own."""
        self.is_muted = False  # kernels are left out
        self._lock = threading.RLock()
        self._file: TextIO | None = None
        self._lines: list[str] = []
        self._synchronized: list[int | None] = []  # the stream of the last entry, if that is a sync
        self._texts = {"": 0}
        self._starts: dict[tuple[str, ...], str] = {}  # each line's word and the numbers of its texts
        self._text_numbers = itertools.count(1)
        self._streams = {MAIN: "main", HOST: "host"}
        self._groups: list[tuple[str, int]] = []  # each with its runs, and this rank's place
        self._communicators: dict[int, tuple[int, str]] = {}  # each with its group and description
        self._rank = self._generation = self._noted_peak = 0

    def _text(self, text: str) -> int:
        if text not in self._texts:
            with self._lock:
                self._lines.append("text " + " ".join(text.replace("\0", " ").splitlines()))
                self._texts[text] = next(self._text_numbers)
        return self._texts[text]

    def name_stream(self, stream: int, communicator: int | None = None) -> str:
        """A communicator's own stream is named after it."""
        if stream not in self._streams:
            name = "side" if communicator is None else f"comm_{self._communicators[communicator][1]}".rstrip("_")
            name = "".join(c if c.isascii() and c.isalnum() else "_" for c in name[:40])
            names = (f"{name}{number}" if number > 1 else name for number in itertools.count(1))
            self._streams[stream] = next(name for name in names if name not in self._streams.values())
        return self._streams[stream]

    def _line(self, word: str, stream: str, numbers: Sequence[object], name: str = "", kind: str = "") -> str:
        key = (word, source(), stream, name, kind)
        start = self._starts.get(key)
        if start is None:
            start = self._starts[key] = " ".join([word, *(str(self._text(text)) for text in key[1:])])
        return start + " %s" * len(numbers) % tuple(numbers)

    def _add(self, *lines: str) -> None:
        with self._lock:
            self._lines += lines
            self._synchronized = []
        if len(self._lines) > _LINES_HELD:
            self.flush()

    def flush(self) -> None:
        with self._lock:
            if self._file:
                if self.peak > self._noted_peak:
                    self._lines.append(f"memory {self.peak}")
                    self._noted_peak = self.peak
                self._file.write("\n".join([*self._lines, ""]))
                self._file.flush()
                self._lines.clear()

    def open(self, rank: int) -> None:
        if not self._file:
            path = os.path.join(self._folder, f"{rank}{self._suffix}")
            self._rank, self._file = rank, open(path, "w", encoding="utf-8", errors="replace")

    def remark(self, word: str, line: str, text: str) -> None:
        self._add(f"{word} {self._text(line)} {self._text(text)}")

    def end(self, world_size: int) -> None:
        self._add(f"end {world_size}")

    def attach(self, rank: int, world_size: int) -> None:
        self._inner.attach(rank, world_size)
        self._generation += 1
        self.open(rank)

    def _add_group(self, name: str, description: str, ranks: Sequence[int], on_host: bool) -> int:
        self._groups.append((_runs(ranks), ranks.index(self._rank)))
        runs, position = self._groups[-1]
        names = f"{self._text(f'{self._generation} {name}')} {self._text(description)}"
        self._lines.append(f"group {names} {int(on_host)} {position} {runs}")
        return len(self._groups) - 1

    def communicator(self, name: str, description: str, ranks: Sequence[int], on_host: bool) -> int:
        label = {"undefined": ""}.get(description, description)
        if name.removesuffix("/gloo").count("/"):
            label = f"{label}_pair".removeprefix("default_pg").lstrip("_")
        label = f"gloo_{label}".rstrip("_") if on_host else label
        group = self._add_group(name, label, ranks, on_host)
        if not on_host:
            self._add(self._line("acquire", "", [group]))
        self.flush()
        communicator = self._inner.communicator(name, description, ranks, on_host)
        self._communicators[communicator] = group, label.removeprefix("mesh_").replace("default_pg", "world")
        return communicator

    def meet(self, name: str, ranks: Sequence[int]) -> None:
        known = [runs for runs, _ in self._groups]
        group = known.index(_runs(ranks)) if _runs(ranks) in known else self._add_group("", "hosts", ranks, False)
        self._add(self._line("barrier", "", [group]))
        self.flush()
        self._inner.meet(name, ranks)

    def destroy(self, communicator: int, aborts: bool) -> None:
        if aborts:
            self._add(self._line("abort", "", [self._communicators[communicator][0]]))
        self.flush()
        self._inner.destroy(communicator, aborts)

    def count(self, tensor: Tensor, is_on_gpu: bool) -> None:
        allocation = memory.of(tensor)
        if allocation.journaled is None and tensor.layout is torch.strided and not tensor.is_nested:
            allocation.journaled = _Storage(self, tensor.untyped_storage().nbytes() * is_on_gpu)

    def _accesses(self, tensors: list[Tensor], is_written: bool) -> list[int]:
        numbers: list[int] = []
        for tensor in tensors:
            allocation = memory.of(tensor)
            if allocation.journaled is None:
                self.count(tensor, allocation.place is not memory.Place.HOST)
            if allocation.journaled and (size := tensor.nbytes):
                start = tensor.storage_offset() * tensor.itemsize
                if not tensor.is_contiguous():
                    # Slices with gaps may interleave, so only their first element counts.
                    [region] = regions_of([tensor], is_written)
                    size = region.end - start if region.end - start <= size else tensor.itemsize
                numbers += (allocation.journaled.number, start, start + size, int(is_written))
        return numbers

    def launch(self, communicator: int, stream: int, calls: Sequence[Call], name: str) -> None:
        group = self._communicators[communicator][0]
        lines: list[str] = []
        dummies: list[list[int]] = []
        for call in calls:
            is_root = call.peer == self._groups[group][1]
            read = tensors_in([call.input] if call.kind != "broadcast" or is_root else [])
            written = tensors_in([call.output] if call.kind != ("broadcast" if is_root else "reduce") else [])
            reads, writes = self._accesses(read, False), self._accesses(written, True)
            first, *_, last = tensors_in([call.input, call.output]) * 2
            sizes = (group, int(bool(lines)), call.peer, first.numel(), last.numel())
            accesses = writes if reads[:3] == writes[:3] and call.kind != "all_to_all" else reads + writes
            # PyTorch's pipelines connect by receiving several dummies at once into one element.
            if first.numel() == 1 and call.kind == "recv":
                accesses = [] if accesses in dummies else accesses
                dummies.append(accesses)
            place = self.name_stream(stream)
            lines.append(self._line(call.kind, place, (*sizes, *accesses), call.op, kernels.TYPES[first.dtype]))
        self._add(*lines)
        self.flush()
        self._inner.launch(communicator, stream, calls, name)

    def add_kernel(self, stream: int, kernel: kernels.Kernel, read: list[Tensor], written: list[Tensor]) -> None:
        accesses = self._accesses(read, False) + self._accesses(written, True)
        self._add(
            self._line(kernel.word, self.name_stream(stream), (*kernel.sizes, *accesses), kernel.name, kernel.type)
        )

    def _add_host_use(self, name: str, read: list[Tensor], written: list[Tensor]) -> None:
        """Only memory that a stream has used can be part of a race."""
        read = [tensor for tensor in read if memory.of(tensor).is_pinned]
        written = [tensor for tensor in written if memory.of(tensor).is_pinned]
        if read or written:
            self.add_kernel(HOST, kernels.Kernel("host", name, "", (0, 0)), read, written)

    def run(self, stream: int, operation: Operation) -> Any:
        result = self._inner.run(stream, operation)
        if self.is_muted:
            return result
        read = operation.inputs if operation.operator.reads_values else []
        written = operation.written() if operation.operator.written else []
        outputs = written or tensors_in([result])
        destination = memory.thread.destination
        if (destination.type == "cuda" if destination else stream != HOST) and not written:
            for output in outputs:
                self.count(output, not output.is_meta)
        if stream == HOST:
            self._add_host_use(operation.operator.name, read, written)
        elif outputs and not outputs[0].is_meta and (kernel := kernels.kernel_of(operation, outputs)):
            self.add_kernel(stream, kernel, read, outputs)
        return result

    def read(self, tensor: Tensor) -> None:
        self._add_host_use("read", [tensor], [])
        self._inner.read(tensor)

    def record(self, stream: int) -> int:
        event = self._inner.record(stream)
        self._add(self._line("record", self.name_stream(stream), [event]))
        return event

    def wait(self, stream: int, event: int) -> None:
        self._add(self._line("wait", self.name_stream(stream), [event]))
        self._inner.wait(stream, event)

    def _add_event_sync(self, event: int) -> None:
        """A scenario's host waits for an event through a stream that has no other work."""
        self._add(self._line("wait", "events", [event]), self._line("sync", "events", []))
        self.flush()

    def query(self, event: int) -> bool:
        has_come = self._inner.query(event)
        if has_come:
            self._add_event_sync(event)
        return has_come

    def synchronize_event(self, event: int) -> None:
        self._add_event_sync(event)
        self._inner.synchronize_event(event)

    def synchronize(self, stream: int | None) -> None:
        if self._synchronized != [stream]:
            self._add(self._line("sync", "" if stream is None else self.name_stream(stream), []))
            self.flush()
            self._synchronized = [stream]
        self._inner.synchronize(stream)

    def report(self, kind: transport.Report, message: str, source: str) -> None:
        self.flush()
        self._inner.report(kind, message, source)

    def leave(self) -> None:
        self.flush()
        self._inner.leave()


def _fuse_attention(journal: Journal) -> None:
    """Where the CPU computes attention step by step, as with dropout, a GPU still has one kernel each way."""

    class Start(torch.autograd.Function):
        @staticmethod
        def forward(context: Any, *inputs: Tensor) -> tuple[Tensor, ...]:
            return tuple(tensor.view_as(tensor) for tensor in inputs)

        @staticmethod
        def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, ...]:
            journal.is_muted = False
            return gradients

    class End(torch.autograd.Function):
        @staticmethod
        def forward(context: Any, output: Tensor, inputs: tuple[Tensor, ...], is_causal: bool) -> Tensor:
            context.save_for_backward(*(tensor.detach() for tensor in inputs))
            context.is_causal = is_causal
            return output.view_as(output)

        @staticmethod
        def backward(context: Any, *gradients: Tensor) -> Any:
            query, key, value = context.saved_tensors
            kernel = kernels.attention(query, key, value, context.is_causal, True)
            journal.add_kernel(streams.current(), kernel, [query, key, value, *gradients], [])
            journal.is_muted = True
            return gradients[0], None, None

    def attend(query: Tensor, key: Tensor, value: Tensor, *args: Any, **options: Any) -> Any:
        return query, key, value, options | dict(zip(("attn_mask", "dropout_p", "is_causal"), args, strict=False))

    @wraps(torch.nn.functional, "scaled_dot_product_attention")
    def _(original: Function, *args: Any, **kwargs: Any) -> Any:
        query, key, value, options = attend(*args, **kwargs)
        is_fused = query.dim() == 4 and query.shape[-1] == value.shape[-1] and not options.get("dropout_p")
        if is_fused or type(query) is not Tensor or query.is_nested or not memory.is_on_gpu(query):
            return original(*args, **kwargs)
        inputs = (query, key, value)
        if torch.is_autocast_enabled("cuda"):
            inputs = tuple(tensor.to(torch.get_autocast_dtype("cuda")) for tensor in inputs)
        is_causal = options.get("is_causal", False)
        journal.add_kernel(streams.current(), kernels.attention(*inputs, is_causal, False), list(inputs), [])
        journal.is_muted = True
        try:
            output = original(*Start.apply(*inputs), **options)
        finally:
            journal.is_muted = False
        journal.count(output, True)
        is_reached = any(tensor.requires_grad for tensor in inputs)
        return End.apply(output, inputs, is_causal) if is_reached else output


def install(folder: str, suffix: str = "") -> Journal:
    """Puts a journal around the current transport. A rank's file is named by its number and the suffix."""
    transport.current = journal = Journal(transport.current, folder, suffix)
    os.register_at_fork(after_in_child=journal.reset)
    _fuse_attention(journal)

    @wraps(groups.Channel, "__init__")
    def _(original: Function, channel: Any, *args: Any) -> None:
        original(channel, *args)
        journal.name_stream(channel.stream.stream_id, channel.communicator)

    # FSDP frees and allocates parameters in this way.
    @wraps(torch.UntypedStorage, "resize_")
    def _(original: Function, storage: Any, size: int) -> Any:
        allocation = memory.of_storage(storage)
        allocation.journaled = None
        allocation.journaled = _Storage(journal, size * (allocation.place is not memory.Place.HOST))
        return original(storage, size)

    return journal
