"""While a view is built again, its readers wait on a replica too."""

import contextlib
import os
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
    def with_waiting_reader(self):
        client = self.start()
        client.do("SADD big a b c", "SADD small a", *VIEWS)
        leader = self.link(client)
        leader.apply("MULTI", "DEL big", outdated(1), "EXEC")
        reader = self.connect()
        reader.send("SCARD above")
        wait_for(lambda: "cmd=scard" in client.ask("CLIENT LIST"), "the read to arrive")
        self.assertEqual(client.batch("SCARD small", "EXISTS big"), [":1", ":0"])
        return client, leader, reader

    def test_reader_of_a_view_above_it_waits_for_the_changes(self):
        _, leader, reader = self.with_waiting_reader()
        leader.apply("MULTI", "SREM v b c", "SREM above b c", outdated(0), "EXEC")
        self.assertEqual(reader.reply(), ":1")

    def test_reader_goes_on_when_the_link_breaks(self):
        _, leader, reader = self.with_waiting_reader()
        leader.close()
        self.assertEqual(reader.reply(), ":3")

    def test_reader_gets_the_right_view_after_a_promotion(self):
        client, _, reader = self.with_waiting_reader()
        client.do("REPLICAOF NO ONE")
        self.assertEqual(reader.reply(), ":1")

    def test_replica_never_shows_a_view_behind_its_source(self):
        primary = self.start("--job-threshold 4 --appendonly no")
        primary.do("SADD small a", *VIEWS)
        server = self.enterContext(serve(os.environ["VENN_SERVER"], "--replicaof", "127.0.0.1", str(self.port)))
        replica = self.enterContext(contextlib.closing(Client(server.port)))
        replica.wait_for_info("replication", master_link_status="up")
        for turn in range(20):
            size = 0 if turn % 2 else 3000
            primary.do(*([f"SADD next {MEMBERS}", "RENAME next big"] if size else ["DEL big"]))
            seen = None
            while seen != size:
                counts = replica.batch("MULTI", "SCARD big", "SCARD above", "EXEC")[-1]
                seen, shown = (int(count) for count in counts.strip("*[]").replace(":", "").split())
                self.assertEqual(shown, seen + 1)
        self.assertEqual(replica.info("replication").get("master_link_error", ""), "")


if __name__ == "__main__":
    unittest.main()
