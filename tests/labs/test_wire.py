"""The frames themselves, as tshark, scapy and tcpdump see them."""
import collections
import json
import re
import subprocess

import pytest
from pytest import approx
from scapy.contrib.roce import BTH
from scapy.layers.inet import IP
from scapy.layers.l2 import Ether
from scapy.utils import RawPcapNgReader, RawPcapReader

import harness
from arithmetic import flow, leaf_spine, star

# Pauses, marks, CNPs, padding, a lone short packet, NAKs and plain UDP, in a few thousand frames.
BUSY = star(4, flow("h1..h2", "h3", "300001B"), flow("h3", "h1", "5B"),
            flow("h4", "h1", "100KB"), flow("h2", "h1", "3KB", transport="udp", priority=0),
            links={"h4": {"loss": "3%"}},
            switch={"buffer": {"static": "30KB"}, "ecn": {"kmin": "20KB", "kmax": "60KB"}})
FIELDS = ["frame.interface_name", "frame.time_epoch", "frame.len", "_ws.malformed", "eth.dst",
          "ip.ttl", "ip.checksum.status", "ip.dsfield.ecn", "ip.dsfield.dscp", "ip.dst",
          "macc.opcode", "macc.cbfc.enbv", "macc.cbfc.pause_time.c3", "infiniband.bth.opcode",
          "infiniband.bth.psn", "infiniband.bth.destqp", "infiniband.reth.dmalen"]


def capture(directory, engine):
    path = directory / f"{engine}.pcapng"
    return harness.run(BUSY, engine=engine, args=("--pcap", path)), path


@pytest.fixture(scope="module")
def captured(tmp_path_factory):
    result, path = capture(tmp_path_factory.mktemp("wire"), "offline")
    return result, path, harness.tshark(path, FIELDS)


def test_tshark_finds_nothing_malformed_and_counts_what_we_count(captured):
    result, _, frames = captured
    totals = result["totals"]
    assert not any(frame["_ws.malformed"] for frame in frames)
    assert {frame["ip.checksum.status"] for frame in frames if frame["ip.ttl"]} == {"1"}
    assert len(frames) == totals["frame_hops"]
    quanta = collections.Counter(frame["macc.cbfc.pause_time.c3"] for frame in frames
                                 if frame["macc.opcode"])
    assert quanta == {"65535": totals["pause_frames"], "0": totals["resume_frames"]}
    cnps = [frame for frame in frames if frame["infiniband.bth.opcode"] == "129"]
    assert len(cnps) == 2 * totals["cnps"] > 0
    assert {(frame["frame.len"], frame["ip.dsfield.dscp"]) for frame in cnps} == {("74", "48")}
    assert sum(frame["ip.dsfield.ecn"] == "3" for frame in frames) == totals["ecn_marked"]
    sent = collections.Counter(frame["frame.interface_name"] for frame in frames)
    assert sent == {port["name"]: port["tx_frames"] for port in result["ports"]}


def test_pause_frames_are_those_of_802_1qbb(captured):
    assert {(frame["eth.dst"], frame["macc.opcode"], frame["macc.cbfc.enbv"], frame["frame.len"])
            for frame in captured[2] if frame["macc.opcode"]} == {
                ("01:80:c2:00:00:01", "0x0101", "0x0008", "60")}


def test_the_switch_takes_one_off_the_ttl(captured):
    assert {(frame["frame.interface_name"][:2] == "sw", frame["ip.ttl"])
            for frame in captured[2] if frame["ip.ttl"]} == {(False, "64"), (True, "63")}


def test_a_write_is_first_middle_and_last_with_consecutive_psns(captured):
    write = [frame for frame in captured[2] if frame["frame.interface_name"] == "h1-p1"
             and frame["ip.dst"] == "10.0.3.2" and frame["infiniband.bth.opcode"] != "17"]
    assert [frame["infiniband.bth.opcode"] for frame in write] == ["6"] + ["7"] * 291 + ["8"]
    assert write[0]["infiniband.reth.dmalen"] == "300001"
    psns = [int(frame["infiniband.bth.psn"]) for frame in write]
    assert psns == [(psns[0] + i) % 2**24 for i in range(293)]


def test_no_port_sends_faster_than_its_line(captured):
    free_ns = collections.defaultdict(float)
    for frame in captured[2]:
        name, start_ns = frame["frame.interface_name"], float(frame["frame.time_epoch"]) * 1e9
        assert start_ns > free_ns[name] - 1.001  # timestamps are cut to whole nanoseconds
        free_ns[name] = start_ns + (int(frame["frame.len"]) + 4 + 20) * 8 / 100


def test_scapy_agrees_with_every_kind_of_icrc(captured):
    kinds = {}
    for raw, _ in RawPcapNgReader(str(captured[1])):
        if raw[12:14] == b"\x08\x00" and raw[36:38] == (4791).to_bytes(2, "big"):
            # The opcode, length, traffic class and TTL; a few of each.
            kinds.setdefault((raw[42], len(raw), raw[15], raw[22]), []).append(raw)
    assert {kind[0] for kind in kinds} == {6, 7, 8, 10, 17, 129}
    for raw in (raw for some in kinds.values() for raw in some[:3] + some[-3:]):
        frame = Ether(raw)
        frame[BTH].icrc = frame[IP].chksum = None
        assert bytes(frame) == raw


