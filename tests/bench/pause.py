"""The longest that a PING waits while the server frees, converts, grows, removes, sends or expires a lot."""

from __future__ import annotations

import contextlib
import random
import re
import select
import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from driver import LAST, LAST_REPLY, Command, Row, ask, batches, cpu_seconds, drive, fill, medians, settle
from resp import Connection, Server, encode, render

CEILING_MS = 5
QUIET_SECONDS = 0.25  # more than two of a server's default ticks


class Workload(NamedTuple):
    name: str
    prepare: Callable[[Server], object]  # not measured
    work: Callable[[], Iterable[Command]]  # sent on one connection, without waiting for replies
    check: Command
    keys_left: int | None = None  # measuring goes on until the server is down to this many keys


class Pinger:
    def __init__(self, server: Server) -> None:
        self.connection = Connection(server.port, 120)
        self.connection.call("PING")
        self.worst = 0.0

    def time(self, *command: str) -> str:
        sent = time.perf_counter()
        reply = self.connection.call(*command)
        self.worst = max(self.worst, time.perf_counter() - sent)
        return render(reply)


def send_beside_pings(server: Server, payload: bytes, pinger: Pinger) -> None:
    with contextlib.closing(Connection(server.port, 120)) as main:
        main.call("PING")
        main.sock.setblocking(False)
        unsent, tail = memoryview(payload), b""
        while not tail.endswith(LAST_REPLY):
            readable, writable, _ = select.select([main.sock], [main.sock] if unsent else [], [], 0.001)
            if writable:
                unsent = unsent[main.sock.send(unsent[: 1 << 20]) :]
            if readable:
                chunk = main.sock.recv(1 << 20)
                if not chunk:
                    raise RuntimeError("the server closed the connection")
                tail = (tail + chunk[-64:])[-64:]
            pinger.time("PING")


def ping_until_quiet(server: Server, pinger: Pinger, keys_left: int | None) -> None:
    """Covers what the server goes on to do by itself. Pings alone take a few percent of a core."""
    while True:
        before, end = cpu_seconds(server), time.monotonic() + QUIET_SECONDS
        while time.monotonic() < end:
            pinger.time("PING")
            time.sleep(0.001)
        idle = cpu_seconds(server) - before < QUIET_SECONDS / 5
        if idle and (keys_left is None or pinger.time("DBSIZE") == f":{keys_left}"):
            return


def workloads(size: int) -> list[Workload]:
    rng = random.Random(4)
    pool = rng.sample(range(size * 10), size)
    board = fill("ZADD", "k", [(rng.randrange(10**7), f"user:{i}") for i in pool])
    names = fill("SADD", "k", [(f"user:{i}",) for i in pool])
    ids = fill("SADD", "k", [(i,) for i in pool])
    keys = batches((["SET", f"key:{i}", i] for i in range(size)), 1000)

    def load(work: list[bytes]) -> Callable[[Server], object]:
        return lambda server: drive(server, work)

    def once(*command: str | int) -> Callable[[], list[Command]]:
        return lambda: [command]

    def load_expiring_keys(server: Server) -> None:
        """Gives all keys one deadline, far enough ahead to set it everywhere, and returns just before it."""
        drive(server, keys)
        marker = b"9" * 13
        deadline = int(time.time() * 1000) + 1000 + size * 5 // 1000
        drive(server, [batch.replace(marker, b"%d" % deadline) for batch in deadlines])
        if ask(server, "DBSIZE") != f":{size}":
            raise RuntimeError("keys expired before their deadline was set everywhere")
        time.sleep(max(deadline / 1000 - time.time() - 0.3, 0))

    deadlines = batches((["PEXPIREAT", f"key:{i}", "9" * 13] for i in range(size)), 1000)
    dbsize, scard, zcard = ["DBSIZE"], ["SCARD", "k"], ["ZCARD", "k"]
    return [
        Workload("DEL of a sorted set", load(board), once("DEL", "k"), dbsize),
        Workload("SET over a sorted set", load(board), once("SET", "k", "v"), ["TYPE", "k"]),
        Workload("expiry of a sorted set", load(board), once("PEXPIRE", "k", 20), dbsize, 0),
        Workload("FLUSHALL of a million keys", load(keys), once("FLUSHALL"), dbsize),
        Workload("a million keys expiring", load_expiring_keys, once("PING"), dbsize, 0),
        Workload("a string added to integers", load(ids), once("SADD", "k", "text"), scard),
        Workload("growing a set", load([]), lambda: (["SADD", "k", f"user:{i}"] for i in pool), scard),
        Workload("growing the keyspace", load([]), lambda: (["SET", f"key:{i}", i] for i in pool), dbsize),
        Workload("ZREMRANGEBYRANK of half", load(board), once("ZREMRANGEBYRANK", "k", 0, size // 2), zcard),
        Workload("SPOP of half", load(names), once("SPOP", "k", size // 2), scard),
        Workload("SRANDMEMBER of half", load(names), once("SRANDMEMBER", "k", size // 2), scard),
        Workload("ZRANDMEMBER, repeats allowed", load(board), once("ZRANDMEMBER", "k", -size), zcard),
        Workload("COPY of a sorted set", load(board), once("COPY", "k", "copy"), ["ZCARD", "copy"]),
        Workload("a large reply", load(board), once("ZRANGE", "k", 0, -1, "WITHSCORES"), zcard),
        Workload("a deep pipeline", load(board), lambda: (["ZINCRBY", "k", 7, f"user:{i}"] for i in pool),
                 ["ZRANGE", "k", 0, 99, "WITHSCORES"]),
    ]


def pause(servers: list[Server], size: int, only: str) -> Iterator[Row]:
    for workload in workloads(size):
        if not re.search(only, workload.name):
            continue
        payload = b"".join(map(encode, workload.work())) + LAST
        answers: dict[Server, object] = {}

        def trial(server: Server) -> list[float]:
            workload.prepare(server)
            pinger = Pinger(server)
            send_beside_pings(server, payload, pinger)
            ping_until_quiet(server, pinger, workload.keys_left)
            pinger.connection.close()
            answers[server] = ask(server, *workload.check)
            ask(server, "FLUSHALL")
            settle(server)
            return [pinger.worst * 1e3]

        (figures,) = medians(servers, trial)
        yield Row(f"pause {workload.name}", CEILING_MS, figures, [answers[server] for server in servers], True)
