"""Jobs whose values --shapes-only must get right, or know that it lacks: values.py NAME. A comment names each line."""

import contextlib
import json
import logging
import math
import os
import sys
import time

import numpy
import torch
import torch.distributed as dist
from torch import nn
from torch.distributed import checkpoint

rank, world = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
dist.init_process_group("nccl")
model = nn.Linear(4096, 4096, device="cuda")
loss = model(torch.randn(8, 4096, device="cuda")).mean()


def on_gpu(value):
    return torch.tensor(value, device="cuda")


def printed():
    total, count = 0.0, 0
    for _ in range(2):
        mean = loss.detach().clone()
        dist.all_reduce(mean, dist.ReduceOp.AVG)
        total += mean.item() * 8 + float(mean)
        count += int((mean > 0).sum())
    sums = on_gpu([total, count])
    dist.all_reduce(sums)
    losses = [None] * world
    dist.all_gather_object(losses, {"loss": total, "tensor": loss.detach()})
    logging.warning("logged %.2f %d", total, loss)
    if rank == 0:
        print(f"{total / count:.3f} {loss:.3f} {math.exp(min(total, 20))} {round(total, 2)} {sums.tolist()} {sums}")
        print("%.1f" % total, json.dumps({"loss": total}), losses[1], loss.detach().cpu().numpy())  # noqa: UP031
        print(float(f"{total:.2f}"), numpy.isnan(total), json.loads(json.dumps([total]))[0] + 1)
    # A tensor has the type that the value would give it.
    for unknown, known in ((count, 0), (total > 1, False), (round(total), 0), (count / 2, 0.0)):
        dist.broadcast(on_gpu(unknown if rank == 0 else known), 0)


def exchanged():
    names = [None] * world
    dist.all_gather_object(names, "x" * rank)
    assert names == ["x" * other for other in range(world)]
    chosen = [{"sum": sum(map(len, names))} if rank == world - 1 else None]
    dist.broadcast_object_list(chosen, world - 1)
    total = on_gpu(float(rank))
    dist.all_reduce(total)
    assert total.item() == chosen[0]["sum"] == sum(range(world))
    sends = [rank + 2 * peer for peer in range(world)]
    receives = on_gpu([0] * world)
    dist.all_to_all_single(receives, on_gpu(sends))
    tokens = torch.empty(sum(receives.tolist()), 4096, device="cuda")
    dist.all_to_all_single(tokens, tokens.new_empty(sum(sends), 4096), receives.tolist(), sends)
    passed = on_gpu(rank)
    ends = [
        dist.P2POp(dist.isend, on_gpu(rank), (rank + 1) % world),
        dist.P2POp(dist.irecv, passed, (rank - 1) % world),
    ]
    for work in dist.batch_isend_irecv(ends):
        work.wait()
    assert passed == (rank - 1) % world
    moments = [None] * world
    dist.all_gather_object(moments, time.time())
    print(f"rank {rank} is done")


def resumed():
    assert not os.path.exists("hollow.pt")
    dist.all_reduce(loss.detach())
    if rank == 0:
        torch.save({"step": 7, "loss": loss.item()}, "kept.pt")
        torch.save(model.state_dict(), "draft.pt")
        os.replace("draft.pt", "hollow.pt")
    dist.barrier()
    assert torch.load("kept.pt")["step"] == 7


def loaded():
    resumed()
    model.load_state_dict(torch.load("hollow.pt"))


def libraries():
    nn.init.trunc_normal_(model.weight)
    nn.SyncBatchNorm(8).cuda()(torch.randn(1024, 8, device="cuda")).sum().backward()
    encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(16, 2), 1, enable_nested_tensor=False).cuda()
    encoder(torch.randn(512, 1, 16, device="cuda"), nn.Transformer.generate_square_subsequent_mask(512, "cuda"))
    assert (torch.randint(1, 9, (8, 4096)).cuda() != 0).sum() == 8 * 4096
    dist.all_reduce(torch.FloatTensor([loss.item()]).cuda())
    scaler, optimizer = torch.amp.GradScaler(), torch.optim.SGD(model.parameters())
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
    checkpoint.save(model.state_dict(), checkpoint_id="sharded")
    checkpoint.load(model.state_dict(), checkpoint_id="sharded")
    assert not os.listdir("sharded")


def imported():
    assert __import__("ranked").RANK == rank
    dist.all_reduce(loss.detach())


def steered():
    if loss > 3:  # tensor
        dist.barrier()
    if math.isnan(2 * float(loss)):  # number
        dist.barrier()
    flag = on_gpu(loss.item() if rank == 1 else 0.0)
    dist.all_reduce(flag)
    if rank == 2 and flag.item() > 3:  # collective
        dist.barrier()
    shared = [loss.item()]
    dist.broadcast_object_list(shared)
    while shared[0] < 3:  # pickle
        break
    counts = model(torch.ones(4096, device="cuda"))[:world].long()
    dist.all_reduce(torch.ones(counts.tolist()[0], device="cuda"))  # size


def hidden_by_python():
    def steps():
        yield (loss > 3).item() or 1  # generator

    exec("list(steps())", {"__name__": "tqdm.std", "steps": steps})
    first, second = loss.item(), loss.item() * 2
    sorted([(first, 0), (second, 1)])  # tuples
    _ = (first > 3) is True  # identity
    _ = float("%.2f" % first) > 3 or 1  # noqa: UP031  # parsed
    _ = str(first) == "nan"  # text


def hidden_by_numpy():
    _ = numpy.isnan(loss.item()) or 1  # ufunc
    try:
        numpy.isnan(numpy.array([loss.item()]))
    except TypeError:  # caught
        print("skipping")
    with contextlib.suppress(TypeError):  # suppressed
        numpy.isnan(numpy.array([loss.item()]))
    torch.from_numpy(numpy.zeros(1)).copy_(loss.detach())  # shared


def hidden_by_pytorch():
    norm = nn.BatchNorm1d(4096, device="cuda")
    norm(model(torch.ones(2, 4096, device="cuda")))
    _ = norm.running_mean[0] > 0 or 1  # statistics
    numpy.from_dlpack(loss.detach().cpu())  # dlpack
    numpy.mean([loss.detach().cpu()] * 2)  # scalars


def polled():
    dist.all_reduce(loss.detach())
    folder = f"polled{os.getppid()}"
    os.makedirs(folder, exist_ok=True)
    for writer in reversed(range(world)):
        if rank == writer:
            torch.save(rank, f"{folder}/{rank}")
        while not os.path.exists(f"{folder}/{writer}"):
            time.sleep(0.01)
    os._exit(0)


def default_type():
    torch.set_default_tensor_type(torch.cuda.DoubleTensor)
    dist.all_reduce(ones := torch.ones(1))
    assert ones.dtype is torch.float64


def skipped():
    total = on_gpu(rank)
    if rank != world - 1:
        dist.all_reduce(total)  # skipped
        assert total == sum(range(world))


def raises():
    total = on_gpu(rank)
    dist.all_reduce(total)
    if rank == 1 and total == sum(range(world)):
        raise ValueError("the data ran out")  # raises


def gloo():
    side = dist.new_group(backend="gloo")
    got = torch.zeros(1)
    works = [dist.isend(torch.ones(1), (rank + 1) % world, side), dist.irecv(got, (rank - 1) % world, side)]
    for work in works:
        work.wait()
    dist.all_reduce(got, group=side)
    assert got == world
    array = numpy.ones(1)
    dist.all_reduce(torch.from_numpy(array), group=side)
    assert array == world


globals()[sys.argv[1]]()
dist.destroy_process_group()
