"""Checks, during a campaign, that Venn's files hold exactly the data that it serves."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Sequence

from .contents import Contents, read_contents, require_same
from .family import ValueType
from .nodes import Node, Product, start_from_log
from .vocabulary import KEYWORDS
from .wire import Argv, name_of

# A replay costs as much as ten commands, so a form of a write gets one the first few times and then seldom.
FIRST_CHECKS, LATER_INTERVAL = 6, 20


def form_of(argv: Argv) -> tuple[str, frozenset[bytes]]:
    """A command and its options."""
    return name_of(argv), frozenset(arg.upper() for arg in argv[1:]).intersection(KEYWORDS)


class Persistence:
    def __init__(self, venn: Node, witnesses: Sequence[Node], peers: Sequence[Product],
                 types: Sequence[ValueType]) -> None:
        """The witnesses are spare servers, which take turns to replay Venn's log."""
        self.venn = venn
        self.witnesses = itertools.cycle(witnesses)
        self.peers = peers
        self.types = types
        self.seen: Counter[object] = Counter()
        self.reloads = itertools.cycle(("LOADAOF", "RELOAD", "LOADAOF after BGREWRITEAOF"))

    def contents(self, node: Node, keys: Sequence[bytes] | None = None) -> Contents:
        return read_contents(node.connection, self.types, keys)

    def check_writes(self, writes: Sequence[Argv], keys: Sequence[bytes]) -> None:
        """For use straight after the writes, before another can hide a wrong effect."""
        forms = list(map(form_of, writes))
        self.seen.update(forms)
        if any(self.seen[form] <= FIRST_CHECKS or self.seen[form] % LATER_INTERVAL == 0 for form in forms):
            self.check_keys(keys)

    def check_keys(self, keys: Sequence[bytes]) -> None:
        witness = next(self.witnesses)
        witness.replay(self.venn)
        require_same(self.contents(self.venn, keys), self.contents(witness, keys), f"{witness.name} replaying the log")

    def check_all(self) -> None:
        """Leaves Venn with reloaded values, whose encodings may have changed."""
        expected = self.contents(self.venn)
        for peer in self.peers:
            with start_from_log(peer, self.venn) as fresh:
                require_same(expected, self.contents(fresh), f"{peer.name} starting from the log")
        reload = next(self.reloads)
        if reload.endswith("BGREWRITEAOF"):
            self.venn.rewrite_log()
        self.venn.call("DEBUG", reload.split()[0])
        require_same(expected, self.contents(self.venn), f"DEBUG {reload}")
