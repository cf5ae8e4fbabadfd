"""Cut-through forwarding, and flow control by credits."""
import pytest
from pytest import approx

import harness
from arithmetic import (ACK_WIRE_BYTES, drops, flow, goodput_bps, last_fct_ns, leaf_spine,
                        message_ns, queue, star, wire_ns)

CUT_THROUGH = "switch.forwarding=cut-through"
ONE_PACKET = leaf_spine(2, 1, 1, flow("h1", "h2", "9000B"), mtu=9000, switch={"latency": "300ns"})
# Eight cables of 1 us, and six passages through a switch.
FIXED_NS = 8000 + 6 * 300
PACKET_NS, ACK_NS = message_ns(9000, 100, 9000), wire_ns(ACK_WIRE_BYTES, 100)
HEAD_NS = wire_ns(20 + 64, 100)


def test_each_switch_stores_the_frame_or_only_its_head():
    stored, cut = harness.run(ONE_PACKET), harness.run(ONE_PACKET, CUT_THROUGH)
    assert last_fct_ns(stored) == approx(FIXED_NS + 4 * (PACKET_NS + ACK_NS), abs=1)
    assert last_fct_ns(cut) == approx(FIXED_NS + PACKET_NS + ACK_NS + 6 * HEAD_NS, abs=1)


def test_a_frame_is_stored_before_a_faster_link():
    result = harness.run(ONE_PACKET, CUT_THROUGH, "topology.uplink.speed=400Gbps")
    # Stored by the first leaf, then cut through twice at 400 Gb/s.
    expected_ns = FIXED_NS + 2 * (PACKET_NS + ACK_NS) + 4 * HEAD_NS / 4
    assert last_fct_ns(result) == approx(expected_ns, abs=1)


@pytest.mark.parametrize("settings, dropper, passages", [((), "leaf1-p1", 0),
                                                         ((CUT_THROUGH,), "h2-p1", 3)])
def test_cutting_through_passes_corrupt_frames_on(settings, dropper, passages):
    result = harness.run(leaf_spine(2, 1, 1, flow("h1", "h2", "1MB", transport="udp"),
                                    links={"h1": {"corruption": "10%"}}), *settings)
    (entry,) = result["drops"]
    assert (entry["reason"], entry["port"]) == ("fcs_error", dropper)
    assert result["totals"]["corrupt_frames_forwarded"] == passages * entry["frames"]


def test_credits_lose_nothing_in_an_incast_and_need_no_pauses():
    result = harness.run(leaf_spine(3, 2, 4, flow("h1..h8", "h12", "1MB"),
                                    switch={"credits": "on", "ecn": "off"}))
    totals = result["totals"]
    assert totals["drops"] == totals["pause_frames"] == 0 < totals["credit_frames"]
    assert last_fct_ns(result) == approx(8 * message_ns(10**6, 100), rel=0.02)
    # 256 KiB of credit counts each frame as 17 blocks, and the buffer counts it as 5 cells.
    assert queue(result, "leaf1-p1")["peak_ingress_bytes"] <= 4096 / 17 * 1280


@pytest.mark.parametrize("delay_us", [1, 20, 100])
def test_credits_bound_the_rate_by_the_buffer_over_the_round_trip(delay_us):
    result = harness.run(star(2, flow("h1", "h2", duration="10ms"), switch={"credits": "on"},
                              links={"h1": {"delay": f"{delay_us}us"}}))
    bound_bps = min(goodput_bps(100), 4096 / 17 * 1024 * 8 / (2 * delay_us * 1e-6))
    # Up to an eighth of the buffer has been freed, but not yet advertised.
    assert 0.8 * bound_bps < result["flows"][0]["goodput_bps"] <= bound_bps * 1.01


def test_lost_frames_do_not_leak_credit():
    result = harness.run(star(2, flow("h1", "h2", "10MB", transport="udp"), link={"loss": "20%"},
                              switch={"credits": "on"}))
    assert list(drops(result)) == ["link_loss"]
    assert last_fct_ns(result) == approx(message_ns(10**7, 100), rel=0.001)


def test_jitter_shares_tail_drops_between_equal_senders_and_reorders_nothing():
    lab = {"topology": {"kind": "star", "hosts": 3},
           "switch": {"buffer": {"lossy": {"static": "20KB"}}},
           "traffic": [{"from": host, "to": "h3", "transport": "udp", "priority": 0,
                        "rate": "100Gbps", "duration": "2ms"} for host in ("h1", "h2")]}
    exact, blurred = (harness.run(lab, f"link.jitter={jitter}") for jitter in (0, "88ns"))
    assert sorted(entry["loss_share"] for entry in exact["traffic"]) == pytest.approx([0, 1],
                                                                                      abs=0.01)
    assert [entry["loss_share"] for entry in blurred["traffic"]] == pytest.approx([0.5, 0.5],
                                                                                  abs=0.03)
    assert blurred["totals"]["reordered_packets"] == 0


def test_a_pause_that_outlasts_the_traffic_counts_only_while_it_runs():
    result = harness.run({"topology": {"kind": "star", "hosts": 2},
                          "hosts": {"h2": {"nic": {"pause_storm": [3]}}},
                          "traffic": [{"from": "h1", "to": "h2", "duration": "20us"}]})
    assert 0 < result["totals"]["paused_ns"] < result["duration_ns"] == 20_000
