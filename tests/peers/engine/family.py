"""What a generator module declares."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from resp import Arg, Reply

from .draw import Draw
from .rules import Rule

Args = list[Arg]
Generator = Callable[[Draw], Args]


@dataclass(frozen=True)
class Command:
    name: str
    generate: Generator  # the arguments after the name
    weight: float
    rule: Rule
    mutable: bool


@dataclass(frozen=True)
class ValueType:
    name: str  # as TYPE gives it
    keys: Sequence[bytes]  # the names that usually hold this type
    fill: Callable[[Draw, bytes], Args]  # a command that creates a random value
    read: Callable[[bytes], Args]  # a command that returns the whole value
    write: Callable[[bytes, Reply], Args] | None  # a command that recreates what `read` returned, if one can
    unordered_encodings: Sequence[bytes] = ()
    thresholds: dict[str, int] = field(default_factory=dict)  # directive: default
    width: int = 1  # of the entries in what `read` returns, where they have no order
    comparable: Callable[[Reply], Reply] = lambda reply: reply  # the part of that reply which all servers share


@dataclass
class Family:
    group: str | None = None  # the group of COMMAND DOCS that the family covers in full
    value_type: ValueType | None = None
    commands: list[Command] = field(default_factory=list)

    def command(self, names: str, weight: float = 1, rule: Rule = Rule(),
                mutable: bool = True) -> Callable[[Generator], Generator]:
        """Registers a generator under each of the space-separated names."""
        def register(generate: Generator) -> Generator:
            self.commands += [Command(name, generate, weight, rule, mutable) for name in names.split()]
            return generate
        return register
