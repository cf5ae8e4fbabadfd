"""InfiniBand, judged by arithmetic, tshark, OpenSM and its diagnostics."""
import collections
import json
import random
import re
import shutil
import struct
import zlib

import pytest

import harness
import live

needs_opensm = pytest.mark.skipif(
    not all(shutil.which(name, path="/usr/bin:/usr/sbin")
            for name in ("opensm", "ibsim", "ibtracert")),
    reason="needs opensm, ibsim-utils and infiniband-diags")
MANAGERS = ["builtin", pytest.param("opensm", marks=needs_opensm)]

# The LRH, the BTH, the ICRC, the VCRC, and a symbol at each end.
OVERHEAD = 8 + 12 + 4 + 2 + 2
CLOS = {"name": "subnet", "fabric": "infiniband",
        "topology": {"kind": "leaf-spine", "leaves": 4, "spines": 4, "hosts_per_leaf": 4},
        "link": {"speed": "NDR", "cable": "30m"}, "mtu": 4096,
        "traffic": [{"pattern": "shift", "by": 4, "size": "1MB"}]}
FTREE = {**CLOS, "infiniband": {"subnet_manager": "opensm", "routing": "ftree"}}
PAIR = {**CLOS, "topology": {"kind": "star", "hosts": 3},
        "traffic": [{"from": "h1", "to": "h2", "size": "4KiB"}]}
RING = {**CLOS, "traffic": [{"pattern": "shift", "by": 2, "size": "4MB"}],
        "topology": {"kind": "explicit", "hosts": "h1..h5", "switches": "s1..s5", "links": [
            *({"a": f"h{n}", "b": f"s{n}"} for n in range(1, 6)),
            *({"a": f"s{n}", "b": f"s{n % 5 + 1}"} for n in range(1, 6))]}}


def longest_ns(result):
    assert all(flow["fct_ns"] for flow in result["flows"])
    return max(flow["fct_ns"] for flow in result["flows"])


def packets(path, *fields):
    return harness.tshark(path, ["frame.interface_name", "_ws.malformed", "_ws.expert", *fields])


def raw_packets(path):
    """Each packet of a capture, without the 16 bytes of its ERF header."""
    data, at = path.read_bytes(), 0
    while at < len(data):
        kind, length = struct.unpack_from("<II", data, at)
        if kind == 6:
            yield data[at + 44:at + 28 + struct.unpack_from("<I", data, at + 20)[0]]
        at += length


def link_crc(data):
    crc = 0xffff
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0xd008 * (crc & 1)
    return struct.pack("<H", crc ^ 0xffff)


def on_subnet(node, *command, **options):
    return harness.rocelab("exec", node, "--", *command, **options).stdout


def ports_in(text):
    """The ports by which ibtracert says that a packet leaves."""
    names = re.findall(r'"(\w+)"', text)
    return [f"{name}-p{port}" for name, port in zip(names, re.findall(r"^\[(\d+)\]", text, re.M))]


