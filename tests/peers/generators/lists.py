"""List commands, and SORT."""

from __future__ import annotations

import random

from engine.dataset import rewrite
from engine.draw import Draw
from engine.family import Args, Family, ValueType
from engine.pair import Pair
from engine.rules import Outcome, Rule
from engine.wire import Argv, argument, has_word, integer_argument, leaves, name_of, text, texts

from .zsets import SHORT_TIMEOUT, timeout

FAMILY = Family("list", ValueType(
    name="list",
    keys=[b"l0", b"l1", b"l2"],
    fill=lambda draw, key: ["RPUSH", key, *(draw.member(key) for _ in draw.population(key))],
    read=lambda key: ["LRANGE", key, 0, -1],
    write=lambda key, value: ["RPUSH", key, *texts(value)],
))


class Blocking(Rule):
    def may_block(self, argv: Argv, pair: Pair) -> bool:
        """A key that exists ends the command, with an element or with an error."""
        if name_of(argv) == "BLMPOP":
            wait, keys = argument(argv, 1), argv[3:3 + max(0, integer_argument(argv, 2) or 0)]
        else:
            wait, keys = argv[-1], argv[1:-1] if name_of(argv).endswith("POP") else argv[1:2]
        return bool(keys) and wait != SHORT_TIMEOUT and text(pair.peek("EXISTS", *keys)) == b"0"


class FitsInt(Rule):
    def admits(self, argv: Argv, pair: Pair) -> bool:
        """Redis cuts the index down to 32 bits, and so overwrites some other element."""
        return abs(integer_argument(argv, 2) or 0) < 2**31


class Sorts(Rule):
    def admits(self, argv: Argv, pair: Pair) -> bool:
        """Only where one order is right: not among texts that tie, nor in a hash table left unsorted."""
        source = argument(argv, 1)
        if has_word(argv, b"ALPHA"):
            is_zset = text(pair.peek("TYPE", source)) == b"zset"
            plain: Args = ["ZRANGE", source, 0, -1] if is_zset else ["SORT_RO", source, "BY", "none"]
            return not has_word(argv, b"BY") and not any(b"\0" in each for each in texts(pair.peek(*plain)))
        return not has_word(argv, b"BY") or text(pair.peek("OBJECT", "ENCODING", source)) != b"hashtable"

    def goes_first(self, argv: Argv) -> bool:
        return True

    def goes_last(self, argv: Argv) -> bool:
        return True

    def judges_errors(self) -> bool:
        return True

    def settle(self, outcome: Outcome, pair: Pair, rng: random.Random) -> None:
        """Redis leaves a sorted set that it has sorted as a skiplist."""
        key = argument(outcome.argv, 1)
        if text(pair.peek("TYPE", key)) == b"zset":
            flat = [text(leaf) for leaf in leaves(pair.peek("ZRANGE", key, 0, -1, "WITHSCORES"))]
            rewrite(pair, key, ["ZADD", key, *reversed(flat)])


def end(draw: Draw) -> str:
    return draw.pick(("LEFT", "RIGHT"))


@FAMILY.command("LPUSH RPUSH")
@FAMILY.command("LPUSHX RPUSHX", 0.2)
def push(draw: Draw) -> Args:
    key = draw.key("list")
    return [key, *draw.members(key)]


@FAMILY.command("LPOP RPOP", 0.5)
def pop(draw: Draw) -> Args:
    key = draw.key("list")
    return [key, *draw.maybe(draw.count(key))]


@FAMILY.command("BLPOP BRPOP", 0.3, Blocking())
def blocking_pop(draw: Draw) -> Args:
    return [*draw.keys("list"), timeout(draw)]


@FAMILY.command("LMPOP", 0.4)
def lmpop(draw: Draw) -> Args:
    keys = draw.keys("list")
    return [len(keys), *keys, end(draw), *draw.maybe("COUNT", draw.count(keys[0]))]


@FAMILY.command("BLMPOP", 0.4, Blocking())
def blmpop(draw: Draw) -> Args:
    return [timeout(draw), *lmpop(draw)]


@FAMILY.command("RPOPLPUSH", 0.3)
def rpoplpush(draw: Draw) -> Args:
    return [draw.key("list"), draw.key("list")]


@FAMILY.command("LMOVE", 0.5)
def lmove(draw: Draw) -> Args:
    return [*rpoplpush(draw), end(draw), end(draw)]


@FAMILY.command("BRPOPLPUSH", 0.2, Blocking())
def brpoplpush(draw: Draw) -> Args:
    return [*rpoplpush(draw), timeout(draw)]


@FAMILY.command("BLMOVE", 0.3, Blocking())
def blmove(draw: Draw) -> Args:
    return [*lmove(draw), timeout(draw)]


@FAMILY.command("LLEN", 0.2)
def llen(draw: Draw) -> Args:
    return [draw.key("list")]


@FAMILY.command("LINDEX", 0.4)
def lindex(draw: Draw) -> Args:
    key = draw.key("list")
    return [key, draw.index(key)]


@FAMILY.command("LRANGE LTRIM", 0.6)
def two_indexes(draw: Draw) -> Args:
    key = draw.key("list")
    return [key, draw.index(key), draw.index(key)]


@FAMILY.command("LSET", 0.8, FitsInt())
@FAMILY.command("LREM", 0.8)
def number_and_element(draw: Draw) -> Args:
    key = draw.key("list")
    return [key, draw.index(key), draw.member(key)]


@FAMILY.command("LINSERT", 0.8)
def linsert(draw: Draw) -> Args:
    key = draw.key("list")
    return [key, draw.pick(("BEFORE", "AFTER")), draw.member(key), draw.member(key)]


@FAMILY.command("LPOS", 0.8)
def lpos(draw: Draw) -> Args:
    key = draw.key("list")
    counts = (draw.maybe(option, draw.count(key)) for option in ("COUNT", "MAXLEN"))
    return [key, draw.member(key), *draw.shuffled(draw.maybe("RANK", draw.index(key)), *counts)]


@FAMILY.command("SORT_RO", 0.8, Sorts())
def sort_ro(draw: Draw) -> Args:
    key = draw.key("list", "set", "zset")
    patterns = ("k*", "*", "h*->1", "h*->", "#", "nosort")
    return [key, *draw.shuffled(draw.maybe("BY", draw.pick(patterns)),
                                draw.maybe("LIMIT", draw.index(key), draw.index(key)),
                                *(draw.maybe("GET", draw.pick(patterns), probability=0.2) for _ in range(2)),
                                draw.maybe(draw.pick(("ASC", "DESC"))), draw.maybe("ALPHA"))]


@FAMILY.command("SORT", 1.2, Sorts())
def sort(draw: Draw) -> Args:
    return [*sort_ro(draw), *draw.maybe("STORE", draw.key("list"))]
