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
    """Also the contents of the fixtures of versions 0.2 and 0.3."""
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
        return " ".join(word for word in words if word and word[0] not in "*$#")

    def test_deadlines_outlive_a_restart_by_each_way(self) -> None:
        for flags, step in (("--appendonly no", "SAVE"), (LOGGING, "PING"), (LOGGING, "BGREWRITEAOF")):
            client = self.start(flags)
            client.do("FLUSHALL")
            fill(client)
            client.do(step)
            client.wait_for_rest()
            self.assertEqual(deadlines(self.expect_kept(client)), FILLED)
            self.stop()

    def test_files_of_a_paused_server_hold_what_it_hides_only_with_its_deadline(self):
        for flags, step in (("--appendonly no", "SAVE"), (LOGGING, "BGREWRITEAOF")):
            client = self.start(flags)
            client.do("FLUSHALL", "HSET user name ann", "SADD ids 1", "MULTI", "HSETEX user PX 50 FIELDS 1 token 12",
                      "SADDEX ids PX 50 MEMBERS 1 2", "CLIENT PAUSE 60000 WRITE", "EXEC")
            time.sleep(0.06)
            self.assertEqual(client.batch("HLEN user", "SCARD ids"), [":1", ":1"])
            client.do(step)
            client.wait_for_rest()
            if step != "SAVE":  # a field with a deadline is a type that version 10 lacks
                self.assertEqual(next(self.aof_dir.glob("*.base.rdb")).read_bytes()[:9], b"REDIS0012")
            client = self.crash_and_start()
            self.assertEqual(client.batch("HKEYS user", "SMEMBERS ids"), ['*["name"]', '*["1"]'])
            self.stop()

    def test_snapshot_of_version_0_2_opens(self) -> None:
        shutil.copy(FIXTURES / "venn-0.2.rdb", self.data / "dump.rdb")
        self.assertEqual(deadlines(self.start()), FILLED)

    def test_log_of_version_0_2_opens(self) -> None:
        shutil.copytree(FIXTURES / "appendonlydir-0.2", self.aof_dir)
        self.assertEqual(deadlines(self.start(LOGGING)), FILLED)

    def test_snapshots_of_version_0_3_open(self) -> None:
        for name, magic in (("venn-0.3.rdb", b"REDIS0012"), ("venn-0.3-from-valkey.rdb", b"VALKEY080")):
            shutil.copy(FIXTURES / name, self.data / "dump.rdb")
            client = self.start()
            self.assertEqual(deadlines(client), FILLED)
            client.do("SAVE")
            self.assertEqual([(FIXTURES / name).read_bytes()[:9], self.files()["dump.rdb"][:9]], [magic, magic])
            self.stop()

    def test_log_of_version_0_3_opens(self) -> None:
        shutil.copytree(FIXTURES / "appendonlydir-0.3", self.aof_dir)
        self.assertIn(b"PING", self.increment().read_bytes())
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
            ("SADDEX s EX 99 MEMBERS 1 c", r"MULTI SADD s c PING VENN\*6 SPEXPIREAT s \d{13} MEMBERS 1 c EXEC"),
            ("SEXPIRE s 99 NX MEMBERS 3 a c x", r"PING VENN\*6 SPEXPIREAT s \d{13} MEMBERS 1 a"),
            ("SEXPIRE s 0 MEMBERS 2 a x", "SREM s a"),
            ("ZPERSIST z MEMBERS 1 a", ""),
            ("ZEXPIRE z 99 MEMBERS 1 a", r"PING VENN\*6 ZPEXPIREAT z \d{13} MEMBERS 1 a"),
            ("ZPERSIST z MEMBERS 1 a", r"PING VENN\*5 ZPERSIST z MEMBERS 1 a"),
            ("VENN.SQUERYSTORE q 1 z k1", "MULTI DEL q SADD q a d EXEC"),
            ("VENN.STOREEX 99 NX VENN.SQUERYSTORE q 1 z k1", ""),
            ("VENN.SQUERYSTORE q 1 z k1-k1", "DEL q"),
            ("ZEXPIRE z 99 MEMBERS 1 a", r"PING .*"),
            ("ZMOVE z to MIN", r"MULTI ZREM z a ZADD to 1 a PING VENN\*6 ZPEXPIREAT to \d{13} MEMBERS 1 a EXEC"),
            ("ZMOVEMEMBER z to MEMBERS 2 a d", "MULTI ZREM z d ZADD to 4 d EXEC"),
            ("VENN.BZPOPDUE to 0 1 LEASE 99000", r"ZADD to \d{13} a"),
            ("VENN.BZPOPDUE to 0 9", "ZREMRANGEBYRANK to 0 0"),
            ("SMOVE s other c", "SMOVE s other c"),
            ("SADDEX other MEMBERS 1 c", r"PING VENN\*5 SPERSIST other MEMBERS 1 c"),
            ("HSETEX h EX 99 FIELDS 1 f v", r"MULTI HSET h f v HPEXPIREAT h \d{13} FIELDS 1 f EXEC"),
            ("HSETEX h KEEPTTL FIELDS 1 f 1", "HSETEX h KEEPTTL FIELDS 1 f 1"),
            ("HINCRBY h f 2", "HSETEX h KEEPTTL FIELDS 1 f 3"),
            ("HPERSIST h FIELDS 2 f x", f"MULTI HPEXPIREAT h {2**46 - 1} FIELDS 1 f HPERSIST h FIELDS 1 f EXEC"),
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

        a_set, a_list = b"\x02\x01\x01a", b"\x01\x01\x01a"
        self.assertEqual(restore(a_set, far + b"\x01a"), "+OK")
        for value, pairs in [(a_set, far + b"\x01b"), (a_set, far + b"\x01a\0\x01a"), (a_set, too_far + b"\x01a"),
                             (a_set, b"\0\x01a"), (a_set, far + b"\x05a"), (a_set, far), (a_list, far + b"\x01a")]:
            self.assertEqual(restore(value, pairs), "-ERR Bad data format", pairs)
        self.assertEqual(client.ask("SPEXPIRETIME k MEMBERS 1 a"), f"*[:{FAR}]")

    def test_payload_with_a_record_of_a_newer_venn_keeps_what_follows_it(self) -> None:
        client = self.start()
        pairs = b"\x81" + struct.pack(">Q", FAR) + b"\x01a"
        payload = b"\x02\x01\x01a\xfa\x0avenn-later\x01x" + AUX + bytes([len(pairs)]) + pairs + b"\x0a\0" + bytes(8)
        self.assertEqual(render(client.call("RESTORE", "k", 0, payload)), "+OK")
        self.assertEqual(client.ask("SPEXPIRETIME k MEMBERS 1 a"), f"*[:{FAR}]")

    def test_strings_that_took_the_place_of_members_with_deadlines_load(self) -> None:
        shutil.copy(FIXTURES / "venn-0.2-keepttl.rdb", self.data / "dump.rdb")
        client = self.start()
        self.assertEqual(client.ask("MGET h s"), '*["v" "w"]')
        client.do("ZADD z 1 m", f"ZPEXPIREAT z {FAR} MEMBERS 1 m", "SET z x KEEPTTL", "SAVE")
        self.assertNotIn(AUX, (self.data / "dump.rdb").read_bytes())

    def test_snapshot_whose_deadlines_have_no_key_is_refused(self) -> None:
        (self.data / "dump.rdb").write_bytes(b"REDIS0010" + AUX + b"\x03\x05\x01a\xff" + bytes(8))
        self.expect_refusal_to_start("", "a deadline belongs to no member")


if __name__ == "__main__":
    unittest.main()
