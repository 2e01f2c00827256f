"""Servers with data files, and the copying of those files from one to another."""

from __future__ import annotations

import contextlib
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from resp import Arg, Connection, Reply, serve

from .contents import Mismatch, pipeline
from .pair import TIMEOUT_SECONDS
from .wire import text

SNAPSHOT = Path("dump.rdb")
MANIFEST = Path("appendonlydir/appendonly.aof.manifest")
WITH_LOG = ("--appendonly", "yes", "--appendfsync", "no")


class Product(NamedTuple):
    name: str
    binary: str
    flags: Sequence[str] = ()


def find_peers() -> list[Product]:
    """Redis, then Valkey. Only on their timers do they notice a timeout, a finished child or SIGTERM."""
    script = Path(__file__).resolve().parents[2] / "tools" / "peers.sh"
    folder = subprocess.run([script], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
    return [Product(name.title(), f"{folder}/{name}/bin/{name}-server", ("--hz", "100"))
            for name in ("redis", "valkey")]


def log_files(folder: Path) -> list[Path]:
    """The base and the increments. Any other file may be deleted at any moment."""
    names = re.findall(r"^file (\S+) .*type [bi]", (folder / MANIFEST).read_text(), re.MULTILINE)
    return [MANIFEST.parent / name for name in names]


def copy_log(source: Path, target: Path) -> None:
    if (target / MANIFEST.parent).exists():
        shutil.rmtree(target / MANIFEST.parent)
    (target / MANIFEST.parent).mkdir()
    for path in [MANIFEST, *log_files(source)]:
        shutil.copyfile(source / path, target / path)


def copy_snapshot(source: Path, target: Path) -> None:
    shutil.copyfile(source / SNAPSHOT, target / SNAPSHOT)


class Node(NamedTuple):
    name: str
    port: int
    folder: Path
    connection: Connection

    def call(self, *args: Arg) -> Reply:
        """Raises Mismatch if the command is refused."""
        return pipeline(self.connection, [args])[0]

    def await_info(self, *lines: str) -> None:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not set(lines) <= set(text(self.call("INFO", "persistence", "clients")).decode().splitlines()):
            if time.monotonic() > deadline:
                raise Mismatch(f"{self.name} never reported {' '.join(lines)}")
            time.sleep(0.002)

    def rewrite_log(self) -> None:
        before = log_files(self.folder)
        self.call("BGREWRITEAOF")
        self.await_info("aof_rewrite_in_progress:0", "aof_rewrite_scheduled:0")
        if log_files(self.folder)[0] in before:
            raise Mismatch(f"{self.name}'s log has no new base after BGREWRITEAOF")

    def save_in_background(self) -> None:
        self.call("BGSAVE")
        self.await_info("rdb_bgsave_in_progress:0", "rdb_last_bgsave_status:ok")

    def replay(self, source: Node) -> None:
        """Replaces the data with what the source's log holds: far quicker than a fresh start."""
        copy_log(source.folder, self.folder)
        self.call("DEBUG", "LOADAOF")


@contextlib.contextmanager
def start(product: Product, *flags: str, prepare: Callable[[Path], None] | None = None) -> Iterator[Node]:
    with tempfile.TemporaryDirectory() as folder:
        if prepare:
            prepare(Path(folder))
        with serve(product.binary, "--dir", folder, "--enable-debug-command", "yes", *product.flags, *flags) as server:
            with contextlib.closing(Connection(server.port, TIMEOUT_SECONDS)) as connection:
                yield Node(product.name, server.port, Path(folder), connection)


def start_from_log(product: Product, source: Node, *flags: str) -> contextlib.AbstractContextManager[Node]:
    return start(product, *WITH_LOG, *flags, prepare=lambda folder: copy_log(source.folder, folder))


def start_from_snapshot(product: Product, source: Node, *flags: str) -> contextlib.AbstractContextManager[Node]:
    return start(product, *flags, prepare=lambda folder: copy_snapshot(source.folder, folder))
