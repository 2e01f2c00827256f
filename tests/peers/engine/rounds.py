"""A round: fresh data, one protocol, one choice of thresholds, and a stream of random commands."""

from __future__ import annotations

import itertools
import random
import time
from collections.abc import Sequence
from typing import NamedTuple

from .checker import Checker, Step
from .deadlines import far_milliseconds
from .draw import Draw
from .family import Args, Family, ValueType
from .mutate import junk, scramble_case, spoil
from .pair import Pair
from .wire import Argv, argument, name_of, text, to_argv

SPOIL_CHANCE = 0.25


class Profile(NamedTuple):
    thresholds: Sequence[int]  # what each directive is drawn from; if empty, its default
    sizes: Sequence[int]  # of new values
    commands: int


# An odd number of them, so that each meets both protocols.
PROFILES = [
    Profile((), (1, 2, 3, 5, 8, 20), 900),
    Profile((1, 2, 3, 4, 6, 8, 16), (1, 2, 3, 4, 5, 7, 9, 17), 900),
    Profile((), (5, 63, 65, 100, 126, 127, 128, 129, 200), 500),
    Profile((0,), (1, 2, 3, 8, 30), 600),
    Profile((), (10, 128, 300, 510, 511, 512, 513, 700), 300),
    Profile((0, 2, 5, 20, 64, 300, 5000), (1, 4, 6, 19, 21, 70), 700),
    Profile((), (20, 500, 1500, 3000, 4500), 120),
]


class Round:
    def __init__(self, rng: random.Random, checker: Checker, families: Sequence[Family], profile: Profile,
                 clients: Sequence[Pair]) -> None:
        self.checker = checker
        self.profile = profile
        self.main, self.other = clients
        self.types = [family.value_type for family in families if family.value_type]
        self.draw = Draw(rng, self.main, {each.name: each.keys for each in self.types}, profile.sizes)
        self.commands = [command for family in families for command in family.commands]
        self.cumulative_weights = list(itertools.accumulate(command.weight for command in self.commands))

    def send(self, pair: Pair, args: Args) -> None:
        self.checker.run(pair, Step(to_argv(args)))

    def start(self) -> None:
        self.send(self.main, ["FLUSHALL"])
        for value_type in self.types:
            for name, default in value_type.thresholds.items():
                self.send(self.main, ["CONFIG", "SET", name, self.draw.pick(self.profile.thresholds or [default])])
            for key in value_type.keys:
                self.refill(value_type, key)

    def act(self) -> None:
        actions = (self.single_command, self.refill_any, self.transaction, self.watched_transaction, self.lapse)
        self.draw.rng.choices(actions, (88, 7, 3, 2, 0.3))[0]()

    def refill(self, value_type: ValueType, key: bytes) -> None:
        self.send(self.main, ["DEL", key])
        self.send(self.main, value_type.fill(self.draw, key))
        if self.draw.chance(0.3):
            self.send(self.main, ["PEXPIREAT", key, far_milliseconds(self.draw.rng)])

    def refill_any(self) -> None:
        """Without this, deletes and renames would leave mostly missing keys and wrong types."""
        value_type = self.draw.pick(self.types)
        found = self.main.peek_many([["TYPE", key] for key in value_type.keys])
        lost = [key for key, reply in zip(value_type.keys, found) if text(reply).decode() != value_type.name]
        self.refill(value_type, self.draw.pick(lost or value_type.keys))

    def next_step(self, pair: Pair, spoil_chance: float = SPOIL_CHANCE) -> Step:
        while True:
            command = self.draw.rng.choices(self.commands, cum_weights=self.cumulative_weights)[0]
            argv = to_argv([command.name, *command.generate(self.draw)])
            if command.mutable and self.draw.chance(spoil_chance):
                argv = spoil(self.draw, argv)
            if self.draw.chance(0.1):
                argv = scramble_case(self.draw, argv)
            if command.rule.admits(argv, pair):
                return Step(argv, command.rule)

    def run_alone(self, pair: Pair, step: Step) -> None:
        if step.rule.may_block(step.argv, pair):
            self.checker.run_transaction(pair, [step], [b"EXEC"])
        else:
            self.checker.run(pair, step)

    def single_command(self) -> None:
        self.run_alone(self.main, self.next_step(self.main))

    def misplaced_command(self) -> Step:
        """Refused while queueing, some of them without dooming the transaction."""
        choices: list[Args] = [["MULTI"], ["WATCH", self.draw.any_key()], ["WATCH"], ["NOSUCH", junk(self.draw)]]
        return Step(to_argv(self.draw.pick(choices)))

    def transaction_body(self) -> list[Step]:
        steps: list[Step] = []
        for _ in range(self.draw.between(0, 8)):
            step = self.misplaced_command() if self.draw.chance(0.03) else self.next_step(self.main, 0.1)
            if steps and step.rule.goes_first(step.argv) or name_of(step.argv) in ("EXEC", "DISCARD"):
                continue
            steps.append(step)
            if step.rule.goes_last(step.argv):
                break
        return steps

    def transaction_ending(self) -> Argv:
        ending = [b"DISCARD" if self.draw.chance(0.1) else b"EXEC"]
        return spoil(self.draw, ending) if self.draw.chance(0.04) else ending

    def transaction(self) -> None:
        self.checker.run_transaction(self.main, self.transaction_body(), self.transaction_ending())

    def watched_transaction(self) -> None:
        """Watches the keys of a command that is about to run: EXEC shows whether it counted as a change."""
        intruder = self.other if self.draw.chance(0.8) else self.main
        step = self.next_step(intruder, 0.1)
        named = [arg for arg in step.argv[1:] if arg in self.draw.all_keys] or self.draw.all_keys
        self.send(self.main, ["WATCH", self.draw.pick(named), *self.draw.maybe(self.draw.any_key())])
        if intruder is self.other and self.draw.chance(0.3):
            self.checker.run_transaction(self.main, [Step([b"PING"])], [b"EXEC"],
                                         lambda: self.run_alone(intruder, step))
            return
        self.run_alone(intruder, step)
        if self.draw.chance(0.1):
            self.send(self.main, ["UNWATCH"])
        self.transaction()

    def lapse(self) -> None:
        """Lets a key really expire, so that a command which names it is likely to be the first to meet it."""
        step = self.next_step(self.main, 0)
        key = argument(step.argv, 1)
        if len(step.argv) > 1 and key in self.draw.all_keys:
            self.checker.forget()
            self.main.expect_same("reply", [["PEXPIRE", key, 2]])
            time.sleep(0.005)
            self.run_alone(self.main, step)
            # DBSIZE may count the key until something has looked it up.
            self.send(self.main, ["EXISTS", key])
