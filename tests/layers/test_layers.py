"""The source keeps to its layers, and each way of leaving them is noticed."""

from __future__ import annotations

import tempfile
import unittest
from pathlib import Path

from layers import sources, violations

ROOT = Path(__file__).resolve().parents[2]


def violations_of(name: str, text: str) -> list[str]:
    """Checks a tree that holds only this file."""
    with tempfile.TemporaryDirectory() as root:
        source = Path(root, name)
        source.parent.mkdir(parents=True)
        source.write_text(text)
        return list(violations(Path(root)))


class LayerTest(unittest.TestCase):
    def assert_refused(self, name: str, header: str, rule: str) -> None:
        self.assertEqual(violations_of(name, f"#include {header}\n"), [f"{name}:1: {rule}"])

    def test_source_keeps_to_its_layers(self) -> None:
        self.assertLessEqual({"base", "server"}, {layer for layer, _ in sources(ROOT)})
        found = list(violations(ROOT))
        self.assertFalse(found, "\n" + "\n".join(found))

    def test_own_and_lower_layers_are_allowed(self) -> None:
        headers = ['"private.h"', '"venn/server/a.h"', '"venn/base/a.h"', '"venn/containers/dict.h"', "<uv.h>"]
        self.assertEqual(violations_of("src/server/a.c", "".join(f"#include {h}\n" for h in headers)), [])

    def test_higher_layer_is_refused_in_sources_and_headers(self) -> None:
        self.assert_refused("src/values/a.c", '"venn/keyspace/a.h"', "keyspace is not below values")
        self.assert_refused("include/venn/base/a.h", "<venn/resp/a.h>", "resp is not below base")

    def test_libuv_is_refused_outside_server(self) -> None:
        for header in ("<uv.h>", "<uv/unix.h>"):
            self.assert_refused("src/client/a.c", header, "only server may include libuv")

    def test_encodings_are_refused_in_commands_and_server(self) -> None:
        for layer in ("commands", "server"):
            rule = f"{layer} may include only dict.h from containers"
            self.assert_refused(f"src/{layer}/a.c", '"venn/containers/intset.h"', rule)

    def test_private_header_of_another_layer_is_refused(self) -> None:
        for header in ('"../values/private.h"', '"values/private.h"', '"venn/base/../server/a.h"'):
            self.assert_refused("src/commands/a.c", header, "another folder's headers are reached through venn/ only")

    def test_folder_that_is_no_layer_is_refused(self) -> None:
        self.assertEqual(violations_of("src/misc/a.c", ""), ["src/misc/a.c: misc is not a layer"])


if __name__ == "__main__":
    unittest.main()
