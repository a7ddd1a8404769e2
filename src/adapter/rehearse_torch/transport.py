"""What a rank asks of its GPU and of NCCL. All that lies above this reaches the mock through `current`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from torch import Tensor

if TYPE_CHECKING:
    from .operators import Operation

MAIN = 0  # the default stream; others count from 1
HOST = -1  # in place of a stream, for what the host does itself

Report = Literal["race", "error", "inconclusive"]


class Call(NamedTuple):
    """One of NCCL's calls. Its tensors are contiguous and of one type."""

    kind: str  # all_reduce, reduce, broadcast, all_gather, reduce_scatter, all_to_all, send or recv
    input: Tensor | None
    output: Tensor | None
    op: str = "sum"  # or prod, max, min, avg
    peer: int = 0  # or the root; a rank of the communicator
    factor: float | None = None  # each input of a sum is first multiplied by it


class Transport(Protocol):
    def arrive(self, rank: int, world_size: int) -> None:
        """Blocks until all ranks have come to make their store, where a missing one would go unseen."""

    def attach(self, rank: int, world_size: int) -> None:
        """Says which rank this process is, each time that a default process group is made."""

    def communicator(self, name: str, description: str, ranks: Sequence[int], on_host: bool) -> int:
        """Blocks until the ranks have given the same name. One `on_host` stands for Gloo, and does not block."""

    def meet(self, name: str, ranks: Sequence[int]) -> None:
        """Blocks until the ranks have given the same name, as a split does."""

    def destroy(self, communicator: int, aborts: bool) -> None: ...

    def launch(self, communicator: int, stream: int, calls: Sequence[Call], name: str) -> None:
        """Enqueues the calls as one group. The name is PyTorch's, such as `barrier`."""

    def run(self, stream: int, operation: Operation) -> Any:
        """Gives the result of an operator that is no view."""

    def read(self, tensor: Tensor) -> None:
        """Comes before the host reads a tensor with no operator. Its stream has been synchronized."""

    def release(self, storage: Any) -> None:
        """Comes before a storage is resized to nothing."""

    def record(self, stream: int) -> int:
        """Gives a new event, which is never recorded again."""

    def wait(self, stream: int, event: int) -> None: ...

    def expect(self, event: int) -> None:
        """Says that the values from before the event will be needed. A GPU's host does nothing."""

    def query(self, event: int) -> bool: ...

    def synchronize_event(self, event: int) -> None: ...

    def synchronize(self, stream: int | None) -> None:
        """Waits for a stream, or with None for all."""

    def report(self, kind: Report, message: str, source: str) -> None:
        """Does not return if the kind is `inconclusive`."""

    def leave(self) -> None:
        """Comes when the process ends without an exception."""


current: Transport
