"""How a command is compared, where two correct servers need not send the same bytes.

A rule reads the final arguments, never what the generator meant: a mutated command can be anything.
"""

from __future__ import annotations

import random
from dataclasses import dataclass

from resp import Reply

from .pair import Answers, Pair, Stopwatch
from .wire import Argv, unordered


@dataclass
class Outcome:
    argv: Argv
    answers: Answers
    probed: list[Reply]  # Redis's replies to the rule's probes
    stopwatch: Stopwatch  # started before the command was sent


class Rule:
    """The default: always safe to send, and the replies are equal byte for byte."""

    def admits(self, argv: Argv, pair: Pair) -> bool:
        """False for a command that would hang Redis or has no single right answer."""
        return True

    def goes_first(self, argv: Argv) -> bool:
        """True if `admits` looked at data, which an earlier command of a transaction could change."""
        return False

    def goes_last(self, argv: Argv) -> bool:
        """True if `settle` must run before any other command."""
        return False

    def may_block(self, argv: Argv, pair: Pair) -> bool:
        """True if the command is safe only inside MULTI."""
        return False

    def probes(self, argv: Argv) -> list[Argv]:
        """Reads to send just before the command, in the same transaction if there is one."""
        return []

    def judges_errors(self) -> bool:
        """True if the rule also applies after an error."""
        return False

    def agrees(self, outcome: Outcome) -> bool:
        """Judges two replies, neither of which is an error."""
        return outcome.answers.redis == outcome.answers.venn

    def settle(self, outcome: Outcome, pair: Pair, rng: random.Random) -> None:
        """Checks what the command left behind, and makes it equal on both servers and in every run of the seed."""


def same_multiset(answers: Answers, width: int = 1) -> bool:
    return unordered(answers.redis, width) == unordered(answers.venn, width)


class AnyOrder(Rule):
    def agrees(self, outcome: Outcome) -> bool:
        return same_multiset(outcome.answers)
