"""Whatever a peer records for a wide mix of writes, Venn must replay."""

from __future__ import annotations

import contextlib
import random
import re
from collections.abc import Iterator, Sequence
from functools import partial

from engine.contents import require_same
from engine.draw import Draw
from engine.family import Command
from engine.nodes import WITH_LOG, Node, Product, log_files, start
from engine.pair import Pair
from engine.wire import Argv, texts, to_argv
from generators import FAMILIES, VALUE_TYPES

from .common import Case, contents, require

ROUNDS, WRITES_PER_ROUND = 150, 30
# What both peers leave in a log, in place of another command or unlike Venn.
EXPECTED_WORDS = {b"UNLINK", b"PXAT", b"KEEPTTL", b"MSETEX", b"PEXPIREAT", b"MULTI", b"SWAPDB", b"FLUSHALL"}


def write_commands(node: Node) -> list[Command]:
    names = {name.upper().decode() for name in texts(node.call("COMMAND", "LIST", "FILTERBY", "ACLCAT", "write"))}
    return [command for family in FAMILIES for command in family.commands if command.name in names | {"SELECT"}]


def write_randomly(draw: Draw, pair: Pair, commands: Sequence[Command]) -> None:
    command = draw.pick(commands)
    argv = to_argv([command.name, *command.generate(draw)])
    # A peer does not log a BITFIELD that has only lengthened its string.
    if command.rule.admits(argv, pair) and b"FAIL" not in argv:
        in_transaction = command.rule.may_block(argv, pair) or draw.chance(0.1)
        script: list[Argv] = [[b"MULTI"], argv, [b"INCR", b"transactions"], [b"EXEC"]] if in_transaction else [argv]
        pair.peek_many(script)


def play_round(draw: Draw, pair: Pair, commands: Sequence[Command]) -> None:
    for value_type in VALUE_TYPES:
        for key in draw.rng.sample(list(value_type.keys), 3):
            pair.peek_many([["DEL", key], value_type.fill(draw, key)])
    for _ in range(WRITES_PER_ROUND):
        write_randomly(draw, pair, commands)


def words_in_increment(node: Node) -> set[bytes]:
    return set(re.findall(rb"\n([A-Z]+)\r", (node.folder / log_files(node.folder)[-1]).read_bytes()))


def mix(peer: Product, venn: Product) -> None:
    with start(peer, *WITH_LOG) as source, start(venn) as witness, \
            contextlib.closing(Pair(source.port, source.port)) as pair:
        rng, commands = random.Random(1), write_commands(source)
        for number in range(ROUNDS):
            play_round(Draw(rng, pair, {each.name: each.keys for each in VALUE_TYPES}, (2, 5, 20, 140)), pair, commands)
            witness.replay(source)
            found = contents(witness)
            if found != contents(source):
                # A peer's log leaves out some changes to consumer groups, so its own replay decides.
                source.call("DEBUG", "LOADAOF")
                require_same(contents(source), found, f"after round {number}")
        missing = EXPECTED_WORDS - words_in_increment(source)
        require(not missing, f"the mix left no {sorted(missing)} in the log")


def cases(venn: Product, peers: Sequence[Product]) -> Iterator[Case]:
    for peer in peers:
        yield f"{peer.name}'s log of random writes", partial(mix, peer, venn)
