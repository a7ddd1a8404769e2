"""Finds the user's own line."""

import functools
import os
import sys
import sysconfig
from collections.abc import Iterable
from types import FrameType

import torch

ADAPTER = os.path.dirname(os.path.dirname(__file__)) + os.sep
TORCH = os.path.dirname(torch.__file__) + os.sep
_STANDARD = sysconfig.get_path("stdlib") + os.sep


@functools.cache
def _classify(path: str) -> tuple[str, bool]:
    """Gives a file's short name, if it may be shown, and whether it is the user's."""
    _, installed, inside = path.rpartition("-packages" + os.sep)
    if path.startswith((ADAPTER, TORCH, "<frozen")) or (path.startswith(_STANDARD) and not installed):
        return "", False
    if installed:
        return inside, False
    relative = os.path.relpath(path)
    return os.path.basename(path) if relative.startswith(os.pardir) else relative, True


def is_shown(path: str) -> bool:
    """Is false for PyTorch, the adapter and the standard library."""
    return bool(_classify(path)[0])


def is_users(path: str) -> bool:
    return _classify(path)[1]


def innermost(frames: Iterable[tuple[FrameType, int]]) -> str:
    """Takes frames from the inside out. An installed package's line serves if the user has none."""
    fallback = ""
    for frame, line in frames:
        name, is_users = _classify(frame.f_code.co_filename)
        if is_users:
            return f"{name}:{line}"
        if name and not fallback:
            fallback = f"{name}:{line}"
    return fallback


def source() -> str:
    """Gives the line that is running, such as `train.py:27`."""
    frame: FrameType | None = sys._getframe(1)
    shown = []
    while frame:
        name, is_users = _classify(frame.f_code.co_filename)
        if is_users:
            return f"{name}:{frame.f_lineno}"
        if name:
            shown.append((frame, frame.f_lineno))
        frame = frame.f_back
    return innermost(shown)
