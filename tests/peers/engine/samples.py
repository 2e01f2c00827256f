"""Commands that answer with random members."""

from __future__ import annotations

from resp import Reply

from .pair import Pair
from .rules import Outcome, Rule
from .wire import INT64_MIN, Argv, integer_argument, leaves, text

MAX_REPEATS = 10_000


def shape(reply: Reply) -> object:
    """The wire types and lengths, without the contents."""
    if isinstance(reply.value, list):
        return reply.kind, [shape(item) for item in reply.value]
    return reply.kind, reply.value is None


def entries(reply: Reply, width: int) -> list[tuple[bytes, ...]]:
    flat = [text(leaf) for leaf in leaves(reply) if leaf.value is not None and leaf.kind != "_"]
    return [tuple(flat[at:at + width]) for at in range(0, len(flat), width)]


class Sample(Rule):
    """For `NAME [key [count ...]]`. Redis's reply gives the shape and the count."""

    def width(self, argv: Argv) -> int:
        return 1

    def population(self, outcome: Outcome) -> list[tuple[bytes, ...]]:
        return entries(outcome.probed[0], 1)

    def is_whole_and_ordered(self, outcome: Outcome) -> bool:
        """True if Redis draws nothing, but returns the value in an order that it repeats."""
        return False

    def admits(self, argv: Argv, pair: Pair) -> bool:
        # Redis would produce every one of the repeats, unless the count is so low that it is refused.
        return not INT64_MIN < (integer_argument(argv, 2) or 0) < -MAX_REPEATS

    def takes_all(self, outcome: Outcome) -> bool:
        return (integer_argument(outcome.argv, 2) or 0) >= len(self.population(outcome))

    def agrees(self, outcome: Outcome) -> bool:
        if self.is_whole_and_ordered(outcome):
            return super().agrees(outcome)
        same_shape = shape(outcome.answers.redis) == shape(outcome.answers.venn)
        return same_shape and all(self.is_sample(outcome, reply) for reply in outcome.answers)

    def is_sample(self, outcome: Outcome, reply: Reply) -> bool:
        drawn = entries(reply, self.width(outcome.argv))
        may_repeat = (integer_argument(outcome.argv, 2) or 0) < 0
        return set(drawn) <= set(self.population(outcome)) and (may_repeat or len(set(drawn)) == len(drawn))
