"""Commands on keys of any type."""

from __future__ import annotations

from engine.deadlines import SetsDeadline, TimeLeft, time_argument
from engine.draw import Draw
from engine.family import Args, Family
from engine.rules import AnyOrder, Outcome, Rule
from engine.samples import Sample
from engine.scans import Scan, scan_arguments
from engine.wire import Argv, argument, text
from resp import Reply

FAMILY = Family()


class RandomKey(Sample):
    def probes(self, argv: Argv) -> list[Argv]:
        return [[b"KEYS", b"*"]]


def help_topics(reply: Reply) -> set[bytes]:
    """The first word of each line that is not indented."""
    lines = [text(line) for line in reply.value] if isinstance(reply.value, list) else []
    return {line.split()[0] for line in lines if not line.startswith(b" ")}


class Object(Rule):
    def agrees(self, outcome: Outcome) -> bool:
        """Idle times differ, because the test's own look-ups go to Redis alone. Help is in Venn's own words."""
        if argument(outcome.argv, 1).upper() == b"HELP":
            return help_topics(outcome.answers.venn) == help_topics(outcome.answers.redis)
        if argument(outcome.argv, 1).upper() == b"IDLETIME" and outcome.answers.redis.kind == ":":
            return outcome.answers.venn.kind == ":" and text(outcome.answers.venn).isdigit()
        return super().agrees(outcome)


def source_and_destination(draw: Draw) -> Args:
    """Usually names of one type, which keeps most keys of the type that their commands expect."""
    type_name = draw.pick(list(draw.keys_by_type))
    return [draw.key(type_name), draw.key(type_name)]


@FAMILY.command("DEL UNLINK", 0.3)
@FAMILY.command("EXISTS TOUCH", 0.4)
def several_keys(draw: Draw) -> Args:
    return [draw.any_key() for _ in draw.few()]


@FAMILY.command("TYPE PERSIST EXPIRETIME PEXPIRETIME", 0.5)
@FAMILY.command("TTL", 0.5, TimeLeft(1000))
@FAMILY.command("PTTL", 0.5, TimeLeft(1))
def key_alone(draw: Draw) -> Args:
    return [draw.any_key()]


@FAMILY.command("RENAME RENAMENX", 0.6)
def rename(draw: Draw) -> Args:
    return source_and_destination(draw)


@FAMILY.command("COPY", 1.5)
def copy(draw: Draw) -> Args:
    options = draw.shuffled(draw.maybe("DB", draw.database()), draw.maybe("REPLACE", probability=0.6))
    return [*source_and_destination(draw), *options]


@FAMILY.command("MOVE", 0.6)
def move(draw: Draw) -> Args:
    return [draw.any_key(), draw.pick((draw.database(), 1))]


@FAMILY.command("KEYS", 0.6, AnyOrder())
def keys(draw: Draw) -> Args:
    return [draw.pattern()]


@FAMILY.command("SCAN", rule=Scan(cursor_at=1))
def scan(draw: Draw) -> Args:
    type_name = draw.pick([*draw.keys_by_type, "SET", "list", "nosuch"])
    return scan_arguments(draw, draw.maybe("TYPE", type_name))


@FAMILY.command("RANDOMKEY", 0.4, RandomKey())
def randomkey(draw: Draw) -> Args:
    return []


@FAMILY.command("OBJECT", rule=Object())
def object_(draw: Draw) -> Args:
    if draw.chance(0.03):
        return ["HELP"]
    return [draw.pick(("ENCODING", "ENCODING", "REFCOUNT", "IDLETIME", "FREQ")), draw.any_key()]


def expire(draw: Draw, unit: str) -> Args:
    conditions = draw.rng.sample(["NX", "XX", "GT", "LT"], draw.pick((0, 0, 1, 1, 1, 2)))
    return [draw.any_key(), time_argument(draw, unit), *conditions]


@FAMILY.command("EXPIRE PEXPIRE", 0.8, SetsDeadline())
def expire_after(draw: Draw) -> Args:
    return expire(draw, "EX")


@FAMILY.command("EXPIREAT")
def expireat(draw: Draw) -> Args:
    return expire(draw, "EXAT")


@FAMILY.command("PEXPIREAT")
def pexpireat(draw: Draw) -> Args:
    return expire(draw, "PXAT")
