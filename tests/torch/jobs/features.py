"""Healthy jobs that assert what GPUs would give: features.py NAME"""

import copy
import io
import os
import sys
import tempfile
import threading

import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as functional
import torch.distributed.checkpoint as dcp
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import FullyShardedDataParallel, MixedPrecisionPolicy, fully_shard
from torch.distributed.tensor import Replicate, Shard, distribute_tensor
from torch.distributed.tensor.experimental import context_parallel
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset

rank, world = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
everyone, total = range(world), sum(range(world))
ahead, behind = (rank + 1) % world, (rank - 1) % world
torch.cuda.set_device(rank)


def full(value, count=2, **options):
    return torch.full((count,), value, **{"device": "cuda", "dtype": torch.float32, **options})


def same(tensors, values):
    got = (torch.cat(tensors) if isinstance(tensors, list) else tensors).tolist()
    assert got == values, (got, values)


def raises(kind, function, *args):
    try:
        function(*args)
    except kind:
        return
    raise AssertionError(f"{function} did not raise {kind}")


def collectives():
    dist.init_process_group("nccl", pg_options=dist.ProcessGroupNCCL.Options(is_high_priority_stream=True))
    ops = dist.ReduceOp
    premultiplied = dist._make_nccl_premul_sum(2.0)
    for op, value in (ops.SUM, total), (ops.AVG, total / world), (ops.MAX, world - 1), (premultiplied, 2 * total):
        dist.all_reduce(x := full(rank), op)
        same(x, [value] * 2)
    dist.all_reduce(x := full(rank == 1, dtype=torch.bool))
    same(x, [True] * 2)
    dist.all_reduce(x := torch.arange(4.0, device="cuda").view(1, 1, 2, 2).permute(0, 3, 1, 2))  # channels last
    same(x[0, :, 0], [[0, 2 * world], [world, 3 * world]])
    dist.broadcast(x := full(rank, dtype=torch.int16), 1)
    same(x, [1, 1])
    dist.reduce(x := full(rank), 1)
    same(x, [total if rank == 1 else rank] * 2)
    dist.all_gather(parts := [full(-1, 1) for _ in everyone], full(rank, 1), async_op=True).wait()
    same(parts, list(everyone))
    dist.all_gather(parts := [full(-1, 1 + r) for r in everyone], full(rank, 1 + rank))
    same(parts, [r for r in everyone for _ in range(1 + r)])
    dist.reduce_scatter(x := full(-1), [full(r) for r in everyone])
    same(x, [rank * world] * 2)
    dist.reduce_scatter(x := full(-1, 1 + rank), [full(r, 1 + r) for r in everyone])
    same(x, [rank * world] * (1 + rank))
    dist.all_to_all(parts := [full(-1, r) for r in everyone], [full(10 * rank + r, rank) for r in everyone])
    same(parts, [10 * r + rank for r in everyone for _ in range(r)])
    dist.scatter(x := full(-1), [full(r) for r in everyone] if rank == 1 else None, 1)
    same(x, [rank] * 2)
    dist.gather(full(rank, 1), parts := [full(-1, 1) for _ in everyone] if rank == 0 else None)
    if rank == 0:
        same(parts, list(everyone))
    batch = [dist.P2POp(dist.isend, full(rank), ahead), dist.P2POp(dist.irecv, x, behind)]
    for work in dist.batch_isend_irecv(batch):
        work.wait()
    same(x, [behind] * 2)
    with dist._coalescing_manager():
        dist.all_reduce(x := full(rank))
        dist.all_reduce(y := full(1))
    same([x, y], [total, total, world, world])
    future = dist.all_reduce(full(rank), async_op=True).get_future()
    same(future.then(lambda done: done.value()[0] + 1).wait(), [total + 1] * 2)
    same(functional.all_reduce(full(rank), "sum", dist.group.WORLD) + 1, [total + 1] * 2)
    pair = dist.new_group([0, 1])
    if rank < 2:
        dist.all_reduce(x := full(rank), group=pair)
        same(x, [1, 1])
    dist.all_gather_object(objects := [None] * world, {"rank": full(rank)})
    same([each["rank"][:1].cpu() for each in objects], list(everyone))
    dist.broadcast_object_list(objects := [rank], 1)
    assert objects == [1]
    dist.scatter_object_list(objects, [f"to {r}" for r in everyone])
    assert objects == [f"to {rank}"]
    raises(RuntimeError, dist.all_reduce, torch.ones(2))
    dist.barrier()


