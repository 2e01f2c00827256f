"""Both ways to install give a hardened venn-server that runs away from the checkout."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import shutil
import tempfile
import unittest
from pathlib import Path

from containers import BASE, BUILD, PROJECT, Store, output, running
from network import leave_the_machines_network
from resp import serve
from volume import Client

UNIT = "/lib/systemd/system/venn.service"


class Installs(unittest.TestCase):
    store: Store
    container: str
    root: Path
    prefix: Path

    @classmethod
    def setUpClass(cls) -> None:
        """The package goes into a new Debian 12, beside Debian's Redis."""
        cls.prefix = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        with tempfile.TemporaryDirectory() as clone:
            output("git", "clone", PROJECT.as_uri(), clone)
            output("cmake", "-S", clone, "-B", f"{clone}/build")
            output("cmake", "--build", f"{clone}/build", "--parallel", str(os.cpu_count()))
            output("cmake", "--install", f"{clone}/build", "--prefix", cls.prefix)
        cls.store = Store()
        cls.container = cls.store("from", "--pull-never", BASE)
        cls.root = Path(cls.store("mount", cls.container))
        shutil.copy(max(BUILD.glob("venn_*.deb"), key=os.path.getmtime), cls.root / "venn.deb")
        cls.inside("apt-get update")
        cls.inside("apt-get install -y --no-install-recommends /venn.deb")
        cls.inside("venn-server --version")
        cls.inside("apt-get install -y --no-install-recommends redis-server systemd man-db")
        leave_the_machines_network()

    @classmethod
    def inside(cls, script: str) -> str:
        return output(*cls.store.command(cls.container, ["sh", "-ec", script]))

    def ask(self, *lines: str) -> list[str]:
        with contextlib.closing(Client(6379)) as client:
            return client.batch(*lines)

    def service(self, unit: str) -> contextlib.AbstractContextManager[int]:
        """Runs the unit's last command as its last user."""
        command, user = (re.findall(rf"^{name}=(.+)", unit, re.MULTILINE)[-1] for name in ("ExecStart", "User"))
        return running(self.store.command(self.container, shlex.split(command), ["--user", user]))

    def test_cmake_install_runs_without_its_clone(self) -> None:
        with serve(f"{self.prefix}/bin/venn-server") as server, contextlib.closing(Client(server.port)) as client:
            self.assertEqual(client.ask("ZADD board 1 ann"), ":1")
        for name in ("man/man1/venn-server.1", "doc/venn/venn.conf", "doc/venn/docs/operations.md"):
            self.assertTrue((self.prefix / "share" / name).is_file(), name)

    def test_binaries_are_hardened(self) -> None:
        for binary in (self.prefix / "bin" / "venn-server", self.root / "usr/bin/venn-server"):
            facts = output("readelf", "--wide", "--program-headers", "--dynamic", "--dyn-syms", binary)
            for sign in ("Flags:.* PIE", "GNU_RELRO", "BIND_NOW", "GNU_STACK.* RW ", "stack_chk_fail", "printf_chk"):
                self.assertRegex(facts, sign)
            self.assertNotRegex(facts, "RUNPATH|RPATH")

    def test_unit_and_man_page_are_well_formed(self) -> None:
        self.assertEqual(self.inside(f"systemd-analyze verify {UNIT} 2>&1"), "")
        self.assertEqual(self.inside("man --warnings venn-server 2>&1 >/dev/null"), "")

    def test_service_keeps_data_and_settings_through_an_upgrade_and_a_removal(self) -> None:
        unit = self.inside(f"cat {UNIT}")
        with self.service(unit):
            self.assertEqual(self.ask("SADD a b", "CONFIG SET timeout 9", "CONFIG REWRITE"), [":1", "+OK", "+OK"])
        self.inside("dpkg -i /venn.deb; dpkg -r venn; test ! -e /usr/bin/venn-server; dpkg -i /venn.deb")
        with self.service(unit):
            self.assertEqual(self.ask("SCARD a", "CONFIG GET timeout"), [":1", '*["timeout" "9"]'])
        self.assertEqual(self.inside("stat -c '%U %a' /etc/venn/venn.conf /var/lib/venn"), "venn 640\nvenn 750")

    def test_manuals_drop_in_takes_over_from_debians_redis_and_hands_back(self) -> None:
        (drop_in,) = re.findall(r"```ini\n(.*?)```", (PROJECT / "docs" / "operations.md").read_text(), re.DOTALL)
        redis = "User=redis\nExecStart=redis-server /etc/redis/redis.conf --daemonize no"
        for number, unit in enumerate((redis, drop_in, redis), 1):
            with self.service(unit):
                self.assertEqual(self.ask(f"SADD turns {number}", "SCARD turns"), [":1", f":{number}"])
        self.assertIn("without effect in Venn", self.inside("cat /var/log/redis/redis-server.log"))


if __name__ == "__main__":
    unittest.main()
