"""LLVM's and Intel's OpenMP leave a file behind for a process that does not exit in the usual way."""

import os
from pathlib import Path


def forget_openmp(process: int) -> None:
    Path(f"/dev/shm/__KMP_REGISTERED_LIB_{process}_{os.getuid()}").unlink(missing_ok=True)
