"""Keeps PyTorch's TCPStore, whose server listens on every interface, to the loopback."""

import os
import socket
import sys
import weakref
from typing import Any

import torch.distributed as dist

from . import transport
from .patching import Function, wraps

_LOOPBACK = "127.0.0.1"
_PARAMETERS = ("host_name", "port", "world_size", "is_master", "timeout", "wait_for_workers", "multi_tenant")

# Stores that are `multi_tenant` share the server of their port.
_servers: dict[int, "weakref.WeakSet[Any]"] = {}


def install() -> None:
    @wraps(sys.modules["torch.distributed.rendezvous"], "_create_c10d_store")
    def _(original: Function, hostname: str, port: int, rank: int, world_size: int, *args: Any, **options: Any) -> Any:
        if os.environ.get("TORCHELASTIC_USE_AGENT_STORE") != "True":  # torchrun's store waits for nobody
            transport.current.arrive(rank, world_size)
        return original(hostname, port, rank, world_size, *args, **options)

    @wraps(dist.TCPStore, "__init__")
    def _(original: Function, store: Any, *args: Any, **options: Any) -> None:
        options.update(zip(_PARAMETERS, args, strict=False), host_name=_LOOPBACK)
        is_shared = options.get("is_master") and options.get("multi_tenant")
        if options.get("is_master") and options.get("master_listen_fd") is None:
            if not (is_shared and _servers.get(options["port"])):
                try:
                    listener = socket.create_server((_LOOPBACK, options["port"]), backlog=socket.SOMAXCONN)
                except OSError as error:
                    raise dist.DistNetworkError(f"The server socket has failed to listen: {error}") from error
                options["port"] = listener.getsockname()[1]
                options["master_listen_fd"] = listener.detach()
        original(store, **options)
        if is_shared:
            _servers.setdefault(options["port"], weakref.WeakSet()).add(store)
