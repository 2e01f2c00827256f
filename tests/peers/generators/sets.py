"""Set commands."""

from __future__ import annotations

import random

from engine.dataset import rewrite
from engine.draw import Draw
from engine.family import Args, Family, ValueType
from engine.pair import Pair, require
from engine.rules import Outcome, Rule, same_multiset
from engine.samples import Sample
from engine.scans import Scan, scan_arguments
from engine.wire import Argv, argument, items, leaves, text, texts

HASHED = b"hashtable"
FAMILY = Family("set", ValueType(
    name="set",
    keys=[b"s0", b"s1", b"s2", b"s3", b"s4"],
    fill=lambda draw, key: ["SADD", key, *draw.population(key)],
    read=lambda key: ["SMEMBERS", key],
    write=lambda key, value: ["SADD", key, *texts(value)],
    unordered_encodings=[HASHED],
    thresholds={"set-max-intset-entries": 512, "set-max-listpack-entries": 128, "set-max-listpack-value": 64},
))


def encoding_of(key: bytes) -> Argv:
    return [b"OBJECT", b"ENCODING", key]


def threshold_of(name: bytes) -> Argv:
    return [b"CONFIG", b"GET", name]


class WalksSmallest(Rule):
    """SMEMBERS and SINTER answer in the order of their smallest source."""

    def probes(self, argv: Argv) -> list[Argv]:
        return [probe for key in argv[1:] for probe in ([b"SCARD", key], encoding_of(key))]

    def agrees(self, outcome: Outcome) -> bool:
        sources = [(int(text(size)), text(encoding))
                   for size, encoding in zip(outcome.probed[::2], outcome.probed[1::2])]
        is_hashed = (min(sources)[0], HASHED) in sources
        return same_multiset(outcome.answers) if is_hashed else super().agrees(outcome)


class Accumulates(Rule):
    """SUNION and SDIFF answer from a temporary set, which is ordered only while it is an intset."""

    def probes(self, argv: Argv) -> list[Argv]:
        return [threshold_of(b"set-max-intset-entries"),
                *(probe for key in argv[1:] for probe in ([b"SCARD", key], encoding_of(key)))]

    def agrees(self, outcome: Outcome) -> bool:
        limit, *sources = outcome.probed
        # A difference may hold all of its first source before it removes anything.
        peak = max(int(text(sources[0])), len(items(outcome.answers.redis)))
        is_intset = peak <= int(texts(limit)[1]) and all(text(each) in (b"intset", b"") for each in sources[1::2])
        return super().agrees(outcome) if is_intset else same_multiset(outcome.answers)


class Stores(Rule):
    """A result built from a hash table inherits its order, and that can even decide the encoding."""

    def goes_last(self, argv: Argv) -> bool:
        return True

    def probes(self, argv: Argv) -> list[Argv]:
        return [encoding_of(key) for key in argv[2:]]

    def settle(self, outcome: Outcome, pair: Pair, rng: random.Random) -> None:
        if HASHED not in map(text, outcome.probed):
            return
        key = outcome.argv[1]
        members, encodings = pair.exchange([["SMEMBERS", key], encoding_of(key)])
        require(same_multiset(members), "value afterwards", ["SMEMBERS", key], members)
        is_open = self.order_decides_encoding(pair, len(items(members.redis)))
        is_allowed = is_open and set(map(text, encodings)) == {b"listpack", HASHED}
        require(encodings.redis == encodings.venn or is_allowed, "key afterwards", encoding_of(key), encodings)
        if items(members.redis) and (is_open or text(encodings.redis) == b"listpack"):
            rewrite(pair, key, ["SADD", key, *sorted(texts(members.redis))])

    def order_decides_encoding(self, pair: Pair, size: int) -> bool:
        """An intset that overflows before the first string arrives becomes a hash table, however small."""
        limits = pair.peek_many([threshold_of(b"set-max-intset-entries"), threshold_of(b"set-max-listpack-entries")])
        intset_limit, listpack_limit = (int(texts(limit)[1]) for limit in limits)
        return intset_limit < listpack_limit and size <= listpack_limit


