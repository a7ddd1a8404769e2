"""Changes a PyTorch that has just been imported. It starts no thread and connects to nothing, so a fork may follow."""

import os

from . import (
    attention,
    batch_norm,
    collectives,
    cuda,
    failures,
    generators,
    groups,
    journal,
    operators,
    stores,
    tensors,
    transport,
    work,
)
from .client import Client
from .openmp import forget_openmp


def install() -> None:
    transport.current = Client()
    for part in (
        tensors,
        cuda,
        attention,
        batch_norm,
        generators,
        stores,
        groups,
        work,
        collectives,
        failures,
        operators,
    ):
        part.install()
    # `exec` may kill any process.
    forget_openmp(os.getpid())
    os.register_at_fork(after_in_child=lambda: forget_openmp(os.getpid()))
    if folder := os.environ.get("REHEARSE_JOURNALS"):
        journal.install(folder)
