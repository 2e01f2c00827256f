"""A peer's file with a type that Venn lacks stops the start, and says which key and type."""

from __future__ import annotations

import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from engine.contents import pipeline
from engine.nodes import WITH_LOG, Node, Product, copy_log, copy_snapshot, start
from resp import reserved_port

from .common import Case, require

KEY = "the-stranger"
VALUES = [
    ("an array", "sparse array", [f"ARSET {KEY} 0 element"]),
]


def files_in(folder: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def require_refusal(venn: Product, source: Node, copy: Callable[[Path, Path], None], culprit: str,
                    *flags: str) -> None:
    with tempfile.TemporaryDirectory() as folder, reserved_port() as port:
        copy(source.folder, Path(folder))
        before = files_in(Path(folder))
        command = [venn.binary, "--bind", "127.0.0.1", "--port", str(port), "--dir", folder, *venn.flags, *flags]
        result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=30)
        lines = result.stdout.splitlines()
        require(result.returncode == 1, f"Venn ended with status {result.returncode}", *lines)
        require(any(KEY in line and re.search(rf"\b{culprit}\b", line) for line in lines),
                f"no line names the key and {culprit}", *lines)
        require(before.items() <= files_in(Path(folder)).items(), "Venn changed the files that it refused")


def refusal(peer: Product, venn: Product, type_name: str, script: Sequence[str]) -> None:
    """In the log's increment, where a command stands for the type, then in its base and in a snapshot."""
    with start(peer, *WITH_LOG) as source:
        pipeline(source.connection, [line.split() for line in ("SADD first member", *script, "SADD last member")])
        require_refusal(venn, source, copy_log, script[0].split()[0], *WITH_LOG)
        source.rewrite_log()
        require_refusal(venn, source, copy_log, type_name, *WITH_LOG)
        source.call("SAVE")
        require_refusal(venn, source, copy_snapshot, type_name)


def cases(venn: Product, peers: Sequence[Product]) -> Iterator[Case]:
    redis = peers[0]  # Valkey has no type that Venn lacks
    for name, type_name, script in VALUES:
        yield f"{name} from {redis.name} stops the load", partial(refusal, redis, venn, type_name, script)
