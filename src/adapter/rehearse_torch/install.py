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
    if folder := os.environ.get("REHEARSE_JOURNALS"):
        journal.install(folder)
