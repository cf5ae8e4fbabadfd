"""The switch tests of SONiC's sonic-mgmt, each under its own name, on the kernel engine.

Stimulus and expectation follow that suite; the code and the sizes are ours. Frames carry 1024
bytes, so each is 1086 bytes with its FCS and takes five cells of 256. Watchdog times are in
milliseconds instead of hundreds of them.
"""
import collections
import contextlib
import math

import pytest
from scapy.contrib.mac_control import MACControlClassBasedFlowControl
from scapy.layers.l2 import Ether
from scapy.utils import RawPcapNgReader

import harness

pytestmark = pytest.mark.root

PAYLOAD = 1024
CHARGED = 1280
WIRE_NS = (PAYLOAD + 82) * 8 / 100
Frame = collections.namedtuple("Frame", "ns data")


def cells(frames):
    return f"{frames * CHARGED}B"


def burst(source, target, frames, **more):
    return {"from": source, "to": target, "size": f"{frames * PAYLOAD}B", "transport": "udp",
            **more}


def stream(source, target, gbps, priority, duration="2ms", **more):
    return {"from": source, "to": target, "rate": f"{gbps}Gbps", "priority": priority,
            "duration": duration, "transport": "udp", **more}


def star(size, traffic, switch=(), **more):
    return {"topology": {"kind": "star", "hosts": size}, "mtu": PAYLOAD, "traffic": traffic,
            "switch": {"ecn": "off", **dict(switch)}, **more}


def held(hosts, traffic, buffer=(), release_at=None, switch=(), **more):
    """As the suite does it: egress is disabled, and the testers ignore pause frames."""
    lab = star(hosts, traffic, {"transmit": "off", "buffer": dict(buffer), **dict(switch)},
               **{"nic": {"pfc": "off"}, "duration": "10ms", **more})
    if release_at:
        lab["events"] = [{"at": release_at, "set": {"switch.transmit": "on"}}]
    return lab


def run(lab, **options):
    return harness.run(lab, engine="kernel", **options)


def counters(result, port, priority):
    classes = next(p for p in result["ports"] if p["name"] == port)["classes"]
    return next((c for c in classes if c["priority"] == priority), collections.defaultdict(int))


def run_and_capture(lab, port, tmp_path):
    """Gives the result, and the frames that one port sent."""
    result = run(lab, args=("--pcap", tmp_path / "capture"))
    number = 1 + [p["name"] for p in result["ports"]].index(port)
    with contextlib.closing(RawPcapNgReader(str(tmp_path / "capture"))) as reader:
        return result, [Frame(meta.tshigh << 32 | meta.tslow, data) for data, meta in reader
                        if int.from_bytes(data[10:12], "big") == number]


def is_marked(frame):
    return frame.data[15] & 3 == 3


def losses(result):
    return [entry["loss_share"] for entry in result["traffic"]]


# Two frames of reserve and a limit of 100, set statically or as half of a pool of 200.
LIMITS = {"static": {"static": cells(100)}, "dynamic": {"alpha": 1, "pool": cells(200)}}


@pytest.mark.parametrize("limit", LIMITS)
@pytest.mark.parametrize("frames, xoffs, drops", [(102, 0, 0), (103, 1, 0), (122, 1, 0),
                                                  (123, 1, 1)])
def test_PfcXoffLimit(limit, frames, xoffs, drops):
    buffer = {"reserved": cells(2), "headroom": cells(20), **LIMITS[limit]}
    result = run(held(2, [burst("h1", "h2", frames)], buffer, duration="100us"))
    ingress = counters(result, "sw1-p1", 3)
    assert (ingress["xoffs"], ingress["ingress_drops"]) == (xoffs, drops)
    assert counters(result, "sw1-p2", 3)["egress_drops"] == 0


