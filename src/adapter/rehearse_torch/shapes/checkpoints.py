"""Keeps checkpoints that have no values from the user's disk. Each has a stand-in in the job's folder."""

import contextlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from ..imports import after_import
from ..patching import Function, wraps


def delete_hollow(folder: Path) -> None:
    for link in folder.glob("saved*.link"):
        with contextlib.suppress(OSError):
            link.readlink().unlink()


def install(folder: Path, pause: Callable[[], None]) -> None:
    """`pause` waits until the other ranks can go no further."""

    def stand_in(path: Any) -> Path:
        return folder / f"saved{hash(os.path.abspath(path))}"

    def latest(path: Any) -> Any:
        return stand_in(path) if stand_in(path).exists() else path

    # A script may look for its file, so that is made unless it would replace another, and is deleted at the end.
    @wraps(torch, "save")
    def _(original: Function, obj: Any, f: Any, *args: Any, **options: Any) -> None:
        if not isinstance(f, (str, os.PathLike)):
            original(obj, f, *args, **options)
            return
        draft, link = folder / f"draft{os.getpid()}", stand_in(f).with_suffix(".link")
        original(obj, draft, *args, **options)
        is_hollow = __package__.encode() in draft.read_bytes()  # its pickles name a function of ours
        draft.rename(stand_in(f))
        if is_hollow and os.path.lexists(f) and not link.is_symlink():
            return
        pause()  # a rank that has not begun must not find the file, and resume from it
        if is_hollow and not link.is_symlink():
            link.symlink_to(os.path.abspath(f))
        shutil.copyfile(stand_in(f), f)

    # A checkpoint is often saved under one name, and then given that of the last.
    @wraps(os, "rename", "replace")
    def _(original: Function, src: Any, dst: Any, **options: Any) -> None:
        if not isinstance(src, (str, os.PathLike)) or not (link := stand_in(src).with_suffix(".link")).is_symlink():
            original(src, dst, **options)
            return
        shutil.copyfile(src, stand_in(dst))
        link.unlink()
        if not os.path.lexists(dst):
            stand_in(dst).with_suffix(".link").symlink_to(os.path.abspath(dst))
        if stand_in(dst).with_suffix(".link").is_symlink():
            original(src, dst, **options)
        else:
            os.unlink(src)

    @wraps(torch, "load")
    def _(original: Function, f: Any, *args: Any, **options: Any) -> Any:
        if not isinstance(f, (str, os.PathLike)):
            return original(f, *args, **options)
        if not os.path.exists(latest(f)):
            pause()  # another rank may be about to save it
        with open(path := latest(f), "rb") as file:  # a real checkpoint is mapped, since it may be larger than memory
            options.setdefault("mmap", path is f and file.read(2) == b"PK")
        return original(path, *args, **options)

    def redirect(module: Any) -> None:
        """Distributed checkpoints have stand-ins only."""
        files = module.FileSystem
        files.create_stream = lambda _, path, mode: open(stand_in(path) if "w" in mode else latest(path), mode)
        files.rename = lambda _, path, new_path: stand_in(path).rename(stand_in(new_path))
        files.exists = lambda _, path: os.path.exists(latest(path))
        files.rm_file = lambda _, path: stand_in(path).unlink(missing_ok=True)

    after_import("torch.distributed.checkpoint.filesystem", redirect)
