"""Sends a command or a transaction to both servers, and raises Difference if they part."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from resp import Reply

from .catalogue import Catalogue
from .dataset import Dataset, Snapshot, describing, take_snapshots
from .pair import Answers, Pair, Stopwatch, require
from .rules import AnyOrder, Outcome, Rule, same_multiset
from .wire import Argv, is_error, items

QUEUED = Reply("+", b"QUEUED")
VALUE_CHECK_CHANCE = 0.15
Judged = tuple[Rule, Outcome]


class Step(NamedTuple):
    argv: Argv
    rule: Rule = Rule()

    def commands(self) -> list[Argv]:
        return [*self.rule.probes(self.argv), self.argv]


class Checker:
    def __init__(self, rng: random.Random, catalogue: Catalogue, dataset: Dataset, keys: Sequence[bytes]) -> None:
        self.rng = rng
        self.catalogue = catalogue
        self.dataset = dataset
        self.keys = set(keys)
        self.sent = 0
        self.passed = 0
        # Given the accepted writes and their keys, before a rule has aligned those on the two servers.
        self.on_writes: Callable[[Sequence[Argv], Sequence[bytes]], None] | None = None
        # What is under way, for a report.
        self.steps: Sequence[Step] = []
        self.suspect: Argv = []
        self.snapshots: list[Snapshot] = []

    def forget(self) -> None:
        """Keeps the last command from being blamed for what is found next."""
        self.steps, self.suspect, self.snapshots = [], [], []

    def run(self, pair: Pair, step: Step) -> None:
        self.begin(pair, [step])
        stopwatch = Stopwatch()
        self.finish(pair, [self.judge(step, iter(pair.exchange(step.commands())), stopwatch)])

    def run_transaction(self, pair: Pair, steps: Sequence[Step], ending: Argv,
                        before_ending: Callable[[], None] | None = None) -> None:
        """`ending` is EXEC, DISCARD, or a spoiled form of either."""
        script = [Step([b"MULTI"]), *steps, Step(ending)]
        self.begin(pair, script)
        stopwatch = Stopwatch()
        queued = self.enqueue(pair, steps)
        if before_ending:
            snapshots = self.snapshots
            before_ending()
            self.steps, self.snapshots = script, snapshots
        self.suspect = ending
        self.finish(pair, self.end_transaction(pair, queued, ending, stopwatch))

    def enqueue(self, pair: Pair, steps: Sequence[Step]) -> list[Step]:
        """Returns the steps that EXEC will answer. The probes of a refused command are still among them."""
        commands = [[b"MULTI"], *(command for step in steps for command in step.commands())]
        opened, *replies = pair.expect_same("queueing", commands)
        if not is_error(opened):
            self.catalogue.record_success([b"MULTI"])
        queued = []
        for step in steps:
            size = len(step.commands())
            own, replies = replies[:size], replies[size:]
            queued += [step] if own[-1] == QUEUED else [Step(probe, AnyOrder()) for probe in step.commands()[:-1]]
        return queued

    def end_transaction(self, pair: Pair, queued: Sequence[Step], ending: Argv, stopwatch: Stopwatch) -> list[Judged]:
        answers = pair.ask(*ending)
        if not is_error(answers.redis):
            self.catalogue.record_success(ending)
        if not items(answers.redis):
            require(answers.redis == answers.venn, "reply", ending, answers)
            pair.expect_same("leaving the transaction", [["DISCARD"]])
            return []
        redis, venn = map(items, answers)
        require(answers.redis.kind == answers.venn.kind and len(redis) == len(venn), "reply", ending, answers)
        results = map(Answers, redis, venn)
        return [self.judge(step, results, stopwatch) for step in queued]

    def begin(self, pair: Pair, steps: Sequence[Step]) -> None:
        self.sent += len(steps)
        self.steps = steps
        self.suspect = steps[0].argv
        named = dict.fromkeys(arg for step in steps for arg in step.argv[1:] if arg in self.keys)
        self.snapshots = take_snapshots(pair, list(named))

    def judge(self, step: Step, results: Iterator[Answers], stopwatch: Stopwatch) -> Judged:
        """Takes the step's replies from `results`."""
        self.suspect = step.argv
        probed = []
        for probe, answers in zip(step.rule.probes(step.argv), results):
            require(answers.redis == answers.venn or same_multiset(answers), "state beforehand", probe, answers)
            probed.append(answers.redis)
        outcome = Outcome(step.argv, next(results), probed, stopwatch)
        rule = Rule() if any(map(is_error, outcome.answers)) and not step.rule.judges_errors() else step.rule
        require(rule.agrees(outcome), "reply", step.argv, outcome.answers)
        if not is_error(outcome.answers.redis):
            self.catalogue.record_success(step.argv)
        return rule, outcome

    def finish(self, pair: Pair, judged: Sequence[Judged]) -> None:
        if self.on_writes:
            writes = [outcome.argv for _, outcome in judged if self.is_accepted_write(outcome)]
            self.on_writes(writes, [snapshot.key for snapshot in self.snapshots])
        if judged:
            rule, outcome = judged[-1]
            if rule.goes_last(outcome.argv):
                rule.settle(outcome, pair, self.rng)
        if any(self.catalogue.writes(step.argv) for step in self.steps):
            self.compare_touched_keys(pair)
        self.passed += len(self.steps)

    def is_accepted_write(self, outcome: Outcome) -> bool:
        return self.catalogue.writes(outcome.argv) and not is_error(outcome.answers.venn)

    def compare_touched_keys(self, pair: Pair) -> None:
        keys = [snapshot.key for snapshot in self.snapshots]
        pair.expect_same("key afterwards", [read for key in keys for read in describing(key)])
        if self.rng.random() < VALUE_CHECK_CHANCE:
            for key in keys:
                self.dataset.compare_value(pair, key, "value afterwards")
