"""Debian's redis-py works against the server, used as applications use it."""

from __future__ import annotations

import time
import unittest
from concurrent.futures import ThreadPoolExecutor

import redis
from served import ServedTest


class LibraryTest(ServedTest):
    def connect(self, **options: object) -> redis.Redis:
        client = redis.Redis("127.0.0.1", self.port, decode_responses=True, socket_timeout=60, **options)
        self.addCleanup(client.connection_pool.disconnect)
        return client


class OpenServerTest(LibraryTest):
    def setUp(self) -> None:
        super().setUp()
        self.client = self.connect()

    def await_blocked_client(self) -> None:
        deadline = time.monotonic() + 60
        while self.client.info("clients")["blocked_clients"] != 1:
            self.assertLess(time.monotonic(), deadline, "no client blocked")
            time.sleep(0.001)

    def test_replies_become_python_values(self) -> None:
        self.assertEqual(self.client.zadd("z", {"a": 1.5, "b": float("inf")}), 2)
        self.assertEqual(self.client.zrange("z", 0, -1, withscores=True), [("a", 1.5), ("b", float("inf"))])
        self.assertIsNone(self.client.zscore("z", "c"))
        self.assertEqual(self.client.sadd("s", "x", "é"), 2)
        self.assertEqual(self.client.smembers("s"), {"x", "é"})
        self.assertEqual(self.client.info()["db0"]["keys"], 2)

    def test_connection_options_select_a_database_and_a_name(self) -> None:
        named = self.connect(db=5, client_name="worker")
        self.assertEqual(named.client_getname(), "worker")
        self.assertIn(("worker", "5"), [(entry["name"], entry["db"]) for entry in self.client.client_list()])

    def test_pipeline_returns_replies_in_order(self) -> None:
        for transaction in (False, True):
            pipeline = self.client.pipeline(transaction=transaction).delete("z")
            for _ in range(2000):
                pipeline.zincrby("z", 1, "m")
            self.assertEqual(pipeline.execute()[1:], list(range(1, 2001)))

    def test_error_within_a_transaction_stops_nothing(self) -> None:
        pipeline = self.client.pipeline().sadd("s", "a").zcard("s").sadd("s", "b")
        first, error, last = pipeline.execute(raise_on_error=False)
        self.assertEqual((first, last), (1, 1))
        self.assertRegex(str(error), "^WRONGTYPE ")

    def test_write_to_a_watched_key_aborts_the_transaction(self) -> None:
        with self.client.pipeline() as pipeline:
            pipeline.watch("s")
            self.connect().sadd("s", "theirs")
            pipeline.multi()
            pipeline.sadd("s", "ours")
            self.assertRaises(redis.WatchError, pipeline.execute)
        self.assertEqual(self.client.smembers("s"), {"theirs"})

    def test_watched_updates_from_several_threads_lose_nothing(self) -> None:
        def add_one(pipeline: redis.client.Pipeline) -> None:
            score = pipeline.zscore("z", "m") or 0
            pipeline.multi()
            pipeline.zadd("z", {"m": score + 1})

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda _: self.client.transaction(add_one, "z"), range(200)))
        self.assertEqual(self.client.zscore("z", "m"), 200)

    def test_scan_iterators_visit_everything(self) -> None:
        scores = {f"m{i}": i / 2 for i in range(3000)}
        self.client.sadd("s", *scores)
        self.client.zadd("z", scores)
        self.client.mset(scores)
        self.assertEqual(set(self.client.sscan_iter("s")), set(scores))
        self.assertEqual(dict(self.client.zscan_iter("z", count=100)), scores)
        self.assertEqual(set(self.client.scan_iter(match="m*", count=50)), set(scores))
        self.assertEqual(set(self.client.scan_iter(_type="zset")), {"z"})

    def test_blocking_pop_is_woken_by_another_client(self) -> None:
        with ThreadPoolExecutor(1) as pool:
            popped = pool.submit(self.connect().bzpopmin, ["other", "queue"])
            self.await_blocked_client()
            self.client.zadd("queue", {"late": 2, "soon": 1})
            self.assertEqual(popped.result(), ("queue", "soon", 1))

    def test_blocking_pop_returns_none_when_it_times_out(self) -> None:
        self.assertIsNone(self.client.bzpopmax("queue", timeout=0.01))


class PasswordTest(LibraryTest):
    flags = ("--requirepass", "secret")

    def test_password_is_accepted_with_or_without_the_default_user(self) -> None:
        self.assertEqual(self.connect(password="secret").sadd("s", "a"), 1)
        self.assertEqual(self.connect(username="default", password="secret").scard("s"), 1)

    def test_missing_or_wrong_password_is_refused(self) -> None:
        self.assertRaises(redis.AuthenticationError, self.connect().ping)
        self.assertRaisesRegex(redis.RedisError, "invalid username-password pair", self.connect(password="no").ping)


if __name__ == "__main__":
    unittest.main()
