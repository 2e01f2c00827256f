"""The README's chart shows the published figures."""

import unittest

from chart import AXIS, CHART, DECADE, svg_of, true_chart


class Chart(unittest.TestCase):
    def test_chart_is_up_to_date(self) -> None:
        self.assertEqual(CHART.read_text("utf-8"), true_chart(), "run make docs")

    def test_bar_is_as_long_as_the_logarithm_of_the_lead(self) -> None:
        svg = svg_of("bulk ZRANGE a 0 -1   1.0  100.0  120.0  100.00x   3x  \nstall other  1.0  2.0  3.0  2.00x  50x\n")
        self.assertIn(">ZRANGE a 0 -1<", svg)
        self.assertIn(f'H{AXIS + 2 * DECADE}"', svg)
        self.assertNotIn("other", svg)


if __name__ == "__main__":
    unittest.main()
