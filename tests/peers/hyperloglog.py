"""HyperLogLogs on Venn and on Redis 8.8, from empty to dense: the same replies, and the same bytes after each."""

from __future__ import annotations

import random
import unittest

from engine.twins import Twins
from resp import Arg

KEYS = ["a", "b", "c"]


class HyperLogLogs(Twins):
    def setUp(self) -> None:
        super().setUp()
        self.rng = random.Random(3)

    def members(self, most: int) -> list[bytes]:
        return [self.rng.randbytes(self.rng.randrange(20)) for _ in range(self.rng.randrange(most))]

    def test_growing_and_merging(self) -> None:
        for sparse_max in (0, 30, 3000, 3000, 100000, 100000):
            self.both("FLUSHALL")
            self.both("CONFIG", "SET", "hll-sparse-max-bytes", sparse_max)
            for step in range(400):
                key, others = self.rng.choice(KEYS), self.rng.sample(KEYS, self.rng.randrange(3))
                commands: list[list[Arg]] = [
                    ["PFADD", key, *self.members(2 + step)], ["PFADD", key, *self.members(3)],
                    ["PFCOUNT", key, *others], ["PFMERGE", key, *others], ["PFDEBUG", "DECODE", key], ["DEL", key]]
                self.both(*self.rng.choices(commands, [8, 4, 4, 2, 1, 0.2])[0])
                self.both("GET", key)
            for action in ("ENCODING", "TODENSE", "GETREG", "other"):
                self.both("PFDEBUG", action, "a")

    def test_large_counts(self) -> None:
        for batch in range(60):
            self.both("PFADD", "a", *range(batch * 10000, (batch + 1) * 10000))
            self.both("PFCOUNT", "a")

    def test_damaged_strings(self) -> None:
        for _ in range(1500):
            self.both("DEL", *KEYS)
            self.both("PFADD", "a", *self.members(9))
            self.both("SETRANGE", "a", self.rng.randrange(36), self.rng.randbytes(self.rng.randint(1, 2)))
            self.both(*self.rng.choice([["PFCOUNT", "a"], ["PFCOUNT", "b", "a"], ["PFMERGE", "b", "a"]]))
            self.both("MGET", "a", "b")


if __name__ == "__main__":
    unittest.main()
