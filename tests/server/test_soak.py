"""Five thousand connections send mixed traffic and leave abruptly, round after round."""

from __future__ import annotations

import random
import resource
import socket
import struct
import unittest

from resp import encode
from volume import Client, VolumeTest

CONNECTIONS = 5000
ROUNDS = 4
SLACK_BYTES = 256 * 1024
RESET_ON_CLOSE = struct.pack("ii", 1, 0)


def traffic(draw: random.Random) -> bytes:
    key, member = f"k{draw.randrange(50)}", f"m{draw.randrange(200)}"
    lines = draw.choices(
        [
            [f"SADD s{key} {member}", f"SPOP s{key}"],
            [f"ZADD z{key} {draw.random()} {member}", f"ZRANGE z{key} 0 -1 WITHSCORES"],
            [f"SET {key} {'x' * draw.randrange(2000)}x PX 50"],
            [f"WATCH {key} {member}", "MULTI", f"INCR n{key}"],
            [f"BZPOPMIN never{key} z{key} 0"],
            ["HELLO 3", f"CLIENT SETNAME {member}", "NO-SUCH-COMMAND"],
            [f"SINTERSTORE out{key} big s{key} big"],
            ["SMEMBERS big", "SADD big m0"],
        ],
        weights=[20, 20, 20, 10, 10, 10, 5, 0.2],
        k=3,
    )
    whole = b"".join(encode(line.split()) for group in lines for line in group)
    return draw.choice([whole, whole, whole[: draw.randrange(len(whole))], whole + b"*1\r\n!\r\n"])


class Soak(VolumeTest):
    def crowd(self, watcher: Client, draw: random.Random) -> None:
        sockets = [socket.create_connection(("127.0.0.1", self.port), 60) for _ in range(CONNECTIONS)]
        watcher.wait_for_info("clients", connected_clients=CONNECTIONS + 1)
        for each in sockets:
            each.sendall(traffic(draw))
        self.assertEqual(watcher.ask("PING"), "+PONG")
        draw.shuffle(sockets)
        for each in sockets:
            if draw.random() < 0.5:
                each.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, RESET_ON_CLOSE)
            each.close()
        watcher.wait_for_info("clients", connected_clients=1, blocked_clients=0, total_watched_keys=0, parked_clients=0)

    def test_memory_is_flat_and_nothing_is_left_behind(self) -> None:
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], CONNECTIONS + 100), limits[1]))
        watcher = self.start("--job-threshold 100 --tcp-backlog 4096")
        draw = random.Random(1)
        used, counted = [], []
        for _ in range(ROUNDS):
            watcher.call("SADD", "big", *(f"m{n}" for n in range(20000)))
            self.crowd(watcher, draw)
            self.assertEqual(watcher.batch("SCARD big", "FLUSHALL"), [":20000", "+OK"])
            watcher.wait_for_info("memory", lazyfree_pending_objects=0)
            memory = watcher.info("memory")
            used.append(int(memory["used_memory"]))
            counted.append(used[-1] - int(memory["mem_not_counted_for_evict"]))
        self.assertLess(max(used) - int(memory["used_memory_startup"]), SLACK_BYTES, used)
        self.assertEqual(counted, counted[:1] * ROUNDS)


if __name__ == "__main__":
    unittest.main()
