"""Geo commands on Venn and on Redis 8.8, with places that are scattered at every scale."""

from __future__ import annotations

import random
import unittest

from engine.twins import Twins
from resp import Arg

JUNK: list[Arg] = ["x", -1, 0, 200, "ANY", "STORE", "STOREDIST", "BYBOX", "FROMMEMBER", "km", "nan"]


class Geo(Twins):
    def setUp(self) -> None:
        super().setUp()
        self.rng = random.Random(5)

    def point(self) -> list[Arg]:
        longitude, latitude = (middle + self.rng.uniform(-self.spread, self.spread) for middle in self.middle)
        return [(longitude + 180) % 360 - 180, min(85, max(-85, latitude)) * self.rng.uniform(1 - 1e-7, 1)]

    def member(self) -> str:
        return f"m{self.rng.randrange(self.size + 1)}"

    def maybe(self, *args: Arg) -> list[Arg]:
        return list(args) if self.rng.random() < 0.35 else []

    def size_and_unit(self, count: int) -> list[Arg]:
        unit, metres = self.rng.choice([("m", 1), ("KM", 1000), ("ft", 0.3), ("mi", 1600)])
        return [*(self.spread * 1e5 / metres * self.rng.choice([0, 0.1, 0.5, 1, 3]) for _ in range(count)), unit]

    def command(self) -> list[Arg]:
        rng, key = self.rng, self.rng.choice(["k"] * 20 + ["none", "text"])
        details = [*self.maybe("WITHDIST"), *self.maybe("WITHCOORD"), *self.maybe("WITHHASH")]
        order = [*self.maybe(rng.choice(["ASC", "DESC"])), *self.maybe("COUNT", rng.randint(1, 9), *self.maybe("ANY"))]
        centres: list[list[Arg]] = [["FROMMEMBER", self.member()], ["FROMLONLAT", *self.point()]]
        shapes: list[list[Arg]] = [["BYRADIUS", *self.size_and_unit(1)], ["BYBOX", *self.size_and_unit(2)]]
        area = [*rng.choice(centres), *rng.choice(shapes)]
        endings: list[list[Arg]] = [details, [rng.choice(["STORE", "STOREDIST"]), "out"]]
        circle = [*self.size_and_unit(1), *order, *rng.choice(endings)]
        commands: list[list[Arg]] = [
            ["GEOADD", key, *self.maybe(rng.choice(["NX", "XX"])), *self.maybe("CH"), *self.point(), self.member()],
            [rng.choice(["GEOPOS", "GEOHASH"]), key, self.member(), self.member()],
            ["GEODIST", key, self.member(), self.member(), *self.maybe(*self.size_and_unit(0))],
            ["GEOSEARCH", key, *area, *order, *details],
            ["GEOSEARCHSTORE", "out", key, *area, *order, *self.maybe("STOREDIST")],
            [rng.choice(["GEORADIUS", "GEORADIUS_RO"]), key, *self.point(), *circle],
            [rng.choice(["GEORADIUSBYMEMBER", "GEORADIUSBYMEMBER_RO"]), key, self.member(), *circle]]
        command = rng.choice(commands)
        if rng.random() < 0.2:
            at = rng.randrange(2, len(command))
            command[at : at + rng.randint(0, 2)] = rng.sample(JUNK, rng.randint(0, 1))
        return command

    def test_random_commands(self) -> None:
        for round_number in range(60):
            self.both("FLUSHALL")
            self.both("SET", "text", 1)
            for server in self.servers:
                server.call("HELLO", 2 + round_number % 2)
            self.middle = (self.rng.choice([0, 179.9, self.rng.uniform(-180, 180)]), self.rng.uniform(-82, 82))
            self.spread, self.size = 10 ** self.rng.uniform(-3, 2.2), self.rng.choice([5, 100, 400])
            self.both("GEOADD", "k", *(arg for i in range(self.size) for arg in (*self.point(), f"m{i}")))
            for _ in range(150):
                self.both(*self.command())
                self.both("ZRANGE", "out", 0, -1, "WITHSCORES")
                self.both("OBJECT", "ENCODING", "out")

    def test_edges_of_the_map(self) -> None:
        for longitude in (-180, 180, 0):
            for latitude in (-85.05112878, 85.05112878, 85.06):
                self.both("GEOADD", "k", longitude, latitude, f"{longitude} {latitude}")
                for name in ("GEOPOS", "GEOHASH", "ZSCORE"):
                    self.both(name, "k", f"{longitude} {latitude}")


if __name__ == "__main__":
    unittest.main()
