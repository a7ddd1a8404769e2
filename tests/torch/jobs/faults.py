"""Jobs in which rank 1 goes wrong, or that rehearse cannot run: faults.py NAME. A comment names each line to find."""

import os
import signal
import sys

import torch
import torch.distributed as dist

rank = int(os.environ["RANK"])
torch.cuda.set_device(rank)
if sys.argv[1] == "stays_away" and rank == 1:
    sys.exit()
dist.init_process_group("nccl")  # stays_away
x, y = torch.ones(4, device="cuda"), torch.ones(8, device="cuda")
dist.all_reduce(x)


def swapped():
    for tensor in (y, x) if rank == 1 else (x, y):
        dist.all_reduce(tensor)  # swapped


def branch_on_rank():
    if rank != 1:
        dist.all_reduce(x)  # branch_on_rank
    print((x + 1).sum().item())


def branch_on_loss():
    loss = (x * rank).sum()
    if loss.item() == 4 * dist.get_world_size():
        dist.broadcast(x, 0)  # branch_on_loss
    dist.all_reduce(x)


def missing_group():
    group = dist.new_group()
    if rank != 1:
        dist.all_reduce(x, group=group)  # missing_group


def across_libraries():
    side = dist.new_group(backend="gloo")
    if rank != 1:
        dist.all_reduce(x)  # across_libraries
        x.sum().item()
    dist.barrier(side)


def both_send():
    if rank < 2:
        dist.send(x, 1 - rank)  # both_send
        dist.recv(x, 1 - rank)


def missing_send():
    for step in range(2):
        if rank == 0:
            dist.recv(x, 1)  # missing_send
        elif rank == 1 and step == 0:
            dist.send(x, 0)
    dist.barrier()


def missing_first_send():
    if rank > 0:
        dist.recv(x, rank - 1)  # missing_first_send
    if rank == 0:
        dist.send(x, 1)
    dist.barrier()


def no_wait():
    work = dist.all_reduce(x, async_op=True)
    if rank == 1:
        y[:4] = x  # no_wait
    work.wait()


def no_future_wait():
    future = dist.all_reduce(x, async_op=True).get_future()
    if rank != 1:
        future.wait()
    x.tolist()  # no_future_wait


def no_stream_wait():
    side = torch.cuda.Stream()
    y.add_(1)
    if rank != 1:
        side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        dist.all_reduce(y)  # no_stream_wait


def early_read():
    copy = x.to("cpu", non_blocking=True)
    if rank != 1:
        torch.cuda.synchronize()
    copy.sum()  # early_read


def same_gpu():
    dist.all_reduce(torch.ones(4, device="cuda:0"))  # same_gpu


def two_gpus():
    torch.ones(4, 4, device="cuda:0") @ x.view(4, 1)  # two_gpus


def host_labels():
    torch.nn.functional.mse_loss(x, torch.ones(4, device="cpu" if rank else "cuda"))  # host_labels


def host_term():
    x + torch.ones(4 if rank else ())  # host_term


def transposed():
    dist.all_reduce(x.view(2, 2).t() if rank else x)  # transposed


def gives_up():
    if rank == 1:
        sys.exit(2)  # gives_up


def raises():
    if rank == 1:
        raise ValueError("the data ran out")  # raises
    dist.barrier()


def exits():
    if rank == 1:
        sys.exit()
    dist.barrier()  # exits


def is_killed():
    if rank == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    dist.barrier()


def graph():
    torch.cuda.CUDAGraph()  # graph


def gpu_operator():
    torch.ops.aten._fused_dropout(x, 0.5)  # gpu_operator


def gpu_function():
    torch.cuda.caching_allocator_alloc(8)  # gpu_function


globals()[sys.argv[1]]()
torch.cuda.synchronize()
dist.destroy_process_group()
