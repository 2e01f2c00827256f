"""Redis's own description of its commands, and which of them the run has exercised."""

from __future__ import annotations

from collections.abc import Iterable

from resp import Connection, Reply

from .wire import Argv, items, name_of, text, texts


def fields(reply: Reply) -> dict[str, Reply]:
    parts = items(reply)
    return {text(name).decode(): value for name, value in zip(parts[::2], parts[1::2])}


def options(description: Reply) -> set[bytes]:
    parts = fields(description)
    found = {text(parts["token"])} if "token" in parts else set()
    return found.union(*map(options, items(parts["arguments"]) if "arguments" in parts else []))


class Catalogue:
    def __init__(self, redis: Connection, names: Iterable[str], groups: Iterable[str]) -> None:
        """Expects every command that is named or is in one of the groups, with every option that Redis documents."""
        docs = {name.upper(): doc for name, doc in fields(redis.call("COMMAND", "DOCS")).items()}
        wanted_groups = {group.encode() for group in groups}
        wanted = {name for name, doc in docs.items() if text(fields(doc)["group"]) in wanted_groups}.union(names)
        self.unseen = {name: options(docs[name]) | {name.encode()} for name in wanted}
        self.writers = {name.upper().decode()
                        for name in texts(redis.call("COMMAND", "LIST", "FILTERBY", "ACLCAT", "write"))}

    def writes(self, argv: Argv) -> bool:
        return name_of(argv) in self.writers

    def record_success(self, argv: Argv) -> None:
        unseen = self.unseen.get(name_of(argv))
        if unseen:
            unseen.difference_update(arg.upper() for arg in argv)

    def never_succeeded(self) -> list[str]:
        gaps = []
        for name, words in sorted(self.unseen.items()):
            gaps += [name] if name.encode() in words else [f"{name} {word.decode()}" for word in sorted(words)]
        return gaps
