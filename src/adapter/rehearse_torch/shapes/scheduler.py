"""Runs every rank in a process forked from this one, with only a few alive at a time.

A rank that needs a small value from other ranks waits for it. If the job has more ranks than may be
alive, the rank instead goes on with a guess: that those who have not run give what it gave. Once
they have run, each rank whose guess was wrong runs again, and only a run whose answers were all
right counts.
"""

import dataclasses
import os
import posix
import shutil
import signal
import sys
import traceback
from collections import Counter, deque
from collections.abc import Callable, Hashable
from multiprocessing.connection import Connection, Pipe, wait
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from ..openmp import forget_openmp
from .board import Answer, Board, NoAnswer, Post, Question

MOST_ALIVE = int(os.environ.get("REHEARSE_RANKS_ALIVE", "32"))
_MOST_RERUNS = 20
_LOOKING_PERIOD = 0.25  # seconds


class Ending(NamedTuple):
    has_doubts: bool = False
    failure: str | None = None  # what to print
    source: str = ""
    summary: str = ""


class Message(NamedTuple):
    """What a rank tells. A request of None waits until the other ranks can go no further."""

    posts: list[Post]
    request: Question | Ending | None
    lessons: Any  # for `learn`


@dataclasses.dataclass(eq=False)
class _Run:
    rank: int
    process: int
    connection: Connection | None  # None once the process is gone
    request: Question | Ending | None = None
    answers: list[tuple[Question, int]] = dataclasses.field(default_factory=list)
    history: int = 0
    posted: set[Hashable] = dataclasses.field(default_factory=set)
    has_guessed: bool = False
    lacks_floats: bool = False
    caveat: str = ""  # why it may not do what it would have done beside the other ranks


@dataclasses.dataclass
class Job:
    size: int
    folder: Path
    play: Callable[[int, Connection], NoReturn]
    learn: Callable[[Any], None]  # takes in what saves later ranks time
    remark: Callable[[Path, str, str, str], None]  # adds one to a journal


def _is_asleep(process: int) -> bool:
    return Path(f"/proc/{process}/stat").read_text(errors="replace").rpartition(") ")[2].startswith("S")


