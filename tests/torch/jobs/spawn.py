"""Starts a rank for each GPU by itself. Rank 1 raises once a sum has come out right."""

import os

import torch
import torch.distributed as dist


def run(rank, world):
    dist.init_process_group("nccl", f"file://{os.getcwd()}/store-{os.getppid()}", rank=rank, world_size=world)
    dist.all_reduce(x := torch.ones(1).to(rank))
    if x.item() == 2 and rank == 1:
        raise ValueError("the data ran out")  # raises
    dist.barrier()


if __name__ == "__main__":
    torch.multiprocessing.spawn(run, (torch.cuda.device_count(),), torch.cuda.device_count())
