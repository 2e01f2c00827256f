"""Small readers for commands and replies."""

from __future__ import annotations

import re
from collections.abc import Iterable

from resp import Arg, Reply, render

Argv = list[bytes]
INT64_MIN, INT64_MAX = -2**63, 2**63 - 1


def to_argv(args: Iterable[Arg]) -> Argv:
    return [arg if isinstance(arg, bytes) else str(arg).encode() for arg in args]


def name_of(argv: Argv) -> str:
    return argv[0].upper().decode("latin-1")


def argument(argv: Argv, index: int) -> bytes:
    """Empty when absent, since a mutated command may have lost any argument."""
    return argv[index] if index < len(argv) else b""


def integer_argument(argv: Argv, index: int) -> int | None:
    word = argument(argv, index)
    return int(word) if re.fullmatch(rb"-?\d{1,20}", word) else None


def has_word(argv: Argv, word: bytes) -> bool:
    return any(arg.upper() == word for arg in argv[1:])


def is_error(reply: Reply) -> bool:
    return reply.kind in "-!"


def items(reply: Reply) -> list[Reply]:
    return reply.value if isinstance(reply.value, list) else []


def text(reply: Reply) -> bytes:
    return reply.value if isinstance(reply.value, bytes) else b""


def texts(reply: Reply) -> list[bytes]:
    return [text(item) for item in items(reply)]


def leaves(reply: Reply) -> list[Reply]:
    """Flattens RESP3's nested pairs to RESP2's alternating form."""
    if not isinstance(reply.value, list):
        return [reply]
    return [leaf for item in reply.value for leaf in leaves(item)]


def unordered(reply: Reply, width: int = 1) -> Reply:
    """The reply with its outermost entries, of `width` elements each, in a canonical order."""
    if not isinstance(reply.value, list):
        return reply
    entries = [reply.value[at:at + width] for at in range(0, len(reply.value), width)]
    entries.sort(key=lambda entry: text(entry[0]) or render(entry[0]).encode())
    return Reply(reply.kind, [item for entry in entries for item in entry])
