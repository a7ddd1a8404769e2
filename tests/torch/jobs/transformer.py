"""Trains a transformer for two steps: transformer.py ddp|fsdp|tp WIDTH LAYERS LENGTH [DROPOUT]"""

import os
import sys

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.nn.functional import cross_entropy, scaled_dot_product_attention, silu

parallelism = sys.argv[1]
WIDTH, LAYERS, LENGTH = map(int, sys.argv[2:5])
DROPOUT = float([*sys.argv, 0][5])
HEAD, VOCABULARY = min(128, WIDTH // 8), 4 * WIDTH
torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
dist.init_process_group("nccl")
torch.manual_seed(0)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.first_norm, self.second_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.query, self.key, self.value, self.mix = (nn.Linear(WIDTH, WIDTH, bias=False) for _ in range(4))
        self.gate, self.up = (nn.Linear(WIDTH, 3 * WIDTH, bias=False) for _ in range(2))
        self.down = nn.Linear(3 * WIDTH, WIDTH, bias=False)

    def forward(self, x):
        y = self.first_norm(x)
        heads = (part(y).view(1, LENGTH, -1, HEAD).transpose(1, 2) for part in (self.query, self.key, self.value))
        y = scaled_dot_product_attention(*heads, dropout_p=DROPOUT, is_causal=True)  # attention
        x = x + self.mix(y.transpose(1, 2).flatten(2))
        y = self.second_norm(x)
        return x + self.down(silu(self.gate(y)) * self.up(y))


with torch.device("meta"):
    blocks = [Block() for _ in range(LAYERS)]
    model = nn.Sequential(nn.Embedding(VOCABULARY, WIDTH), *blocks, nn.Linear(WIDTH, VOCABULARY, bias=False))
if parallelism != "ddp":
    world = dist.get_world_size()
    tp = min(8, world // 2) if parallelism == "tp" else 1
    mesh = init_device_mesh("cuda", (world // tp, tp), mesh_dim_names=("dp", "tp"))
    for block in blocks if tp > 1 else ():
        columns = {name: ColwiseParallel() for name in ("query", "key", "value", "gate", "up")}
        parallelize_module(block, mesh["tp"], columns | {"mix": RowwiseParallel(), "down": RowwiseParallel()})
    for module in (*blocks, model):
        fully_shard(module, mesh=mesh["dp"], mp_policy=MixedPrecisionPolicy(torch.bfloat16, torch.float32))
model.to_empty(device="cuda")
for parameter in model.parameters():
    nn.init.constant_(parameter, 0.01)
if parallelism == "ddp":
    model = nn.parallel.DistributedDataParallel(model)

optimizer = torch.optim.AdamW(model.parameters(), foreach=parallelism != "tp")
for step in range(2):
    tokens = torch.randint(VOCABULARY, (1, LENGTH)).cuda()
    with torch.autocast("cuda", torch.bfloat16, enabled=parallelism == "ddp"):
        loss = cross_entropy(model(tokens)[0].float(), tokens[0])
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    if dist.get_rank() == 0:
        print(f"step {step}: loss {loss.item():.4f}")
dist.destroy_process_group()
