"""Runs the redis-py session of docs/additions.md."""

import doctest
import unittest
from pathlib import Path

from served import ServedTest

PAGE = Path(__file__).resolve().parents[2] / "docs" / "additions.md"


class Additions(ServedTest):
    def test_every_call_returns_what_the_page_shows(self):
        text = PAGE.read_text("utf-8").replace("port=6379", f"port={self.port}").replace("```\n", "\n")
        result = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, PAGE.name, str(PAGE), 0))
        self.assertEqual(result, (0, text.count(">>> ")))


if __name__ == "__main__":
    unittest.main()
