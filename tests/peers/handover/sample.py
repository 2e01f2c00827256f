"""Data in every encoding, with each width of length and integer that the formats have."""

from __future__ import annotations

import random
from collections.abc import Sequence

from engine import vocabulary
from engine.contents import pipeline
from engine.deadlines import FAR_SECONDS
from engine.draw import ODD_KEYS
from engine.family import Args
from engine.nodes import Node
from engine.wire import text
from resp import Arg

from .common import contents, require

DATABASES = (0, 1, 15)
ENCODINGS = {b"string": (b"int", b"embstr", b"raw"), b"set": (b"intset", b"listpack", b"hashtable"),
             b"zset": (b"listpack", b"skiplist"), b"hash": (b"listpack", b"hashtable"),
             b"list": (b"listpack", b"quicklist")}
SHORT_MEMBERS = [member for member in vocabulary.ODD_MEMBERS if len(member) <= 64]


def strings() -> list[Arg]:
    rng = random.Random(1)
    sizes = (20, 21, 63, 64, 16383, 16384, 70_000)
    return [*vocabulary.ODD_MEMBERS, *(rng.randbytes(size) for size in sizes), *(b"abc" * size for size in sizes)]


def member_lists() -> list[Sequence[Arg]]:
    integers = [[-2**bits, 0, 2**bits - 1] for bits in (15, 31, 63)]
    ranges = [range(-5, size - 5) for size in (1, 128, 129, 512, 513)]
    words = [[vocabulary.word(index) for index in range(size)] for size in (1, 128, 129, 1000)]
    return [*integers, *ranges, *words, vocabulary.EDGE_INTEGERS, SHORT_MEMBERS, vocabulary.ODD_MEMBERS,
            [vocabulary.wide_integer(index) for index in range(1000)], [*range(600), "word"]]


def writes() -> list[Args]:
    commands: list[Args] = [["SET", f"string:{at}", value] for at, value in enumerate(strings())]
    commands += [["RPUSH", "long elements", *strings()]]
    commands += [["SET", key, key] for key in ODD_KEYS]
    scores = vocabulary.ODD_SCORES
    for at, members in enumerate(member_lists()):
        commands += [
            ["SADD", f"set:{at}", *members],
            ["ZADD", f"zset:{at}", *(arg for i, each in enumerate(members) for arg in (scores[i % len(scores)], each))],
            ["HSET", f"hash:{at}", *(arg for pair in zip(members, reversed(members)) for arg in pair)],
            ["RPUSH", f"list:{at}", *members, *members],
            ["ZADD", f"ties:{at}", *(arg for each in members for arg in (7, each))]]
    return commands


def populate(node: Node) -> None:
    """Database 0 gets everything and the others a part. Every third key has a deadline."""
    commands = writes()
    for database in DATABASES:
        chosen = commands[database::7] if database else commands
        deadlines: list[Args] = [["PEXPIREAT", command[1], FAR_SECONDS * 1000 + at]
                                 for at, command in enumerate(chosen[::3])]
        pipeline(node.connection, [["SELECT", database], *chosen, *deadlines])
    node.call("SADD", "long set", *range(0, 17_000 * 3, 3))  # its length takes more than 14 bits


def require_every_encoding(node: Node) -> None:
    items = {key: item for (database, key), item in contents(node).items() if database == 0}
    node.call("SELECT", 0)
    encodings = pipeline(node.connection, [["OBJECT", "ENCODING", key] for key in items])
    found = {(item.type_name, text(encoding)) for item, encoding in zip(items.values(), encodings)}
    wanted = {(type_name, encoding) for type_name, names in ENCODINGS.items() for encoding in names}
    require(found == wanted, f"the sample's encodings in {node.name} are not the expected ones", repr(found ^ wanted))


def amend(node: Node, mark: str) -> None:
    """Changes values that came from a file, so that the next file depends on both."""
    commands: list[Args] = [["SELECT", 0]]
    for at in range(len(member_lists())):
        commands += [["SADD", f"set:{at}", mark if at % 2 else 1000 + len(mark)], ["SPOP", f"set:{at}"],
                     ["ZINCRBY", f"zset:{at}", 0.1, mark], ["ZPOPMIN", f"ties:{at}"], ["APPEND", f"string:{at}", mark],
                     ["HSET", f"hash:{at}", mark, at], ["LMOVE", f"list:{at}", "list:0", "LEFT", "RIGHT"]]
    commands += [["EXPIRE", "set:9", 10**6], ["PERSIST", "string:0"], ["SELECT", 2], ["SET", mark, 1, "EX", 10**6]]
    pipeline(node.connection, commands)
