#!/usr/bin/env python3
"""Exchanges DUMP payloads both ways between Venn and each peer, for every encoding.

    payloads.py VENN_BINARY

Whoever has made a payload, Venn must restore it to the same contents and encoding as the peer does.
"""

from __future__ import annotations

import contextlib
import random
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from resp import Arg, Connection, render, serve

PEERS = Path(__file__).resolve().parent.parent / "tools/peers.sh"
EDGES = [sign * 2**bits + step for bits in (7, 12, 15, 23, 31, 62) for sign in (1, -1) for step in (-1, 0)]
INTEGERS: list[Arg] = [0, 12, 13, -1, 2**63 - 1, -(2**63), *EDGES]
NEAR_INTEGERS: list[Arg] = ["007", "-0", "+1", "1.0", " 1", 2**63, "", b"\x00\xff"]
SCORES: list[Arg] = ["-inf", "inf", "-0", 0, 0.1, -2.5, 5e-324, 1.7976931348623157e308, 2**53, 1e17, *EDGES]
# On both sides of each size at which a string's or a listpack item's length changes form.
LENGTHS = [20, 21, 63, 64, 125, 126, 127, 128, 4095, 4096, 16377, 16378, 16379, 16383, 16384, 70000]
LIMITS = ["set-max-intset-entries", "set-max-listpack-entries", "set-max-listpack-value",
          "zset-max-listpack-entries", "zset-max-listpack-value"]
DEFAULT, NONE, WIDE = (512, 128, 64, 128, 64), (0, 0, 0, 0, 0), (4000, 1000, 100000, 1000, 100000)
# The limits under which a value is made, and those under which it is restored.
ROUNDS = [(DEFAULT, DEFAULT), (WIDE, WIDE), (WIDE, DEFAULT), (NONE, DEFAULT), (DEFAULT, NONE)]


def collections(rng: random.Random) -> Iterator[tuple[str, Sequence[Arg]]]:
    yield "edge integers", INTEGERS
    yield "integers, then text", INTEGERS + NEAR_INTEGERS
    yield "long members", [rng.randbytes(length) for length in LENGTHS]
    yield "repetitive members", ["a" * length for length in LENGTHS]
    for count in (1, 128, 129, 512, 513, 3000):
        yield f"{count} names", [f"user:{i}" for i in rng.sample(range(10**6), count)]
        for bits in (15, 31, 63):
            yield f"{count} integers of {bits} bits", [rng.randrange(-(2**bits), 2**bits) for _ in range(count)]


def samples() -> Iterator[tuple[str, list[Arg]]]:
    """Each with the command that makes the key "made"."""
    rng = random.Random(1)
    texts: list[Arg] = [text for length in LENGTHS for text in (rng.randbytes(length), b"a" * length)]
    for text in INTEGERS + NEAR_INTEGERS + texts:
        yield f"string {text!r:.30}", ["SET", "made", text]
    for name, members in collections(rng):
        yield f"set of {name}", ["SADD", "made", *members]
        pairs = [word for member in members for word in (rng.choice(SCORES), member)]
        yield f"sorted set of {name}", ["ZADD", "made", *pairs]


def require(server: Connection, *command: Arg) -> None:
    reply = server.call(*command)
    if reply.kind == "-":
        raise RuntimeError(f"{command[0]!r}: {render(reply)}")


def set_limits(server: Connection, limits: Sequence[int]) -> None:
    for name, value in zip(LIMITS, limits):
        require(server, "CONFIG", "SET", name, value)


def contents(server: Connection, key: str) -> str:
    kind = render(server.call("TYPE", key))
    if kind == "+zset":
        return render(server.call("ZRANGE", key, 0, -1, "WITHSCORES"))
    return render(server.call("SMEMBERS" if kind == "+set" else "GET", key), any_order=True)


def restored(server: Connection, payload: bytes, limits: Sequence[int]) -> tuple[str, str]:
    set_limits(server, limits)
    require(server, "RESTORE", "copy", 0, payload, "REPLACE")
    # Valkey calls longer strings embstr than Redis and Venn do.
    return render(server.call("OBJECT", "ENCODING", "copy")).replace("embstr", "raw"), contents(server, "copy")


def dumped(server: Connection, command: list[Arg], limits: Sequence[int]) -> bytes:
    set_limits(server, limits)
    require(server, "DEL", "made")
    require(server, *command)
    payload = server.call("DUMP", "made").value
    assert isinstance(payload, bytes)
    return payload


def unsigned_zeros(text: str) -> str:
    """A listpack loses the sign of a score of -0."""
    return text.replace('"-0"', '"0"')


def exchange(venn: Connection, peer: Connection) -> Iterator[str | None]:
    """What is wrong with each payload, if anything is."""
    for name, command in samples():
        for made_under, restored_under in ROUNDS:
            for maker, server in (("Venn", venn), ("the peer", peer)):
                payload = dumped(server, command, made_under)
                got, want = restored(venn, payload, restored_under), restored(peer, payload, restored_under)
                right = got == want and unsigned_zeros(got[1]) == unsigned_zeros(contents(server, "made"))
                where = f"{name}, made by {maker} under {made_under}, restored under {restored_under}"
                yield None if right else f"{where}\n    want {want!s:.200}\n    got  {got!s:.200}"


@contextlib.contextmanager
def connected(binary: str) -> Iterator[Connection]:
    with serve(binary) as server, contextlib.closing(Connection(server.port, 60)) as connection:
        yield connection


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    folder = subprocess.run([PEERS], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
    failed = 0
    for name in ("redis", "valkey"):
        with connected(sys.argv[1]) as venn, connected(f"{folder}/{name}/bin/{name}-server") as peer:
            results = list(exchange(venn, peer))
        faults = [result for result in results if result]
        print(*faults, f"{name}: {len(results)} payloads, {len(faults)} differ", sep="\n")
        failed += len(faults)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
