"""Bitmap commands, on the keys of the string commands."""

from __future__ import annotations

import re

from engine.draw import Draw
from engine.family import Args, Family
from engine.pair import Pair
from engine.rules import Rule
from engine.wire import Argv
from resp import Arg

from .strings import MAX_STRING, integer

FAMILY = Family("bitmap")


class StaysSmall(Rule):
    def admits(self, argv: Argv, pair: Pair) -> bool:
        numbers = [int(arg.lstrip(b"#")) for arg in argv if re.fullmatch(rb"#?\d{1,20}", arg)]
        return not any(10**5 < number <= 8 * MAX_STRING for number in numbers)


def offset(draw: Draw) -> int:
    return draw.between(0, draw.pick((20, 100, 20000)))


def place(draw: Draw) -> int:
    return draw.pick((1, -1)) * draw.between(0, draw.pick((3, 70, 3000)))


def unit(draw: Draw) -> Args:
    return draw.maybe(draw.pick(("BIT", "BYTE")), probability=0.7)


def field(draw: Draw) -> list[Arg]:
    width = draw.pick((1, 3, 8, 8, 31, 63, 64))
    return [f"{draw.pick('iu')}{width}", draw.pick((str(offset(draw)), f"#{draw.between(0, 5)}"))]


@FAMILY.command("GETBIT", 0.3)
def getbit(draw: Draw) -> Args:
    return [draw.key("string"), offset(draw)]


@FAMILY.command("SETBIT", 0.7, StaysSmall())
def setbit(draw: Draw) -> Args:
    return [*getbit(draw), draw.between(0, 1)]


@FAMILY.command("BITCOUNT", 0.6)
def bitcount(draw: Draw) -> Args:
    return [draw.key("string"), *draw.maybe(place(draw), place(draw), *unit(draw), probability=0.8)]


@FAMILY.command("BITPOS", 0.8)
def bitpos(draw: Draw) -> Args:
    return [draw.key("string"), draw.between(0, 1), *[place(draw), place(draw), *unit(draw)][:draw.between(0, 4)]]


@FAMILY.command("BITOP", 1.2)
def bitop(draw: Draw) -> Args:
    operation = draw.pick(("AND", "OR", "XOR", "NOT", "DIFF", "DIFF1", "ANDOR", "ONE"))
    return [operation, draw.key("string"), *draw.keys("string")[:1 if operation == "NOT" else None]]


@FAMILY.command("BITFIELD_RO", 0.3, StaysSmall())
def bitfield_ro(draw: Draw) -> Args:
    return [draw.key("string"), *(arg for _ in draw.few() for arg in ("GET", *field(draw)))]


@FAMILY.command("BITFIELD", 1.2, StaysSmall())
def bitfield(draw: Draw) -> Args:
    steps: list[Args] = [["GET", *field(draw)], ["SET", *field(draw), integer(draw)],
                         ["INCRBY", *field(draw), integer(draw)], ["OVERFLOW", draw.pick(("WRAP", "SAT", "FAIL"))]]
    return [draw.key("string"), *draw.shuffled(*draw.rng.sample(steps, draw.between(1, 4)))]
