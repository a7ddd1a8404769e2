"""Trains a stack of linear layers with DDP: train.py WIDTH"""

import os
import sys

import torch
import torch.distributed as dist
from torch import nn

width = int(sys.argv[1])
torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
dist.init_process_group("nccl")
torch.set_default_dtype(torch.bfloat16)
layers = nn.Sequential(*(nn.Linear(width, width, device="cuda") for _ in range(8)))
model = nn.parallel.DistributedDataParallel(layers, bucket_cap_mb=25)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for _ in range(3):
    loss = model(torch.randn(width, width, device="cuda")).square().mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
dist.destroy_process_group()
