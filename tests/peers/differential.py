#!/usr/bin/env python3
"""Sends the same seeded random commands to Venn and to Redis 8.8, and compares the replies and the data.

    PYTHONPATH=tests/tools tests/peers/differential.py build/venn-server [--seed N] [-- VENN_FLAG ...]

A seed gives the same commands in every run. To cover another type, add a module to generators/.
"""

from __future__ import annotations

import argparse
import contextlib
import subprocess
import sys
from pathlib import Path

from engine.campaign import Campaign
from generators import FAMILIES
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
    split = words.index("--") if "--" in words else len(words)
    return parser.parse_args(words[:split]), words[split + 1:]


def find_redis() -> str:
    script = Path(__file__).resolve().parents[1] / "tools" / "peers.sh"
    folder = subprocess.run([script], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
    return f"{folder}/redis/bin/redis-server"


def print_summary(campaign: Campaign) -> None:
    for kind, times in campaign.failures.most_common():
        print(f"FAILED {kind}" + (f" ({times} times)" if times > 1 else ""))
        for line in campaign.examples[kind]:
            print(f"    {line}")
    print(f"{campaign.checker.passed} passed, {campaign.failures.total()} failed")


def main() -> int:
    options, venn_flags = parse_arguments(sys.argv[1:])
    # Redis notices a blocked client's timeout only on its timer.
    with serve(find_redis(), "--hz", "100") as redis, contextlib.ExitStack() as running:
        venn = running.enter_context(serve(options.venn, *venn_flags))
        campaign = Campaign((redis.port, venn.port), FAMILIES, options.seed, options.keep_going)
        campaign.run(options.commands)
        try:
            running.close()
        except ServerError as error:  # how a sanitizer build reports a leak or a race
            campaign.fail(f"ending Venn: {error}", [])
    print_summary(campaign)
    return 1 if campaign.failures else 0


if __name__ == "__main__":
    sys.exit(main())
