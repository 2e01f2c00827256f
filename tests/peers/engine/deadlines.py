"""Deadlines that do not depend on when either server read its clock."""

from __future__ import annotations

import random

from resp import Arg

from .draw import Draw
from .pair import Answers, Pair, require
from .rules import Outcome, Rule
from .wire import INT64_MAX, INT64_MIN, Argv, integer_argument, name_of, text

FAR_SECONDS = 7_000_000_000  # in the year 2191
SHORTEST_DURATION = 100_000  # in either unit, enough to outlast the command's checks
UNITS = ("EX", "PX", "EXAT", "PXAT")
RELATIVE_COMMANDS = ("EXPIRE", "PEXPIRE", "SETEX", "PSETEX")


def far_milliseconds(rng: random.Random) -> int:
    """Few values, so that GT and LT meet equal deadlines; on both sides of where seconds round."""
    return (FAR_SECONDS + rng.randrange(3)) * 1000 + rng.choice((0, 0, 1, 499, 500, 999))


def time_argument(draw: Draw, unit: str) -> int:
    if draw.chance(0.08):
        return draw.pick((0, -1, -10**6, INT64_MIN, INT64_MIN // 1000, INT64_MAX // 1000, INT64_MAX // 1000 + 1,
                          INT64_MAX, 2**48, 2**53))
    if unit in ("EX", "PX"):
        return draw.between(SHORTEST_DURATION, 10**9)
    if draw.chance(0.1):
        return draw.pick((1, 10**9))
    return far_milliseconds(draw.rng) // (1000 if unit == "EXAT" else 1)


def expiry_option(draw: Draw, *others: str) -> list[Arg]:
    word = draw.pick(UNITS + others)
    return [word] if word in others else [word, time_argument(draw, word)]


def durations(argv: Argv) -> list[int]:
    """Every argument that may be read as a time from now."""
    places = [at + 1 for at, arg in enumerate(argv) if arg.upper() in (b"EX", b"PX")]
    places += [2] if name_of(argv) in RELATIVE_COMMANDS else []
    return [value for at in places if (value := integer_argument(argv, at)) is not None]


def close_times(answers: Answers, tolerance: int) -> bool:
    """The codes for no key and no deadline must match exactly."""
    if answers.redis == answers.venn:
        return True
    if not all(reply.kind == ":" and text(reply).isdigit() for reply in answers):
        return False
    return abs(int(text(answers.redis)) - int(text(answers.venn))) <= tolerance


class SetsDeadline(Rule):
    def admits(self, argv: Argv, pair: Pair) -> bool:
        return not any(0 < duration < SHORTEST_DURATION for duration in durations(argv))

    def goes_last(self, argv: Argv) -> bool:
        return bool(durations(argv)) or any(arg.upper() in (b"EXAT", b"PXAT") for arg in argv)

    def settle(self, outcome: Outcome, pair: Pair, rng: random.Random) -> None:
        """Any argument may be a key. The look-up also reaps a key born expired, which DBSIZE might count."""
        relative = bool(durations(outcome.argv))
        reads = [[b"PEXPIRETIME", key] for key in dict.fromkeys(outcome.argv[1:])]
        for read, answers in zip(reads, pair.exchange(reads)):
            tolerance = outcome.stopwatch.milliseconds() if relative else 0
            require(close_times(answers, tolerance), "deadline afterwards", read, answers)
            if relative and text(answers.redis).isdigit():
                pair.expect_same("aligning a deadline", [["PEXPIREAT", read[1], far_milliseconds(rng)]])


class TimeLeft(Rule):
    def __init__(self, unit_milliseconds: int) -> None:
        self.unit_milliseconds = unit_milliseconds

    def agrees(self, outcome: Outcome) -> bool:
        return close_times(outcome.answers, outcome.stopwatch.milliseconds() // self.unit_milliseconds + 1)
