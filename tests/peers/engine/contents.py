"""A server's data in a form that depends on no encoding, for comparing it across files and restarts."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from resp import Arg, Connection, Reply, encode, render

from .family import ValueType
from .wire import is_error, text, texts

Place = tuple[int, bytes]  # a database and a key


class Item(NamedTuple):
    type_name: bytes
    deadline: int
    value: object


Contents = dict[Place, Item]


class Mismatch(Exception):
    """The first argument says what went wrong; the others are lines of detail."""


def pipeline(connection: Connection, commands: Sequence[Sequence[Arg]]) -> list[Reply]:
    """Raises Mismatch if a command is refused."""
    connection.sock.sendall(b"".join(map(encode, commands)))
    replies = [connection.read() for _ in commands]
    for command, reply in zip(commands, replies):
        if is_error(reply):
            raise Mismatch(f"{command[:2]!r} was refused", render(reply))
    return replies


def canonical(type_name: bytes, reply: Reply) -> object:
    """Scores become numbers, which makes -0 equal to 0: a listpack drops that sign, in Redis too."""
    if type_name == b"set":
        return sorted(texts(reply))
    if type_name == b"hash":
        return sorted(zip(texts(reply)[::2], texts(reply)[1::2]))
    if type_name == b"zset":
        return list(zip(texts(reply)[::2], map(float, texts(reply)[1::2])))
    return reply.value


def read_database(connection: Connection, types: Sequence[ValueType], database: int,
                  keys: Sequence[bytes] | None) -> Contents:
    by_name = {each.name.encode(): each for each in types}
    pipeline(connection, [["SELECT", database]])
    keys = texts(connection.call("KEYS", "*")) if keys is None else keys
    found = pipeline(connection, [["TYPE", key] for key in keys])
    present = [(key, text(reply)) for key, reply in zip(keys, found) if text(reply) != b"none"]
    deadlines = pipeline(connection, [["PEXPIRETIME", key] for key, _ in present])
    values = pipeline(connection, [by_name[type_name].read(key) for key, type_name in present])
    values = [by_name[type_name].comparable(value) for (_, type_name), value in zip(present, values)]
    return {(database, key): Item(type_name, int(text(deadline)), canonical(type_name, value))
            for (key, type_name), deadline, value in zip(present, deadlines, values)}


def read_contents(connection: Connection, types: Sequence[ValueType], keys: Sequence[bytes] | None = None) -> Contents:
    """Those keys in every database, or all keys. Needs RESP2, and leaves any database selected."""
    databases = re.findall(rb"^db(\d+):", text(connection.call("INFO", "keyspace")), re.MULTILINE)
    return {place: item for database in databases
            for place, item in read_database(connection, types, int(database), keys).items()}


def contrast(expected: Item | None, found: Item | None) -> list[str]:
    lines = [f"expected: {expected!r:.600}", f"found:    {found!r:.600}"]
    if expected and found and isinstance(expected.value, list) and isinstance(found.value, list):
        lines += [f"first at: {a!r:.200} against {b!r:.200}" for a, b in zip(expected.value, found.value) if a != b][:1]
    return lines


def require_same(expected: Contents, found: Contents, aspect: str) -> None:
    places = sorted(place for place in expected.keys() | found.keys() if expected.get(place) != found.get(place))
    if places:
        raise Mismatch(f"{aspect}: the data differs", f"keys:     {places!r:.600}",
                       *contrast(expected.get(places[0]), found.get(places[0])))
