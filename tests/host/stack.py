"""Runs the services of a compose profile without a Docker engine, each at its address on a bridge."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from containers import Store, output, server_under

BRIDGE, NAMESPACES = "scaling", "/run/netns"


class Stack(contextlib.ExitStack):
    """For use in a private network. An image is named after its stage of the Dockerfile, or `venn`."""

    def __init__(self, store: Store, configuration: dict[str, Any], profile: str) -> None:
        super().__init__()
        self.store = store
        self.services = {name: each for name, each in configuration["services"].items()
                         if profile in each.get("profiles", [])}
        self.gateway, self.prefix = configuration["networks"][BRIDGE]["ipam"]["config"][0]["subnet"].split(".0/")
        self.commands: dict[str, list[str]] = {}
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.containers: dict[str, str] = {}

    def address(self, name: str) -> str:
        return str(self.services[name]["networks"][BRIDGE]["ipv4_address"])

    def up(self) -> None:
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.change(f"mount --mkdir -t tmpfs none {NAMESPACES}", f"umount --lazy {NAMESPACES}")
        self.change(f"ip link add name {BRIDGE} up type bridge", f"ip link delete {BRIDGE}")
        output(*f"ip address add {self.gateway}.1/{self.prefix} dev {BRIDGE}".split())
        for name in self.services:
            self.plug_in(name)
            self.commands[name] = ["nsenter", f"--net={NAMESPACES}/{name}", *self.command(name)]
            self.callback(self.kill, name)

    def change(self, command: str, undoing: str) -> None:
        output(*command.split())
        self.callback(output, *undoing.split())

    def plug_in(self, name: str) -> None:
        self.change(f"ip netns add {name}", f"ip netns delete {name}")
        self.change(f"ip link add name {name} up master {BRIDGE} type veth peer name eth0 netns {name}",
                    f"ip link delete {name}")
        for step in (f"address add {self.address(name)}/{self.prefix} dev eth0", "link set eth0 up", "link set lo up"):
            output("ip", "-netns", name, *step.split())

    def command(self, name: str) -> list[str]:
        service = self.services[name]
        image = service["build"].get("target", "venn")
        if image not in self.containers:
            self.containers[image] = self.store.container_of(image)
        options = [f"--env={variable}={value}" for variable, value in service.get("environment", {}).items()]
        for volume in service.get("volumes", []):
            # A named volume starts with the owner and mode of the image's folder.
            source = self.folder / volume["source"]
            output("cp", "-a", self.store("mount", self.containers[image]) + volume["target"], source)
            options += ["-v", f"{source}:{volume['target']}"]
        config = json.loads(self.store("inspect", "--type", "image", image))["OCIv1"]["config"]
        words = [word.replace("$$", "$") for word in service["command"] or []] or config["Cmd"]
        return self.store.command(self.containers[image], config.get("Entrypoint", []) + words, options)

    def start(self, *names: str) -> None:
        for name in names:
            with (self.folder / f"{name}.log").open("ab") as log:
                self.processes[name] = subprocess.Popen(self.commands[name], stdout=log, stderr=log)

    def kill(self, name: str) -> None:
        process = self.processes.pop(name, None)
        while process and process.poll() is None:
            with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.kill(server_under(process.pid), signal.SIGKILL)
                process.wait(1)

    def logs(self) -> str:
        return "".join(f"\n== {path.name}\n{path.read_text()[-1500:]}" for path in sorted(self.folder.glob("*.log")))
