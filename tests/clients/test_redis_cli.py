"""Debian's redis-cli works against the server, in each of its modes."""

from __future__ import annotations

import subprocess
import unittest

from resp import encode
from served import ServedTest


class CliTest(ServedTest):
    def cli(self, *arguments: str, stdin: bytes = b"") -> str:
        """What redis-cli prints. It must succeed, with nothing to say on standard error."""
        command = ["redis-cli", "-h", "127.0.0.1", "-p", str(self.port), *arguments]
        result = subprocess.run(command, input=stdin, capture_output=True, timeout=120)
        self.assertEqual((result.returncode, result.stderr), (0, b""), result.stdout)
        return result.stdout.decode()


class OpenServerTest(CliTest):
    def fill_keys_of_three_types(self) -> None:
        self.cli("SADD", "few", "a")
        self.cli("SADD", "many", *(f"member:{i}" for i in range(1000)))
        self.cli("ZADD", "board", "1", "a", "2", "b")
        self.cli("SET", "name", "venn")

    def test_commands_are_taken_from_arguments(self) -> None:
        self.assertEqual(self.cli("ZADD", "z", "1.5", "a b", "2", "c"), "2\n")
        self.assertEqual(self.cli("ZRANGE", "z", "0", "-1", "WITHSCORES"), "a b\n1.5\nc\n2\n")
        self.assertRegex(self.cli("--no-raw", "SCARD", "z"), r"^\(error\) WRONGTYPE ")

    def test_commands_are_taken_from_standard_input(self) -> None:
        self.assertEqual(self.cli(stdin=b"SELECT 3\nSADD s 1 2\nSCARD s\n"), "OK\n2\n2\n")
        self.assertEqual(self.cli("-n", "3", "DBSIZE"), "1\n")
        self.assertEqual(self.cli("DBSIZE"), "0\n")

    def test_resp3_shows_sets_doubles_and_maps(self) -> None:
        self.cli(stdin=b"SADD s a\nZADD z 1.5 a\n")
        self.assertEqual(self.cli("-3", "--no-raw", "SMEMBERS", "s"), '1~ "a"\n')
        self.assertEqual(self.cli("-3", "--no-raw", "ZSCORE", "z", "a"), "(double) 1.5\n")
        self.assertEqual(self.cli("-3", "--no-raw", "CONFIG", "GET", "databases"), '1# "databases" => "16"\n')

    def test_pipe_mode_loads_every_command(self) -> None:
        commands = b"".join(encode(["SADD", "s", f"m{i}"]) for i in range(20000))
        self.assertIn("errors: 0, replies: 20000\n", self.cli("--pipe", stdin=commands))
        self.assertEqual(self.cli("SCARD", "s"), "20000\n")

    def test_scan_lists_every_matching_key(self) -> None:
        tags = {f"tag:{i}" for i in range(500)}
        self.cli("--pipe", stdin=b"".join(encode(["SADD", key, "m"]) for key in [*tags, "other"]))
        self.assertEqual(set(self.cli("--scan").split()), tags | {"other"})
        self.assertEqual(set(self.cli("--scan", "--pattern", "tag:*").split()), tags)

    def test_bigkeys_finds_the_biggest_of_each_type(self) -> None:
        self.fill_keys_of_three_types()
        report = self.cli("--bigkeys")
        self.assertIn("Sampled 4 keys", report)
        self.assertRegex(report, r"Biggest +set found '\"many\"' has 1000 members")
        self.assertRegex(report, r"Biggest +zset found '\"board\"' has 2 members")
        self.assertRegex(report, r"Biggest +string found '\"name\"' has 4 bytes")

    def test_memkeys_reports_what_memory_usage_does(self) -> None:
        self.fill_keys_of_three_types()
        usage = int(self.cli("MEMORY", "USAGE", "many"))
        self.assertGreater(usage, 1000 * len("member:0"))
        self.assertRegex(self.cli("--memkeys"), rf"Biggest +set found '\"many\"' has {usage} bytes")


class PasswordTest(CliTest):
    flags = ("--requirepass", "secret")

    def test_password_opens_either_protocol(self) -> None:
        self.assertEqual(self.cli("--no-auth-warning", "-a", "secret", "SADD", "s", "a"), "1\n")
        self.assertEqual(self.cli("--no-auth-warning", "-a", "secret", "-3", "--no-raw", "SMEMBERS", "s"), '1~ "a"\n')

    def test_command_without_the_password_is_refused(self) -> None:
        self.assertEqual(self.cli("--no-raw", "PING"), "(error) NOAUTH Authentication required.\n")


if __name__ == "__main__":
    unittest.main()
