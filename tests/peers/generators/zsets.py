"""Sorted-set commands."""

from __future__ import annotations

from collections.abc import Callable

from engine import vocabulary
from engine.draw import Draw
from engine.family import Args, Family, ValueType
from engine.pair import Pair
from engine.rules import Outcome, Rule
from engine.samples import Sample, entries
from engine.scans import Scan, scan_arguments
from engine.wire import Argv, argument, has_word, integer_argument, leaves, name_of, text, to_argv
from resp import Arg, Reply

LEXICAL_KEYS = [b"lex0", b"lex1"]  # given only equal scores
SHORT_TIMEOUT = b"0.001"
Bounds = Callable[[Draw, bytes], Args]


def score(draw: Draw) -> Arg:
    style = draw.between(0, 9)
    if style < 5:
        return draw.between(-2, 6)
    if style < 7:
        return draw.between(-4000, 4000) / draw.pick((1, 4, 10, 1000))
    if style < 8:
        return draw.rng.uniform(-1, 1) * 10.0 ** draw.between(-25, 25)
    return draw.pick(vocabulary.ODD_SCORES)


def scored(draw: Draw, key: bytes, members: list[bytes]) -> Args:
    return [arg for member in members for arg in (0 if key in LEXICAL_KEYS else score(draw), member)]


def read(key: bytes) -> Args:
    return ["ZRANGE", key, 0, -1, "WITHSCORES"]


def write(key: bytes, value: Reply) -> Args:
    return ["ZADD", key, *(arg for entry in entries(value, 2) for arg in reversed(entry))]


FAMILY = Family("sorted-set", ValueType(
    name="zset",
    keys=[b"z0", b"z1", b"z2", b"z3", *LEXICAL_KEYS],
    fill=lambda draw, key: ["ZADD", key, *scored(draw, key, draw.population(key))],
    read=read,
    write=write,
    thresholds={"zset-max-listpack-entries": 128, "zset-max-listpack-value": 64},
))


class MaybeLexical(Rule):
    """Over unequal scores, what a lexical range holds depends on the path that a search happens to take."""

    def goes_first(self, argv: Argv) -> bool:
        return "LEX" in name_of(argv) or has_word(argv, b"BYLEX")

    def admits(self, argv: Argv, pair: Pair) -> bool:
        if not self.goes_first(argv):
            return True
        key = argument(argv, 2 if name_of(argv) == "ZRANGESTORE" else 1)
        ends = pair.peek_many([["ZRANGE", key, rank, rank, "WITHSCORES"] for rank in (0, -1)])
        return leaves(ends[0])[1:] == leaves(ends[1])[1:]


class Blocking(Rule):
    def may_block(self, argv: Argv, pair: Pair) -> bool:
        """A key that exists ends the command, with a member or with an error."""
        if name_of(argv) == "BZMPOP":
            timeout, keys = argument(argv, 1), argv[3:3 + max(0, integer_argument(argv, 2) or 0)]
        else:
            timeout, keys = argv[-1], argv[1:-1]
        return bool(keys) and timeout != SHORT_TIMEOUT and text(pair.peek("EXISTS", *keys)) == b"0"


class RandomMembers(Sample):
    def probes(self, argv: Argv) -> list[Argv]:
        return [to_argv(read(argument(argv, 1)))]

    def width(self, argv: Argv) -> int:
        return 2 if len(argv) == 4 else 1

    def population(self, outcome: Outcome) -> list[tuple[bytes, ...]]:
        return [entry[:self.width(outcome.argv)] for entry in entries(outcome.probed[0], 2)]

    def is_whole_and_ordered(self, outcome: Outcome) -> bool:
        return self.takes_all(outcome)


def lexical_key(draw: Draw) -> bytes:
    return draw.pick(LEXICAL_KEYS) if draw.chance(0.9) else draw.any_key()


def rank_bounds(draw: Draw, key: bytes) -> Args:
    return [0, -1] if draw.chance(0.1) else [draw.index(key), draw.index(key)]


