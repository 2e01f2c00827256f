"""Seeded random arguments, for one round."""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence
from typing import TypeVar

from resp import Arg

from . import vocabulary
from .pair import Pair
from .wire import INT64_MAX, INT64_MIN

T = TypeVar("T")
ODD_KEYS = [b"", b"k\0\xff\r\n", b"k" * 40, b"k" * 300, b"12"]


class Draw:
    """A generator may peek at Redis, but only at what is the same in every run: never at hash order."""

    def __init__(self, rng: random.Random, pair: Pair, keys: Mapping[str, Sequence[bytes]],
                 sizes: Sequence[int]) -> None:
        self.rng = rng
        self.peek = pair.peek
        self.keys_by_type = keys
        self.all_keys = [key for names in keys.values() for key in names] + ODD_KEYS
        self.sizes = sizes
        favourite = self.pick(vocabulary.FLAVOURS)
        self.flavours = {key: self.pick([favourite, self.pick(vocabulary.FLAVOURS)]) for key in self.all_keys}
        self.spans = {key: 8 for key in self.all_keys}

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def pick(self, choices: Sequence[T]) -> T:
        return self.rng.choice(choices)

    def between(self, low: int, high: int) -> int:
        return self.rng.randint(low, high)

    def few(self) -> range:
        return range(self.pick((1, 1, 2, 2, 2, 3, 3, 4, 7)))

    def maybe(self, *args: Arg, probability: float = 0.4) -> list[Arg]:
        return list(args) if self.chance(probability) else []

    def shuffled(self, *options: Sequence[Arg]) -> list[Arg]:
        return [arg for option in self.rng.sample(options, len(options)) for arg in option]

    def any_key(self) -> bytes:
        return self.pick(self.all_keys)

    def key(self, *types: str) -> bytes:
        """Usually the name of a key of one of the types."""
        return self.any_key() if self.chance(0.06) else self.pick(self.keys_by_type[self.pick(types)])

    def keys(self, *types: str) -> list[bytes]:
        return [self.key(*types) for _ in self.few()]

    def database(self) -> int:
        return self.pick((0, 0, 0, 0, 0, 1, 1, 15, 16, -1))

    def population(self, key: bytes) -> list[bytes]:
        """Members for a new value. Later draws for the key come from the same span, and so often hit."""
        size = self.pick(self.sizes)
        self.spans[key] = size + size // 2 + 3
        return [self.flavours[key](index) for index in self.rng.sample(range(self.spans[key]), size)]

    def member(self, key: bytes) -> bytes:
        if self.chance(0.04):
            return self.pick(vocabulary.ODD_MEMBERS)
        return self.flavours[key](self.rng.randrange(self.spans[key]))

    def members(self, key: bytes) -> list[bytes]:
        if self.chance(0.05):
            return [self.flavours[key](self.rng.randrange(self.spans[key])) for _ in range(self.pick(self.sizes))]
        return [self.member(key) for _ in self.few()]

    def count(self, key: bytes) -> int:
        """Not negative: usually small, sometimes near the size of the key, sometimes huge."""
        if self.chance(0.06):
            return self.pick((2**31, 2**32, 2**62 - 1, 2**62, INT64_MAX))
        return self.between(0, self.spans[key] if self.chance(0.3) else 4)

    def index(self, key: bytes) -> int:
        """A position counted from either end."""
        return INT64_MIN if self.chance(0.02) else self.pick((1, 1, -1)) * self.count(key)

    def pattern(self) -> bytes:
        return self.pick(vocabulary.PATTERNS)