def test_PfcXonLimit(tmp_path):
    buffer = {"reserved": cells(2), "static": cells(100), "headroom": cells(20),
              "xon_offset": cells(20)}
    lab = held(4, [burst("h1", "h2", 5), burst("h1", "h3", 10), burst("h1", "h4", 95)], buffer)
    lab["events"] = [{"at": f"{n}00us", "set": {f"ports.sw1-p{n}.transmit": "on"}}
                     for n in (2, 3, 4)]
    result, frames = run_and_capture(lab, "sw1-p1", tmp_path)
    resumes = [f.ns for f in frames if Ether(f.data).c3_pause_time == 0]
    # 95 frames are left when the last port opens, and XON is at 82: the 13th frame to leave.
    assert resumes == [pytest.approx(400_000 + 12 * WIRE_NS, abs=1)]
    assert result["totals"]["drops"] == 0


@pytest.mark.parametrize("into_headroom, drops", [(12, 0), (13, 2)])
def test_HeadroomPoolSize(into_headroom, drops):
    buffer = {"reserved": cells(2), "static": cells(100), "headroom": cells(20),
              "headroom_pool": cells(50)}
    result = run(held(5, [burst("h1..h4", "h5", 102 + into_headroom)], buffer, duration="100us"))
    assert result["totals"]["lossless_drops"] == result["totals"]["drops"] == drops


@pytest.mark.parametrize("frames, drops", [(100, 0), (110, 10)])
def test_LossyQueue(frames, drops):
    result = run(held(2, [burst("h1", "h2", frames, priority=1)],
                      {"lossy": {"static": cells(100)}}, duration="100us"))
    assert counters(result, "sw1-p2", 1)["egress_drops"] == result["totals"]["drops"] == drops
    assert result["totals"]["pause_frames"] == 0


@pytest.mark.parametrize("port, counter", [("sw1-p2", "tx_frames"), ("sw1-p1", "rx_frames")],
                         ids=["queue", "group"])
def test_DscpQueueMapping_DscpToPgMapping(port, counter):
    mapping = {dscp: dscp * 5 % 7 for dscp in range(64)}
    result = run(star(2, [burst("h1", "h2", 1 + dscp, dscp=dscp) for dscp in mapping],
                      {"dscp_map": mapping}))
    for priority in range(8):
        assert counters(result, port, priority)[counter] == sum(
            1 + dscp for dscp in mapping if mapping[dscp] == priority)


