"""What Venn's additions leave in the log, in snapshots and in payloads."""

from __future__ import annotations

import shutil
import struct
import time
import unittest
from pathlib import Path

from resp import render
from volume import Client, VolumeTest, text_of, texts_of

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
LOGGING = "--appendonly yes --appendfsync always"
FAR = 5 * 10**12
AUX = b"\xfa\x15venn-member-deadlines"


def fill(client: Client) -> None:
    """Also the contents of the fixtures of version 0.2."""
    many = " ".join(f"member:{i}" for i in range(200))
    client.do(f"SADDEX ids PXAT {FAR} MEMBERS 2 1 2", "SADD ids 3", f"SADDEX names PXAT {FAR + 1} MEMBERS 200 {many}",
              "SPERSIST names MEMBERS 1 member:7", "ZADD board 1 a 2 '' 3 c", f"PEXPIREAT board {FAR + 9}",
              f"ZPEXPIREAT board {FAR + 2} MEMBERS 1 ''", "PFADD seen a b c", "PFCOUNT seen", "HSET user name ann",
              f"HSETEX user PXAT {FAR + 3} FIELDS 1 token 12", "RPUSH queue 1 two")


def deadlines(client: Client) -> list[str]:
    return client.batch("SPEXPIRETIME ids MEMBERS 3 1 2 3", "SPEXPIRETIME names MEMBERS 2 member:7 member:199",
                        "ZPEXPIRETIME board MEMBERS 2 a ''", "PEXPIRETIME board", "PFCOUNT seen",
                        "HPEXPIRETIME user FIELDS 2 name token", "HMGET user name token", "LRANGE queue 0 -1")


FILLED = [f"*[:{FAR} :{FAR} :-1]", f"*[:-1 :{FAR + 1}]", f"*[:-1 :{FAR + 2}]", f":{FAR + 9}", ":3",
          f"*[:-1 :{FAR + 3}]", '*["ann" "12"]', '*["1" "two"]']


class StoredAdditions(VolumeTest):
    def logged(self, client: Client, line: str) -> str:
        before = self.increment().stat().st_size
        client.do(line)
        words = self.increment().read_bytes()[before:].decode("latin-1").splitlines()
        return " ".join(word for word in words if word[0] not in "*$#")

    def test_deadlines_outlive_a_restart_by_each_way(self) -> None:
        for flags, step in (("--appendonly no", "SAVE"), (LOGGING, "PING"), (LOGGING, "BGREWRITEAOF")):
            client = self.start(flags)
            client.do("FLUSHALL")
            fill(client)
            client.do(step)
            client.wait_for_rest()
            self.assertEqual(deadlines(self.expect_kept(client)), FILLED)
            self.stop()

    def test_snapshot_of_version_0_2_opens(self) -> None:
        shutil.copy(FIXTURES / "venn-0.2.rdb", self.data / "dump.rdb")
        self.assertEqual(deadlines(self.start()), FILLED)

    def test_log_of_version_0_2_opens(self) -> None:
        shutil.copytree(FIXTURES / "appendonlydir-0.2", self.journal)
        self.assertEqual(deadlines(self.start(LOGGING)), FILLED)

    def test_members_that_expire_while_the_server_is_down_are_gone(self) -> None:
        for flags in ("--appendonly no", LOGGING):
            client = self.start(flags)
            client.do("FLUSHALL", "MULTI", "SADDEX some PX 50 MEMBERS 2 a b", "SUNIONSTORE copy some", "SADD some c",
                      "SADDEX all PX 50 MEMBERS 1 a", "SADDEX kept PX 50 MEMBERS 1 a", "SPERSIST kept MEMBERS 1 a",
                      "EXEC", "SAVE")
            self.crash()
            time.sleep(0.06)
            self.assertEqual(self.start(flags).batch("SMEMBERS some", "SCARD copy", "EXISTS all", "SCARD kept"),
                             ['*["c"]', ":2", ":0", ":1"])
            self.stop()

    def test_log_holds_plain_effects_where_they_exist(self) -> None:
        client = self.start(LOGGING)
        client.do("ZADD z 1 a 2 b 3 c 4 d")
        for line, effect in [
            ("VENN.ZPOPBYSCORE z 2 9 2", "ZREMRANGEBYRANK z 1 2"),
            ("VENN.STOREEX 99 ZUNIONSTORE out 1 z", r"MULTI ZUNIONSTORE out 1 z PEXPIREAT out \d{13} EXEC"),
            ("VENN.STOREEX 99 ZRANGESTORE out z - + BYLEX", r"MULTI ZRANGESTORE out z 0 1 PEXPIREAT out \d+ EXEC"),
            ("VENN.STOREEX 99 SDIFFSTORE out none", "MULTI SDIFFSTORE out none EXEC"),
            ("SADDEX s MEMBERS 2 a b", "SADD s a b"),
            ("SADDEX s EX 99 MEMBERS 1 c", r"MULTI SADD s c SPEXPIREAT s \d{13} MEMBERS 1 c EXEC"),
            ("SEXPIRE s 99 NX MEMBERS 3 a c x", r"SPEXPIREAT s \d{13} MEMBERS 1 a"),
            ("SEXPIRE s 0 MEMBERS 2 a x", "SREM s a"),
            ("ZPERSIST z MEMBERS 1 a", ""),
        ]:
            self.assertRegex(self.logged(client, line), f"^{effect}$")
        self.expect_kept(client)

    def test_payload_keeps_many_deadlines_through_the_log(self) -> None:
        client = self.start(LOGGING)
        members = [f"member:{i}" for i in range(20000)]
        for i in range(0, len(members), 1000):
            client.call("SADDEX", "k", "PXAT", FAR + i, "MEMBERS", 1000, *members[i : i + 1000])
        payload = text_of(client.call("DUMP", "k")).encode("latin-1")
        self.assertGreater(payload.count(AUX[:1]), 1)
        self.assertEqual(render(client.call("RESTORE", "again", 0, payload)), "+OK")
        restored = self.crash_and_start().call("SPEXPIRETIME", "again", "MEMBERS", len(members), *members)
        self.assertEqual(texts_of(restored), [str(FAR + i // 1000 * 1000) for i in range(len(members))])

    def test_payload_with_unsound_deadlines_is_refused(self) -> None:
        client = self.start()
        far, too_far = (b"\x81" + struct.pack(">Q", step) for step in (FAR, 2**46))

        def restore(value: bytes, pairs: bytes) -> str:
            payload = value + AUX + bytes([len(pairs)]) + pairs + b"\x0a\0" + bytes(8)
            return render(client.call("RESTORE", "k", 0, payload, "REPLACE"))

        a_set, a_string = b"\x02\x01\x01a", b"\0\x01a"
        self.assertEqual(restore(a_set, far + b"\x01a"), "+OK")
        for value, pairs in [(a_set, far + b"\x01b"), (a_set, far + b"\x01a\0\x01a"), (a_set, too_far + b"\x01a"),
                             (a_set, b"\0\x01a"), (a_set, far + b"\x05a"), (a_set, far), (a_string, far + b"\x01a")]:
            self.assertEqual(restore(value, pairs), "-ERR Bad data format", pairs)
        self.assertEqual(client.ask("SPEXPIRETIME k MEMBERS 1 a"), f"*[:{FAR}]")

    def test_snapshot_whose_deadlines_have_no_key_is_refused(self) -> None:
        (self.data / "dump.rdb").write_bytes(b"REDIS0010" + AUX + b"\x03\x05\x01a\xff" + bytes(8))
        self.expect_refusal_to_start("", "a deadline belongs to no member")


if __name__ == "__main__":
    unittest.main()
