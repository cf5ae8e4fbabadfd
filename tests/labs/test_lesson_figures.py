"""Ties each figure in a lesson's prose to a run.

test_lessons.py holds a page's console blocks to what the program prints. A figure anywhere else on
the page must stand in one of those blocks or in a lab file, or be worked out from such figures in
plain sight, as in "287 µs / 272 µs = 1.06".
"""
import re
from fractions import Fraction

import pytest

from test_lessons import CONSOLE_BLOCK, COURSE, PAGES

# Facts that no run prints and no lab sets.
GIVEN = {
    "01-first-packet": "14 20 8 12 16 4 17 64 63",  # Header sizes, ACK's opcode, and the TTL.
    "02-go-back-n": "82B",  # What a RoCEv2 packet adds to its payload on the wire.
    "03-headroom": "5ns 256B",  # A metre of fibre, and a buffer's cell.
    "11-latency": "82B 16B 50ns",  # That overhead, a write's extended header, 10 m of fibre.
    "12-credits": "82B 28B 5ns",  # Each fabric's overhead, and a metre of fibre.
    "14-controller": "20us 500Mbps",  # The starter's period and step.
    "15-trimming": "32 67ms",  # The defaults for a trimmed frame's DSCP and for the timeout.
    "16-bgp": "9s",  # FRR's hold time.
}
LARGEST_COUNT = 16  # In arithmetic, a whole number up to this counts hosts, hops or tries.

PREFIXES = {"": 1, "K": 10**3, "M": 10**6, "G": 10**9, "Ki": 2**10, "Mi": 2**20}
# Each unit's kind, and its size in bytes, seconds or metres. Labs give bytes as bare numbers too.
UNITS = {
    "": ("", 1), "%": ("share", Fraction(1, 100)), "m": ("length", 1), "km": ("length", 1000),
    **{f"{prefix}s": ("time", Fraction(1, 1000**power))
       for prefix, power in {"": 0, "m": 1, "u": 2, "µ": 2, "n": 3}.items()},
    **{prefix + name: (kind, size * factor) for prefix, factor in PREFIXES.items()
       for name, kind, size in [("B", "", 1), ("B/s", "rate", 1), ("b/s", "rate", Fraction(1, 8)),
                                ("bps", "rate", Fraction(1, 8))]},
}
UNIT = "|".join(sorted(UNITS, key=len, reverse=True))
FIGURE = rf"(?<!\w)(\d+(?:[./]\d+)?) ?({UNIT})(?!\w)"
TERM = rf"\(*{FIGURE}\)*"
ARITHMETIC = rf"(?P<left>{TERM}(?: ?[+−×/] {TERM})+) ?= (?P<result>{FIGURE})"
NOT_PROSE = rf"{CONSOLE_BLOCK}|`[^`\n]+`|\]\(.*?\)|^(# )?\d+\. |[Ll]esson \d+"
RATIO_IN_WORDS = (r"(?i)\b(?:half|twice|doubles?|[a-z]+ times (?:as|the|\w+er)|(?:a|two|three) "
                  r"(?:third|quarter|fifth|sixth|seventh|eighth|ninth|tenth)s?)\b")


def quantity(number, unit):
    kind, size = UNITS[unit]
    return kind, Fraction(number) * size


def quantities(text):
    return {quantity(*figure) for figure in re.findall(FIGURE, text)}


def adds_up(left, result):
    """Whether the arithmetic is right to the digits that its result shows."""
    python = re.sub(FIGURE, lambda figure: repr(quantity(*figure.groups())[1]), left)
    value = eval(python.replace("×", "*").replace("−", "-"), {"Fraction": Fraction})
    number, unit = re.match(FIGURE, result).groups()
    last_digit = Fraction(1, 10**len(number.partition(".")[2]))
    return abs(value / UNITS[unit][1] - Fraction(number)) <= last_digit / 2


def loose_figures(page, inputs):
    """What the prose says that follows neither from the page's console blocks nor from inputs."""
    known = quantities(" ".join([inputs, *re.findall(CONSOLE_BLOCK, page)]))
    prose = " ".join(re.sub(NOT_PROSE, " ", page, flags=re.M).split())
    counts = {("", count) for count in range(LARGEST_COUNT + 1)}
    loose = []
    for step in re.finditer(ARITHMETIC, prose):
        if quantities(step["left"]) <= known | counts and adds_up(step["left"], step["result"]):
            known |= quantities(step["result"])
        else:
            loose.append(step[0].strip())
    loose += [figure[0].strip() for figure in re.finditer(FIGURE, re.sub(ARITHMETIC, "", prose))
              if quantity(*figure.groups()) not in known]
    return loose + re.findall(RATIO_IN_WORDS, prose)


@pytest.mark.parametrize("lesson", PAGES)
def test_each_figure_is_quoted_or_set_or_worked_out(lesson):
    labs = " ".join(path.read_text() for path in (COURSE / lesson).glob("*.yaml"))
    inputs = re.sub("#.*", "", labs) + GIVEN.get(lesson, "")
    assert loose_figures((COURSE / lesson / "README.md").read_text(), inputs) == []


@pytest.mark.parametrize("prose, loose", [
    ("It takes 350 µs at 100 Gb/s, as `h7` did in [lesson 9](../09-ecmp/README.md).", []),
    ("It takes 351 µs.", ["351 µs"]),
    ("It takes 350 ms, or 351us.", ["350 ms", "351us"]),
    ("| Drops | 2998 |", ["2998"]),
    ("1. The link is 35% busy.", ["35%"]),
    ("4 × 1 MB / 100 Gb/s = 320 µs, and it takes 350 µs / 320 µs =\n1.1 times as long.", []),
    ("4 × 1 MB / 100 Gb/s = 321 µs", ["4 × 1 MB / 100 Gb/s = 321 µs"]),
    ("(700 µs − 350 µs) / 2 = 175 µs", ["(700 µs − 350 µs) / 2 = 175 µs"]),
    ("It is a fifth slower, or nine times as long.", ["a fifth", "nine times as"]),
])
def test_a_figure_that_has_drifted_is_found(prose, loose):
    page = f"{prose}\n```console\n$ rocelab run lab\n2999 drops in 350 us\n```\n"
    assert loose_figures(page, "{speed: 100Gbps, size: 1MB}") == loose
