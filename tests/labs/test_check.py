"""`check`: each error's harm happens in a run, and its printed remedy removes it."""
import json
import shlex

import pytest

import harness
from harness import rocelab, run, run_text, write_lab

INCAST = """
topology: {kind: star, hosts: 9}
traffic: [{from: h1..h8, to: h9, size: 1MB}]
"""
TWO_LEAVES = """
topology: {kind: leaf-spine, leaves: 2, spines: 1, hosts_per_leaf: 4, uplink: {speed: 400Gbps}}
traffic: [{from: h1..h4, to: h5, size: 2MB}]
"""
# Each host sends two switches further round, so every link carries two flows.
RING = """
topology:
  kind: explicit
  hosts: h1..h5
  switches: s1..s5
  links: [{a: h1, b: s1}, {a: h2, b: s2}, {a: h3, b: s3}, {a: h4, b: s4}, {a: h5, b: s5},
          {a: s1, b: s2}, {a: s2, b: s3}, {a: s3, b: s4}, {a: s4, b: s5}, {a: s5, b: s1}]
traffic: [{pattern: shift, by: 2, size: 3MB}]
"""
TRIANGLE = """
topology:
  kind: explicit
  hosts: h1..h3
  switches: s1..s3
  links: [{a: h1, b: s1}, {a: h2, b: s2}, {a: h3, b: s3},
          {a: s1, b: s2}, {a: s2, b: s3}, {a: s3, b: s1}]
routes: [{node: s1, to: h3, via: s2}, {node: s2, to: h1, via: s3}, {node: s3, to: h2, via: s1}]
traffic: [{pattern: shift, by: 2, size: 3MB}]
"""
PFC_ONLY = ("nic.dcqcn=off", "switch.buffer.static=50KB", "switch.buffer.lossy.static=300KB")


@pytest.fixture
def check(tmp_path):
    def review(lab, *settings, args=("--json",)):
        changes = [word for setting in settings for word in ("--set", setting)]
        done = rocelab("check", write_lab(tmp_path, lab), *changes, *args, status=None)
        assert done.returncode in (0, 1), done.stderr
        if not args:
            return done.stdout
        report = json.loads(done.stdout)
        assert done.returncode == (report["errors"] > 0)
        return report
    return review


def rules(report, severity=None):
    return [finding["rule"] for finding in report["findings"]
            if severity in (None, finding["severity"])]


@pytest.fixture
def mend(check):
    """The settings with the remedy that is printed for their only error, as a shell reads it."""
    def with_remedy(rule, lab, *settings):
        assert set(rules(check(lab, *settings), "error")) == {rule}
        text = check(lab, *settings, args=())
        remedy = text.split("To mend every error at once:\n" if "To mend" in text
                            else "Remedy:\n")[1].split("\n\n")[0]
        words = shlex.split(remedy.replace("\\\n", ""))
        assert set(words[::2]) == {"--set"}
        mended = (*settings, *words[1::2])
        assert not rules(check(lab, *mended), "error")
        return mended
    return with_remedy


def drops(result):
    return {drop["reason"] for drop in result["drops"]}


DROPPING = {
    "long cable": ("headroom", INCAST, "headroom_full",
                   "link.cable=1km", "switch.buffer.headroom=60KB"),
    "no headroom": ("headroom", INCAST, "headroom_full", "switch.buffer.headroom=0"),
    "port override": ("headroom", INCAST, "headroom_full", "switch.buffer.headroom=5KB",
                      "ports.sw1-p2.priorities.3.buffer.headroom=5KB"),
    "small packets": ("headroom", INCAST, "headroom_full",
                      "traffic.0.mtu=256", "switch.buffer.headroom=64KB"),
    "shared headroom": ("headroom-pool", INCAST, "headroom_full",
                        "switch.buffer.headroom_pool=150KB"),
    "lossy dscp": ("roce-in-lossy-class", INCAST, "queue_full", "traffic.0.dscp=10"),
    "nic ignores pauses": ("pfc-mismatch", INCAST, "headroom_full", "hosts.h1..h3.nic.pfc=off"),
    "spine without pfc": ("pfc-mismatch", TWO_LEAVES, "headroom_full", "switches.spine.pfc=off"),
    "remapped": ("class-changes", TWO_LEAVES, "queue_full", "ports.leaf2-p5.dscp_map.26=1"),
    "remapped, lossless": ("class-changes", TWO_LEAVES, "headroom_full",
                           "switch.pfc.priorities=[3, 4]", "ports.leaf2-p5.dscp_map.26=4"),
    "wred": ("drop-before-pause", INCAST, "wred_non_ect", "traffic.0.ect=off",
             "switch.ecn={kmin: 100KB, kmax: 200KB, non_ect: drop}"),
}


