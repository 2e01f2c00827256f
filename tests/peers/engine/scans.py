"""The SCAN family: cursors and pages are a server's own, but a whole iteration is not."""

from __future__ import annotations

import random

from resp import Arg, Connection, Reply, render

from .draw import Draw
from .pair import Answers, Pair, require
from .rules import Outcome, Rule
from .wire import Argv, argument, items, text, to_argv

MAX_PAGES = 100_000


def scan_arguments(draw: Draw, *more: list[Arg]) -> list[Arg]:
    cursor = draw.pick((1, 7, 2**53, 2**64 - 1, -1)) if draw.chance(0.1) else 0
    count = draw.pick((1, 3, 20, 100, 100, 1000, 10**6))
    return [cursor, *draw.shuffled(draw.maybe("MATCH", draw.pattern()), draw.maybe("COUNT", count), *more)]


def is_page(reply: Reply) -> bool:
    parts = items(reply)
    return reply.kind == "*" and [part.kind for part in parts] == ["$", "*"] and text(parts[0]).isdigit()


class Scan(Rule):
    def __init__(self, cursor_at: int, entry_width: int = 1, hashed_encoding: bytes | None = None) -> None:
        """A value in any encoding but `hashed_encoding` comes whole and in order. None stands for the keyspace."""
        self.cursor_at = cursor_at
        self.entry_width = entry_width
        self.hashed_encoding = hashed_encoding

    def goes_last(self, argv: Argv) -> bool:
        return True

    def probes(self, argv: Argv) -> list[Argv]:
        return [to_argv(["OBJECT", "ENCODING", argument(argv, 1)])] if self.hashed_encoding else []

    def width(self, argv: Argv) -> int:
        return self.entry_width

    def is_hashed(self, outcome: Outcome) -> bool:
        return self.hashed_encoding is None or text(outcome.probed[0]) == self.hashed_encoding

    def agrees(self, outcome: Outcome) -> bool:
        return all(map(is_page, outcome.answers)) if self.is_hashed(outcome) else super().agrees(outcome)

    def settle(self, outcome: Outcome, pair: Pair, rng: random.Random) -> None:
        if not self.is_hashed(outcome):
            return
        whole = Answers(self.iterate(pair.redis, outcome.argv), self.iterate(pair.venn, outcome.argv))
        require(whole.redis == whole.venn, "whole iteration", outcome.argv, whole)
        page = self.entries(outcome.answers.venn, self.width(outcome.argv))
        known = {render(entry) for entry in items(whole.redis)}
        require(page.keys() <= known, "page outside the whole iteration", outcome.argv, outcome.answers)

    def entries(self, page: Reply, width: int) -> dict[str, Reply]:
        flat = items(items(page)[1])
        entries = (Reply("*", flat[at:at + width]) for at in range(0, len(flat), width))
        return {render(entry): entry for entry in entries}

    def iterate(self, connection: Connection, argv: Argv) -> Reply:
        """The distinct entries, sorted, since an iteration may repeat one; or else the reply that was no page."""
        found: dict[str, Reply] = {}
        cursor = b"0"
        for _ in range(MAX_PAGES):
            page = connection.call(*argv[:self.cursor_at], cursor, *argv[self.cursor_at + 1:])
            if not is_page(page):
                return page
            found |= self.entries(page, self.width(argv))
            cursor = text(items(page)[0])
            if cursor == b"0":
                return Reply("*", [found[name] for name in sorted(found)])
        return Reply("-", b"the cursor never came back to 0")
