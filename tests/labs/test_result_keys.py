"""Keeps docs/results.md in step with what the program prints."""
import re

import pytest

import harness
from arithmetic import flow, leaf_spine

PAGE = (harness.ROOT / "docs/results.md").read_text()
# These take real hosts.
NOT_SEEN_HERE = {"hosts", "host_limited", "notes", "programs"}


def documented(heading):
    """The names in the first column of the tables under a heading."""
    section = re.search(rf"^#+ {heading}\n(.*?)(?=^#|\Z)", PAGE, re.M | re.S)[1]
    return {name for cell in re.findall(r"^\| (`.*?) \|", section, re.M)
            for name in re.findall(r"`(\w+)`", cell)}


def counters(*lists):
    return {counter["key"] for counter in harness.declared_counters(*lists)}


@pytest.fixture(scope="module")
def result():
    """Has something in every list: a routing loop that deadlocks, a dead link and a job."""
    lab = leaf_spine(2, 1, 2, flow("h1", "h3", "1MB"), flow("h4", "h3", "1KB"),
                     flow("h4", "h3", "100KB", transport="udp", start="19us"),
                     {"collective": "all-reduce", "hosts": "h3..h4", "size": "1KB"},
                     routes=[{"node": "spine1", "to": "h3", "via": "leaf1"}], dilation=1,
                     switch={"ecn": "off", "buffer": {"static": "20KB"}},
                     events=[{"at": "20us", "link": "h4", "state": "down"}],
                     expect=["status == deadlock"])
    return harness.run(lab)


def test_the_top_level(result):
    assert set(result) == documented("The result") - NOT_SEEN_HERE


@pytest.mark.parametrize("key", ["totals", "drops", "deadlock", "switches", "ports", "nics", "run",
                                 "traffic", "jobs"])
def test_each_part(result, key):
    entry = result[key][0] if isinstance(result[key], list) else result[key]
    declared = {"ports": counters("HOT_PORT", "PORT"),
                "nics": counters("CONGESTION", "TRANSPORT"),
                "totals": {each.get("total") for each in harness.declared_counters()} - {None}}
    assert set(entry) == documented(f"`{key}`") - NOT_SEEN_HERE | declared.get(key, set())


def test_classes_and_flows(result):
    assert (set(result["ports"][0]["classes"][0])
            == documented("`classes`") | counters("QUEUE", "GROUP"))
    assert set(result["flows"][0]) == documented("`flows`")


def test_every_drop_reason_has_its_meaning():
    header = (harness.ROOT / "include/rocelab/drops.h").read_text()
    reasons = dict(re.findall(r'X\(\w+,\s+"(\w+)",[\s\\]+"([^"]+)"', header))
    assert documented("Drop reasons") == set(reasons)
    assert all(f"`{name}` | {meaning} |".lower() in PAGE.lower()
               for name, meaning in reasons.items())


def test_every_status_is_explained():
    source = (harness.ROOT / "userspace/report/results/summary.c").read_text()
    statuses = re.findall(r'^\t\{ "(\w+)", "', source, re.M)
    assert documented("Exit status") - {"status"} == set(statuses)
