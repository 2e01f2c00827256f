"""A test case that runs the server named by the environment variable VENN_SERVER."""

from __future__ import annotations

import os
import unittest

from resp import serve


class ServedTest(unittest.TestCase):
    flags: tuple[str, ...] = ()

    def setUp(self) -> None:
        self.port = self.enterContext(serve(os.environ["VENN_SERVER"], *self.flags)).port
