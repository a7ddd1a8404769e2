"""Plays one rank in a forked process: sets its environment, runs the script, and tells the scheduler how it went."""

import atexit
import collections
import contextlib
import functools
import marshal
import os
import posix
import random
import re
import runpy
import signal
import sys
import threading
import traceback
import types
from importlib.machinery import SourceFileLoader
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn

import torch
import torch.distributed as dist

from .. import failures, groups, journal, operators, transport
from ..patching import Function, replace_everywhere, wraps
from ..source import innermost, is_shown, is_users, source
from ..transport import Report
from . import checkpoints, harmless, hollow, propagation, reading, unknown
from .command import Command
from .rank import Rank
from .scheduler import Ending, Message

_MOST_DOUBTS = 100  # at one line; a loop that waits for an unknown value would never end
_RANK_VARIABLES = re.compile(r"\w*RANK\w*|\w*PROCID")


class Player:
    def __init__(self, command: Command, folder: Path) -> None:
        self._command = command
        self._seed = random.getrandbits(40)  # a rank that runs again must draw the same
        self._connection: Connection
        self._lock = threading.RLock()
        self._doubts: dict[tuple[str, str], int] = collections.Counter()
        self._codes: dict[str, bytes] = {}
        self._known = self._count_knowledge()
        self._rank = transport.current = Rank()
        self._journal = journal.install(str(folder), ".journal")
        self._rank.ask, self._rank.end, unknown.hooks.doubt = self._tell, self._end, self._doubt
        reading.install()
        harmless.install()
        propagation.install()
        checkpoints.install(folder, lambda: self._tell(None))
        vars(groups).update(first_claim=functools.partial(_first_claim, folder))
        self._install()

    def _install(self) -> None:
        def rendezvous(url: str, rank: int = -1, world_size: int = -1, **_: Any) -> Any:
            size = int(os.environ["WORLD_SIZE"]) if world_size < 0 else world_size
            yield dist.HashStore(), int(os.environ["RANK"]) if rank < 0 else rank, size

        vars(dist.distributed_c10d).update(rendezvous=rendezvous)
        for name in ("get", "multi_get", "wait", "add", "check", "compare_set"):
            setattr(dist.Store, name, failures.refusal("a store that ranks share, with --shapes-only"))
        spawning = failures.refusal("a script that starts its own ranks, with --shapes-only")
        replace_everywhere(torch.multiprocessing, {"spawn": spawning, "start_processes": spawning})

        # What is unknown would be lost on the way from a worker.
        loading: Any = torch.utils.data.dataloader
        loading.DataLoader._get_iterator = lambda loader: loading._SingleProcessDataLoaderIter(_without_workers(loader))

        @wraps(SourceFileLoader, "get_code")
        def _(original: Function, loader: Any, name: str) -> Any:
            path = loader.path
            may_read = is_users(path) or (is_shown(path) and b".item()" in loader.get_data(path))
            return self._compile(path) if may_read else original(loader, name)

    def _compile(self, path: str) -> Any:
        if path not in self._codes:
            self._codes[path] = marshal.dumps(unknown.compile_passing_unknowns(Path(path).read_bytes(), path))
        return marshal.loads(self._codes[path])

    def _knowledge(self) -> tuple[dict[Any, Any], ...]:
        return sys.modules, operators.seen, hollow.plans, propagation.results, self._codes

    def _count_knowledge(self) -> list[int]:
        return [len(table) for table in self._knowledge()]

    def _lessons(self) -> Any:
        # Going through a table copies the parent's pages, so it is done only if something was added.
        if self._known == self._count_knowledge():
            return None
        modules, seen, plans, results, codes = (
            list(table.copy().items())[count:] for table, count in zip(self._knowledge(), self._known, strict=True)
        )
        self._known = self._count_knowledge()
        paths = {name: getattr(module, "__file__", None) for name, module in modules}
        installed = [name for name, path in paths.items() if isinstance(path, str) and not is_users(path)]
        return installed, [operator.full_name for _, operator in seen], plans, results, codes, dict(os.environ)

    def learn(self, lessons: Any) -> None:
        """Takes a rank's shapes, operators and libraries, so that later ranks start with them."""
        modules, names, plans, results, codes, variables = lessons
        for name in names:
            with contextlib.suppress(AttributeError):  # the script defines it
                operators.look_up(torch._library.utils.lookup_op(name))
        hollow.plans.update(plans)
        propagation.results.update(results)
        self._codes.update(codes)
        own = dict(os.environ)
        # A script may set some for a library before it imports that.
        os.environ.update({name: value for name, value in variables.items() if not _RANK_VARIABLES.fullmatch(name)})
        environment: Any = type(os.environ)
        get = environment.__getitem__

        def get_unless_rank(environ: Any, name: str) -> Any:
            if _RANK_VARIABLES.fullmatch(name):
                raise SystemExit  # each rank must import this module itself
            return get(environ, name)

        environment.__getitem__ = get_unless_rank
        for name in modules:
            if name in sys.modules:
                continue
            before = set(sys.modules)
            try:
                __import__(name)
            except (Exception, SystemExit):
                # A package that is imported anew would lack the submodules that were left loaded.
                for added in sorted(sys.modules.keys() - before):
                    if "." in added and added.rpartition(".")[0] not in sys.modules:
                        del sys.modules[added]
        environment.__getitem__ = get
        for name in variables.keys() - own.keys():
            os.environ.pop(name, None)
        os.environ.update(own)
        self._known = self._count_knowledge()

    def _tell(self, request: Any) -> Any:
        with self._lock:
            posts, self._rank.posts = self._rank.posts, []
            self._connection.send(Message(posts, request, self._lessons()))
            return self._connection.recv()

    def _doubt(self, text: str) -> None:
        line = source()
        self._doubts[line, text] += 1
        if self._rank.is_stuck or self._doubts[line, text] > _MOST_DOUBTS:
            self._end("inconclusive", text, line)
        if self._doubts[line, text] == 1:
            self._journal.remark("doubt", line, text)

    def _end(self, kind: Report | None, text: str = "", line: str = "", trace: str = "") -> NoReturn:
        """A failure that follows a doubt or a missing value says nothing of the job."""
        if kind == "error" and unknown.IN_EXCEPTIONS.search(text):
            kind, text = "inconclusive", f"it needs a value that was never computed, and {text}"
        ending = Ending(has_doubts=bool(kind or self._doubts))
        if not kind:
            self._journal.end(self._command.size)
        elif self._rank.is_stuck:
            self._journal.remark("stuck", line, "it needs a value that no rank sends")
        elif kind == "inconclusive" and (line, text) not in self._doubts:
            self._journal.remark("doubt", line, text)
        elif kind == "error" and not self._doubts:
            ending = Ending(False, trace, line, text)
        self._journal.flush()
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(OSError, ValueError):
                stream.flush()
        self._tell(ending)
        posix._exit(0)

    def _run_script(self) -> None:
        command = self._command
        sys.argv = [command.target, *command.arguments]
        if command.is_module:
            runpy.run_module(command.target, run_name="__main__", alter_sys=True)
        else:
            main = sys.modules["__main__"] = types.ModuleType("__main__")
            main.__file__ = os.path.abspath(command.target)
            exec(self._compile(main.__file__), vars(main))

    def play(self, rank: int, connection: Connection) -> NoReturn:
        self._connection = connection
        self._journal.open(rank)
        os.environ.update(self._command.environment(rank))
        random.seed(self._seed + rank)
        torch.manual_seed(self._seed + rank)
        if "numpy.random" in sys.modules:
            sys.modules["numpy.random"].seed((self._seed + rank) % 2**32)
        atexit._clear()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, signal.SIG_DFL)
        process = os.getpid()

        @wraps(os, "_exit")
        def _(original: Function, status: int) -> None:
            if os.getpid() != process:
                original(status)
            self._end(*("error", f"exited with status {status}", source()) if status else (None,))

        try:
            self._run_script()
        except SystemExit as stop:
            if stop.code:
                is_status = isinstance(stop.code, int)
                line = innermost(list(traceback.walk_tb(stop.__traceback__))[::-1])
                text = f"exited with status {stop.code if is_status else 1}"
                self._end("error", text, line, "" if is_status else f"{stop.code}\n")
        except BaseException as error:
            frames = error.__traceback__
            while frames and frames.tb_frame.f_globals is globals():
                frames = frames.tb_next
            trace = "".join(traceback.format_exception(type(error), error, frames))
            self._rank.end = functools.partial(self._end, trace=trace)
            failures.report_exception(error)
        for thread in threading.enumerate():
            if not thread.daemon and thread is not threading.current_thread() and not _is_pooled(thread):
                thread.join()
        atexit._run_exitfuncs()
        self._end(None)


def _first_claim(folder: Path, _: Any, key: str, claim: str) -> str:
    """Ranks share no store, but making a link is as atomic."""
    link = folder / f"claim{hash(key)}"
    with contextlib.suppress(FileExistsError):
        link.symlink_to(claim)
    return os.readlink(link)


def _is_pooled(thread: threading.Thread) -> bool:
    return (
        "concurrent.futures.thread" in sys.modules
        and thread in sys.modules["concurrent.futures.thread"]._threads_queues
    )


def _without_workers(loader: Any) -> Any:
    loader.num_workers = loader.timeout = 0
    return loader
