"""Spoils commands. Several faults at once show the order in which a server checks for them."""

from __future__ import annotations

from . import vocabulary
from .draw import Draw
from .wire import Argv, to_argv

JUNK = [vocabulary.KEYWORDS, vocabulary.KEYWORDS, vocabulary.EDGE_INTEGERS, vocabulary.NEAR_INTEGERS,
        vocabulary.BAD_FLOATS, vocabulary.ODD_SCORES, vocabulary.BINARY, to_argv([-2, -1, 0, 1, 2, 3])]


def junk(draw: Draw) -> bytes:
    return draw.any_key() if draw.chance(0.15) else draw.pick(draw.pick(JUNK))


def position(draw: Draw, args: Argv) -> int:
    return draw.rng.randrange(len(args))


def drop(draw: Draw, args: Argv) -> None:
    del args[position(draw, args)]


def truncate(draw: Draw, args: Argv) -> None:
    del args[position(draw, args):]


def swap(draw: Draw, args: Argv) -> None:
    first, second = position(draw, args), position(draw, args)
    args[first], args[second] = args[second], args[first]


def repeat(draw: Draw, args: Argv) -> None:
    """Repeats up to three words, which is often a whole option."""
    start = position(draw, args)
    at = draw.pick((start, len(args)))
    args[at:at] = args[start:start + draw.between(1, 3)]


def replace(draw: Draw, args: Argv) -> None:
    args[position(draw, args)] = junk(draw)


def insert(draw: Draw, args: Argv) -> None:
    args.insert(draw.between(0, len(args)), junk(draw))


def append_option(draw: Draw, args: Argv) -> None:
    args += [draw.pick(vocabulary.KEYWORDS)] + [junk(draw) for _ in range(draw.between(0, 2))]


def change_key(draw: Draw, args: Argv) -> None:
    args[draw.pick([at for at, arg in enumerate(args) if arg in draw.all_keys] or [0])] = draw.any_key()


MUTATIONS = [drop, truncate, swap, repeat, replace, replace, replace, insert, append_option, change_key, change_key]


def spoil(draw: Draw, argv: Argv) -> Argv:
    args = argv[1:]
    for _ in range(draw.pick((1, 1, 1, 2, 2, 3))):
        mutation = draw.pick(MUTATIONS) if args else insert
        mutation(draw, args)
    return argv[:1] + args


def scramble_case(draw: Draw, argv: Argv) -> Argv:
    """Only names and options are written in capitals, so data is left alone."""
    def scramble(word: bytes) -> bytes:
        return bytes(letter | 0x20 if draw.chance(0.6) else letter for letter in word)
    return [scramble(arg) if arg.isalpha() and arg.isupper() else arg for arg in argv]
