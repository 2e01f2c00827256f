"""Function libraries, and what scripts have written, from one server to another."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from engine.nodes import WITH_LOG, Node, Product, start, start_from_log, start_from_snapshot
from engine.wire import text

from .common import Case, require, require_copy

NAMES = ("first", "second")


def library(name: str) -> str:
    """Its comment is long enough to be compressed."""
    body = f"redis.call('SADD', keys[1], 'a', 'b', 'c') redis.call('SPOP', keys[1]) return '{name}'"
    return f"#!lua name={name}\n-- {'ab' * 100}\nredis.register_function('{name}', function(keys) {body} end)"


def populate(source: Node) -> None:
    for name in (*NAMES, "gone"):
        source.call("FUNCTION", "LOAD", library(name))
        source.call("FCALL", name, 1, name)
    source.call("FUNCTION", "DELETE", "gone")


def require_libraries(copy: Node) -> None:
    listed = copy.call("FUNCTION", "LIST").value
    require(isinstance(listed, list) and len(listed) == len(NAMES), f"{copy.name} has other libraries")
    for name in NAMES:
        require(text(copy.call("FCALL", name, 1, "key")) == name.encode(), f"{copy.name} lacks {name}")


def snapshot(writer: Product, reader: Product) -> None:
    with start(writer) as source:
        populate(source)
        source.call("SAVE")
        with start_from_snapshot(reader, source) as copy:
            require_libraries(copy)


def log(writer: Product, reader: Product, step: Callable[[Node], object] = lambda _: None) -> None:
    with start(writer, *WITH_LOG) as source:
        populate(source)
        step(source)
        with start_from_log(reader, source) as copy:
            require_copy(source, copy)
            require_libraries(copy)


def transfer(source: Node, target: Node) -> None:
    dumped = source.call("FUNCTION", "DUMP").value
    assert isinstance(dumped, bytes)
    target.call("FUNCTION", "RESTORE", dumped, "FLUSH")


def payload(writer: Product, reader: Product) -> None:
    with start(writer) as source, start(reader) as copy:
        populate(source)
        transfer(source, copy)
        require_libraries(copy)


def logged_payload(venn: Product, giver: Product, reader: Product) -> None:
    with start(giver) as source:
        populate(source)
        log(venn, reader, partial(transfer, source))


def cases(venn: Product, peers: Sequence[Product]) -> Iterator[Case]:
    for peer, other in zip(peers, reversed(peers)):
        for writer, reader in ((venn, peer), (peer, venn)):
            way = f"from {writer.name} to {reader.name}"
            yield f"libraries in a snapshot {way}", partial(snapshot, writer, reader)
            yield f"libraries in a log {way}", partial(log, writer, reader)
            yield f"libraries in a log's base {way}", partial(log, writer, reader, Node.rewrite_log)
            yield f"libraries in a payload {way}", partial(payload, writer, reader)
        yield f"libraries from {peer.name}, logged for {other.name}", partial(logged_payload, venn, peer, other)
