"""Prints the addresses on which a rank and its launcher listen."""

import contextlib
import os
import socket
from pathlib import Path

import torch
import torch.distributed as dist

torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
dist.init_process_group("cpu:gloo,cuda:nccl", device_id=torch.device("cuda", int(os.environ["LOCAL_RANK"])))
dist.all_reduce(torch.ones(1))
dist.all_reduce(torch.ones(1, device="cuda"))
store = dist.TCPStore("localhost", 0, is_master=True, wait_for_workers=False)

files, addresses = set(), set()
for process in os.getpid(), os.getppid():
    for link in Path(f"/proc/{process}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            files.add(os.readlink(link))
for table in Path("/proc/self/net").glob("tcp*"):
    for row in map(str.split, table.read_text().splitlines()[1:]):
        if row[3] == "0A" and f"socket:[{row[9]}]" in files:
            address = row[1].partition(":")[0]
            addresses.add(socket.inet_ntoa(bytes.fromhex(address)[::-1]) if table.name == "tcp" else address)
print(f"listening on {addresses}")
assert addresses == {"127.0.0.1"}
dist.destroy_process_group()
