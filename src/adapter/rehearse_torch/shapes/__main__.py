"""The fork server. It takes the place of a job's first Python process, and imports PyTorch once for all ranks."""

import gc
import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

import torch
import torch._dynamo  # every optimizer imports it

from ..openmp import forget_openmp
from . import checkpoints
from .command import parse
from .player import Player
from .scheduler import Job, Scheduler


def _remark(journal: Path, word: str, line: str, text: str) -> None:
    """Ends a journal whose rank is gone, and may have left half a line."""
    lines = (journal.read_bytes() if journal.exists() else b"").split(b"\n")[:-1]
    count = sum(line.startswith(b"text ") for line in lines)
    added = f"text {line}\ntext {' '.join(text.splitlines())}\n{word} {count + 1 if line else 0} {count + 2}\n"
    journal.write_bytes(b"\n".join([*lines, added.encode(errors="replace")]))


def main() -> None:
    setting, kind, target, *arguments = sys.argv[1:]
    devices, _, path = setting.partition(":")
    command = parse(target, kind == "module", arguments, int(devices))
    folder = Path(path)
    os.environ["REHEARSE_DEVICES"] = str(command.size)
    try:
        (folder / "started").touch(exist_ok=False)
    except FileExistsError:
        sys.exit("rehearse: --shapes-only plays one Python program, and the command starts a second")
    if not command.is_module:
        sys.path[0] = os.path.dirname(os.path.realpath(command.target))
    torch.set_num_threads(1)  # each core has a rank
    player = Player(command, folder)

    def learn(lessons: object) -> None:
        player.learn(lessons)
        gc.freeze()  # a collection in a rank would copy all the pages that it visits

    def end(status: int) -> NoReturn:
        checkpoints.delete_hollow(folder)
        forget_openmp(os.getpid())
        os._exit(status)  # taking PyTorch down costs a second

    gc.freeze()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: end(1))
    Scheduler(Job(command.size, folder, player.play, learn, _remark)).run()
    sys.stdout.flush()
    end(0)


main()
