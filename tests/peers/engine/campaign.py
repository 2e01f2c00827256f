"""A whole run: rounds, comparisons of all the data, and recovery from a difference."""

from __future__ import annotations

import contextlib
import random
from collections import Counter
from collections.abc import Callable, Sequence

from . import report
from .catalogue import Catalogue
from .checker import Checker
from .contents import Mismatch
from .dataset import Dataset
from .draw import ODD_KEYS
from .family import Family
from .pair import Difference, Pair
from .persistence import Persistence
from .rounds import PROFILES, Round
from .wire import texts

COMMANDS_BETWEEN_AUDITS = 300


class Halt(Exception):
    """Ends the run at its first difference."""


class Campaign:
    def __init__(self, ports: tuple[int, int], families: Sequence[Family], seed: int, keep_going: bool,
                 persistence: Persistence | None = None) -> None:
        self.ports = ports
        self.families = families
        self.seed = seed
        self.keep_going = keep_going
        self.rng = random.Random(seed)
        self.auditor = Pair(*ports)
        self.clients: list[Pair] = []
        self.protocol = 2
        types = [family.value_type for family in families if family.value_type]
        self.directives = [name for value_type in types for name in value_type.thresholds]
        self.catalogue = Catalogue(self.auditor.redis, [each.name for family in families for each in family.commands],
                                   [family.group for family in families if family.group])
        keys = [key for value_type in types for key in value_type.keys] + ODD_KEYS
        self.checker = Checker(self.rng, self.catalogue, Dataset(types), keys)
        self.persistence = persistence
        self.checker.on_writes = persistence.check_writes if persistence else None
        self.failures: Counter[str] = Counter()
        self.examples: dict[str, list[str]] = {}

    def run(self, commands: int) -> None:
        try:
            self.play_rounds(commands)
        except Halt:
            return
        except Mismatch as mismatch:
            self.fail(mismatch.args[0], [*self.context_lines(), *mismatch.args[1:]])
            return
        except (OSError, ValueError) as error:
            self.fail(f"a server hung, hung up or broke the protocol: {error!r}", self.context_lines())
            return
        for gap in self.catalogue.never_succeeded():
            self.fail(f"{gap} never got a reply other than an error", [])

    def play_rounds(self, commands: int) -> None:
        number = 0
        while self.checker.sent < commands:
            self.play_round(number, commands)
            number += 1

    def play_round(self, number: int, limit: int) -> None:
        profile = PROFILES[number % len(PROFILES)]
        self.protocol = 2 + (number + self.seed) % 2
        self.reconnect()
        current = Round(self.rng, self.checker, self.families, profile, self.clients)
        self.attempt(current.start)
        end = min(limit, self.checker.sent + profile.commands)
        while self.checker.sent < end:
            next_audit = min(end, self.checker.sent + COMMANDS_BETWEEN_AUDITS)
            while self.checker.sent < next_audit:
                self.attempt(current.act)
            self.attempt(self.audit)

    def reconnect(self) -> None:
        for client in self.clients:
            client.close()
        self.clients = [Pair(*self.ports), Pair(*self.ports)]
        self.reset_clients()

    def reset_clients(self) -> None:
        """HELLO names the server, so it is not compared; every later reply shows whether it took effect."""
        for client in self.clients:
            client.exchange([["RESET"], ["HELLO", self.protocol]])

    def audit(self) -> None:
        self.checker.forget()
        self.checker.dataset.compare_all(self.auditor)
        if self.persistence:
            self.persistence.check_all()
            self.checker.dataset.realign(self.auditor)
            for client in self.clients:
                client.exchange([["UNWATCH"]])  # the reload has touched Venn's keys alone
        self.checker.passed += 1

    def attempt(self, action: Callable[[], None]) -> None:
        try:
            action()
        except Difference as difference:
            self.fail(report.kind_of(difference, self.checker.suspect),
                      self.context_lines() + report.reply_lines(difference))
            if not self.keep_going:
                raise Halt from difference
            self.reset_clients()
            self.checker.dataset.resynchronise(self.auditor)

    def context_lines(self) -> list[str]:
        # After a crash the auditor's connection to Redis may have replies still to read.
        with contextlib.closing(Pair(self.ports[0], self.ports[0])) as redis:
            settings = [b" ".join(texts(redis.peek("CONFIG", "GET", name))).decode() for name in self.directives]
            return [f"run:      seed {self.seed}, command {self.checker.sent}, RESP{self.protocol}",
                    f"settings: {', '.join(settings)}", *report.context_lines(self.checker, redis)]

    def fail(self, kind: str, lines: list[str]) -> None:
        """Keeps the shortest example of each kind."""
        self.failures[kind] += 1
        self.examples[kind] = min(self.examples.get(kind, lines), lines, key=lambda each: sum(map(len, each)))
