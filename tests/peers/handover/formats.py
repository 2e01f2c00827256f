"""Each kind of file, written by one server and opened by another."""

from __future__ import annotations

import contextlib
import subprocess
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from engine.nodes import (MANIFEST, SNAPSHOT, WITH_LOG, Node, Product, log_files, start, start_from_log,
                          start_from_snapshot)
from engine.wire import text

from .common import Case, require, require_copy
from .sample import amend, populate, require_every_encoding

COMPRESSIBLE = b"abc" * 1000  # part of a string in the sample


def require_accepted(readers: Sequence[Product], kind: str, path: Path) -> None:
    """By the checker that comes with each peer. Venn has none."""
    for reader in readers:
        if reader.name != "Venn":
            checker = Path(reader.binary).with_name(f"{reader.name.lower()}-check-{kind}")
            result = subprocess.run([checker, path], capture_output=True, text=True, errors="replace", timeout=60)
            require(result.returncode == 0, f"{checker.name} refuses {path.name}", *result.stdout.splitlines()[-8:])


def snapshot(writer: Product, readers: Sequence[Product], compression: str) -> None:
    with start(writer, "--rdbcompression", compression) as source:
        populate(source)
        require_every_encoding(source)
        source.call("SAVE")
        is_plain = COMPRESSIBLE in (source.folder / SNAPSHOT).read_bytes()
        require(is_plain == (compression == "no"), "the snapshot does not follow rdbcompression")
        require_accepted(readers, "rdb", source.folder / SNAPSHOT)
        for reader in readers:
            with start_from_snapshot(reader, source) as copy:
                require_copy(source, copy)
                require_every_encoding(copy)


def negative_zero(writer: Product, readers: Sequence[Product]) -> None:
    """Only a skiplist keeps the sign, so the comparison of whole data leaves it out."""
    flags = ("--zset-max-listpack-entries", "0")
    with start(writer, *flags) as source:
        source.call("ZADD", "key", "-0", "member")
        source.call("SAVE")
        for reader in readers:
            with start_from_snapshot(reader, source, *flags) as copy:
                require(text(copy.call("ZSCORE", "key", "member")) == b"-0", f"{reader.name} lost the sign")


def hand_log_over(source: Node, readers: Sequence[Product]) -> None:
    require_accepted(readers, "aof", source.folder / MANIFEST)
    for reader in readers:
        with start_from_log(reader, source) as copy:
            require_copy(source, copy)


def log(writer: Product, readers: Sequence[Product], base_suffix: str, *flags: str) -> None:
    """First all in the increment, then all in the base, then in both."""
    with start(writer, *WITH_LOG, *flags) as source:
        populate(source)
        hand_log_over(source, readers)
        source.rewrite_log()
        require(log_files(source.folder)[0].suffix == base_suffix, f"the base is not a {base_suffix} file")
        hand_log_over(source, readers)
        amend(source, "after")
        hand_log_over(source, readers)


def by_snapshot(reader: Product, source: Node) -> contextlib.AbstractContextManager[Node]:
    source.save_in_background()
    return start_from_snapshot(reader, source)


def by_rewritten_log(reader: Product, source: Node) -> contextlib.AbstractContextManager[Node]:
    source.rewrite_log()
    amend(source, "later")
    return start_from_log(reader, source)


def journey(route: Sequence[Product], move: Callable[[Product, Node], contextlib.AbstractContextManager[Node]]) -> None:
    """Each server writes to what it was handed before it hands that on."""
    with contextlib.ExitStack() as running:
        source = running.enter_context(start(route[0], *WITH_LOG))
        populate(source)
        for step, product in enumerate(route[1:], 1):
            amend(source, "x" * step)
            copy = running.enter_context(move(product, source))
            require_copy(source, copy)
            source = copy


def one_way_cases(writer: Product, readers: Sequence[Product]) -> Iterator[Case]:
    for compression in ("yes", "no"):
        yield f"{writer.name}'s snapshot, rdbcompression {compression}", partial(snapshot, writer, readers, compression)
    yield f"{writer.name}'s snapshot keeps a score of -0", partial(negative_zero, writer, readers)
    yield f"{writer.name}'s log with an RDB base", partial(log, writer, readers, ".rdb")


def cases(venn: Product, peers: Sequence[Product]) -> Iterator[Case]:
    yield from one_way_cases(venn, peers)
    for peer in peers:
        yield from one_way_cases(peer, [venn])
        yield (f"{peer.name}'s log with a base of commands and timestamps",
               partial(log, peer, [venn], ".aof", "--aof-use-rdb-preamble", "no", "--aof-timestamp-enabled", "yes"))
        yield f"one log, continued in turn by {peer.name} and Venn", partial(journey, [peer, venn] * 2, start_from_log)
        yield f"one log, continued in turn by Venn and {peer.name}", partial(journey, [venn, peer] * 2, start_from_log)
    route = [peers[0], venn, peers[1], venn, peers[0]]
    yield "snapshots from Redis to Valkey and back, through Venn", partial(journey, route, by_snapshot)
    yield "rewritten logs from Redis to Valkey and back, through Venn", partial(journey, route, by_rewritten_log)
