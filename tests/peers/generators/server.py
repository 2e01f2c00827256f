"""Databases, thresholds, and transaction commands out of their place. A round builds whole transactions itself."""

from __future__ import annotations

from engine.draw import Draw
from engine.family import Args, Family
from engine.mutate import junk

FAMILY = Family("transactions")
THRESHOLDS = ["set-max-intset-entries", "set-max-listpack-entries", "set-max-listpack-value",
              "zset-max-listpack-entries", "zset-max-listpack-value",
              "zset-max-ziplist-entries", "zset-max-ziplist-value"]


@FAMILY.command("DBSIZE", 0.5)
@FAMILY.command("EXEC DISCARD UNWATCH PING", 0.15)
def no_arguments(draw: Draw) -> Args:
    return []


@FAMILY.command("MULTI", 0.05, mutable=False)
@FAMILY.command("ECHO", 0.1, mutable=False)
def one_argument(draw: Draw) -> Args:
    return [junk(draw)]


@FAMILY.command("WATCH", 0.1)
def watch(draw: Draw) -> Args:
    return [draw.any_key() for _ in draw.few()]


@FAMILY.command("SELECT", 0.6)
def select(draw: Draw) -> Args:
    return [draw.database()]


@FAMILY.command("SWAPDB", 0.15)
def swapdb(draw: Draw) -> Args:
    return [draw.database(), draw.database()]


@FAMILY.command("FLUSHDB FLUSHALL", 0.3)
def flush(draw: Draw) -> Args:
    return draw.maybe(draw.pick(("SYNC", "ASYNC")), probability=0.8)


# Not mutated, because a pattern would list the directives that only one server has.
@FAMILY.command("CONFIG", 0.4, mutable=False)
def config(draw: Draw) -> Args:
    name = draw.pick(THRESHOLDS)
    if draw.chance(0.2):
        return ["GET", name]
    if draw.chance(0.15):
        return ["SET", name, draw.pick(("-1", "junk", "", "1kb"))]
    return ["SET", name, draw.pick((0, 1, 4, 16, 64, 128, 512, 1000, draw.pick(draw.sizes)))]
