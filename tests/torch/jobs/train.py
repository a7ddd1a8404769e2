"""Trains a small model for three steps, on GPUs if there are any: train.py PARALLELISM [FAULT CULPRIT]"""

import os
import sys

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import fp16_compress_hook
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.pipelining import PipelineStage, Schedule1F1B
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.utils.checkpoint import checkpoint

WIDTH = 32
parallelism, fault, culprit = [*sys.argv[1:], "", -1][:3]
rank, world = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
kind = "cuda" if torch.cuda.is_available() else "cpu"
if kind == "cuda":
    torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
device = torch.device(kind, torch.cuda.current_device()) if kind == "cuda" else torch.device(kind)
dist.init_process_group(
    "nccl" if kind == "cuda" else "gloo",
    init_method=os.environ.get("INIT_METHOD"),
    rank=rank,
    world_size=world,
    device_id=device if kind == "cuda" and parallelism == "tp" else None,
)
torch.manual_seed(0)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(2 * WIDTH, WIDTH)

    def inner(self, x):
        return self.down(torch.relu(self.up(self.norm(x))))

    def forward(self, x):
        return x + checkpoint(self.inner, x, use_reentrant=False)


class Exchange(torch.autograd.Function):
    @staticmethod
    def forward(context, tokens, receives, sends):
        context.sizes = sends, receives
        routed = tokens.new_empty(sum(receives), WIDTH)
        dist.all_to_all_single(routed, tokens.contiguous(), receives, sends)  # exchange
        return routed

    @staticmethod
    def backward(context, gradient):
        return Exchange.apply(gradient, *context.sizes), None, None


class Experts(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.expert = Block(), Block()

    def forward(self, x):
        x = self.first(x)
        choices = x[:, :world].argmax(1)
        counts = torch.bincount(choices, minlength=world)
        incoming = torch.empty_like(counts)
        dist.all_to_all_single(incoming, counts)
        sends, receives = counts.tolist(), incoming.tolist()
        return Exchange.apply(self.expert(Exchange.apply(x[choices.argsort()], receives, sends)), sends, receives)


model = (Experts() if parallelism == "experts" else nn.Sequential(Block(), Block())).to(device)
data_rank = rank
if parallelism.startswith("ddp"):
    model = nn.parallel.DistributedDataParallel(
        model,
        device_ids=[device.index] if kind == "cuda" else None,
        bucket_cap_mb=0.01,
        find_unused_parameters=parallelism == "ddp-hook",
        static_graph=parallelism == "ddp-static",
        gradient_as_bucket_view=parallelism == "ddp-static",
    )
    if parallelism == "ddp-hook":
        model.register_comm_hook(None, fp16_compress_hook)
elif parallelism in ("fsdp", "hsdp"):
    shape, names = ((world,), ("shard",)) if parallelism == "fsdp" else ((2, world // 2), ("replicate", "shard"))
    mesh = init_device_mesh(kind, shape, mesh_dim_names=names)
    for module in (*model, model):
        fully_shard(module, mesh=mesh)
elif parallelism == "tp":
    mesh = init_device_mesh(kind, (world // 2, 2), mesh_dim_names=("dp", "tp"))
    data_rank = mesh["dp"].get_local_rank()
    for block in model:
        parallelize_module(block, mesh["tp"], {"up": ColwiseParallel(), "down": RowwiseParallel()})
        fully_shard(block, mesh=mesh["dp"])
elif parallelism == "pipeline":
    schedule = Schedule1F1B(PipelineStage(model, rank, world, device), 4, loss_fn=nn.functional.mse_loss)

optimizer = torch.optim.AdamW(model.parameters(), lr=0.01, foreach=parallelism != "tp")
torch.manual_seed(1 + data_rank)
for step in range(3):
    planted = fault if rank == int(culprit) and step == 2 else ""
    x = torch.randn(16, WIDTH).to(device, non_blocking=True)
    if parallelism == "pipeline":
        losses = []
        if planted != "skip":
            schedule.step(*[x][: rank == 0], **({"target": x, "losses": losses} if rank == world - 1 else {}))  # step
        loss = sum(losses, torch.zeros((), device=device))
    else:
        loss = model(x).square().mean()
        if planted != "skip":
            loss.backward()  # backward
    optimizer.step()
    optimizer.zero_grad()
    total = loss.detach().clone()
    dist.all_reduce(total)  # total
    total = total.item()
if rank == 0:
    print(f"loss {total:.6f}")
dist.destroy_process_group()
