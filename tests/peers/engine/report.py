"""Puts a difference into words."""

from __future__ import annotations

import json
import re

from resp import Reply, render

from .checker import Checker
from .dataset import Snapshot
from .pair import Difference, Pair
from .wire import Argv, is_error, items, name_of, text

WIDTH = 1200


def clip(line: str) -> str:
    return line if len(line) <= WIDTH else f"{line[:WIDTH - 200]} ...({len(line)} characters)... {line[-200:]}"


def quote(word: bytes) -> str:
    """In the form that redis-cli reads."""
    if re.fullmatch(rb"[!#-&(-\[\]-~]+", word):
        return word.decode()
    return re.sub(r"\\u00(..)", r"\\x\1", json.dumps(word.decode("latin-1")))


def command_line(argv: Argv) -> str:
    return clip(" ".join(map(quote, argv)))


def outline(reply: Reply) -> str:
    """The wire type, or an error without the arguments that it quotes."""
    return re.sub(r"'.*'|(?<=option ).*", "_", render(reply)) if is_error(reply) else reply.kind


def kind_of(difference: Difference, suspect: Argv) -> str:
    """Equal for differences that probably have one cause."""
    culprit = difference.argv if difference.aspect == "queueing" or not suspect else suspect
    is_encoding = difference.argv[:2] == [b"OBJECT", b"ENCODING"]
    redis, venn = (render(reply) if is_encoding else outline(reply) for reply in difference.answers)
    return f"{name_of(culprit)}, {difference.aspect}: {redis} against {venn}"


def reply_lines(difference: Difference) -> list[str]:
    redis, venn = difference.answers
    lines = [f"compared: {command_line(difference.argv)}", f"redis:    {clip(render(redis))}",
             f"venn:     {clip(render(venn))}"]
    for at, (expected, actual) in enumerate(zip(items(redis), items(venn))):
        if expected != actual:
            return [*lines, f"first at: element {at}, {clip(render(expected))} against {clip(render(actual))}"]
    return lines


def snapshot_line(checker: Checker, pair: Pair, snapshot: Snapshot) -> str:
    if not text(snapshot.dump):
        return f"before:   {quote(snapshot.key)} did not exist"
    type_name, value = checker.dataset.decode(pair, snapshot)
    facts = f"{type_name}, {text(snapshot.encoding).decode()}, deadline {text(snapshot.deadline).decode()}"
    return f"before:   {quote(snapshot.key)} ({facts}) {clip(render(value))}"


def context_lines(checker: Checker, pair: Pair) -> list[str]:
    """The commands under way, and what their keys held in Redis beforehand."""
    return ([f"sent:     {command_line(step.argv)}" for step in checker.steps]
            + [snapshot_line(checker, pair, snapshot) for snapshot in checker.snapshots])
