"""What the cases share."""

from __future__ import annotations

from collections.abc import Callable

from engine.contents import Contents, Mismatch, read_contents, require_same
from engine.nodes import Node
from generators import VALUE_TYPES

Case = tuple[str, Callable[[], None]]


def contents(node: Node) -> Contents:
    return read_contents(node.connection, VALUE_TYPES)


def require(holds: bool, complaint: str, *details: str) -> None:
    if not holds:
        raise Mismatch(complaint, *details)


def require_copy(source: Node, copy: Node) -> None:
    expected = contents(source)
    require(bool(expected), f"{source.name} has no data to compare")
    require_same(expected, contents(copy), f"from {source.name} to {copy.name}")
