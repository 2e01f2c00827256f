"""While a view is built again, its readers wait on a replica too."""

import contextlib
import os
import select
import shlex
import unittest

from leader import LeaderTest
from resp import encode, serve
from volume import Client, wait_for

MEMBERS = " ".join(f"m{number}" for number in range(3000))
VIEWS = ["VENN.VIEW SUNIONSTORE v big small", "VENN.VIEW SDIFFSTORE above v absent"]


def outdated(flag):
    return "PING " + shlex.quote("VENN" + encode(["VENN.OUTDATED", 0, "v", flag]).decode())


class Outdated(LeaderTest):
    def with_waiting_reader(self, read="SCARD above"):
        client = self.start()
        client.do("SADD big a b c", "SADD small a", *VIEWS)
        leader = self.link(client)
        leader.apply("MULTI", "DEL big", outdated(1), "EXEC")
        reader = self.connect()
        reader.send(read)
        wait_for(lambda: f"cmd={read.split()[0].lower()}" in client.ask("CLIENT LIST"), "the read to arrive")
        self.assertEqual(client.batch("SCARD small", "EXISTS big"), [":1", ":0"])
        return client, leader, reader

    def test_reader_of_a_view_above_it_waits_for_the_changes(self):
        _, leader, reader = self.with_waiting_reader()
        leader.apply("MULTI", "SREM v b c", "SREM above b c", outdated(0), "EXEC")
        self.assertEqual(reader.reply(), ":1")

    def test_script_waits_for_a_view_that_it_has_not_named(self):
        _, leader, reader = self.with_waiting_reader("""EVAL_RO "return redis.pcall('SCARD', 'v')" 0""")
        leader.apply("MULTI", "SREM v b c", outdated(0), "EXEC")
        self.assertEqual(reader.reply(), ":1")

    def test_listing_waits_for_a_view_that_is_about_to_lose_its_key(self):
        _, leader, reader = self.with_waiting_reader("KEYS v")
        leader.apply("MULTI", "SREM v a b c", outdated(0), "EXEC")
        self.assertEqual(reader.reply(), "*[]")

    def test_reader_goes_on_though_the_view_is_outdated_again_and_again(self):
        _, leader, reader = self.with_waiting_reader()
        for _ in range(60):
            leader.apply("MULTI", outdated(0), outdated(1), "EXEC")
            if select.select([reader.sock], [], [], 0.5)[0]:
                return self.assertEqual(reader.reply(), ":3")
        self.fail("the reader is still waiting")

    def test_reader_goes_on_when_the_link_breaks(self):
        _, leader, reader = self.with_waiting_reader()
        leader.close()
        self.assertEqual(reader.reply(), ":3")

    def test_reader_gets_the_right_view_after_a_promotion(self):
        client, _, reader = self.with_waiting_reader()
        client.do("REPLICAOF NO ONE")
        self.assertEqual(reader.reply(), ":1")

    def test_replica_never_shows_a_view_that_is_being_built_again(self):
        self.expect_no_stale_read(4)

    def test_replica_never_shows_a_view_that_is_being_patched(self):
        self.expect_no_stale_read(10000)

    def expect_no_stale_read(self, threshold):
        primary = self.start(f"--job-threshold {threshold} --appendonly no")
        primary.do("SADD small a", *VIEWS)
        server = self.enterContext(serve(os.environ["VENN_SERVER"], "--replicaof", "127.0.0.1", str(self.port)))
        replica = self.enterContext(contextlib.closing(Client(server.port)))
        replica.wait_for_info("replication", master_link_status="up")
        for turn in range(60):
            size = 0 if turn % 2 else 3000
            primary.do(f"SADD next {MEMBERS}")
            primary.send("RENAME next big" if size else "DEL big")
            seen = None
            while seen != size:
                counts = replica.batch("MULTI", "SCARD big", "SCARD above", "EXEC")[-1]
                seen, shown = (int(count) for count in counts.strip("*[]").replace(":", "").split())
                self.assertEqual(shown, seen + 1)
            primary.reply()
        self.assertEqual(replica.info("replication").get("master_link_error", ""), "")


if __name__ == "__main__":
    unittest.main()