def departure_shares(frames, weights):
    """Over 40 whole rounds, in which every queue has a backlog."""
    rounds = frames[:40 * sum(weights.values()) // min(weights.values())]
    counts = collections.Counter(frame.data[15] >> 5 for frame in rounds)
    return {priority: counts[priority] / len(rounds) for priority in weights}


@pytest.mark.parametrize("changed", [{}, {0: 8, 1: 8, 3: 30, 4: 30}], ids=["set", "changed"])
def test_Dwrr_DwrrWeightChange(changed, tmp_path):
    weights = {0: 14, 1: 14, 3: 15, 4: 15}
    lab = held(2, [burst("h1", "h2", 500, priority=p) for p in weights], release_at="1ms",
               switch={"pfc": {"priorities": [3, 4]},
                       "priorities": {p: {"weight": w} for p, w in weights.items()}})
    for priority, weight in changed.items():
        lab["events"].insert(0, {"at": "500us",
                                 "set": {f"switch.priorities.{priority}.weight": weight}})
    weights.update(changed)
    shares = departure_shares(run_and_capture(lab, "sw1-p2", tmp_path)[1], weights)
    assert shares == pytest.approx({p: w / sum(weights.values()) for p, w in weights.items()},
                                   abs=0.01)


def test_Watermark():
    buffer = {"reserved": cells(2), "static": cells(100), "headroom": cells(20)}
    result = run(held(3, [burst("h1", "h3", 110), burst("h2", "h3", 37, priority=1)], buffer,
                      release_at="100us"))
    group = counters(result, "sw1-p1", 3)
    assert group["peak_ingress_bytes"] == 110 * CHARGED
    assert group["peak_headroom_bytes"] == 8 * CHARGED
    assert counters(result, "sw1-p3", 3)["peak_queue_bytes"] == 110 * CHARGED
    assert counters(result, "sw1-p3", 1)["peak_queue_bytes"] == 37 * CHARGED
    assert result["switches"][0]["peak_pool_bytes"] == 137 * CHARGED
    assert result["switches"][0]["pool_used_bytes"] == 0


@pytest.mark.parametrize("ect, ecn_on, marks", [("on", True, 199), ("off", True, 0),
                                                ("on", False, 0)])
def test_DscpEcn(ect, ecn_on, marks):
    # Of 300 frames, 199 leave more than 100 behind them.
    ecn = {"kmin": cells(100), "kmax": cells(100)} if ecn_on else "off"
    result = run(held(2, [burst("h1", "h2", 300, ect=ect)], release_at="100us",
                      switch={"ecn": ecn}))
    assert (result["totals"]["ecn_marked"], result["totals"]["drops"]) == (marks, 0)


def run_under_storm(stormed, tested):
    return run(star(2, [stream("h1", "h2", 45, tested, start="10us"),
                        stream("h1", "h2", 45, 0, start="10us")], duration="2500us",
                    hosts={"h2": {"nic": {"pause_storm": [stormed]}}}))


def assert_intact(flow, gbps, duration_s=2e-3):
    assert flow["delivered_bytes"] == flow["bytes"]
    assert flow["bytes"] * 8 / duration_s == pytest.approx(
        gbps * 1e9 * PAYLOAD / (PAYLOAD + 82), rel=0.05)


def test_pause_lossless():
    result = run_under_storm(3, 3)
    assert counters(result, "sw1-p2", 3)["tx_frames"] == 0
    assert 0 < counters(result, "h1-p1", 3)["tx_bytes"] < 45e9 / 8 * 2e-3 / 2
    assert counters(result, "h1-p1", 3)["tx_bytes"] < result["switches"][0]["buffer_bytes"]
    assert result["totals"]["drops"] == 0
    assert_intact(result["flows"][1], 45)


def test_pause_lossy():
    result = run_under_storm(1, 1)
    assert counters(result, "sw1-p2", 1)["pfc_frames_received"] > 0
    for flow in result["flows"]:
        assert_intact(flow, 45)


def test_valid_pfc_frame(tmp_path):
    lab = held(2, [burst("h1", "h2", 110)], {"static": cells(100)}, duration="1ms")
    frames = run_and_capture(lab, "sw1-p1", tmp_path)[1]
    # The first XOFF, and a refresh at each half of its 335.5 us.
    assert len(frames) == 6
    for frame in frames:
        packet = Ether(frame.data)
        pfc = packet[MACControlClassBasedFlowControl]
        assert (packet.dst, len(frame.data)) == ("01:80:c2:00:00:01", 60)
        assert [pfc.getfieldval(f"c{n}_enabled") for n in range(8)] == [n == 3 for n in range(8)]
        assert pfc.c3_pause_time == 65535


@pytest.mark.parametrize("response, drops", [("5us", False), ("10us", True)])
def test_lossless_headroom(response, drops):
    # 100 frames of headroom last 8.8 us, of which the cable takes 2.
    result = run(held(2, [burst("h1", "h2", 1000)], {"static": cells(100), "headroom": cells(100)},
                      nic={"pfc": {"response_time": response}}, duration="100us"))
    assert (result["totals"]["lossless_drops"] > 0) == drops


def oversubscribe(lossless_gbps, lossy_gbps):
    traffic = [stream("h1", "h3", lossless_gbps, 3, "10ms"),
               stream("h2", "h3", lossless_gbps, 4, "10ms"),
               stream("h1", "h3", lossy_gbps, 0, "10ms"),
               stream("h2", "h3", lossy_gbps, 1, "10ms")]
    return run(star(3, traffic, {"pfc": {"priorities": [3, 4]},
                                 "buffer": {"static": "200KB", "lossy": {"static": "100KB"}}}))


def test_m2o_oversubscribe_lossless():
    result = oversubscribe(35, 22.5)
    assert losses(result) == [0, 0, 0, 0]
    assert result["totals"]["pause_frames"] > 0


def test_m2o_oversubscribe_lossy():
    lost = losses(oversubscribe(25, 30))
    assert lost[:2] == [0, 0]
    assert lost[2:] == pytest.approx([5 / 30] * 2, abs=0.01)


def drain_behind_pause(frames, ecn, tmp_path, seed=1):
    lab = star(2, [burst("h1", "h2", frames, start="10us")], {"ecn": ecn}, seed=seed,
               events=[{"at": 0, "for": "200us", "host": "h2", "pause_storm": [3]}])
    sent = run_and_capture(lab, "sw1-p2", tmp_path)[1]
    assert len(sent) == frames
    return sent


def test_dequeue_ecn(tmp_path):
    frames = drain_behind_pause(101, {"kmin": "50KB", "kmax": "51KB", "pmax": "100%"}, tmp_path)
    assert is_marked(frames[0]) and not is_marked(frames[-1])


def test_red_accuracy(tmp_path):
    on_slope, expected = 0, 0
    for seed in range(1, 5):
        frames = drain_behind_pause(910, {"kmin": "500KB", "kmax": "900KB", "pmax": "5%"},
                                    tmp_path, seed)
        for left, frame in enumerate(reversed(frames)):
            share = (left * CHARGED - 500e3) / 400e3
            if 0 < share <= 1:
                on_slope += is_marked(frame)
                expected += 0.05 * share
            else:
                assert is_marked(frame) == (share > 1)
    assert abs(on_slope - expected) < 3 * math.sqrt(expected)


@pytest.mark.parametrize("gbps, marked", [((70, 40), (True, False)), ((40, 70), (False, True)),
                                          ((70, 70), (True, True)), ((45, 45), (False, False))])
def test_ecn_marking_lossless_prio(gbps, marked):
    result = run(star(3, [stream("h1", "h3", gbps[0], 3, "1ms"),
                          stream("h2", "h3", gbps[1], 4, "1ms")],
                      {"pfc": {"priorities": [3, 4]}, "ecn": "on"}))
    assert tuple(counters(result, "sw1-p3", p)["ecn_marked"] > 0 for p in (3, 4)) == marked
    assert result["totals"]["drops"] == 0


def watched(hosts, traffic, storms, action="drop", **more):
    watchdog = {"detection": "2ms", "restoration": "2ms", "action": action}
    return run(star(hosts, traffic, {"watchdog": watchdog, "buffer": {"static": "200KB"}},
                    events=[{"at": at, "for": length, "host": "h2", "pause_storm": [3]}
                            for at, length in storms], **more))


@pytest.mark.parametrize("storm, fires", [("10ms", True), ("1ms", False)])
def test_pfcwd_basic(storm, fires):
    result = watched(2, [stream("h1", "h2", 10, 3, "10ms", start="1ms"),
                         stream("h1", "h2", 10, 3, start="14ms")], [("500us", storm)])
    during, after = losses(result)
    assert (0.7 <= during <= 1) if fires else during == 0
    assert after == 0
    assert counters(result, "sw1-p2", 3)["storms_restored"] == fires


def test_pfcwd_burst_storm():
    result = watched(2, [stream("h1", "h2", 5, 3, "31ms")],
                     [(f"{2 * n}ms", "1800us") for n in range(15)])
    assert result["totals"]["watchdog_storms"] == result["totals"]["drops"] == 0
    assert counters(result, "sw1-p2", 3)["paused_ns"] == pytest.approx(15 * 1.8e6, rel=0.01)


@pytest.mark.parametrize("action, lost", [("drop", 1), ("forward", 0)])
def test_pfcwd_actions(action, lost):
    result = watched(2, [stream("h1", "h2", 10, priority, start="3ms") for priority in (3, 0)],
                     [(0, "20ms")], action)
    assert losses(result) == [lost, 0]
    assert counters(result, "sw1-p1", 3)["xoffs"] == 0


def test_pfcwd_a2a():
    pairs = [(a, b) for a in ("h1", "h2", "h3") for b in ("h1", "h2", "h3") if a != b]
    result = watched(3, [stream(a, b, 10, 3, start="3ms") for a, b in pairs], [(0, "20ms")])
    assert losses(result) == ["h2" in pair for pair in pairs]


def test_pfcwd_runtime_traffic():
    watchdog = {"detection": "1ms", "restoration": "1ms"}
    result = run(star(3, [stream("h1..h2", "h3", 60, 3, "4ms")], {"buffer": {"static": "200KB"}},
                      events=[{"at": "1ms", "set": {"switch.watchdog": watchdog}}]))
    assert result["totals"]["pause_frames"] > 0
    assert result["totals"]["watchdog_storms"] == result["totals"]["drops"] == 0