def test_a_pause_is_refreshed_before_it_runs_out_and_ends_when_it_does(tmp_path):
    """65535 quanta last 335.5 us at 100 Gb/s. From 1 ms on, no refresh gets through."""
    lab = star(2, flow("h1", "h2", "1KB", start="20us"), duration="2ms",
               hosts={"h2": {"nic": {"pause_storm": "on"}}},
               events=[{"at": "1ms", "link": "h2", "loss": "100%"}])
    harness.run(lab, args=("--pcap", tmp_path / "pause.pcapng"))
    times_us = collections.defaultdict(list)
    for frame in harness.tshark(tmp_path / "pause.pcapng", FIELDS[:2]):
        times_us[frame["frame.interface_name"]].append(float(frame["frame.time_epoch"]) * 1e6)
    last_heard_us = max(time for time in times_us["h2-p1"] if time < 999)
    # The pause frame's 84 bytes, the cable, and a response time of 394 quanta.
    delay_us = 84 * 8 / 1e5 + 1 + 394 * 512 / 1e5
    assert times_us["sw1-p2"] == approx([last_heard_us + delay_us + 65535 * 512 / 1e5], abs=0.002)


@pytest.mark.root
def test_the_kernel_engine_sends_the_same_bytes_at_the_same_times(captured, tmp_path):
    result, path = capture(tmp_path, "kernel")
    assert harness.repeatable(result) == harness.repeatable(captured[0])
    assert path.read_bytes() == captured[1].read_bytes()


@pytest.mark.root
def test_tcpdump_sees_pause_frames_leave_a_live_port(tmp_path):
    lab = star(3, flow("h1..h2", "h3", duration="1h"), name="live", dilation=1000,
               switch={"ecn": "off", "buffer": {"static": "30KB"}})
    said = harness.rocelab("up", harness.write_lab(tmp_path, lab)).stdout
    namespace = re.search(r"namespace (\S+)\.", said)[1]
    shown = subprocess.run(["ip", "netns", "exec", namespace, "tcpdump", "-nexc", "4", "-i",
                            "sw1-p1", "ether proto 0x8808"],
                           capture_output=True, text=True, timeout=60, check=True).stdout
    assert shown.count("> 01:80:c2:00:00:01") == 4
    assert "0101 0008 0000 0000 0000 ffff 0000" in shown
    links = json.loads(subprocess.check_output(["ip", "-n", namespace, "-j", "link"]))
    assert all("xdp" in link for link in links if re.search(r"-p\d", link["ifname"]))


@pytest.mark.root
@pytest.mark.parametrize("hosts", [2, 80])
def test_tcpdump_sees_whole_frames_of_every_length(hosts, tmp_path):
    """One carrier becomes each frame in turn, so nothing of the last may show in the next."""
    sizes = [*range(1, 80, 3), 1000, 1025, 5000, 4200, 30]
    said = harness.rocelab("up", harness.write_lab(tmp_path, star(hosts, mtu=4096))).stdout
    namespace, path = re.search(r"namespace (\S+)\.", said)[1], tmp_path / "seen.pcap"
    frames = sum(-(-size // 4096) for size in sizes)
    command = ["ip", "netns", "exec", namespace, "tcpdump", "-c", str(frames), "-Q", "out", "-i",
               "sw1-p2", "-w", "-"]
    with path.open("wb") as file, subprocess.Popen(command, stdout=file,
                                                   stderr=subprocess.PIPE) as tcpdump:
        try:
            assert b"listening" in tcpdump.stderr.readline()
            harness.rocelab("pace", "pause")
            for size in sizes:
                harness.rocelab("traffic", "start", json.dumps(flow("h1", "h2", f"{size}B")))
            harness.rocelab("pace", "continue")
            assert tcpdump.wait(60) == 0
        finally:
            tcpdump.kill()
    payload_bytes = 0
    for raw, _ in RawPcapReader(str(path)):
        frame = Ether(raw)
        payload = raw[70 if frame[BTH].opcode in (6, 10) else 54:-4]
        payload_bytes += len(payload) - frame[BTH].padcount
        frame[BTH].icrc = frame[IP].chksum = None
        assert bytes(frame) == raw and not any(payload)
    assert payload_bytes == sum(sizes)


@pytest.mark.root
def test_a_large_fabric_sends_link_by_link_with_the_same_result():
    lab = leaf_spine(8, 4, 8, {"pattern": "permutation", "size": "500KB"}, link={"delay": "5us"},
                     switch={"buffer": {"static": "30KB"}, "ecn": {"kmin": "20KB", "kmax": "60KB"}})
    kernel, offline = (harness.run(lab, engine=engine) for engine in ("kernel", "offline"))
    assert harness.repeatable(kernel) == harness.repeatable(offline)
    assert kernel["totals"]["pause_frames"] and kernel["totals"]["cnps"]
    assert kernel["totals"]["frame_hops"] > 240 * kernel["run"]["ticks"]
