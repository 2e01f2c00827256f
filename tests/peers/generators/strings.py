"""String commands."""

from __future__ import annotations

from engine import vocabulary
from engine.deadlines import SetsDeadline, expiry_option, time_argument
from engine.draw import Draw
from engine.family import Args, Family, ValueType
from engine.pair import Pair
from engine.rules import Rule
from engine.wire import Argv, has_word, integer_argument, is_error, text
from resp import Arg

MAX_OFFSET = 3000
MAX_STRING = 512 * 2**20


def integer(draw: Draw) -> Arg:
    return draw.pick(vocabulary.EDGE_INTEGERS) if draw.chance(0.25) else draw.between(-20, 20)


def fraction(draw: Draw) -> Arg:
    return draw.pick(vocabulary.ODD_SCORES) if draw.chance(0.25) else draw.between(-2000, 2000) / draw.pick((1, 8, 100))


def letters(draw: Draw) -> Arg:
    """From a small alphabet, so that two of them have long common subsequences."""
    return "".join(draw.rng.choices("abc", k=draw.between(0, draw.pick((8, 50)))))


def oddity(draw: Draw) -> Arg:
    return draw.pick(vocabulary.ODD_MEMBERS if draw.chance(0.8) else vocabulary.BAD_FLOATS)


def value(draw: Draw) -> Arg:
    return draw.pick((integer, integer, integer, fraction, letters, letters, oddity))(draw)


FAMILY = Family("string", ValueType(
    name="string",
    keys=[b"t0", b"t1", b"t2", b"t3", b"a-longer-name-for-a-string"],
    fill=lambda draw, key: ["SET", key, value(draw)],
    read=lambda key: ["GET", key],
    write=lambda key, reply: ["SET", key, text(reply)],
))


class ModestOffset(Rule):
    def admits(self, argv: Argv, pair: Pair) -> bool:
        """Beyond the longest string an offset is refused, which costs no memory."""
        return not MAX_OFFSET < (integer_argument(argv, 2) or 0) < MAX_STRING


class AnswersOnce(SetsDeadline):
    def admits(self, argv: Argv, pair: Pair) -> bool:
        """With GET and a digest of the wrong length, Redis 8.8 sends two replies: the old value and an error."""
        digests = [digest for word, digest in zip(argv, argv[1:]) if word.upper() in (b"IFDEQ", b"IFDNE")]
        answers_twice = has_word(argv, b"GET") and any(len(digest) != 16 for digest in digests)
        return not answers_twice and super().admits(argv, pair)


def condition(draw: Draw, key: bytes) -> Args:
    """Compares with the key's own value or digest half of the time."""
    word = draw.pick(("IFEQ", "IFNE", "IFDEQ", "IFDNE"))
    by_digest = word.startswith("IFD")
    current = draw.peek("DIGEST" if by_digest else "GET", key)
    if draw.chance(0.5) and not is_error(current):
        return [word, text(current).upper() if by_digest and draw.chance(0.2) else text(current)]
    return [word, draw.pick(("0123456789abcdef", "0" * 16, "g" * 16, "abc", "0" * 17)) if by_digest else value(draw)]


def pairs(draw: Draw) -> Args:
    return [arg for key in draw.keys("string") for arg in (key, value(draw))]


@FAMILY.command("GET GETDEL STRLEN DIGEST INCR DECR", 0.6)
def key_alone(draw: Draw) -> Args:
    return [draw.key("string")]


@FAMILY.command("APPEND GETSET SETNX", 0.6)
def key_and_value(draw: Draw) -> Args:
    return [draw.key("string"), value(draw)]


@FAMILY.command("SET", 4, AnswersOnce())
def set_(draw: Draw) -> Args:
    key = draw.key("string")
    guards: list[Args] = [[], [], ["NX"], ["XX"], condition(draw, key), condition(draw, key)]
    # A second guard or expiry tries the combinations that are refused.
    extra = draw.maybe(*draw.pick([*guards, expiry_option(draw, "KEEPTTL")]), probability=0.1)
    expiry = draw.maybe(*expiry_option(draw, "KEEPTTL"))
    return [key, value(draw), *draw.shuffled(draw.pick(guards), draw.maybe("GET"), expiry, extra)]


@FAMILY.command("SETEX PSETEX", 0.5, SetsDeadline())
def setex(draw: Draw) -> Args:
    return [draw.key("string"), time_argument(draw, "EX"), value(draw)]


@FAMILY.command("GETEX", rule=SetsDeadline())
def getex(draw: Draw) -> Args:
    return [draw.key("string"), *draw.maybe(*expiry_option(draw, "PERSIST"), probability=0.9)]


@FAMILY.command("DELEX")
def delex(draw: Draw) -> Args:
    key = draw.key("string")
    return [key, *draw.maybe(*condition(draw, key), probability=0.9)]


@FAMILY.command("MGET", 0.6)
def mget(draw: Draw) -> Args:
    return [*draw.keys("string")]


@FAMILY.command("MSET MSETNX", 0.6)
def mset(draw: Draw) -> Args:
    return pairs(draw)


@FAMILY.command("MSETEX", 1.2, SetsDeadline())
def msetex(draw: Draw) -> Args:
    written = pairs(draw)
    expiry = draw.maybe(*expiry_option(draw, "KEEPTTL"), probability=0.8)
    return [len(written) // 2, *written, *draw.shuffled(draw.maybe(draw.pick(("NX", "XX"))), expiry)]


@FAMILY.command("INCRBY DECRBY", 0.7)
def incrby(draw: Draw) -> Args:
    return [draw.key("string"), integer(draw)]


@FAMILY.command("INCRBYFLOAT")
def incrbyfloat(draw: Draw) -> Args:
    return [draw.key("string"), fraction(draw)]


@FAMILY.command("INCREX", 3, SetsDeadline())
def increx(draw: Draw) -> Args:
    word, number = ("BYFLOAT", fraction) if draw.chance(0.4) else ("BYINT", integer)
    return [draw.key("string"), *draw.shuffled(
        draw.maybe(word, number(draw), probability=0.85), draw.maybe("SATURATE"),
        draw.maybe("LBOUND", number(draw)), draw.maybe("UBOUND", number(draw)),
        draw.maybe(*expiry_option(draw, "PERSIST"), probability=0.5), draw.maybe("ENX", probability=0.2))]


@FAMILY.command("GETRANGE SUBSTR", 0.7)
def getrange(draw: Draw) -> Args:
    key = draw.key("string")
    return [key, draw.index(key), draw.index(key)]


@FAMILY.command("SETRANGE", rule=ModestOffset())
def setrange(draw: Draw) -> Args:
    offset = draw.pick((0, draw.between(0, 10), draw.between(0, 60), draw.pick((-1, 300, MAX_STRING, 2**63 - 1))))
    return [draw.key("string"), offset, "" if draw.chance(0.1) else value(draw)]


@FAMILY.command("LCS", 1.2)
def lcs(draw: Draw) -> Args:
    return [draw.key("string"), draw.key("string"), *draw.shuffled(
        draw.maybe("LEN", probability=0.2), draw.maybe("IDX", probability=0.6),
        draw.maybe("MINMATCHLEN", draw.between(-1, 4)), draw.maybe("WITHMATCHLEN"))]
