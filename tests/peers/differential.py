#!/usr/bin/env python3
"""Sends the same seeded random commands to Venn and to Redis 8.8, and compares the replies and the data.

    PYTHONPATH=tests/tools tests/peers/differential.py build/venn-server [--seed N] [--persist] [-- VENN_FLAG ...]

A seed gives the same commands in every run. To cover another type, add a module to generators/.
"""

from __future__ import annotations

import argparse
import contextlib
import sys

from engine.campaign import Campaign
from engine.nodes import WITH_LOG, Product, find_peers, start
from engine.persistence import Persistence
from generators import FAMILIES, VALUE_TYPES
from resp import ServerError, serve

DEFAULT_COMMANDS = 40_000


def parse_arguments(words: list[str]) -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("venn", metavar="VENN_BINARY")
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="default: %(default)s")
    parser.add_argument("--commands", type=int, default=DEFAULT_COMMANDS, metavar="N",
                        help="default: %(default)s; a run too short to reach every command and option fails")
    parser.add_argument("--keep-going", action="store_true",
                        help="resynchronise after a difference, and print each kind of difference once")
    parser.add_argument("--persist", action="store_true",
                        help="keep Venn's log on, have Venn, Redis or Valkey replay it after each form of write, "
                             "and reload Venn's data at intervals; a fault in a file ends the run")
    split = words.index("--") if "--" in words else len(words)
    return parser.parse_args(words[:split]), words[split + 1:]


def start_persistence(running: contextlib.ExitStack, venn: Product, peers: list[Product]) -> Persistence:
    node = running.enter_context(start(venn, *WITH_LOG))
    witnesses = [running.enter_context(start(product)) for product in (venn, *peers)]
    return Persistence(node, witnesses, peers, VALUE_TYPES)


def print_summary(campaign: Campaign) -> None:
    for kind, times in campaign.failures.most_common():
        print(f"FAILED {kind}" + (f" ({times} times)" if times > 1 else ""))
        for line in campaign.examples[kind]:
            print(f"    {line}")
    print(f"{campaign.checker.passed} passed, {campaign.failures.total()} failed")


def main() -> int:
    options, venn_flags = parse_arguments(sys.argv[1:])
    venn, peers = Product("Venn", options.venn, venn_flags), find_peers()
    with serve(peers[0].binary, *peers[0].flags) as redis, contextlib.ExitStack() as running:
        persistence = start_persistence(running, venn, peers) if options.persist else None
        port = persistence.venn.port if persistence else running.enter_context(serve(venn.binary, *venn.flags)).port
        campaign = Campaign((redis.port, port), FAMILIES, options.seed, options.keep_going, persistence)
        campaign.run(options.commands)
        try:
            running.close()
        except ServerError as error:  # how a sanitizer build reports a leak or a race
            campaign.fail(f"ending Venn: {error}", [])
    print_summary(campaign)
    return 1 if campaign.failures else 0


if __name__ == "__main__":
    sys.exit(main())
