"""The commands on members' deadlines, against those on a hash's fields in Redis 8.8, which they mirror."""

from __future__ import annotations

import contextlib
import os
import random
import re
import unittest

from engine.nodes import find_peers
from engine.twins import Twins
from engine.wire import text, texts
from resp import Arg, Connection, render, serve

FAR = 5 * 10**9  # seconds
RENAMED = {"MEMBERS": "FIELDS", "MNX": "FNX", "MXX": "FXX", "Members": "Fields", "member": "field"}
STRAYS: list[Arg] = ["MEMBERS", "NX", "XX", "MNX", "MXX", "KEEPTTL", "EX", "junk", 0, -1, 2**46, 2**63]


def as_for_fields(words: str) -> str:
    return re.sub("|".join(RENAMED), lambda word: RENAMED[word[0]], words)


class Mirror(Twins):
    def setUp(self) -> None:
        super().setUp()
        self.rng = random.Random(7)

    def time(self, unit: int) -> Arg:
        odd: list[Arg] = [0, 1, -1, 2**46 - 1, "x"]
        return self.rng.choice(odd) if self.rng.random() < 0.4 else FAR * unit + self.rng.randrange(3)

    def spoiled(self, parts: list[list[Arg]]) -> list[Arg]:
        if self.rng.random() < 0.2:
            parts.insert(self.rng.randrange(len(parts) + 1), [self.rng.choice(STRAYS)])
        if self.rng.random() < 0.2:
            self.rng.shuffle(parts)
        return [arg for part in parts for arg in part]

    def compare(self, ours: list[Arg], theirs: list[Arg]) -> None:
        got = as_for_fields(render(self.venn.call(*ours))).replace(str(ours[0]).lower(), str(theirs[0]).lower())
        self.assertEqual(got, render(self.redis.call(*(as_for_fields(str(arg)) for arg in theirs))), ours)

    def add(self, key: str, members: list[str]) -> None:
        rng, listed = self.rng, ["MEMBERS", str(len(members))]
        times: list[list[Arg]] = [[], ["KEEPTTL"], ["EXAT", self.time(1)], ["PXAT", self.time(1000)], ["PX", 0]]
        args = self.spoiled([[*rng.sample(["MNX", "MXX"], rng.randrange(2))], rng.choice(times), ["LIST"]])
        at = args.index("LIST")
        self.compare(["SADDEX", key, *args[:at], *listed, *members, *args[at + 1 :]],
                     ["HSETEX", key, *args[:at], *listed, *(x for m in members for x in (m, "1")), *args[at + 1 :]])

    def step(self, prefix: str) -> None:
        rng = self.rng
        key, members = rng.choice(["k"] * 9 + ["text"]), rng.choices(["a", "b", "c", "1", "2"], k=rng.randint(1, 3))
        name = rng.choice(["EXPIREAT", "PEXPIREAT", "PERSIST", "EXPIRETIME", "PEXPIRETIME", "ADD"])
        parts: list[list[Arg]] = [["MEMBERS", len(members) + rng.choice([0] * 12 + [-1, 1]), *members]]
        if name == "ADD" and prefix == "S":
            self.add(key, members)
        elif name == "ADD":
            self.venn.call("ZADD", key, rng.randrange(9), members[0])
            self.redis.call("HSETEX", key, "KEEPTTL", "FIELDS", 1, members[0], 1)
        else:
            times = [self.time(1000 if name[0] == "P" else 1)] if name.endswith("AT") else []
            conditions: list[Arg] = [*rng.sample(["NX", "XX", "GT", "LT"], rng.choice([0, 1]) * len(times))]
            args = [key, *times, *self.spoiled([conditions, *parts])]
            self.compare([prefix + name, *args], ["H" + name, *args])
        self.compare([prefix + "CARD", "k"], ["HLEN", "k"])

    def test_sets_and_sorted_sets_answer_as_hashes_do(self) -> None:
        for prefix in "SZ":
            for server in (self.venn, self.redis):
                server.call("FLUSHALL")
                server.call("SET", "text", 1)
            for _ in range(10000):
                self.step(prefix)

    def test_hashes_answer_alike_and_exchange_their_deadlines(self) -> None:
        for size, limit in ((3, 512), (3, 0), (600, 512)):
            self.both("CONFIG", "SET", "hash-max-listpack-entries", limit)
            fields: list[Arg] = ["FIELDS", size, *range(size)]
            self.both("DEL", "k")
            self.both("HSET", "k", *(arg for i in range(size) for arg in (str(i), "v" * (i % 30))))
            self.both("HEXPIREAT", "k", FAR, "FIELDS", 1, 1)
            self.both("HSETEX", "k", "EXAT", FAR + 5, "FIELDS", 1, 2, 7)
            self.both("HINCRBYFLOAT", "k", 2, 0.5)
            self.both("HSETEX", "k", "KEEPTTL", "FIELDS", 1, 1, "new")
            for source, target in (self.servers, self.servers[::-1]):
                target.call("RESTORE", "copy", 0, text(source.call("DUMP", "k")), "REPLACE")
            self.assertEqual(self.both("HPEXPIRETIME", "copy", *fields), self.both("HPEXPIRETIME", "k", *fields))
            self.assertEqual(self.both("HMGET", "copy", *range(size)), self.both("HMGET", "k", *range(size)))
            self.both("OBJECT", "ENCODING", "copy")
            self.both("HSET", "k", 1, "plain")
            self.both("HPEXPIRETIME", "k", *fields)

    def test_venn_opens_the_deadlines_in_each_peers_files(self) -> None:
        for peer in find_peers():
            with serve(peer.binary, "--appendonly", "yes") as server, \
                    contextlib.closing(Connection(server.port)) as other:
                for key, value in (("small", "v"), ("large", "v" * 100)):
                    other.call("HSET", key, "a", value, "b", 1)
                    other.call("HEXPIREAT", key, FAR, "FIELDS", 1, "b")
                    other.call("HINCRBYFLOAT", key, "b", 0.5)
                other.call("SAVE")
                folder = texts(other.call("CONFIG", "GET", "dir"))[1].decode()
                for logging in ("no", "yes"):
                    with serve(os.environ["VENN_SERVER"], "--dir", folder, "--appendonly", logging) as venn:
                        with contextlib.closing(Connection(venn.port)) as ours:
                            found = [render(ours.call("HEXPIRETIME", key, "FIELDS", 2, "a", "b"))
                                     for key in ("small", "large")]
                    self.assertEqual(found, [f"*[:-1 :{FAR}]"] * 2, (peer.name, logging))

    def test_redis_opens_a_payload_and_a_snapshot_without_the_deadlines(self) -> None:
        self.venn.call("SADDEX", "k", "EXAT", FAR, "MEMBERS", 2, "a", "b")
        self.venn.call("EXPIREAT", "k", FAR + 1)
        payload = self.venn.call("DUMP", "k").value
        assert isinstance(payload, bytes)
        self.venn.call("SAVE")
        folder = render(self.venn.call("CONFIG", "GET", "dir")).split('"')[3]
        for peer in find_peers():
            with serve(peer.binary, "--dir", folder) as server, contextlib.closing(Connection(server.port)) as other:
                self.assertEqual(render(other.call("RESTORE", "copy", 0, payload)), "+OK")
                self.assertEqual(render(other.call("SINTERCARD", 2, "k", "copy")), ":2")
                self.assertEqual(render(other.call("EXPIRETIME", "k")), f":{FAR + 1}")


if __name__ == "__main__":
    unittest.main()
