"""Who is let in from where. The clients are remote only within a network of the test's own."""

from __future__ import annotations

import os
import shlex
import socket
import unittest

from network import REMOTE, REMOTE_6, leave_the_machines_network
from volume import VolumeTest


def setUpModule() -> None:
    leave_the_machines_network()


class Remote(VolumeTest):
    @property
    def binary(self) -> str:
        return os.path.abspath(os.environ["VENN_SERVER"])

    def command(self, flags: str, port: int) -> list[str]:
        return [self.binary, "--port", str(port), "--save", "", *shlex.split(flags)]

    def answers(self, address: str, *lines: str) -> list[str]:
        """The first word of each reply."""
        with socket.create_connection((address, self.port), 60, (address, 0)) as sock, sock.makefile() as replies:
            sock.sendall("".join(f"{line}\r\n" for line in lines).encode())
            return [replies.readline().split()[0] for _ in lines]

    def expect_ping(self, answers: dict[str, str]) -> None:
        self.assertEqual({address: self.answers(address, "PING")[0] for address in answers}, answers)

    def test_protected_mode_admits_only_loopback(self) -> None:
        client = self.start()
        self.expect_ping({"127.0.0.1": "+PONG", "127.0.0.2": "+PONG", "::1": "+PONG"})
        self.expect_ping({REMOTE: "-DENIED", REMOTE_6: "-DENIED"})
        self.assertEqual(self.answers(REMOTE, "SET a 1"), ["-DENIED"])
        self.assertEqual(client.ask("EXISTS a"), ":0")

    def test_naming_an_address_does_not_lift_it(self) -> None:
        self.start(f"--bind 127.0.0.1 {REMOTE}")
        self.expect_ping({REMOTE: "-DENIED"})
        self.assertRaises(ConnectionRefusedError, self.answers, REMOTE_6, "PING")

    def test_password_lifts_it_while_it_is_set(self) -> None:
        client = self.start("--requirepass secret")
        self.assertEqual(self.answers(REMOTE, "PING", "AUTH secret", "PING"), ["-NOAUTH", "+OK", "+PONG"])
        client.do("AUTH secret", "CONFIG SET requirepass ''")
        self.expect_ping({REMOTE: "-DENIED"})

    def test_local_allowances_do_not_cover_remote_clients(self) -> None:
        self.start("--protected-mode no --enable-debug-command local --enable-protected-configs local")
        lines = ("PING", "DEBUG SLEEP 0", "CONFIG SET dbfilename other.rdb")
        self.assertEqual(self.answers("127.0.0.1", *lines), ["+PONG", "+OK", "+OK"])
        self.assertEqual(self.answers(REMOTE, *lines), ["+PONG", "-ERR", "-ERR"])


if __name__ == "__main__":
    unittest.main()
