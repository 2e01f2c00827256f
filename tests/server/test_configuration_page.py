"""Keeps the table in docs/configuration.md true. With --write, rewrites it from the server."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import unittest
from contextlib import closing
from pathlib import Path

from resp import Connection, render, serve

BINARY = os.environ["VENN_SERVER"]
PAGE = Path(__file__).parents[2] / "docs" / "configuration.md"
TABLE = re.compile(r"^\| Directive .*\n(?:\|.*\n)*", re.MULTILINE)
HELP_ENTRY = re.compile(r"^  --([\w-]+)(?:, --([\w-]+))? (.+?)  \(default: (.*)\)\n +(.*)$", re.MULTILINE)


def is_settable(client: Connection, name: str) -> bool:
    """Names are checked before values, so this request changes nothing."""
    return "duplicate parameter" in render(client.call("CONFIG", "SET", name, "", name, ""))


def true_table() -> str:
    usage = subprocess.run([BINARY, "--help"], capture_output=True, text=True, check=True).stdout
    rows = ["| Directive | Values | Default | `CONFIG SET` | Meaning |", "|---|---|---|---|---|"]
    with serve(BINARY) as server, closing(Connection(server.port)) as client:
        for name, alias, operand, default, meaning in HELP_ENTRY.findall(usage):
            values = ", ".join(f"`{choice}`" for choice in operand.split("|"))
            settable = "yes" if is_settable(client, name) else "no"
            also = f" Also `{alias}`." if alias else ""
            rows.append(f"| `{name}` | {values} | `{default}` | {settable} | {meaning}{also} |")
    return "".join(f"{row}\n" for row in rows)


class ConfigurationPage(unittest.TestCase):
    maxDiff = None

    def test_table_matches_the_server(self) -> None:
        (table,) = TABLE.findall(PAGE.read_text("utf-8"))
        self.assertEqual(table, true_table(), "run this file with --write")

    def test_table_names_everything_that_config_get_knows(self) -> None:
        with serve(BINARY) as server, closing(Connection(server.port)) as client:
            names = re.findall(r'"([^"]*)" "[^"]*"', render(client.call("CONFIG", "GET", "*")))
        page = PAGE.read_text("utf-8")
        self.assertIn("port", names)
        self.assertEqual([name for name in names if f"`{name}`" not in page], [])


if __name__ == "__main__":
    if sys.argv[1:] == ["--write"]:
        PAGE.write_text(TABLE.sub(lambda _: true_table(), PAGE.read_text("utf-8")), "utf-8")
    else:
        unittest.main()
