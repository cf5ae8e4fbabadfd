"""The first finding says why a run was slow, and what that cost agrees with a run without it."""
import pytest

import harness
import planted
from random_labs import random_lab

FAST = "link: {speed: 400Gbps, cable: 30m}\nmtu: 4096\nswitch: {preset: spectrum4}\n"
SHIFT = FAST + """
topology: {kind: leaf-spine, leaves: 2, spines: 8, hosts_per_leaf: 8}
traffic: [{pattern: shift, by: 8, size: 16MB}]
"""
SPRAY = ("switch.load_balancing.mode=spray", "nic.reordering=tolerate")
PAIR = "topology: {kind: star, hosts: 2}\ntraffic: [{from: h1, to: h2, size: 1MB}]"
INCAST = "topology: {kind: star, hosts: 5}\ntraffic: [{from: h1..h4, to: h5, size: 1MB}]"


def first_of(result, *keys):
    return tuple(result["findings"][0][key] for key in keys)


def assert_cost(result, sound, rel=0.1):
    assert result["findings"][0]["cost_ns"] == pytest.approx(
        result["duration_ns"] - sound["duration_ns"], rel=rel)


def assert_advice_halves(lab, result, *settings):
    before, after = planted.follow_advice(lab, result, *settings)
    assert after <= before / 2


@pytest.mark.parametrize("fault, cause", [("state: down", "down"), ("speed: 10Gbps", "slow"),
                                          ("loss: 5%", "loss")])
def test_a_faulty_link_comes_before_the_queues_that_it_causes(fault, cause):
    settings = (*SPRAY, f"events=[{{at: 100us, link: leaf2/spine1, {fault}}}]")
    result = harness.run(SHIFT, *settings)
    totals = result["totals"]
    assert first_of(result, "kind", "link", "cause") == ("link_fault", "leaf2/spine1", cause)
    assert first_of(result, "drops", "timeouts") == (totals["drops"], totals["timeouts"])
    if cause == "down":
        assert_cost(result, harness.run(SHIFT, *SPRAY))
        assert_advice_halves(SHIFT, result, *settings)


def test_a_link_that_no_flow_needs_is_not_blamed():
    assert harness.run(PAIR, "topology.hosts=3", "links.h3.state=down")["findings"] == []


def test_spraying_onto_go_back_n_is_reordering():
    settings = (SPRAY[0], "link.jitter=80ns")
    result = harness.run(SHIFT, *settings)
    assert first_of(result, "kind", "cause", "resent_packets") == (
        "reordering", "go_back_n", result["totals"]["retransmitted_packets"])
    assert_cost(result, harness.run(SHIFT, *settings, SPRAY[1]))
    assert_advice_halves(SHIFT, result, *settings)


@pytest.mark.parametrize("traffic", ["{collective: all-reduce, size: 16MB}",
                                     "{from: h1, to: h2, size: 16MB, operation: read}"])
def test_a_failure_names_the_pair_the_outage_and_what_the_retries_allow(traffic):
    lab = (f"topology: {{kind: star, hosts: 4}}\ntraffic: [{traffic}]\n"
           "events: [{at: 500us, for: 2s, link: h2, state: down}]")
    result = harness.run(lab, status=1)
    assert first_of(result, "kind", "from", "to", "link", "outage_ns", "allowed_ns") == (
        "failed_transfer", "h1", "h2", "h2/sw1", 2 * 10**9, 8 * 67_108_864)
    assert planted.follow_advice(lab, result) == (1, 0)


def test_no_timeout_is_advised_for_a_link_that_never_returns():
    result = harness.run(PAIR, "events=[{at: 10us, link: h2, state: down}]", status=1)
    assert [each["kind"] for each in result["findings"]] == ["failed_transfer", "link_fault"]


def test_timeouts_without_loss_are_spurious():
    settings = ("nic.timeout=3us", "nic.retries=255", "nic.dcqcn=off")
    result = harness.run(INCAST, *settings)
    assert not result["totals"]["drops"]
    assert first_of(result, "kind", "timeouts") == ("spurious_timeout",
                                                    result["totals"]["timeouts"])
    assert_advice_halves(INCAST, result, *settings)


def test_an_early_resend_that_is_too_short_is_named_as_such():
    settings = ("nic.early_resend=3us", "nic.dcqcn=off")
    result = harness.run(INCAST, *settings)
    assert first_of(result, "kind", "timeout_ns") == ("spurious_timeout", 3000)
    assert "`early_resend` is 3 us" in result["findings"][0]["text"]
    assert_advice_halves(INCAST, result, *settings)


def test_a_link_is_shared_only_by_what_is_not_one_job():
    def shared(lab, *settings):
        return [each["port"] for each in harness.run(lab, *settings)["findings"]
                if each.get("cause") == "shared_link"]

    assert not shared(harness.ROOT / "netns-lab/13-training/lab.yaml")
    job = ("topology: {kind: star, hosts: 5}\n"
           "traffic: [{collective: all-reduce, hosts: h1..h3, size: 2MB, qps: 4}]")
    assert not shared(job, "traffic.1={from: h4, to: h5, size: 1MB}")
    assert shared(job, "traffic.1={from: h2, to: h5, size: 2MB, qps: 4}") == ["h2-p1"]