class RandomMembers(Sample):
    def probes(self, argv: Argv) -> list[Argv]:
        return [[b"SMEMBERS", argument(argv, 1)], encoding_of(argument(argv, 1))]

    def is_whole_and_ordered(self, outcome: Outcome) -> bool:
        return self.takes_all(outcome) and text(outcome.probed[1]) != HASHED


class Pops(RandomMembers):
    def is_whole_and_ordered(self, outcome: Outcome) -> bool:
        return False

    def admits(self, argv: Argv, pair: Pair) -> bool:
        return True

    def goes_last(self, argv: Argv) -> bool:
        return True

    def settle(self, outcome: Outcome, pair: Pair, rng: random.Random) -> None:
        """Swaps each server's own choice for one that the seed makes."""
        key, before, encoding = outcome.argv[1], texts(outcome.probed[0]), text(outcome.probed[1])
        popped = [[text(leaf) for leaf in leaves(reply)] for reply in outcome.answers]
        self.check_survivors(outcome, pair, popped)
        count = len(popped[0])
        if not 0 < count < len(before):
            return
        chosen = set(rng.sample(sorted(before), count))
        # When few members stay, Redis moves them to a new set, whose encoding depends on which they are.
        keeps_encoding = count < 5 * (len(before) - count)
        if keeps_encoding:
            pair.expect_same("key afterwards", [encoding_of(key)])
        if keeps_encoding and encoding != b"listpack":
            for connection, own in zip((pair.redis, pair.venn), popped):
                connection.call("SADD", key, *own)
            pair.expect_same("aligning a set", [["SREM", key, *sorted(chosen)]])
        else:
            rewrite(pair, key, ["SADD", key, *sorted(set(before) - chosen)])

    def check_survivors(self, outcome: Outcome, pair: Pair, popped: list[list[bytes]]) -> None:
        read = [b"SMEMBERS", outcome.argv[1]]
        after = pair.ask(*read)
        for own, survivors in zip(popped, after):
            expected = sorted(set(texts(outcome.probed[0])).difference(own))
            require(sorted(texts(survivors)) == expected, "survivors are not the members left unpopped", read, after)


@FAMILY.command("SADD", 6)
@FAMILY.command("SREM", 3)
@FAMILY.command("SMISMEMBER")
def key_and_members(draw: Draw) -> Args:
    key = draw.key("set")
    return [key, *draw.members(key)]


@FAMILY.command("SISMEMBER")
def key_and_member(draw: Draw) -> Args:
    key = draw.key("set")
    return [key, draw.member(key)]


@FAMILY.command("SCARD", 0.5)
@FAMILY.command("SMEMBERS", rule=WalksSmallest())
def key_alone(draw: Draw) -> Args:
    return [draw.key("set")]


@FAMILY.command("SMOVE", 2)
def smove(draw: Draw) -> Args:
    source = draw.key("set")
    return [source, draw.key("set"), draw.member(source)]


@FAMILY.command("SPOP", 1.5, Pops())
def spop(draw: Draw) -> Args:
    key = draw.key("set")
    return [key, *draw.maybe(draw.count(key), probability=0.7)]


@FAMILY.command("SRANDMEMBER", 1.5, RandomMembers())
def srandmember(draw: Draw) -> Args:
    key = draw.key("set")
    return [key, *draw.maybe(draw.index(key), probability=0.8)]


@FAMILY.command("SSCAN", rule=Scan(cursor_at=2, hashed_encoding=HASHED))
def sscan(draw: Draw) -> Args:
    return [draw.key("set"), *scan_arguments(draw)]


@FAMILY.command("SINTER", 1.5, WalksSmallest())
@FAMILY.command("SUNION SDIFF", 1.5, Accumulates())
def algebra(draw: Draw) -> Args:
    return [*draw.keys("set")]


@FAMILY.command("SINTERSTORE SUNIONSTORE SDIFFSTORE", 1.5, Stores())
def stored_algebra(draw: Draw) -> Args:
    return [draw.key("set"), *draw.keys("set")]


@FAMILY.command("SINTERCARD", 1.5)
def sintercard(draw: Draw) -> Args:
    keys = draw.keys("set")
    return [len(keys), *keys, *draw.maybe("LIMIT", draw.count(keys[0]))]