@needs_opensm
@pytest.mark.root
def test_the_reference_lab_runs_at_wire_speed_on_both_engines():
    lab = harness.shared("labs/infiniband.yaml")
    offline, kernel = (harness.run(lab, engine=engine) for engine in ("offline", "kernel"))
    assert harness.repeatable(offline) == harness.repeatable(kernel)
    assert offline["totals"]["drops"] == 0 and len(offline["flows"]) == 16
    wire_ns = (10e6 + -(-10e6 // 4096) * OVERHEAD) * 8 / 400
    assert wire_ns < longest_ns(offline) < 1.1 * wire_ns


@pytest.mark.root
def test_engines_agree_on_adaptive_routing_lanes_and_faults():
    lab = {**CLOS, "infiniband": {"adaptive_routing": "on"}, "routing": {"delay": "5us"},
           "switch": {"forwarding": "cut-through", "credits": {"buffer": "200KiB"}},
           "nic": {"timeout": "50us", "reorder_timeout": "20us"}, "links": {"h2": {"loss": "2%"}},
           "traffic": [{"pattern": "incast", "to": "h1", "size": "300KB", "sl": 13},
                       {"pattern": "shift", "by": 5, "size": "100001B", "operation": "send"},
                       {"from": "h3", "to": "h9", "size": "1B"}],
           "events": [{"at": "3us", "link": "leaf2/spine1", "state": "down"}]}
    offline, kernel = (harness.run(lab, engine=engine) for engine in ("offline", "kernel"))
    assert harness.repeatable(offline) == harness.repeatable(kernel)
    assert offline["status"] == "finished" and offline["totals"]["drops"]


@pytest.mark.root
@needs_opensm
@pytest.mark.parametrize("lab", [CLOS, FTREE], ids=["builtin", "opensm"])
def test_every_packet_follows_the_path_that_ibtracert_gives(tmp_path, lab):
    capture = tmp_path / "run.pcapng"
    harness.run(lab, "traffic.0.size=100KB", engine="kernel", args=("--pcap", capture))
    crossed = collections.defaultdict(collections.Counter)
    for packet in packets(capture, "infiniband.lrh.slid", "infiniband.lrh.dlid",
                          "infiniband.bth.opcode"):
        assert not packet["_ws.malformed"]
        if packet["infiniband.bth.opcode"]:
            ends = int(packet["infiniband.lrh.slid"]), int(packet["infiniband.lrh.dlid"])
            crossed[ends][packet["frame.interface_name"]] += 1
    assert len(crossed) == 32
    live.up(tmp_path, {**lab, "traffic": []})
    script = "; ".join(f"ibtracert {source} {destination}" for source, destination in crossed)
    traces = on_subnet("h1", "sh", "-c", script, cwd=tmp_path).split("From ")[1:]
    assert len(traces) == 32
    for ((source, destination), ports), trace in zip(crossed.items(), traces):
        # 25 packets one way, and an ACK for the 16th and the last the other.
        count = 25 if (destination - source) % 16 == 4 else 2
        assert ports == dict.fromkeys(ports_in(trace), count)


@pytest.mark.parametrize("operation", ["write", "send", "read"])
def test_a_capture_is_infiniband(tmp_path, operation):
    capture = tmp_path / "run.pcapng"
    result = harness.run(PAIR, "traffic.0.size=400001B", "traffic.0.sl=9",
                         "infiniband.sl_to_vl.9=5", f"traffic.0.operation={operation}",
                         args=("--pcap", capture))
    decoded = packets(capture, "frame.protocols", "frame.len", "frame.time_epoch",
                      "infiniband.lrh.sl", "infiniband.lrh.vl", "infiniband.lrh.pktlen",
                      "infiniband_link.vl", "infiniband_link.fccl")
    assert not [packet for packet in decoded if packet["_ws.malformed"] or packet["_ws.expert"]]
    assert 0 < float(decoded[-1]["frame.time_epoch"]) * 1e9 < longest_ns(result) + 200
    updates = [packet for packet in decoded if "infiniband_link" in packet["frame.protocols"]]
    assert len(updates) == result["totals"]["credit_frames"] > 0
    assert {packet["infiniband_link.vl"] for packet in updates} == {"5"}
    for packet, data in zip(decoded, raw_packets(capture), strict=True):
        if packet in updates:
            assert data[4:6] == link_crc(data[:4])
            continue
        assert (packet["infiniband.lrh.sl"], int(packet["infiniband.lrh.vl"], 16)) == ("9", 5)
        assert int(packet["infiniband.lrh.pktlen"]) * 4 + 2 == int(packet["frame.len"])
        invariant = bytes([data[0] | 0xf0]) + data[1:12] + b"\xff" + data[13:-6]
        assert data[-6:] == struct.pack("<I", zlib.crc32(invariant)) + link_crc(data[:-2])


@pytest.mark.parametrize("name, gbps", [("EDR", 100), ("hdr", 200), ("NDR", 400), ("XDR", 800)])
def test_one_packet_takes_the_time_that_its_headers_add_up_to(name, gbps):
    (flow,) = harness.run(PAIR, f"link.speed={name}")["flows"]
    there, back = 4096 + 16 + OVERHEAD, 4 + OVERHEAD
    assert flow["fct_ns"] == pytest.approx(2 * (there + back) * 8 / gbps + 4 * 150, abs=1)
    assert flow["slowdown"] == pytest.approx(1, abs=0.002)


def test_a_long_flow_has_infinibands_efficiency():
    (flow,) = harness.run(PAIR, "mtu=256", "traffic.0.size=4MiB", "link.cable=0m")["flows"]
    assert flow["goodput_bps"] == pytest.approx(400e9 * 256 / (256 + OVERHEAD), rel=0.001)


def test_a_stalled_lane_holds_only_the_levels_that_map_to_it():
    lab = {**PAIR, "duration": "200us", "hosts": {"h2": {"nic": {"receive_rate": "stalled"}}},
           "traffic": [{"from": "h1", "to": "h2", "size": "2MB", "sl": 1},
                       {"from": "h1", "to": "h3", "size": "2MB", "sl": 2, "start": "50us"}]}
    apart, together = (harness.run(lab, f"infiniband.sl_to_vl.2={lane}", status=None)
                       for lane in (2, 1))
    assert apart["flows"][1]["fct_ns"] < 42000 and together["flows"][1]["fct_ns"] is None
    assert apart["totals"]["drops"] == together["totals"]["drops"] == 0


@pytest.mark.parametrize("settings", [
    ("link.cable=1km",), ("link.cable=100m", "mtu=256", "switch.latency=500ns"),
    ("link.cable=50m",), ("link.cable=1km", "fabric=ethernet")])
def test_the_credit_that_check_asks_for_fills_the_link_and_is_not_lavish(tmp_path, settings):
    lab = {**PAIR, "switch": {"credits": {"buffer": "17KiB"}},
           "traffic": [{"from": "h1..h2", "to": "h1..h2", "size": "3MB"}]}
    changes = [word for setting in settings for word in ("--set", setting)]
    report = json.loads(harness.rocelab("check", harness.write_lab(tmp_path, lab), "--json",
                                        *changes, status=None).stdout)
    (remedy,), = [finding["remedy"] for finding in report["findings"]
                  if finding["rule"] == "credits-below-round-trip"]
    kib = int(re.fullmatch(r"switch.credits.buffer=(\d+)KiB", remedy)[1])
    ample, asked, less = (harness.run(lab, *settings, f"switch.credits.buffer={size}KiB")
                          for size in (8 * kib, kib, 2 * kib // 3))
    assert longest_ns(asked) == pytest.approx(longest_ns(ample), rel=0.005)
    assert longest_ns(less) > 1.1 * longest_ns(ample)


def test_the_credit_that_a_finding_advises_is_near_the_cables_round_trip():
    result = harness.run(CLOS, "link={speed: EDR, cable: 1km}", "switch.credits.buffer=32KiB")
    (kib,) = re.findall(r"switch.credits.buffer=(\d+)KiB", result["findings"][-1]["text"])
    assert 1 < int(kib) * 1024 / (100e9 / 8 * 10e-6) < 1.5


@pytest.mark.parametrize("setting", ["gpu=b200", "topology.scale_up.delay=1us"])
def test_credits_do_not_slow_the_links_inside_a_server(setting):
    lab = {**PAIR, "topology": {"kind": "rail", "servers": 2, "gpus_per_server": 2, "spines": 1},
           "traffic": [{"from": "h1", "to": "h2", "size": "5MB"}]}
    own, ethernet = (harness.run(lab, setting, f"fabric={fabric}")
                     for fabric in ("infiniband", "ethernet"))
    assert longest_ns(own) == pytest.approx(longest_ns(ethernet), rel=0.015)


@pytest.mark.parametrize("manager", MANAGERS)
def test_a_ring_deadlocks_under_minhop_and_not_under_updn(manager):
    chosen = f"infiniband.subnet_manager={manager}"
    stuck = harness.run(RING, chosen, "infiniband.routing=minhop", status=None)
    assert stuck["status"] == "deadlock" and len(stuck["deadlock"]["cycle"]) == 5
    assert "deadlock" in [finding["kind"] for finding in stuck["findings"]]
    free = harness.run(RING, chosen, "infiniband.routing=updn")
    assert free["status"] == "finished" and free["totals"]["drops"] == 0


def test_check_sees_the_rings_cycle_and_names_updn(tmp_path):
    path = harness.write_lab(tmp_path, RING)
    assert "infiniband.routing=updn" in harness.rocelab("check", path, status=1).stdout
    assert "0 errors, 0 warnings" in harness.rocelab(
        "check", path, "--set", "infiniband.routing=updn").stdout


@pytest.mark.parametrize("seed", range(8))
def test_updn_joins_all_hosts_of_any_graph_without_a_cycle(tmp_path, seed):
    chance = random.Random(seed)
    pairs = [(n, chance.randrange(1, n)) for n in range(2, 11)]
    pairs += [chance.sample(range(1, 11), 2) for _ in range(7)]
    lab = {**RING, "infiniband": {"routing": "updn", "roots": f"s{seed + 1}",
                                  "adaptive_routing": bool(seed % 2)},
           "traffic": [{"pattern": "all-to-all", "size": "64KB"}],
           "switch": {"credits": {"buffer": "17KiB"}},
           "topology": {"kind": "explicit", "hosts": "h1..h10", "switches": "s1..s10", "links": [
               *({"a": f"h{n}", "b": f"s{n}"} for n in range(1, 11)),
               *({"a": f"s{a}", "b": f"s{b}"} for a, b in pairs)]}}
    result = harness.run(lab)
    assert result["status"] == "finished" and result["totals"]["drops"] == 0
    assert "deadlock" not in harness.rocelab("check", harness.write_lab(tmp_path, lab),
                                             status=None).stdout


def test_adaptive_routing_spreads_flows_that_the_tables_put_on_one_link():
    lab = {**CLOS, "traffic": [{"from": f"h{n}", "to": f"h{4 * n + 1}", "size": "2MB"}
                               for n in (1, 2, 3)]}
    fixed, adaptive = (harness.run(lab, f"infiniband.adaptive_routing={state}")
                       for state in ("off", "on"))
    wire_ns = 2e6 * 8 / 400
    assert longest_ns(fixed) > 3 * wire_ns and longest_ns(adaptive) < 1.1 * wire_ns
    assert not any(flow["retransmitted_packets"] for flow in adaptive["flows"])


@pytest.mark.parametrize("manager", MANAGERS)
def test_the_manager_sweeps_after_its_delay_and_without_it_the_tables_stay(manager):
    lab = {**CLOS, "infiniband": {"subnet_manager": manager}, "nic": {"timeout": "50us"},
           "events": [{"at": "5us", "link": "leaf1/spine1", "state": "down"}]}
    for delay_us in 100, 250:
        swept = harness.run(lab, f"routing.delay={delay_us}us")
        assert delay_us < longest_ns(swept) / 1000 < delay_us + 120
    stale = harness.run(lab, "routing.delay=100us", "infiniband.sweep=off", status=None)
    assert 2 <= sum(flow["fct_ns"] is None for flow in stale["flows"]) <= 4


@needs_opensm
def test_an_engine_that_cannot_route_is_refused_but_falls_back_after_a_failure():
    said = harness.run_text(RING, "infiniband={subnet_manager: opensm, routing: ftree}", status=2)
    assert "ftree cannot route" in said.stderr and "ERR AB" in said.stderr
    done = harness.run_text(FTREE, "links.leaf1/spine1.state=down")
    assert "fell back from ftree to minhop" in done.stderr


@needs_opensm
def test_the_file_engine_forwards_by_the_tables_that_it_is_given():
    """They leave out the link from s5 to s1, so the ring is a line."""
    tables = ""
    for n in range(1, 6):
        guid = (2 << 56) + 256 * (n + 5)
        tables += f"Unicast lids [0-10] of switch Lid {n + 5} guid 0x{guid:016x} ('s{n}'):\n"
        for to in range(1, 6):
            port = 3 if to > n > 1 else 2
            tables += f"0x{to:04x} {1 if to == n else port}\n0x{to + 5:04x} {port * (to != n)}\n"
    result = harness.run({**RING, "infiniband": {"subnet_manager": "opensm", "routing": "file",
                                                 "engine_input": tables}})
    assert result["status"] == "finished"
    assert {port["name"] for port in result["ports"] if port["tx_frames"]} == {
        *(f"h{n}-p1" for n in range(1, 6)),
        *(f"s{n}-p{port}" for n in range(1, 6) for port in (1, 2, 3))} - {"s1-p3", "s5-p3"}


@needs_opensm
def test_tables_with_a_loop_are_refused():
    """Packets for h3 go from s1 to s2, and back."""
    tables = "".join(f"Unicast lids [0-10] of switch Lid {lid} guid 0x{(2 << 56) + 256 * lid:016x} "
                     "('s'):\n0x0003 2\n" for lid in (6, 7))
    said = harness.run_text({**RING, "duration": "1ms", "infiniband": {
        "subnet_manager": "opensm", "routing": "file", "engine_input": tables}}, status=2).stderr
    assert "LID 3 (h3) would go round for ever, from s1 to s2" in said


@needs_opensm
def test_opensm_routes_each_rail_of_a_fabric_without_spines():
    lab = {**CLOS, "topology": {"kind": "rail", "servers": 3, "gpus_per_server": 2, "spines": 0,
                                "cross_rail": "scale-up"},
           "traffic": [{"pattern": "all-to-all", "size": "100KB"}]}
    own, outside = (harness.run(lab, f"infiniband.subnet_manager={manager}")
                    for manager in ("builtin", "opensm"))
    assert own["flows"] == outside["flows"] and longest_ns(own)


@pytest.mark.root
@needs_opensm
def test_the_diagnostics_see_a_running_lab_and_its_stale_tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    live.up(tmp_path, {**CLOS, "traffic": [], "routing": {"delay": "10us"}})
    found = on_subnet("spine2", "ibnetdiscover")
    assert (found.count("\nCa\t"), found.count("\nSwitch\t")) == (16, 8)
    assert '"h7" lid 7' in found

    def trace():
        return ports_in(on_subnet("h2", "ibtracert", 1, 5))
    assert trace() == ["h1-p1", "leaf1-p5", "spine1-p2", "leaf2-p1"]
    harness.rocelab("set", "infiniband.sweep=off", "links.leaf2/spine1.state=down")
    live.let_pass(100_000)
    stale = harness.rocelab("exec", "h2", "--", "ibtracert", 1, 5, status=None)
    assert stale.returncode and "can't find a route" in stale.stderr
    harness.rocelab("set", "infiniband.sweep=on")
    live.let_pass(100_000)
    assert trace() == ["h1-p1", "leaf1-p6", "spine2-p2", "leaf2-p1"]
    assert live.row(live.ask("show", "routes")["routes"], node="leaf1",
                    prefix="LID 5 (h5)")["ports"] == ["leaf1-p6"]
    harness.rocelab("traffic", "start", "{from: h1, to: h5, duration: 1s, rate: 1Gbps}")
    harness.rocelab("capture", "spine2", "--count", 40, "-w", "live.pcapng")
    seen = packets(tmp_path / "live.pcapng", "infiniband.lrh.dlid")
    assert "5" in [packet["infiniband.lrh.dlid"] for packet in seen]
    assert not any(packet["_ws.malformed"] for packet in seen)
    assert "cannot change" in harness.rocelab("set", "infiniband.routing=updn", status=2).stderr
    # What it shows as its settings is an InfiniBand lab again.
    settings = json.loads(harness.rocelab("show", "config", "--json").stdout)
    again = harness.run({**settings.get("config", settings), "traffic": CLOS["traffic"]})
    assert again["flows"] == harness.run(CLOS, "links.leaf2/spine1.state=down")["flows"]


def test_a_running_lab_shows_no_pool_address_or_pfc_of_ethernets(tmp_path):
    live.up(tmp_path, PAIR, "--engine", "offline")
    port = live.row(live.ask("show", "interfaces")["interfaces"], port="sw1-p1")
    assert (port["mtu"], port["mac"], port["addresses"]) == (4096, None, ["LID 4"])
    assert not live.ask("show", "lldp")["lldp"] and not live.ask("show", "buffers")["pools"]
    assert "No buffer is shared" in harness.rocelab("show", "buffers").stdout


def test_a_switch_has_the_buffers_of_its_lanes_and_no_more():
    (switch,) = harness.run(PAIR, "switch.credits.buffer=64KiB")["switches"]
    assert (switch["buffer_bytes"], switch["pool_bytes"]) == (3 * 8 * 65536, 0)


def test_tune_and_check_name_only_keys_that_infiniband_takes(tmp_path):
    path = harness.write_lab(tmp_path, CLOS)
    said = harness.rocelab("tune", path, status=2).stderr
    assert "dcqcn" not in said
    harness.rocelab("tune", path, "--set", "traffic.0.size=4KB", "--budget", 40, *said.split()[-2:])
    review = harness.rocelab("check", path, "--set", "infiniband.adaptive_routing=on",
                             "--set", "nic.reordering=go-back-n").stdout
    assert "adaptive_routing is on" in review


def test_export_gives_nccl_its_service_level_and_refuses_ethernets_devices(tmp_path):
    path = harness.write_lab(tmp_path, {**PAIR, "gpu": "h100", "nccl": {"channels": 4}})
    script = harness.rocelab("export", "nccl", path, "--set", "traffic.0.sl=11").stdout
    assert "NCCL_IB_SL=11\n" in script and "NCCL_MAX_NCHANNELS=4\n" in script
    assert "NCCL_IB_TC" not in script
    for target in "sonic", "mlx":
        assert "is InfiniBand" in harness.rocelab("export", target, path, status=2).stderr


@pytest.mark.parametrize("setting, named", [
    ("switch.pfc.priorities=3", "'pfc' belongs to Ethernet"),
    ("switches.leaf.ecn.kmin=1KB", "'ecn' belongs to Ethernet"),
    ("ports.leaf1-p1.priorities.3.buffer.alpha=1", "'buffer' belongs to Ethernet"),
    ("switch.preset=tomahawk3", "'preset' belongs to Ethernet"),
    ("switch.load_balancing.mode=ecmp", "infiniband.adaptive_routing"),
    ("nic.congestion_control=dcqcn", "'congestion_control' belongs to Ethernet"),
    ("hosts.h1.nic.pause_storm=on", "'pause_storm' belongs to Ethernet"),
    ("events=[{at: 1us, set: {switch.ecn: on}}]", "'ecn' belongs to Ethernet"),
    ("routes=[{node: leaf1, to: h5, via: spine1}]", "'routes' belongs to Ethernet"),
    ("traffic.0.dscp=26", "'dscp' belongs to Ethernet"),
    ("traffic.0.base_rtt=3us", "'base_rtt' belongs to Ethernet"),
    ("switch.trim=on", "'trim' belongs to Ethernet"),
    ("controllers={a.c: text}", "'controllers' belongs to Ethernet"),
    ("traffic.0.transport=udp", "udp belongs to Ethernet"),
    ("hosts.h1.kind=linux", "all hosts are builtin"),
    ("switch.credits=off", "always use"),
    ("mtu=8192", "not 8192"),
    ("traffic.0.mtu=1000", "not 1000"),
    ("topology.planes=2", "one port"),
    ("topology.hosts_per_leaf=251", "at most 254"),
    ("infiniband.routing=ftree", "to opensm"),
    ("infiniband.roots=spine1", "only updn and ftree"),
    ("infiniband={subnet_manager: opensm, adaptive_routing: on}", "to builtin"),
    ("infiniband={subnet_manager: opensm, routing: file}", "engine_input"),
    ("infiniband={subnet_manager: opensm, routing: file, engine_input: lfts.dump}", "not its name"),
])
def test_what_infiniband_lacks_is_refused_by_name(setting, named):
    assert named in harness.run_text(CLOS, setting, status=2).stderr


@pytest.mark.parametrize("setting", ["infiniband.routing=updn", "traffic.0.sl=1"])
def test_ethernet_refuses_infinibands_keys(setting):
    assert "nfini" in harness.run_text(CLOS, "fabric=ethernet", setting, status=2).stderr
