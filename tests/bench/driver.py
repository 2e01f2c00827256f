"""What the benchmark's groups share: sending load, reading a server's costs, and the row that they report."""

from __future__ import annotations

import contextlib
import statistics
import time
import zlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from resp import Arg, Connection, Server, encode, render

Command = Sequence[Arg]
ROUNDS = 3
LAST, LAST_REPLY = encode(["ECHO", "end-of-batch"]), b"$12\r\nend-of-batch\r\n"


class Row(NamedTuple):
    name: str
    target: float | None  # a row without one is only shown
    figures: Sequence[float]  # the server's, then each peer's
    answers: Sequence[object]
    ceiling: str = ""  # a unit, if the target is the most that the server's figure may be, not a lead


def cpu_seconds(server: Server) -> float:
    return time.clock_gettime((~server.process.pid << 3) | 2)  # Linux: that process's CPU clock


def resident_bytes(server: Server) -> int:
    return int(Path(f"/proc/{server.process.pid}/statm").read_text().split()[1]) * 4096


def ask(server: Server, *command: Arg) -> str:
    with contextlib.closing(Connection(server.port, 120)) as connection:
        return render(connection.call(*command))


def batches(commands: Iterable[Command], depth: int = 64) -> list[bytes]:
    wire = [encode(command) for command in commands]
    return [b"".join(wire[i : i + depth]) + LAST for i in range(0, len(wire), depth)]


def drive(server: Server, work: list[bytes], width: int = 8, end: bytes = LAST_REPLY) -> int:
    """Sends every batch, one in flight per connection; returns a checksum of the replies."""
    connections = [Connection(server.port, 120) for _ in range(width)]
    checksum = 0
    for index in range(len(work) + width):
        sock = connections[index % width].sock
        if index >= width:
            replies = bytearray()
            while not replies.endswith(end):
                chunk = sock.recv(1 << 16)
                if not chunk or chunk.startswith(b"-ERR"):
                    raise RuntimeError(f"{work[index - width][:60]!r} got {chunk[:80]!r}")
                replies += chunk
            checksum = zlib.crc32(replies, checksum)
        if index < len(work):
            sock.sendall(work[index])
    for connection in connections:
        connection.close()
    return checksum


def fill(verb: str, key: str, items: Sequence[Command]) -> list[bytes]:
    chunks = (items[i : i + 500] for i in range(0, len(items), 500))
    return batches(([verb, key, *(arg for item in chunk for arg in item)] for chunk in chunks), 1)


def medians(servers: list[Server], trial: Callable[[Server], Sequence[float]]) -> list[list[float]]:
    """For each figure that `trial` returns, its median on each server."""
    rounds = [[trial(server) for server in servers] for _ in range(ROUNDS)]
    per_server = [[statistics.median(f) for f in zip(*runs)] for runs in zip(*rounds)]
    return [list(figure) for figure in zip(*per_server)]


def settle(server: Server) -> None:
    """Waits until background work, such as freeing a value, has stopped."""
    for _ in range(200):
        before = cpu_seconds(server)
        time.sleep(0.02)
        if cpu_seconds(server) - before < 0.004:
            return