def score_bounds(draw: Draw, key: bytes) -> Args:
    """Usually in order, since a range that is not is empty."""
    ends = to_argv([draw.pick(("-inf", score(draw), score(draw))), draw.pick(("+inf", score(draw), score(draw)))])
    if draw.chance(0.9):
        ends.sort(key=float)
    return [draw.pick((b"", b"", b"(")) + end for end in ends]


def lexical_bounds(draw: Draw, key: bytes) -> Args:
    ends = sorted(draw.member(key)[:draw.pick((None, None, None, 2))] for _ in range(2))
    bounds: Args = [extreme if draw.chance(0.25) else draw.pick((b"[", b"(")) + end
                    for extreme, end in zip((b"-", b"+"), ends)]
    return bounds if draw.chance(0.9) else bounds[::-1]


def limit(draw: Draw, key: bytes, probability: float = 0.4) -> Args:
    offset = draw.count(key) if draw.chance(0.9) else draw.index(key)
    return draw.maybe("LIMIT", offset, draw.pick((-1, draw.count(key), draw.index(key))), probability=probability)


@FAMILY.command("ZADD", 8)
def zadd(draw: Draw) -> Args:
    key = draw.key("zset")
    flags = draw.rng.sample(["NX", "XX", "GT", "LT"], draw.pick((0, 0, 0, 1, 1, 1, 2)))
    increment = draw.maybe("INCR", probability=0.2)
    members = [draw.member(key)] if increment and draw.chance(0.9) else draw.members(key)
    return [key, *draw.shuffled(flags, draw.maybe("CH"), increment), *scored(draw, key, members)]


@FAMILY.command("ZINCRBY", 3)
def zincrby(draw: Draw) -> Args:
    key = draw.key("zset")
    return [key, *scored(draw, key, [draw.member(key)])]


@FAMILY.command("ZREM", 3)
@FAMILY.command("ZMSCORE")
def key_and_members(draw: Draw) -> Args:
    key = draw.key("zset")
    return [key, *draw.members(key)]


@FAMILY.command("ZCARD", 0.5)
def zcard(draw: Draw) -> Args:
    return [draw.key("zset")]


@FAMILY.command("ZSCORE")
def key_and_member(draw: Draw) -> Args:
    key = draw.key("zset")
    return [key, draw.member(key)]


@FAMILY.command("ZRANK ZREVRANK")
def rank(draw: Draw) -> Args:
    return [*key_and_member(draw), *draw.maybe("WITHSCORE")]


@FAMILY.command("ZREMRANGEBYRANK")
def key_and_ranks(draw: Draw) -> Args:
    key = draw.key("zset")
    return [key, *rank_bounds(draw, key)]


@FAMILY.command("ZCOUNT ZREMRANGEBYSCORE")
def key_and_scores(draw: Draw) -> Args:
    key = draw.key("zset")
    return [key, *score_bounds(draw, key)]


@FAMILY.command("ZLEXCOUNT ZREMRANGEBYLEX", rule=MaybeLexical())
def key_and_lexical_bounds(draw: Draw) -> Args:
    key = lexical_key(draw)
    return [key, *lexical_bounds(draw, key)]


@FAMILY.command("ZREVRANGE")
def zrevrange(draw: Draw) -> Args:
    return [*key_and_ranks(draw), *draw.maybe("WITHSCORES")]


def limited_range(draw: Draw, key: bytes, bounds: Bounds, reverse: bool, *options: Args) -> Args:
    return [key, *bounds(draw, key)[::-1 if reverse else 1], *draw.shuffled(limit(draw, key), *options)]


@FAMILY.command("ZRANGEBYSCORE")
def zrangebyscore(draw: Draw) -> Args:
    return limited_range(draw, draw.key("zset"), score_bounds, False, draw.maybe("WITHSCORES"))


@FAMILY.command("ZREVRANGEBYSCORE")
def zrevrangebyscore(draw: Draw) -> Args:
    return limited_range(draw, draw.key("zset"), score_bounds, True, draw.maybe("WITHSCORES"))


@FAMILY.command("ZRANGEBYLEX", rule=MaybeLexical())
def zrangebylex(draw: Draw) -> Args:
    return limited_range(draw, lexical_key(draw), lexical_bounds, False)


@FAMILY.command("ZREVRANGEBYLEX", rule=MaybeLexical())
def zrevrangebylex(draw: Draw) -> Args:
    return limited_range(draw, lexical_key(draw), lexical_bounds, True)


