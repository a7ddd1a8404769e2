"""`exec --shapes-only`: plays every rank of a job, and computes no large tensor."""

import os
import sys


def take_over() -> None:
    """Replaces a Python that is about to run a script or a module with the fork server."""
    if sys.argv[0] in ("", "-", "-c"):
        return
    *interpreter, target = sys.orig_argv[: len(sys.orig_argv) - len(sys.argv) + 1]
    kind = "module" if sys.argv[0] == "-m" else "script"
    if kind == "module":
        # The option may be joined to others before it, and to the module's name.
        options, _, target = (target if target.startswith("-") else interpreter.pop() + target).partition("m")
        interpreter += [options] * (options != "-")
    words = ["-m", __name__, os.environ.pop("REHEARSE_SHAPES_ONLY"), kind, target, *sys.argv[1:]]
    os.execv(sys.executable, [sys.executable, *interpreter[1:], *words])
