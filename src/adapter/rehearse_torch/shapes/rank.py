"""The transport of a rank that has no GPU and no peers. It gets their small values from the scheduler."""

import collections
import ctypes
import functools
import itertools
import os
import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, NoReturn

import torch
from torch import Tensor

from .. import memory
from ..operators import Operation
from ..source import source
from ..transport import Call, Report
from . import hollow, unknown
from .board import Answer, NoAnswer, Part, Post, Question

_MOST_EXCHANGED = 1 << 24  # bytes, of all ranks' parts of one call
_QUERIES_TO_FINISH = 3
_REDUCTIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "sum": lambda parts: parts.sum(0),
    "avg": lambda parts: (
        parts.mean(0) if parts.is_floating_point() else parts.sum(0).div(len(parts), rounding_mode="trunc")
    ),
    "prod": lambda parts: parts.prod(0),
    "max": lambda parts: parts.amax(0),
    "min": lambda parts: parts.amin(0),
}


class _Group(NamedTuple):
    name: Hashable
    ranks: Sequence[int]
    position: int


class Rank:
    def __init__(self) -> None:
        # The player sets these.
        self.ask: Callable[[Question], Answer]
        self.end: Callable[[Report, str, str], NoReturn]
        self.posts: list[Post] = []
        self.is_stuck = False  # some rank does not make a call whose values this one has asked for
        self._lock = threading.Lock()
        self._groups: list[_Group] = []
        self._turns: dict[Hashable, int] = collections.Counter()
        self._barriers: list[Question] = []
        self._exposed: list[Tensor] = []  # outputs that are read with no operator, so they cannot wait for one
        self._queries: dict[int, int] = collections.Counter()
        self._events = itertools.count()
        self._generation = 0

    def attach(self, rank: int, world_size: int) -> None:
        self._generation += 1
        if (str(rank), str(world_size)) != (os.environ["RANK"], os.environ["WORLD_SIZE"]):
            self.report("inconclusive", "the script does not take its rank and world size from RANK and WORLD_SIZE", "")

    def communicator(self, name: str, description: str, ranks: Sequence[int], on_host: bool) -> int:
        identity = (self._generation, name, hash(tuple(ranks)))
        self._groups.append(_Group(identity, ranks, ranks.index(int(os.environ["RANK"]))))
        return len(self._groups) - 1

    def launch(self, communicator: int, stream: int, calls: Sequence[Call], name: str) -> None:
        with self._lock, torch._C._DisableTorchDispatch():
            group = self._groups[communicator]
            # All inputs are read before any output is written.
            posted = [self._post(group, call) for call in calls]
            for call, (question, part) in zip(calls, posted, strict=True):
                if name == "barrier" and question:
                    self._barriers.append(question._replace(is_float=False))
                elif call.output is not None and call.output.numel():
                    self._expect_output(group, call, question, part)

    def _post(self, group: _Group, call: Call) -> tuple[Question | None, Part]:
        """Gives what to ask for the output, which is None if that is too large, and this rank's part."""
        tensor = call.output if call.input is None else call.input
        assert tensor is not None
        ends = {"send": (group.position, call.peer), "recv": (call.peer, group.position)}.get(call.kind)
        is_one_way = bool(ends) or call.kind == "broadcast"
        sequence = (group.name, ends, call.kind == "recv")  # a rank may send to itself
        self._turns[sequence] += 1
        key = (group.name, ends, self._turns[sequence])
        signature = (ends or (call.kind, call.op, call.peer), str(tensor.dtype), tensor.numel())
        ranks = [group.ranks[call.peer]] if is_one_way else group.ranks
        if not hollow.is_small(tensor, is_random=True) or tensor.nbytes * len(ranks) > _MOST_EXCHANGED:
            return None, Part(signature, None)
        gives = call.kind != "recv" and (call.kind != "broadcast" or call.peer == group.position)
        is_known = gives and hollow.is_known(tensor)
        factored = tensor * call.factor if is_known and call.factor is not None else tensor
        part = Part(signature, ctypes.string_at(factored.data_ptr(), factored.nbytes) if is_known else None)
        if gives:
            self.posts.append(Post(key, part, is_one_way))
        return Question(key, ranks, None if is_one_way else part, tensor.is_floating_point()), part

    def _expect_output(self, group: _Group, call: Call, question: Question | None, part: Part) -> None:
        output = call.output
        assert output is not None
        is_root = call.peer == group.position
        if call.kind == "reduce" and not is_root:
            return
        if (
            call.kind == "broadcast"
            and is_root
            and call.input is not None
            and call.input.data_ptr() == output.data_ptr()
        ):
            return
        allocation = memory.of(output)
        if question is None or (question.guess and part.data is None):
            hollow.forget(output)
            return
        # The function must not hold the tensor, whose allocation holds it.
        place = (int(output.storage_offset()) * output.element_size(), output.nbytes)
        bare = call._replace(input=None, output=None)
        fill = functools.partial(self._fill, group, bare, output.dtype, place, question, part.signature)
        allocation.pending = [*(allocation.pending or ()), fill]
        if allocation.is_exposed:
            self._exposed.append(output)

    def _fill(
        self,
        group: _Group,
        call: Call,
        dtype: torch.dtype,
        place: tuple[int, int],
        question: Question,
        signature: Hashable,
        tensor: Tensor,
    ) -> None:
        answer = self.ask(question)
        allocation, storage = memory.of(tensor), tensor.untyped_storage()
        if isinstance(answer, NoAnswer) or any(part.signature != signature or part.data is None for part in answer):
            differs = not isinstance(answer, NoAnswer) and any(part.signature != signature for part in answer)
            self.is_stuck |= differs or answer is NoAnswer.NEVER
            allocation.is_unknown = True
            return
        data = bytearray().join(part.data or b"" for part in answer)
        with torch._C._DisableTorchDispatch(), torch._C.DisableTorchFunction(), torch._C._DisableAutocast():
            values = torch.frombuffer(data, dtype=dtype).view(len(answer), -1)
            if call.kind in ("reduce_scatter", "all_to_all"):
                values = values.view(len(answer), len(answer), -1)[:, group.position]
            if "reduce" in call.kind:
                values = _REDUCTIONS[call.op](values).to(dtype)
            values = values.contiguous()
        offset, size = place
        assert values.nbytes == size
        if offset + size <= storage.nbytes():
            ctypes.memmove(storage.data_ptr() + offset, values.data_ptr(), size)
        allocation.is_unknown &= size < storage.nbytes()

    def run(self, stream: int, operation: Operation) -> Any:
        return hollow.run(stream, operation, lambda reason: self.report("inconclusive", reason, ""))

    def read(self, tensor: Tensor) -> None:
        if not hollow.is_known(tensor):
            unknown.hooks.doubt(unknown.STEERS)

    def release(self, storage: Any) -> None:
        allocation = memory.of_storage(storage)
        allocation.is_unknown, allocation.pending = True, None

    def record(self, stream: int) -> int:
        return next(self._events)

    def query(self, event: int) -> bool:
        """A host that looks once goes on, and one that keeps looking waits."""
        self._queries[event] += 1
        return self._queries[event] >= _QUERIES_TO_FINISH

    def synchronize_event(self, event: int) -> None:
        """A barrier really waits, since the files that ranks wrote before it are read after it."""
        while self._barriers:
            self.is_stuck |= self.ask(self._barriers.pop(0)) is NoAnswer.NEVER
        while self._exposed:
            self.read(self._exposed.pop())

    def report(self, kind: Report, message: str, line: str) -> None:
        self.end(kind, message, line or source())

    def _nothing(self, *_: Any) -> None:
        """The journal has noted it, and the engine judges it later."""

    arrive = meet = destroy = wait = expect = synchronize = leave = _nothing
