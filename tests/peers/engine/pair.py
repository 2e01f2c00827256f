"""One connection to each server, driven in step."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import NamedTuple

from resp import Arg, Connection, Reply, encode

from .wire import Argv, text, to_argv

TIMEOUT_SECONDS = 30


class Answers(NamedTuple):
    redis: Reply
    venn: Reply


class Difference(Exception):
    def __init__(self, aspect: str, argv: Argv, answers: Answers) -> None:
        super().__init__(aspect)
        self.aspect = aspect
        self.argv = argv
        self.answers = answers


def require(holds: bool, aspect: str, args: Sequence[Arg], answers: Answers) -> None:
    if not holds:
        raise Difference(aspect, to_argv(args), answers)


def alike_lists(answers: Answers) -> Answers:
    """When a list that has shrunk is a listpack again depends on Redis's nodes. lists.cases has the plain cases."""
    both = {text(answers.redis), text(answers.venn)}
    return Answers(answers.redis, answers.redis) if both == {b"quicklist", b"listpack"} else answers


class Pair:
    def __init__(self, redis_port: int, venn_port: int) -> None:
        self.redis = Connection(redis_port, TIMEOUT_SECONDS)
        self.venn = Connection(venn_port, TIMEOUT_SECONDS)

    def close(self) -> None:
        self.redis.close()
        self.venn.close()

    def exchange(self, commands: Sequence[Sequence[Arg]]) -> list[Answers]:
        """Pipelines the commands to both servers, and judges nothing."""
        payload = b"".join(map(encode, commands))
        self.redis.sock.sendall(payload)
        self.venn.sock.sendall(payload)
        return [alike_lists(Answers(self.redis.read(), self.venn.read())) for _ in commands]

    def ask(self, *args: Arg) -> Answers:
        return self.exchange([args])[0]

    def expect_same(self, aspect: str, commands: Sequence[Sequence[Arg]]) -> list[Reply]:
        exchanged = self.exchange(commands)
        for args, answers in zip(commands, exchanged):
            require(answers.redis == answers.venn, aspect, args, answers)
        return [answers.redis for answers in exchanged]

    def peek(self, *args: Arg) -> Reply:
        """Reads from Redis alone."""
        return self.redis.call(*args)

    def peek_many(self, commands: Sequence[Sequence[Arg]]) -> list[Reply]:
        self.redis.sock.sendall(b"".join(map(encode, commands)))
        return [self.redis.read() for _ in commands]


class Stopwatch:
    """Bounds how far apart the two servers can have read their clocks."""

    def __init__(self) -> None:
        self.start = time.monotonic()

    def milliseconds(self) -> int:
        # Two more, because each server truncates its own reading.
        return int((time.monotonic() - self.start) * 1000) + 2
