"""Tells a fault of the job from what the adapter cannot run, and reports each with its line."""

import atexit
import multiprocessing.process
import re
import sys
import traceback
from typing import Any, NoReturn

from . import transport
from .patching import Function, wraps
from .source import ADAPTER, TORCH, innermost, source

_NEEDS_A_GPU = re.compile(
    r"not compiled with CUDA|not linked with support for cuda|NVIDIA driver|CUDA driver|No CUDA GPUs|libcuda\b"
    r"|from the 'CUDA' backend|without ATen_cuda|'torch\._C[\w.]*' has no attribute|dummy base class"
    r"|Cannot access accelerator|active drivers|must be (a|on) CUDA|CUDA_HOME|^(Import|OS)Error.*\blib\w*(cuda|nccl)",
    re.IGNORECASE,
)


def refuse(what: str, line: str | None = None) -> NoReturn:
    transport.current.report("inconclusive", f"rehearse cannot run {what}", source() if line is None else line)
    raise NotImplementedError(what)


def refusal(what: str) -> Function:
    return lambda *args, **kwargs: refuse(what)


def report_exception(error: BaseException) -> None:
    frames = list(traceback.walk_tb(error.__traceback__))[::-1]
    line = innermost(frames)
    text = f"{type(error).__name__}: {str(error).strip()}".partition("\n")[0].removesuffix(": ")
    places = [(frame.f_code.co_filename, frame.f_code.co_name) for frame, _ in frames]
    if _NEEDS_A_GPU.search(text):
        entry = next((name for path, name in reversed(places) if path.startswith(TORCH + "cuda")), "a call")
        refuse(f"{entry}, which needs a real GPU ({text})", line)
    # The adapter raises none of these on purpose.
    is_unforeseen = isinstance(error, AttributeError | KeyError | AssertionError) and places[0][0].startswith(ADAPTER)
    if is_unforeseen or (
        isinstance(error, AttributeError) and type(error.obj).__module__.startswith(f"{__package__}.")
    ):
        refuse(f"this use of PyTorch ({text})", line)
    transport.current.report("error", f"raised {text}", line)


def install() -> None:
    @wraps(sys, "excepthook")
    def _(original: Function, kind: Any, error: BaseException, trace: Any) -> None:
        atexit.unregister(leave)
        if kind.__name__ == "SignalException":
            return  # torchrun has logged that `exec` ended it, and its traceback would bury the finding
        original(kind, error, trace)
        if isinstance(error, Exception):
            report_exception(error)

    # A process of multiprocessing runs neither the hook above nor, if it was forked, those of atexit.
    @wraps(multiprocessing.process.BaseProcess, "run")
    def _(original: Function, process: Any) -> None:
        try:
            original(process)
        except BaseException as error:
            # torch.multiprocessing.spawn turns an exception into an exit.
            cause = error.__context__ if isinstance(error, SystemExit) and error.code else error
            if isinstance(cause, Exception):
                atexit.unregister(leave)
                report_exception(cause)
            raise
        leave()

    def leave() -> None:
        transport.current.leave()

    atexit.register(leave)
