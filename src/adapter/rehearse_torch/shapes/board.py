"""The small values that ranks have given to their calls, for ranks that run at another time."""

import dataclasses
import enum
from collections.abc import Hashable, Sequence
from typing import NamedTuple

_MOST_BYTES = 1 << 28
_MOST_CHANGES = 4


class Part(NamedTuple):
    """One rank's side of a call. Sides that meet must have the same signature."""

    signature: Hashable
    data: bytes | None  # None if it is unknown


class Post(NamedTuple):
    call: Hashable
    part: Part
    is_one_way: bool  # the rank gets nothing from the call


class Question(NamedTuple):
    call: Hashable
    ranks: Sequence[int]  # whose parts are needed
    guess: Part | None  # for each that is missing
    is_float: bool


class NoAnswer(enum.Enum):
    UNKNOWN = enum.auto()
    NEVER = enum.auto()  # some rank does not make the call


Answer = tuple[Part, ...] | NoAnswer


@dataclasses.dataclass
class _Entry:
    part: Part
    history: int
    changes: int = 0


class Board:
    """A rank's parts outlive its run, and are the best guess of what its next run gives."""

    def __init__(self) -> None:
        self._calls: dict[Hashable, dict[int, _Entry]] = {}
        self._bytes = 0
        self.abandoned: set[Hashable] = set()

    def post(self, rank: int, post: Post, history: int) -> bool:
        """Returns whether the board has this very part.

        `history` stands for the answers that the rank has had. A part that changes although they
        did not, such as a time, keeps its first value, or the ranks would never agree.
        """
        entries = self._calls.setdefault(post.call, {})
        entry = entries.get(rank)
        part = post.part
        if entry is None:
            self._bytes += len(part.data or b"")
            entries[rank] = entry = _Entry(part, history)
        elif entry.part != part:
            if entry.history == history and not post.is_one_way:
                return False
            entry.changes += 1
        else:
            entry.history = history
            return True
        is_kept = entry.changes < _MOST_CHANGES and self._bytes <= _MOST_BYTES
        entry.part, entry.history = part if is_kept else part._replace(data=None), history
        return True

    def withdraw(self, rank: int, call: Hashable) -> None:
        del self._calls[call][rank]

    def missing(self, question: Question) -> list[int]:
        entries = self._calls.get(question.call, {})
        return [rank for rank in question.ranks if rank not in entries]

    def answer(self, question: Question, guess: Part | None = None) -> Answer | None:
        """Gives None if a part is missing that may still come."""
        entries = self._calls.get(question.call, {})
        if not self.missing(question):
            return tuple(entries[rank].part for rank in question.ranks)
        if question.call in self.abandoned:
            return NoAnswer.NEVER
        if guess is None:
            return None
        return tuple(entries[rank].part if rank in entries else guess for rank in question.ranks)
