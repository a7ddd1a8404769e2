"""Writes the dumps of a job that hung, or unpickles a folder of dumps. tests/bench/dumps runs it.

Usage: dumps.py write FOLDER RANKS ENTRIES
       dumps.py load FOLDER
"""

import gc
import pickle
import struct
import sys
from pathlib import Path
from typing import Any

ROW = 8
TORCH = "/env/lib/python3.12/site-packages/torch/"


class Pickler:
    """Lays data out as PyTorch's own pickler does: only texts and frames go into the memo."""

    def __init__(self) -> None:
        self.memo: dict[Any, bytes] = {}

    def shared(self, key: Any, data: bytes) -> bytes:
        index = len(self.memo)
        short = index < 256
        number = struct.pack("<B" if short else "<I", index)
        self.memo[key] = (b"h" if short else b"j") + number
        return data + (b"q" if short else b"r") + number

    def encode(self, value: Any) -> bytes:
        if isinstance(value, str):
            data = value.encode()
            return self.memo.get(value) or self.shared(
                value, b"X" + struct.pack("<I", len(data)) + data
            )
        if value is None or isinstance(value, bool):
            return {None: b"N", True: b"\x88", False: b"\x89"}[value]
        if isinstance(value, int):
            for code, layout, bits in ((b"K", "<B", 8), (b"M", "<H", 16), (b"J", "<i", 31)):
                if value < 1 << bits:
                    return code + struct.pack(layout, value)
            return b"\x8a\x08" + struct.pack("<q", value)
        if isinstance(value, tuple):
            return b"".join(map(self.encode, value)) + b"\x86"
        if isinstance(value, list):
            return b"](" + b"".join(map(self.encode, value)) + b"e"
        key = (value.get("filename"), value.get("line"))
        if key in self.memo:
            return self.memo[key]
        data = b"}(" + b"".join(self.encode(part) for pair in value.items() for part in pair) + b"u"
        return self.shared(key, data) if "filename" in value else data


def entry(record: int, local: int, group: str, number: int, is_done: bool) -> dict[str, Any]:
    stack = [
        (TORCH + "distributed/distributed_c10d.py", 2900),
        (TORCH + "distributed/c10d_logger.py", 81),
        ("/home/model/layers.py", 100 + local),
        (TORCH + "nn/modules/module.py", 1700),
        ("/home/model/train.py", 50),
    ]
    sizes = [[[1], [4096, 1024], [25_000_000]][local]]
    time = 1_700_000_000_000_000_000 + 1_000_000 * record
    return {
        "frames": [{"name": "call", "filename": file, "line": line} for file, line in stack],
        "record_id": record,
        "pg_id": local,
        "process_group": (group, ["default_pg", "mesh_tp", "mesh_dp"][local]),
        "thread_name": "python",
        "thread_id": "140000000000000",
        "collective_seq_id": number,
        "p2p_seq_id": 0,
        "op_id": number,
        "profiling_name": "nccl:all_reduce",
        "time_created_ns": time,
        "input_sizes": sizes,
        "input_dtypes": ["BFloat16"],
        "output_sizes": sizes,
        "output_dtypes": ["BFloat16"],
        "state": "completed" if is_done else "scheduled",
        "time_discovered_started_ns": None,
        "time_discovered_completed_ns": time + 500_000 if is_done else None,
        "retired": is_done,
        "timeout_ms": 600_000,
        "is_p2p": False,
    }


def write(folder: Path, ranks: int, entries: int) -> None:
    """Each step has 16 calls in rows of 8 ranks, 3 in columns and 1 of all. The ring buffers have
    wrapped, and rank `ranks // 3` stalls before the last step."""
    step = [1] * 16 + [2] * 3 + [0]
    calls = step * (entries // len(step) + 5)
    last_step = len(calls) - len(step)
    stalled = ranks // 3
    folder.mkdir(parents=True)
    # Ranks that are in the same state differ only in their groups' names, which are put in later.
    bodies: dict[int, bytes] = {}
    for rank in range(ranks):
        groups = {
            "0": range(ranks),
            f"r{rank // ROW:06}": range(rank // ROW * ROW, rank // ROW * ROW + ROW),
            f"c{rank % ROW:06}": range(rank % ROW, ranks, ROW),
        }
        state = 0 if rank == stalled else 1 if rank // ROW == stalled // ROW else 2
        if state not in bodies:
            end = len(calls) if state else last_step
            done = last_step + (16 if state == 2 else 0)
            numbers = [0, 0, 0]
            made = []
            for record, local in enumerate(calls[:end]):
                numbers[local] += 1
                name = ["0", "@row@@@", "@column"][local]
                made.append(entry(record, local, name, numbers[local], record < done))
            bodies[state] = Pickler().encode({"version": "2.10", "entries": made[-entries:]})
        _, row, column = groups
        body = bodies[state].replace(b"@row@@@", row.encode()).replace(b"@column", column.encode())
        # The configuration comes last, so its memo may start again.
        configuration = {name: {"ranks": str(list(members))} for name, members in groups.items()}
        tail = Pickler()
        data = body + tail.encode("pg_config") + tail.encode(configuration) + b"s."
        (folder / f"trace_{rank}").write_bytes(b"\x80\x02" + data)


def load(folder: Path) -> None:
    """At its fastest: with no garbage collector, and keeping nothing."""
    gc.disable()
    for path in sorted(folder.iterdir()):
        assert pickle.loads(path.read_bytes())["entries"]


if __name__ == "__main__":
    if sys.argv[1] == "write":
        write(Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
    else:
        load(Path(sys.argv[2]))
