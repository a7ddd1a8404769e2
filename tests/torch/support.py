"""Runs the jobs under `rehearse exec`."""

import atexit
import functools
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
JOBS = HERE / "jobs"
REHEARSE = Path(os.environ.get("REHEARSE", HERE.parents[1] / "build/rehearse"))
_scratch = tempfile.TemporaryDirectory()
SCRATCH = Path(_scratch.name)
atexit.register(_scratch.cleanup)


@functools.cache
def _forker(has_adapter):
    path = SCRATCH / f"forker-{has_adapter}"
    environment = {**os.environ, "PYTHONPATH": str(HERE.parents[1] / "src/adapter") if has_adapter else ""}
    server = subprocess.Popen([sys.executable, HERE / "forker.py", "serve", path], env=environment, stdout=-1)
    atexit.register(server.kill)
    with server.stdout:
        assert server.stdout.readline(), "PyTorch could not be imported"
    return path


def forked(ranks, script, *words, has_adapter=True):
    """Gives a command that stands for torchrun."""
    return [sys.executable, HERE / "forker.py", "launch", _forker(has_adapter), ranks, JOBS / script, *words]


def _run(words, **environment):
    words = [str(word) for word in words]
    return subprocess.run(words, capture_output=True, text=True, cwd=SCRATCH, env=os.environ | environment, timeout=200)


def rehearse(command, *options, **environment):
    """Gives the JSON of `exec`, with its exit `status` and the program's `output`."""
    done = _run([REHEARSE, "exec", "--json", *options, "--", *command], **environment)
    assert done.stdout, done.stderr
    return json.loads(done.stdout.splitlines()[0]) | {"status": done.returncode, "output": done.stderr}


def over_gloo(ranks, script, *words):
    """Gives the output of the job with no adapter."""
    meeting = f"file://{tempfile.mkdtemp(dir=SCRATCH)}/store"
    done = _run(forked(ranks, script, *words, has_adapter=False), INIT_METHOD=meeting, GLOO_SOCKET_IFNAME="lo")
    assert done.returncode == 0, done.stderr
    return done.stdout


def loss_in(output):
    return float(re.search(r"^loss (.*)", output, re.MULTILINE)[1])


def line_of(script, comment):
    lines = (JOBS / script).read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if line.endswith(f"  # {comment}")]
    return f"{script}:{number}"