def mixed():
    dist.init_process_group("cpu:gloo,cuda:nccl")
    dist.all_reduce(x := full(rank, device="cpu"))
    dist.all_reduce(y := full(rank))
    same([x, y.cpu()], [total] * 4)
    side = dist.new_group(backend="gloo")
    dist.gather_object(rank, objects := [None] * world if rank == 0 else None, group=side)
    assert rank or objects == list(everyone)
    works = [dist.isend(full(rank + tag, device="cpu"), ahead, side, tag) for tag in (1, 2)]
    for tag in (2, 1):
        dist.recv(x, behind, side, tag)
        same(x, [behind + tag] * 2)
    for work in works:
        work.wait()
    dist.monitored_barrier(side)


def devices():
    torch.accelerator.set_device_index(rank)
    dist.init_process_group()
    here = torch.device("cuda", rank)
    assert torch.accelerator.current_accelerator().type == "cuda" and torch.cuda.device_count() >= world
    assert torch.cuda.get_device_properties(here).total_memory == torch.cuda.mem_get_info()[1] == 80 << 30
    assert torch.cuda.is_bf16_supported() and torch.cuda.max_memory_allocated() == 0
    x = torch.ones(2, device=rank)
    assert x.device == (x + 1).device == x.new_zeros(1).device == torch.device(rank) == here and x.is_cuda
    assert x.to(here) is x and x.cpu().device == torch.ones(2).device == torch.device("cpu")
    x.cpu().zero_()
    same(x, [1, 1])
    raises(TypeError, x.numpy)
    raises(RuntimeError, nn.Linear(2, 2).cuda(), torch.ones(1, 2))
    torch.save(x, file := io.BytesIO())
    for location, expected in (None, "cuda"), ("cpu", "cpu"):
        assert torch.load(io.BytesIO(file.getvalue()), location).device.type == expected
    assert copy.deepcopy(x).device == here
    draws = [torch.rand(2, device="cuda", generator=torch.Generator("cuda").manual_seed(3)) for _ in range(2)]
    assert torch.equal(*draws)
    torch.manual_seed(0)
    torch.cuda.manual_seed(1 + rank)
    on_gpu, on_host = torch.rand(1 + rank, device="cuda")[0].item(), torch.rand(1).item()
    dist.all_gather_object(draws := [None] * world, (on_gpu, on_host))
    assert [len(set(each)) for each in zip(*draws, strict=True)] == [world, 1]

    @torch.library.custom_op("features::bump", mutates_args=(), device_types="cuda")
    def bump(x: torch.Tensor) -> torch.Tensor:
        return x + torch.ones(1, device=x.device)

    assert bump(x).device == here
    torch.set_default_device("cuda")
    assert torch.tensor([1]).device == nn.Linear(1, 1).weight.device == here


def training():
    dist.init_process_group("nccl")
    model = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Dropout()).to(rank)
    with torch.cuda.stream(torch.cuda.Stream()):
        model = nn.parallel.DistributedDataParallel(nn.SyncBatchNorm.convert_sync_batchnorm(model), [rank])
    model = torch.compile(model)
    optimizer, scaler = torch.optim.AdamW(model.parameters(), fused=True), torch.amp.GradScaler(init_scale=4)
    data = TensorDataset(torch.randn(8 * world, 4))
    for (x,) in DataLoader(data, 4, sampler=DistributedSampler(data), num_workers=1, pin_memory=True):
        assert x.is_pinned()
        with torch.autocast("cuda"):
            y = model(x.cuda(non_blocking=True))
        assert y.dtype is torch.float16
        scaler.scale(y.float().square().mean()).backward()
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        scaler.step(optimizer)
        scaler.update()
    assert scaler.is_enabled() and scaler.get_scale() == 4
    dist.all_gather_object(weights := [None] * world, [p.tolist() for p in model.parameters()])
    assert weights == weights[:1] * world


def batch_norm():
    dist.init_process_group("nccl")
    torch.manual_seed(0)
    whole, weights = (
        torch.randn(2 * world, 3, 5, device="cuda", requires_grad=True),
        torch.randn(2 * world, 3, 5).cuda(),
    )
    mine = slice(2 * rank, 2 * rank + 2)
    plain, shared, share = nn.BatchNorm1d(3).cuda(), nn.SyncBatchNorm(3).cuda(), whole[mine].detach().requires_grad_()
    (plain(whole) * weights).sum().backward()
    (shared(share) * weights[mine]).sum().backward()
    dist.all_reduce(shared.weight.grad)
    torch.testing.assert_close(
        (share.grad, shared.weight.grad, shared.running_var), (whole.grad[mine], plain.weight.grad, plain.running_var)
    )