class Scheduler:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._board = Board()
        self._guesses = job.size > MOST_ALIVE
        self._guesses_floats = False
        self._width = 1  # the first rank runs alone, for the others to learn from and to find the files that it makes
        self._queue = deque(range(job.size))
        self._running: dict[Any, _Run] = {}
        self._waiting: list[_Run] = []
        self._ended: dict[int, _Run] = {}
        self._posted: dict[int, set[Hashable]] = {}
        self._awaited: set[int] = set()
        self._reruns: Counter[int] = Counter()
        self._is_over = self._has_saved = False

    def run(self) -> None:
        while not self._is_over:
            while self._queue and len(self._running) < self._width and self._has_room():
                self._start(self._queue.popleft())
            if self._running:
                ready = wait(list(self._running), _LOOKING_PERIOD)
                if not ready and all(_is_asleep(run.process) for run in self._running.values()):
                    self._run_another()
                for connection in ready:
                    self._receive(self._running.pop(connection))
                self._answer_waiting()
                if not self._running:
                    self._width = len(os.sched_getaffinity(0))
            elif not self._unblock():
                break
        for run in [*self._running.values(), *self._waiting]:
            self._kill(run)
        for _, run in sorted(self._ended.items()):
            if not self._is_over:
                self._accept(run)

    def _run_another(self) -> None:
        """Ranks that sleep may be waiting for a file that another is to write."""
        paused = [run for run in self._waiting if run.request is None]
        if self._queue:
            if len(self._running) + sum(bool(run.connection) for run in self._waiting) < MOST_ALIVE:
                self._start(self._queue.popleft())
        elif paused:
            self._resume(paused[0], None)

    def _has_room(self) -> bool:
        """While others run, half of the room is kept for the ranks that those alive will wait for."""
        alive = len(self._running) + sum(bool(r.connection) for r in self._waiting)
        is_needed = not self._guesses or not self._running or self._queue[0] in self._awaited
        return alive < (MOST_ALIVE if is_needed else MOST_ALIVE // 2)

    def _path(self, rank: int, kind: str) -> Path:
        return self._job.folder / f"{rank}.{kind}"

    def _start(self, rank: int) -> None:
        ours, theirs = Pipe()
        sys.stdout.flush()
        sys.stderr.flush()
        process = os.fork()
        if process == 0:
            ours.close()
            # A run that may not count must not be heard yet.
            for descriptor in (1, 2) if self._guesses else ():
                with self._path(rank, str(descriptor)).open("wb") as held:
                    os.dup2(held.fileno(), descriptor)
            try:
                self._job.play(rank, theirs)
            finally:
                traceback.print_exc()
                posix._exit(1)  # the player has replaced the one in `os`
        theirs.close()
        self._running[ours] = _Run(rank, process, ours)
        if self._has_saved:
            self._running[ours].caveat = "it had to start after a checkpoint of this job was saved"

    def _kill(self, run: _Run) -> int:
        if not run.connection:
            return 0
        os.kill(run.process, signal.SIGKILL)
        run.connection.close()
        run.connection = None
        status = os.waitpid(run.process, 0)[1]
        forget_openmp(run.process)
        return os.waitstatus_to_exitcode(status)

    def _receive(self, run: _Run) -> None:
        assert run.connection
        try:
            message: Message = run.connection.recv()
        except (EOFError, ConnectionError):
            code = self._kill(run)
            cause = f"died of signal {-code}" if code < 0 else f"exited with status {code}"
            message = Message([], Ending(False, "", "", f"it {cause} before its end"), None)
        if message.lessons:
            self._job.learn(message.lessons)
        for post in message.posts:
            if not self._board.post(run.rank, post, run.history):
                run.caveat = "it had to run again, and gave other values than before"
            run.posted.add(post.call)
        self._posted.setdefault(run.rank, set()).update(run.posted)
        run.request = message.request
        if isinstance(run.request, Ending):
            self._end(run)
            return
        self._waiting.append(run)
        # A rank that is awaited runs next, so that a pipeline's stages are alive together.
        if run.request and run.request.guess is None:
            for rank in self._board.missing(run.request)[:1]:
                if rank in self._queue:
                    self._queue.remove(rank)
                    self._queue.appendleft(rank)
                    self._awaited.add(rank)

    def _end(self, run: _Run) -> None:
        self._kill(run)
        for call in self._posted.pop(run.rank) - run.posted:
            self._board.withdraw(run.rank, call)
        if (self._guesses or run.request != Ending()) and (run.answers or run.lacks_floats):
            self._ended[run.rank] = run
            self._posted[run.rank] = run.posted
        else:
            self._accept(run)

    def _accept(self, run: _Run) -> None:
        ending = run.request
        assert isinstance(ending, Ending)
        if self._is_over:
            return
        for descriptor, stream in ((1, sys.stdout), (2, sys.stderr)) if self._guesses else ():
            with self._path(run.rank, str(descriptor)).open("rb") as held:
                shutil.copyfileobj(held, stream.buffer)
            stream.flush()
        journal = self._path(run.rank, "journal")
        if run.caveat and ending.failure is None:
            self._job.remark(journal, "caveat", "", run.caveat)
        elif run.caveat:
            self._job.remark(journal, "doubt", ending.source, f"{run.caveat}, and then {ending.summary}")
        elif ending.failure is not None:
            print(ending.failure, end="", file=sys.stderr, flush=True)
            self._job.remark(journal, "failure", ending.source, ending.summary)
            self._is_over = True
        journal.rename(self._job.folder / str(run.rank))

    def _resume(self, run: _Run, answer: Answer | None) -> None:
        self._waiting.remove(run)
        self._has_saved |= run.request is None
        if not run.connection:
            self._queue.appendleft(run.rank)
            return
        run.connection.send(answer)
        self._running[run.connection] = run

    def _answer_waiting(self) -> None:
        for run in list(self._waiting):
            question = run.request
            if not isinstance(question, Question):
                continue
            guess = question.guess if self._guesses else None
            # Floats seldom steer, so they are unknown until some rank turns out to need one.
            skips = guess and question.is_float and not self._guesses_floats
            answer = self._board.answer(question, None if skips else guess)
            if answer is None and skips:
                run.lacks_floats = True
                self._resume(run, NoAnswer.UNKNOWN)
            elif answer is not None:
                run.has_guessed |= bool(self._board.missing(question))
                run.answers.append((question._replace(guess=None), hash(answer)))
                run.history = hash((run.history, answer))
                self._resume(run, answer)

    def _run_again(self, is_due: Callable[[_Run], bool]) -> bool:
        due = [run for run in [*self._ended.values(), *self._waiting] if is_due(run)]
        for run in due:
            self._reruns[run.rank] += 1
            if self._reruns[run.rank] > _MOST_RERUNS:
                text = "the values that it needs of other ranks do not settle"
                self._job.remark(self._path(run.rank, "journal"), "doubt", "", text)
                self._path(run.rank, "journal").rename(self._job.folder / str(run.rank))
                self._is_over = True
                return True
        for run in sorted(due, key=lambda run: run.rank):
            self._kill(run)
            if self._ended.pop(run.rank, None) is None:
                self._waiting.remove(run)
            self._queue.append(run.rank)
        return bool(due)

    def _was_misled(self, run: _Run) -> bool:
        for question, given in run.answers:
            answer = self._board.answer(question)
            if answer is not None and hash(answer) != given:
                return True
        return False

    def _unblock(self) -> bool:
        """Finds a way on when no rank runs, or returns False if the job is done."""
        paused = sorted((r for r in self._waiting if r.request is None), key=lambda r: r.rank)
        if self._queue and len(paused) > 1:
            self._resume(paused[-1], None)
        elif self._queue:
            self._kill([r for r in self._waiting if r.connection and r.request][-1])
        elif self._run_again(self._was_misled):
            pass
        elif paused:
            self._resume(paused[0], None)
        elif self._waiting:
            self._board.abandoned.update(r.request.call for r in self._waiting if isinstance(r.request, Question))
            self._answer_waiting()
        else:
            return self._revisit_troubled()
        return True

    def _revisit_troubled(self) -> bool:
        """A doubt or a failure may be due to a float left out, or to going on before other ranks got as far."""
        troubled = {run for run in self._ended.values() if run.request != Ending()}
        if troubled and not self._guesses_floats:
            self._guesses_floats = True
            if self._run_again(lambda run: run.lacks_floats):
                return True
        for run in troubled:
            self._board.abandoned.update(q.call for q, _ in run.answers if self._board.missing(q))
        # One failure ends the job, so the first is tried by itself.
        failed = [run for run in troubled if isinstance(run.request, Ending) and run.request.failure is not None]
        first = min(failed, key=lambda run: run.rank, default=None)
        if first and first.has_guessed:
            return self._run_again(lambda run: run is first)
        return self._run_again(self._was_misled)
