"""The awkward values that arguments are drawn from."""

from __future__ import annotations

from collections.abc import Callable

from .wire import INT64_MAX, INT64_MIN, to_argv

# Both sides of each width of an intset and of a listpack integer.
EDGE_INTEGERS = to_argv(
    [0, INT64_MIN, INT64_MIN + 1, INT64_MAX - 1, INT64_MAX]
    + [sign * 2**bits + step for bits in (7, 12, 15, 16, 23, 31, 32, 53, 62) for sign in (1, -1) for step in (-1, 0)])
NEAR_INTEGERS = to_argv(["007", "-0", "+1", "00", " 1", "1 ", "1.0", "1e3", "0x10", "-", "--1", "1\0", "-01",
                         INT64_MAX + 1, INT64_MIN - 1, 2**64 - 1, 2**64, "9" * 30])
BINARY = [b"", b"\0", b"\0\0", b"a\0b", b"a\0c", b"\xff", b"\xff\xfe\x80", b"\r\n", b"a b", b"\"'", b"%s%n",
          b"*", b"[a", b"(a", b"+", "é".encode()]
LONG = [b"x" * size for size in (43, 44, 45, 63, 64, 65, 127, 128, 255, 256, 257, 1001, 4100)]
ODD_MEMBERS = EDGE_INTEGERS + NEAR_INTEGERS + BINARY + LONG

ODD_SCORES = to_argv("""inf -inf +inf inf -inf -0 -0.0 0 0.1 0.2 0.30000000000000004 -1.5 .5 5. 1e3 1E-3 1e-5 1e-7
    3.141592653589793 1e15 1e16 1e17 1e18 1e19 1e21 1e22 1e23 123456789012345678 4503599627370496.5 9007199254740993
    4611686018427387904 4611686018427388928 9223372036854775807 -9223372036854775808 1e100 1e308 -1e308
    1.7976931348623157e308 2.2250738585072014e-308 5e-324 Infinity -INF +3 007""".split())
BAD_FLOATS = to_argv("nan -nan NaN 1e309 -1e309 1e-400 1e5000 1e 1e+ . 1..2 1,5 0x1p3 0x infx in 1f ( (( (nan".split()
                     + ["", " 1.5", "1.5 ", "\t1", "1.5\0", "0." + "1" * 300])

KEYWORDS = to_argv("""NX XX GT LT CH INCR GET EX PX EXAT PXAT KEEPTTL PERSIST IFEQ IFNE IFDEQ IFDNE LIMIT COUNT MATCH
    TYPE WITHSCORES WITHSCORE NOSCORES NOVALUES BYSCORE BYLEX REV WEIGHTS AGGREGATE SUM MIN MAX REPLACE DB LEN IDX
    ASYNC SYNC junk""".split())
PATTERNS = to_argv(["*", "*", "**", "*1*", "?", "??", "m*", "m?", "*[0-4]", "[^m]*", "[a-m]*", "[z-a]*", "s*", "z?",
                    "s0", "m1", "1", "-*", "\\m*", "*\\", "[", "[]", "[^]", "[m", "[\\m]*", "*\0*", "M*", "", "x*x"])


def small_integer(index: int) -> bytes:
    return b"%d" % (index - 3)


def wide_integer(index: int) -> bytes:
    """A third each of 16-, 32- and 64-bit values."""
    bits = (16, 32, 64)[index % 3]
    return b"%d" % (index * 0x9E3779B97F4A7C15 % (1 << bits) - (1 << bits - 1))


def word(index: int) -> bytes:
    return b"m%d" % index


def integer_or_word(index: int) -> bytes:
    return small_integer(index) if index % 3 else word(index)


def short_oddity(index: int) -> bytes:
    oddities = NEAR_INTEGERS + BINARY
    return oddities[index // 2] if index % 2 and index // 2 < len(oddities) else integer_or_word(index)


def sometimes_long(index: int) -> bytes:
    """Long members share a prefix, so that only their ends tell them apart."""
    return word(index) if index % 5 else word(index).rjust((64, 65, 70, 256, 64, 300, 1100)[index % 7], b"x")


# A flavour maps an index to a member. Flavours overlap, so that intersections are seldom empty.
Flavour = Callable[[int], bytes]
FLAVOURS: list[Flavour] = [small_integer, small_integer, wide_integer, word, integer_or_word, short_oddity,
                           sometimes_long]