def general_range(draw: Draw, with_scores: Args) -> Args:
    reverse = draw.maybe("REV")
    if draw.chance(0.3):
        refused = with_scores if draw.chance(0.1) else []
        return limited_range(draw, lexical_key(draw), lexical_bounds, bool(reverse), ["BYLEX"], reverse, refused)
    key = draw.key("zset")
    if draw.chance(0.5):
        return limited_range(draw, key, score_bounds, bool(reverse), ["BYSCORE"], reverse, with_scores)
    return [key, *rank_bounds(draw, key), *draw.shuffled(reverse, with_scores, limit(draw, key, 0.1))]


@FAMILY.command("ZRANGE", 5, MaybeLexical())
def zrange(draw: Draw) -> Args:
    return general_range(draw, draw.maybe("WITHSCORES"))


@FAMILY.command("ZRANGESTORE", 2.5, MaybeLexical())
def zrangestore(draw: Draw) -> Args:
    return [draw.key("zset"), *general_range(draw, draw.maybe("WITHSCORES", probability=0.03))]


@FAMILY.command("ZPOPMIN ZPOPMAX")
def zpop(draw: Draw) -> Args:
    key = draw.key("zset")
    return [key, *draw.maybe(draw.count(key), probability=0.6)]


@FAMILY.command("ZMPOP")
def zmpop(draw: Draw) -> Args:
    keys = draw.keys("zset")
    return [len(keys), *keys, draw.pick(("MIN", "MAX")), *draw.maybe("COUNT", draw.count(keys[0]))]


def timeout(draw: Draw) -> Arg:
    return SHORT_TIMEOUT if draw.chance(0.05) else draw.pick(("0", "0", "1", "0.5", "1e3", "100", "-0", "-1", "1e16"))


@FAMILY.command("BZPOPMIN BZPOPMAX", rule=Blocking())
def bzpop(draw: Draw) -> Args:
    return [*draw.keys("zset"), timeout(draw)]


@FAMILY.command("BZMPOP", rule=Blocking())
def bzmpop(draw: Draw) -> Args:
    return [timeout(draw), *zmpop(draw)]


@FAMILY.command("ZRANDMEMBER", 1.5, RandomMembers())
def zrandmember(draw: Draw) -> Args:
    key = draw.key("zset")
    return [key, *draw.maybe(draw.index(key), *draw.maybe("WITHSCORES"), probability=0.8)]


@FAMILY.command("ZSCAN", rule=Scan(cursor_at=2, entry_width=2, hashed_encoding=b"skiplist"))
def zscan(draw: Draw) -> Args:
    return [draw.key("zset"), *scan_arguments(draw)]


def sources(draw: Draw) -> Args:
    keys = draw.keys("zset", "zset", "set")
    return [len(keys), *keys]


def weighted_sources(draw: Draw, *options: Args) -> Args:
    counted = sources(draw)
    weights = draw.maybe("WEIGHTS", *(score(draw) for _ in counted[1:]))
    aggregate = draw.maybe("AGGREGATE", draw.pick(("SUM", "MIN", "MAX", "COUNT")), probability=0.6)
    return [*counted, *draw.shuffled(weights, aggregate, *options)]


@FAMILY.command("ZINTER ZUNION", 2)
def combine(draw: Draw) -> Args:
    return weighted_sources(draw, draw.maybe("WITHSCORES", probability=0.8))


@FAMILY.command("ZINTERSTORE ZUNIONSTORE", 1.5)
def combine_and_store(draw: Draw) -> Args:
    return [draw.key("zset"), *weighted_sources(draw)]


@FAMILY.command("ZDIFF")
def zdiff(draw: Draw) -> Args:
    return [*sources(draw), *draw.maybe("WITHSCORES")]


@FAMILY.command("ZDIFFSTORE")
def zdiffstore(draw: Draw) -> Args:
    return [draw.key("zset"), *sources(draw)]


@FAMILY.command("ZINTERCARD")
def zintercard(draw: Draw) -> Args:
    return [*sources(draw), *draw.maybe("LIMIT", draw.count(draw.key("zset")))]
