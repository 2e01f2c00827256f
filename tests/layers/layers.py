"""The rules for what each layer of the source may include."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

# A layer may include only itself and those before it.
LAYERS = "base resp containers values keyspace persistence client commands scripting server".split()
# These work with whole values and never see an encoding. The dictionary is no encoding.
ABOVE_ENCODINGS = ("commands", "scripting", "server")
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def broken_rule(layer: str, source: Path, header: str) -> str | None:
    """Why `source`, a file of `layer`, may not include `header`."""
    path = PurePosixPath(header)
    if ".." in path.parts or (path.parts[0] in LAYERS and not (source.parent / path).exists()):
        return "another folder's headers are reached through venn/ only"
    if path.parts[0] in ("uv", "uv.h") and layer != "server":
        return "only server may include libuv"
    if path.parts[0] != "venn":
        return None
    target = path.parts[1]
    if target not in LAYERS[: LAYERS.index(layer) + 1]:
        return f"{target} is not below {layer}"
    if target == "containers" and layer in ABOVE_ENCODINGS and path.name != "dict.h":
        return f"{layer} may include only dict.h from containers"
    return None


def sources(root: Path) -> Iterator[tuple[str, Path]]:
    """Each C file of the product, with the name of its layer."""
    for top in (root / "src", root / "include/venn"):
        for source in sorted(top.rglob("*.[ch]")):
            yield source.relative_to(top).parts[0], source


def violations(root: Path) -> Iterator[str]:
    for layer, source in sources(root):
        name = source.relative_to(root)
        if layer not in LAYERS:
            yield f"{name}: {layer} is not a layer"
            continue
        for number, line in enumerate(source.read_text("utf-8").splitlines(), 1):
            include = INCLUDE.match(line)
            rule = include and broken_rule(layer, source, include[1])
            if rule:
                yield f"{name}:{number}: {rule}"