def test_slow_recovery_speaks_of_no_cnp_under_a_controller_that_has_none():
    result = harness.run(INCAST, "nic.congestion_control=timely", "switch.ecn=off",
                         "traffic.0={from: h2..h4, to: h5, size: 2MB, start: 100us}",
                         "traffic.1={from: h1, to: h5, size: 30MB}")
    finding, = (each for each in result["findings"] if each["kind"] == "slow_recovery")
    assert finding["cnps"] == 0 and "after congestion at sw1-p5" in finding["text"]


def test_a_blip_that_throttles_a_long_flow_is_slow_recovery():
    lab = FAST + """
topology: {kind: star, hosts: 9}
traffic:
  - {from: h1, to: h9, size: 1GB}
  - {from: h2..h8, to: h9, size: 1MB, start: 100us}
"""
    result = harness.run(lab)
    assert first_of(result, "kind", "port") == ("slow_recovery", "sw1-p9")
    assert_cost(result, harness.run(lab, "nic.dcqcn=off"))
    assert_advice_halves(lab, result)


def test_the_drops_of_lesson_7_have_a_place_and_a_class():
    result = harness.run(harness.ROOT / "netns-lab/07-beside-tcp/lab.yaml")
    drop, = result["drops"]
    assert first_of(result, "kind", "port", "priority", "drops") == (
        "lossy_drops", drop["port"], drop["priority"], drop["frames"])


def test_earlier_marks_are_not_advised_where_they_would_come_too_late():
    result = harness.run(FAST + """
topology:
  kind: explicit
  hosts: h1..h8
  switches: [a, b]
  links: [{a: h1..h4, b: a}, {a: h5..h8, b: b}, {a: a, b: b, cable: 80km, speed: 800Gbps}]
traffic: [{from: h1..h4, to: h5, size: 100MB}]
""")
    assert result["totals"]["pause_frames"] and result["findings"][-1]["kind"] != "suggestion"


def test_pauses_that_are_too_short_get_the_least_that_holds():
    settings = ("switch.ecn=off", "switch.buffer.static=50KB", "switch.pfc.quanta=1",
                "duration=1ms")
    result = harness.run(INCAST, *settings)
    assert first_of(result, "kind", "cause") == ("headroom", "pause_too_short")
    assert planted.follow_advice(INCAST, result, *settings)[1] == 0


@pytest.mark.parametrize("operation", ["write", "send", "read"])
@pytest.mark.parametrize("limit, cause, port", [
    ("hosts.h1.nic.pcie=10Gbps", "pcie", "h1-p1"),
    ("hosts.h2.nic.pcie=10Gbps", "slow_receiver", "h2-p1"),
    ("traffic.0.rate=10Gbps", "rate", "h1-p1"),
    ("hosts.h1.nic.message_rate=10000", "message_rate", "h1-p1"),
    ("nic.post_time=100us", "host_time", "h1-p1"),
    ("nic.completion_time=100us", "host_time", "h1-p1")])
def test_a_hosts_own_limit_is_named(operation, limit, cause, port):
    traffic = (f"traffic.0.operation={operation}", "traffic.0.size=100KB", "traffic.0.repeat=10")
    result = harness.run(PAIR, *traffic, limit)
    assert first_of(result, "cause", "port") == (cause, port)
    assert_cost(result, harness.run(PAIR, *traffic), rel=0.25)


@pytest.mark.parametrize("settings, cause", [
    (("hosts.h1.nic.window=4",), "window"),
    (("switch.credits.buffer=16KiB", "link.delay=10us"), "credits")])
def test_too_little_in_flight_is_named_and_mended_past_any_override(settings, cause):
    result = harness.run(PAIR, *settings)
    assert first_of(result, "kind", "cause") == ("sender_limit", cause)
    assert_advice_halves(PAIR, result, *settings)


def test_no_setting_is_advised_that_an_event_would_undo():
    """The window also shrinks below what is in flight, before any packet has asked for an ACK."""
    result = harness.run(PAIR, "events=[{at: 1us, set: {nic.window: 4}}]")
    assert [each["kind"] for each in result["findings"]] == ["sender_limit"]


def test_an_event_that_does_nothing_changes_no_finding():
    assert (harness.run(INCAST, "events=[{at: 77us, link: h1, state: up}]")["findings"] ==
            harness.run(INCAST)["findings"])


@pytest.mark.parametrize("cause", planted.CAUSES, ids=lambda cause: cause.__name__)
def test_a_planted_cause_is_named_first_and_the_advice_helps(cause):
    counts = planted.judge(cause, range(1, 6))
    assert counts["named"] == counts["labs"] and counts["helped"] == counts["advised"]


def test_a_run_that_is_far_slower_than_its_ideal_is_always_explained():
    slow = 0
    for seed in range(60):
        result = harness.run(random_lab(seed), status=None)
        if any((entry["slowdown_p99"] or 0) >= 3 for entry in result["traffic"]):
            slow += 1
            first = result["findings"][0]
            assert (first["kind"] in ("deadlock", "failed_transfer") or first["cost_ns"] or
                    first.get("sharing_ns") or first["cause"] == "bursts"), seed
    assert slow >= 15