@pytest.mark.parametrize("case", DROPPING)
def test_errors_that_drop(mend, case):
    rule, lab, reason, *settings = DROPPING[case]
    mended = mend(rule, lab, *PFC_ONLY, *settings)
    assert reason in drops(run(lab, *PFC_ONLY, *settings, "duration=500us", status=None))
    after = run(lab, *mended)
    assert not after["drops"] and after["totals"]["pause_frames"]


def test_headroom_error_begins_near_where_drops_do(check):
    stalled = (*PFC_ONLY, "link.cable=300m", "switch.transmit=off", "duration=100us")
    # 100 Gb/s x (3 us + 394 quanta) + 2 x 1122 + 84 = 65,044 B, at 1280 / 1106, plus a frame.
    needed = 75520 + 1280
    for headroom, faulted, dropped in ((needed, False, False), (needed - 1, True, False),
                                       (needed * 93 // 100, True, True)):
        settings = (*stalled, f"switch.buffer.headroom={headroom}B")
        report = check(INCAST, *settings)
        assert rules(report) == ["headroom" if faulted else "headroom-small-frames"]
        assert bool(run(INCAST, *settings)["drops"]) == dropped
    assert f"= {needed} B" in report["findings"][0]["arithmetic"][2]


@pytest.mark.parametrize("setting", ["switch.buffer={size: 1MiB}",
                                     "switch.buffer={size: 300KB}",
                                     "switch.buffer={size: 8MiB, pool: 9MiB}"])
def test_settings_that_a_run_refuses_are_still_reviewed(mend, setting):
    settings = ("nic.dcqcn=off", setting, "events=[{at: 1us, set: {switch.ecn.pmax: 5%}}]")
    assert "buffer" in run_text(INCAST, *settings, status=2).stderr
    assert not run(INCAST, *mend("buffer-exhausted", INCAST, *settings))["drops"]


def test_overcommitted_buffer_holds_more_than_it_has(mend):
    settings = ("nic.dcqcn=off", "switch.buffer={size: 2MiB, pool: 2MiB, alpha: 8}")
    assert run(INCAST, *settings)["totals"]["peak_queue_bytes"] > 2 << 20
    after = run(INCAST, *mend("buffer-overcommitted", INCAST, *settings))
    assert after["totals"]["peak_queue_bytes"] <= 2 << 20 and not after["drops"]


def test_a_remedy_also_mends_what_it_would_break(mend):
    settings = (*PFC_ONLY, "link.cable=1km", "switch.buffer.size=3MiB",
                "switch.buffer.headroom=60KB")
    mended = mend("headroom", INCAST, *settings)
    assert len(mended) == len(settings) + 2
    assert not run(INCAST, *mended)["drops"]


def test_pfc_before_ecn(mend):
    settings = ("traffic.0={from: h1..h2, to: h9, size: 10MB}", "switch.buffer.static=400KB",
                "switch.ecn={kmin: 1MiB, kmax: 2MiB}")
    before = run(INCAST, *settings)["totals"]
    after = run(INCAST, *mend("pfc-before-ecn", INCAST, *settings))["totals"]
    assert before["pause_frames"] and not before["ecn_marked"]
    assert after["ecn_marked"] and not after["pause_frames"]


@pytest.mark.parametrize("setting", ["switch.dscp_map.48=3", "nic.dcqcn.cnp_dscp=26",
                                     "nic.dcqcn.cnp_802p_prio=3"])
def test_cnps_behind_data_slow_senders_late(mend, setting):
    # h1 is slow, so a queue stands before it and pauses h3, whose CNPs for h1 go that way.
    lab = """
    topology: {kind: star, hosts: 3}
    links: {h3: {speed: 25Gbps}}
    switch: {buffer: {static: 2MB}, ecn: {kmin: 100KB, kmax: 200KB}}
    hosts: {h1: {nic: {receive_rate: 1Gbps}}}
    duration: 2ms
    traffic:
      - {from: h3, to: h1, duration: 2ms, ect: off}
      - {from: h1, to: h3, duration: 1ms, start: 1ms}
    """

    def queue_towards_h3(result):
        port = next(port for port in result["ports"] if port["name"] == "sw1-p3")
        return next(c["peak_queue_bytes"] for c in port["classes"] if c["priority"] == 3)

    after = queue_towards_h3(run(lab, *mend("cnp-in-data-class", lab, setting)))
    assert queue_towards_h3(run(lab, setting)) > 2 * after


@pytest.mark.parametrize("lab", [RING, TRIANGLE], ids=["shortest routes", "pinned routes"])
def test_deadlock(check, mend, lab):
    stuck = run(lab, *PFC_ONLY, status=1)
    chain = check(lab, *PFC_ONLY)["findings"][0]["arithmetic"][1].split(" -> ")
    assert stuck["status"] == "deadlock" and set(stuck["deadlock"]["cycle"]) == set(chain)
    after = run(lab, *mend("deadlock", lab, *PFC_ONLY))
    assert after["status"] == "finished" and not after["drops"]


def test_deadlock_follows_the_routes_and_not_the_wiring(check):
    assert not rules(check(TRIANGLE, "routes=null"))
    assert not rules(check(TRIANGLE, "routes.2=null"))
    assert rules(check(RING, "traffic.0.by=1")) == ["deadlock-other-traffic"]
    assert rules(check(RING, "switch.watchdog=on")) == ["deadlock-until-watchdog"]
    assert rules(check(RING, "switch.watchdog.action=alert")) == ["deadlock"]
    assert rules(check(RING, "switch.pfc=off")) == ["no-lossless-class"]


def test_deadlock_that_an_event_brings(check):
    report = check(RING, "links.s1/s2.state=down", "events=[{at: 2ms, link: s1/s2, state: up}]")
    assert rules(report) == ["deadlock"]
    assert report["findings"][0]["arithmetic"][0].startswith("After the event at 2 ms")


@pytest.mark.parametrize("rule, lab, settings", [
    ("headroom-small-frames", INCAST, ["switch.buffer.headroom=100KB"]),
    ("headroom-pool-oversubscribed", INCAST,
     ["switch.pfc.priorities=[3, 4]", "switch.buffer.headroom_pool=700KB"]),
    ("buffer-overcommitted-on-paper", INCAST, ["switch.buffer={size: 32MiB, pool: 31MiB}"]),
    ("pfc-before-ecn-under-load", INCAST, ["switch.buffer={size: 3MiB, alpha: 1}"]),
    ("drop-before-ecn", INCAST, ["switch.pfc=off", "switch.buffer.lossy.static=300KB"]),
    ("ecn-off", INCAST, ["switch.ecn=off"]),
    ("no-lossless-class", INCAST, ["switch.pfc=off"]),
    ("usual-dscp-lossy", INCAST, ["traffic=null", "switch.dscp_map.26=1"]),
    ("pfc-mismatch-unused", INCAST, ["nic.pfc.priorities=[3, 4]"]),
    ("maps-differ", TWO_LEAVES, ["switches.spine.dscp_map.27=0"]),
    ("no-route", TWO_LEAVES, ["links.leaf1/spine1.state=down"]),
])
def test_warnings_do_not_fail_and_have_remedies(check, rule, lab, settings):
    report = check(lab, *settings)
    assert rule in rules(report, "warning") and not report["errors"]
    remedy = report["findings"][rules(report).index(rule)]["remedy"]
    after = check(lab, *settings, *remedy)
    assert remedy and rule not in rules(after) and not after["errors"]


def test_one_remedy_for_many_errors(check):
    settings = ("switch.buffer.headroom=1KB", "nic.pfc=off", "nic.dcqcn.cnp_dscp=26")
    report = check(TWO_LEAVES, *settings)
    assert set(rules(report, "error")) == {"headroom", "pfc-mismatch", "cnp-in-data-class"}
    assert not check(TWO_LEAVES, *settings, *report["remedy"])["errors"]


@pytest.mark.parametrize("path", sorted(harness.EXAMPLES.glob("*.yaml")), ids=lambda p: p.stem)
def test_examples_are_clean(path):
    assert json.loads(rocelab("check", path, "--json").stdout)["findings"] == []


def test_bad_input_is_not_a_finding(tmp_path):
    done = rocelab("check", write_lab(tmp_path, INCAST + "swich: {}\n"), status=2)
    assert "lab.yaml:4" in done.stderr and not done.stdout
