"""A test case with one connection to Venn, named by VENN_SERVER, and one to Redis 8.8."""

from __future__ import annotations

import contextlib
import os
import unittest

from resp import Arg, Connection, Reply, render, serve

from .nodes import find_peers


class Twins(unittest.TestCase):
    def setUp(self) -> None:
        binaries = (os.environ["VENN_SERVER"], find_peers()[0].binary)
        self.ports = [self.enterContext(serve(binary)).port for binary in binaries]
        self.servers = self.connect()
        self.venn, self.redis = self.servers

    def connect(self) -> list[Connection]:
        return [self.enterContext(contextlib.closing(Connection(port))) for port in self.ports]

    def both(self, *command: Arg) -> Reply:
        ours, theirs = (server.call(*command) for server in self.servers)
        if ours != theirs:
            self.fail(f"{command!r:.400}\nVenn:  {render(ours):.900}\nRedis: {render(theirs):.900}")
        return ours
