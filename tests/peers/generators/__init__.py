"""One module for each family of commands. A new type is one more module, listed here."""

from . import bitmaps, hashes, keys, lists, server, sets, streams, strings, zsets

FAMILIES = [sets.FAMILY, zsets.FAMILY, strings.FAMILY, hashes.FAMILY, lists.FAMILY, bitmaps.FAMILY,
            streams.FAMILY, keys.FAMILY, server.FAMILY]
VALUE_TYPES = [family.value_type for family in FAMILIES if family.value_type]
