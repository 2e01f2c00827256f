"""Containers without a Docker engine: buildah in a chroot, on a Debian 12 that debootstrap makes."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import tempfile
import unittest
from collections.abc import Iterator, Sequence
from pathlib import Path

from resp import Connection, render
from volume import parent_of, wait_for

PROJECT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["VENN_BUILD"]).resolve()
BASE = "localhost/base"


def output(*command: str | Path) -> str:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, f"{command}:\n{result.stdout[-4000:]}{result.stderr[-4000:]}"
    return result.stdout.strip()


def debian_tree() -> Path:
    tree = BUILD / "debian-12.tar"
    if not tree.exists():
        with tempfile.TemporaryDirectory() as folder:
            os.chmod(folder, 0o755)
            output("debootstrap", "--variant=minbase", "bookworm", folder)
            output("chroot", folder, "apt-get", "clean")
            output("tar", "-C", folder, "-cf", f"{tree}.part", ".")
        os.rename(f"{tree}.part", tree)
    return tree


class Store:
    """Images and containers in a folder that goes when the tests of the module end."""

    def __init__(self) -> None:
        folder = unittest.enterModuleContext(tempfile.TemporaryDirectory())
        self.buildah = ["buildah", "--root", f"{folder}/root", "--runroot", f"{folder}/run", "--storage-driver", "vfs"]
        container = self("from", "scratch")
        self("add", container, str(debian_tree()), "/")
        self("config", "--env", "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", container)
        self("commit", "--rm", container, BASE)

    def __call__(self, *arguments: str) -> str:
        return output(*self.buildah, *arguments)

    def container_of(self, image: str) -> str:
        container = self("from", "--pull-never", image)
        # Unlike Docker, buildah would mount a volume of its own over the one that it is given.
        self("config", "--volume", "/data-", container)
        return container

    def command(self, container: str, words: Sequence[str], options: Sequence[str] = ()) -> list[str]:
        return [*self.buildah, "run", "--isolation", "chroot", *options, container, "--", *words]


def is_up(port: int) -> bool:
    with contextlib.suppress(OSError), contextlib.closing(Connection(port)) as connection:
        return "LOADING" not in render(connection.call("PING"))
    return False


def server_under(pid: int) -> int:
    """The last in a line of descendants."""
    children = [child for child in map(int, filter(str.isdigit, os.listdir("/proc"))) if parent_of(child) == pid]
    return server_under(children[0]) if children else pid


@contextlib.contextmanager
def running(command: Sequence[str], port: int = 6379) -> Iterator[int]:
    """Yields the server's process id. It must end cleanly on SIGTERM."""
    with tempfile.TemporaryFile("w+") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        wait_for(lambda: process.poll() is not None or is_up(port), "the server to start")
        if process.returncode is None:
            server = server_under(process.pid)
            try:
                yield server
            finally:
                os.kill(server, signal.SIGTERM)
            if process.wait(60) == 0:
                return
        log.seek(0)
        raise AssertionError(f"{command} ended with {process.returncode}:\n{log.read()}")