def checkpoints():
    dist.init_process_group("cpu:gloo,cuda:nccl", device_id=torch.device("cuda", rank))
    mesh = init_device_mesh("cuda", (world,))
    with torch.device("meta"):
        model = nn.Linear(8, 8)
    fully_shard(model, mesh=mesh, mp_policy=MixedPrecisionPolicy(torch.bfloat16)).to_empty(device="cuda")
    model.reset_parameters()
    model(torch.ones(2, 8, device="cuda")).sum().backward()
    weight = model.weight.full_tensor().tolist()
    with tempfile.TemporaryDirectory(dir=".") as own:
        dist.broadcast_object_list(folder := [own])
        dcp.save(model.state_dict(), checkpoint_id=f"{folder[0]}/sync")
        saving = dcp.async_save(model.state_dict(), checkpoint_id=f"{folder[0]}/async")
        for _ in range(5):
            model.weight.full_tensor().sum().item()
        saving.result()
        for name in "sync", "async":
            model.reset_parameters()
            dcp.load(model.state_dict(), checkpoint_id=f"{folder[0]}/{name}")
            same(model.weight.full_tensor(), weight)
        dist.barrier()
    matrix = torch.arange(16.0).view(4, 4)
    moved = distribute_tensor(matrix, mesh, [Shard(0)]).redistribute(placements=[Shard(1)])
    same(moved.redistribute(placements=[Replicate()]).to_local(), matrix.tolist())


def attention():
    dist.init_process_group("nccl")
    mesh = init_device_mesh("cuda", (world,))
    torch.manual_seed(0)
    whole = torch.randn(2, world, 4 * world, 8, device="cuda", requires_grad=True)
    (expected := nn.functional.scaled_dot_product_attention(whole, whole, whole, is_causal=True)).sum().backward()
    heads = distribute_tensor(whole.detach(), mesh, [Shard(1)]).requires_grad_()
    (output := nn.functional.scaled_dot_product_attention(heads, heads, heads, is_causal=True)).sum().backward()
    torch.testing.assert_close((output.full_tensor(), heads.grad.full_tensor()), (expected, whole.grad))
    part, expected, gradient = whole.detach().clone(), expected.detach(), whole.grad
    with context_parallel(mesh, buffers=[part, expected, gradient], buffer_seq_dims=[2] * 3):
        leaf = part.clone().requires_grad_()
        (output := nn.functional.scaled_dot_product_attention(leaf, leaf, leaf, is_causal=True)).sum().backward()
        torch.testing.assert_close((output, leaf.grad), (expected, gradient))


def first_fsdp():
    dist.init_process_group("nccl")
    torch.manual_seed(0)
    plain = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 4)).cuda()
    sharded = FullyShardedDataParallel(copy.deepcopy(plain), device_id=rank, auto_wrap_policy=lambda **_: True)
    losses = []
    for model in plain, sharded:
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        for _ in range(3):
            (loss := model(full(1, 4)).square().sum()).backward()
            optimizer.step()
            optimizer.zero_grad()
        losses.append(loss)
    torch.testing.assert_close(*losses)


def running_ahead():
    """Each rank uses the result of a call that can finish only once the other has gone past its own use."""
    dist.init_process_group("nccl")
    groups, streams = [dist.new_group(), dist.new_group()], [torch.cuda.Stream(), torch.cuda.Stream()]
    for group in groups:
        dist.barrier(group)
    results = {}
    for which in (0, 1) if rank else (1, 0):
        with torch.cuda.stream(streams[which]):
            dist.all_reduce(x := full(rank + which), group=groups[which])
            y = (x * 2).add_(1)
            x.zero_()
            dist.all_reduce(y, group=groups[which])
            results[which] = y.max(0).values.view(1), streams[which].record_event()
    for which, (y, event) in results.items():
        event.wait()
        same(y, [world * (2 * (total + which * world) + 1)])


def columns():
    dist.init_process_group("nccl")
    matrix, side = torch.zeros(4, 4, device="cuda"), torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with side:
        matrix[:, :2] += 1
    matrix[:, 2:] += 2
    torch.cuda.current_stream().wait_stream(side)
    thread = threading.Thread(target=lambda: dist.all_reduce(matrix))
    thread.start()
    thread.join()
    same(matrix[0], [world, world, 2 * world, 2 * world])


globals()[sys.argv[1]]()
dist.destroy_process_group()
