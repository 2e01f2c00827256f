"""Hash commands. member_expiry.py has the finer points of those on deadlines."""

from __future__ import annotations

import random

from engine.dataset import rewrite
from engine.deadlines import FAR_SECONDS
from engine.draw import Draw
from engine.family import Args, Family, ValueType
from engine.pair import Pair
from engine.rules import Outcome, Rule, same_multiset
from engine.samples import Sample, entries
from engine.scans import Scan, scan_arguments
from engine.wire import Argv, argument, integer_argument, leaves, name_of, text, to_argv, unordered
from resp import Arg, Reply

from .strings import fraction, integer


def value(draw: Draw) -> Arg:
    return draw.member(b"h0") if draw.chance(0.25) else draw.pick((integer, integer, fraction))(draw)


def pairs(draw: Draw, fields: list[bytes]) -> Args:
    return [arg for field in fields for arg in (field, value(draw))]


def write(key: bytes, reply: Reply) -> Args:
    return ["HSET", key, *map(text, leaves(reply))]


FAMILY = Family("hash", ValueType(
    name="hash",
    keys=[b"h0", b"h1", b"h2"],
    fill=lambda draw, key: ["HSET", key, *(arg for field in draw.population(key) for arg in (field, integer(draw)))],
    read=lambda key: ["HGETALL", key],
    write=write,
    unordered_encodings=[b"hashtable"],
    thresholds={"hash-max-listpack-entries": 512, "hash-max-listpack-value": 64},
    width=2,
))


class Lists(Rule):
    def probes(self, argv: Argv) -> list[Argv]:
        return [to_argv(["OBJECT", "ENCODING", argument(argv, 1)])]

    def agrees(self, outcome: Outcome) -> bool:
        if text(outcome.probed[0]) != b"hashtable":
            return super().agrees(outcome)
        return same_multiset(outcome.answers, 2 if name_of(outcome.argv) == "HGETALL" else 1)


class RandomFields(Sample):
    def probes(self, argv: Argv) -> list[Argv]:
        return [to_argv(["HGETALL", argument(argv, 1)])]

    def width(self, argv: Argv) -> int:
        return 2 if len(argv) == 4 else 1

    def population(self, outcome: Outcome) -> list[tuple[bytes, ...]]:
        return [entry[:self.width(outcome.argv)] for entry in entries(outcome.probed[0], 2)]


class Timed(Rule):
    """Redis orders a small hash by deadline and its files keep them, so each is compared and then dropped."""

    def admits(self, argv: Argv, pair: Pair) -> bool:
        places = [at + 1 for at, arg in enumerate(argv) if arg.upper() in (b"EX", b"PX")]
        places += [2] if name_of(argv) in ("HEXPIRE", "HPEXPIRE") else []
        return not any(0 < (integer_argument(argv, at) or 0) < 100_000 for at in places)

    def goes_last(self, argv: Argv) -> bool:
        return True

    def settle(self, outcome: Outcome, pair: Pair, rng: random.Random) -> None:
        key = argument(outcome.argv, 1)
        if text(pair.peek("TYPE", key)) != b"hash":
            return
        whole = unordered(pair.peek("HGETALL", key), 2)
        fields = [text(leaf) for leaf in leaves(whole)[::2]]
        pair.expect_same("deadlines afterwards", [["HPERSIST", key, "FIELDS", len(fields), *fields]])
        rewrite(pair, key, write(key, whole))


def listed(draw: Draw, key: bytes) -> Args:
    fields = draw.members(key)
    return ["FIELDS", len(fields), *fields]


def time_in(draw: Draw, unit: str) -> int:
    far = {"EX": 10**6, "PX": 10**9, "EXAT": FAR_SECONDS, "PXAT": FAR_SECONDS * 1000}[unit]
    return draw.pick((far, far, far, 0, -1, 2**46))


def expiry(draw: Draw, timeless: str) -> Args:
    unit = draw.pick(("EX", "PX", "EXAT", "PXAT"))
    return draw.pick(([], [timeless], [unit, time_in(draw, unit)], [unit, time_in(draw, unit)]))


@FAMILY.command("HSET", 2)
@FAMILY.command("HMSET", 0.3)
def hset(draw: Draw) -> Args:
    key = draw.key("hash")
    return [key, *pairs(draw, draw.members(key))]


@FAMILY.command("HSETNX HINCRBY HINCRBYFLOAT", 0.7)
def field_and_value(draw: Draw) -> Args:
    key = draw.key("hash")
    return [key, *pairs(draw, [draw.member(key)])]


@FAMILY.command("HGET HEXISTS HSTRLEN", 0.4)
def one_field(draw: Draw) -> Args:
    key = draw.key("hash")
    return [key, draw.member(key)]


@FAMILY.command("HMGET HDEL", 0.7)
def some_fields(draw: Draw) -> Args:
    key = draw.key("hash")
    return [key, *draw.members(key)]


@FAMILY.command("HLEN", 0.2)
@FAMILY.command("HKEYS HVALS HGETALL", 0.3, Lists())
def only_key(draw: Draw) -> Args:
    return [draw.key("hash")]


@FAMILY.command("HRANDFIELD", 0.7, RandomFields())
def hrandfield(draw: Draw) -> Args:
    key = draw.key("hash")
    return [key, *draw.maybe(draw.index(key), *draw.maybe("WITHVALUES"), probability=0.8)]


class FieldScan(Scan):
    def width(self, argv: Argv) -> int:
        options = [arg.upper() for arg in argv[3:]]
        bare = [arg for before, arg in zip([b"", *options], options) if before != b"MATCH"]
        return 1 if b"NOVALUES" in bare else 2


@FAMILY.command("HSCAN", 0.6, FieldScan(cursor_at=2, hashed_encoding=b"hashtable"))
def hscan(draw: Draw) -> Args:
    return [draw.key("hash"), *scan_arguments(draw, draw.maybe("NOVALUES"))]


@FAMILY.command("HGETDEL HPERSIST HTTL HPTTL HEXPIRETIME HPEXPIRETIME", 0.2)
def field_list(draw: Draw) -> Args:
    key = draw.key("hash")
    return [key, *listed(draw, key)]


def register_expire(name: str, unit: str) -> None:
    @FAMILY.command(name, 0.5, Timed())
    def hexpire(draw: Draw) -> Args:
        key = draw.key("hash")
        condition = draw.maybe(draw.pick(("NX", "XX", "GT", "LT")), probability=0.8)
        return [key, time_in(draw, unit), *draw.shuffled(condition, listed(draw, key))]


for command in (("HEXPIRE", "EX"), ("HPEXPIRE", "PX"), ("HEXPIREAT", "EXAT"), ("HPEXPIREAT", "PXAT")):
    register_expire(*command)


@FAMILY.command("HGETEX", 0.9, Timed())
def hgetex(draw: Draw) -> Args:
    key = draw.key("hash")
    return [key, *draw.shuffled(expiry(draw, "PERSIST"), listed(draw, key))]


@FAMILY.command("HSETEX", 0.9, Timed())
def hsetex(draw: Draw) -> Args:
    key = draw.key("hash")
    fields = draw.members(key)
    return [key, *draw.shuffled(draw.maybe(draw.pick(("FNX", "FXX"))), expiry(draw, "KEEPTTL"),
                                ["FIELDS", len(fields), *pairs(draw, fields)])]
