#!/usr/bin/env python3
"""Writes the command reference from a server's own table, as COMMAND DOCS gives it.

    command_reference.py SERVER_BINARY PAGE           write the page
    command_reference.py SERVER_BINARY --check PAGE   fail if the page is stale
"""

from __future__ import annotations

import argparse
import contextlib
import difflib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from resp import Connection, Reply, serve

# In the order of the page. A group that is not named here follows them.
TITLES = {
    "set": "Sets",
    "sorted-set": "Sorted sets",
    "generic": "Keys",
    "string": "Strings",
    "hash": "Hashes",
    "list": "Lists",
    "stream": "Streams",
    "bitmap": "Bitmaps",
    "geo": "Geo",
    "hyperloglog": "HyperLogLog",
    "pubsub": "Channels",
    "scripting": "Scripts",
    "transactions": "Transactions",
    "connection": "Connection",
    "server": "Server",
    "cluster": "Cluster",
}

INTRODUCTION = """\
# Commands

<!-- Generated from the server's command table by `make docs`. Edit the rows, not this page. -->

Venn has the {count} commands below. *Since* is the version of Redis that introduced each. A version below 1
is Venn's, for [its own commands](additions.md).

Upper case is literal, `[a]` is optional, `<A|B>` is a required choice, and `...` repeats what
precedes it.
"""


class Command(NamedTuple):
    name: str
    group: str
    syntax: str
    summary: str
    since: str


def elements(reply: Reply | None) -> list[Reply]:
    return reply.value if reply and isinstance(reply.value, list) else []


def text(reply: Reply | None) -> str:
    return reply.value.decode() if reply and isinstance(reply.value, bytes) else ""


def fields(reply: Reply | None) -> dict[str, Reply]:
    flat = elements(reply)
    return {text(key): value for key, value in zip(flat[::2], flat[1::2])}


def spell(reply: Reply) -> str:
    """An argument, in the notation that the page's introduction explains."""
    argument = fields(reply)
    kind, token = text(argument["type"]), text(argument.get("token"))
    flags = {text(flag) for flag in elements(argument.get("flags"))}
    children = [spell(child) for child in elements(argument.get("arguments"))]
    if kind == "pure-token":
        body, token = token, ""
    elif kind == "oneof":
        # Square brackets enclose a choice well enough, if it is all that they hold.
        body = "|".join(children) if flags == {"optional"} and not token else f"<{'|'.join(children)}>"
    else:
        body = " ".join(children) or text(argument["display_text"])
    whole = f"{token} {body}".strip()
    if "multiple" in flags:
        whole += " ..." if kind == "oneof" else f" [{whole if 'multiple_token' in flags else body} ...]"
    return f"[{whole}]" if "optional" in flags else whole


def read_commands(docs: Reply | None) -> Iterator[Command]:
    """Each command, and then its subcommands."""
    for name, reply in sorted(fields(docs).items()):
        doc = fields(reply)
        words = [name.upper().replace("|", " "), *map(spell, elements(doc.get("arguments")))]
        yield Command(name, text(doc["group"]), " ".join(words), text(doc["summary"]), text(doc["since"]))
        yield from read_commands(doc.get("subcommands"))


def table_row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def make_page(commands: list[Command]) -> str:
    groups = {command.group for command in commands}
    titles = {group: title for group, title in TITLES.items() if group in groups}
    titles |= {group: group.capitalize() for group in sorted(groups - set(TITLES))}
    lines = [INTRODUCTION.format(count=sum("|" not in command.name for command in commands))]
    lines.append(" · ".join(f"[{title}](#{title.lower().replace(' ', '-')})" for title in titles.values()))
    for group, title in titles.items():
        lines += ["", f"## {title}", "", table_row("Syntax", "Summary", "Since"), "|---|---|---|"]
        lines += [table_row(f"`{c.syntax}`", c.summary, c.since) for c in commands if c.group == group]
    return "\n".join(lines) + "\n"


def check_page(path: Path, page: str) -> int:
    written = path.read_text("utf-8") if path.exists() else ""
    if written == page:
        return 0
    sys.stdout.writelines(difflib.unified_diff(written.splitlines(True), page.splitlines(True), str(path), "table"))
    print(f"{path} is stale: run `make docs`")
    return 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("--check", action="store_true")
    parser.add_argument("page", type=Path)
    options = parser.parse_args()
    with serve(options.binary) as server, contextlib.closing(Connection(server.port)) as connection:
        page = make_page(list(read_commands(connection.call("COMMAND", "DOCS"))))
    if options.check:
        return check_page(options.page, page)
    options.page.write_text(page, "utf-8")
    return 0


if __name__ == "__main__":
    sys.exit(main())
