"""Reads a command line of `python` or `torchrun`, and gives each rank the environment that torchrun would."""

import os
import sys
from typing import NamedTuple

_LAUNCHERS = ("torch.distributed.run", "torch.distributed.launch")
_NODE = 8


class Command(NamedTuple):
    target: str
    is_module: bool
    arguments: list[str]
    size: int  # of the world
    node_size: int

    def environment(self, rank: int) -> dict[str, str]:
        node, local_rank = divmod(rank, self.node_size)
        variables = {
            **dict.fromkeys(("RANK", "ROLE_RANK"), rank),
            **dict.fromkeys(("WORLD_SIZE", "ROLE_WORLD_SIZE"), self.size),
            "LOCAL_RANK": local_rank,
            "LOCAL_WORLD_SIZE": min(self.node_size, self.size - node * self.node_size),
            "GROUP_RANK": node,
            "GROUP_WORLD_SIZE": -(-self.size // self.node_size),
            "ROLE_NAME": "default",
            "MASTER_ADDR": "127.0.0.1",
            "MASTER_PORT": 29500,
            "TORCHELASTIC_RUN_ID": "none",
            "TORCHELASTIC_RESTART_COUNT": 0,
            "TORCHELASTIC_MAX_RESTARTS": 0,
        }
        return {name: str(value) for name, value in variables.items()}


def parse(target: str, is_module: bool, arguments: list[str], devices: int) -> Command:
    """Takes what Python was to run. `devices` is 0 if the user gave none."""
    if not (target in _LAUNCHERS if is_module else os.path.basename(target) == "torchrun"):
        return Command(target, is_module, arguments, devices or _NODE, _NODE)
    from torch.distributed.run import get_args_parser

    options = get_args_parser().parse_args(arguments)
    if options.no_python:
        sys.exit("rehearse: --shapes-only needs a Python script, so torchrun cannot have --no-python")
    node_size = int(options.nproc_per_node) if options.nproc_per_node.isdigit() else _NODE
    size = devices or node_size * int(options.nnodes.rpartition(":")[2])
    is_default = devices and not any(word.startswith("--nproc") for word in arguments)
    return Command(
        options.training_script, options.module, options.training_script_args, size, _NODE if is_default else node_size
    )
