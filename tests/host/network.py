"""A network of this process's own, where a test may use any port and be a remote client."""

from __future__ import annotations

import ctypes
import os
import subprocess

# Reserved for documentation. Both are on the private network's loopback device.
REMOTE, REMOTE_6 = "192.0.2.1", "2001:db8::1"
CLONE_NEWNS, CLONE_NEWNET = 0x00020000, 0x40000000


def leave_the_machines_network() -> None:
    """Mounts become private too. Needs root."""
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNET | CLONE_NEWNS) != 0:
        raise OSError(f"cannot make a network namespace, which needs root: {os.strerror(ctypes.get_errno())}")
    for command in (
        "mount --make-rprivate /",
        "ip link set lo up",
        f"ip address add {REMOTE}/32 dev lo",
        f"ip address add {REMOTE_6}/128 dev lo nodad",
    ):
        subprocess.run(command.split(), check=True)
