"""Tenants: separate routing tables, carried in VXLAN. tshark judges the frames."""
import collections
import json
import re

import pytest

import attach_rig
import harness
from arithmetic import PACKET_OVERHEAD, drops, flow, leaf_spine, port, queue
from live import up
from real_hosts import on

# RFC 7348: Ethernet 14, IPv4 20, UDP 8, VXLAN 8.
VXLAN = 50
TENANTS = {"blue": {"hosts": ["h1", "h3"]}, "red": {"hosts": ["h2", "h4"], "vni": 7}}
EAGER_ECN = {"kmin": "5KB", "kmax": "20KB", "pmax": "50%"}


def lab(*traffic, spines=1, **keys):
    return leaf_spine(2, spines, 2, *traffic, **{"tenants": TENANTS, **keys})


def both(size, **keys):
    return flow("h1", "h3", size, **keys), flow("h2", "h4", size, **keys)


def slow_downlink(size):
    """Only the spine's queue fills, so only outer headers are marked."""
    return lab(*both(size), flow("h1", "h3", "8KB", transport="udp", ect="off", dscp=10),
               links={"spine1/leaf2": {"speed": "25Gbps"}}, switch={"ecn": "off"},
               switches={"spine1": {"ecn": EAGER_ECN}})


def test_the_lab_as_written():
    result = harness.run(harness.shared("labs/tenants.yaml"))
    assert result["status"] == "finished" and not drops(result)
    assert result["totals"]["cnps"] and not result["totals"]["pause_frames"]


@pytest.fixture(scope="module")
def captured(tmp_path_factory):
    path = tmp_path_factory.mktemp("tenants") / "all.pcapng"
    result = harness.run(slow_downlink("100KB"), args=("--pcap", path))
    fields = ("frame.interface_name frame.len frame.protocols vxlan.vni ip.src ip.dst ip.ttl "
              "ip.dsfield.dscp ip.dsfield.ecn ip.checksum.status udp.srcport udp.dstport "
              "_ws.malformed").split()
    by_port = collections.defaultdict(list)
    for frame in harness.tshark(path, fields):
        by_port[frame["frame.interface_name"]].append(frame)
    return result, by_port


def test_tshark_decodes_the_tunnel(captured):
    _, sent = captured
    assert {(each["vxlan.vni"], each["ip.src"], each["ip.dst"], each["ip.ttl"])
            for each in sent["spine1-p2"]} == {
        ("10001", "10.255.0.1,10.0.1.2", "10.255.0.2,10.0.3.2", "63,63"),
        ("7", "10.255.0.1,10.0.2.2", "10.255.0.2,10.0.4.2", "63,63")}
    for each in sent["leaf1-p3"] + sent["spine1-p1"] + sent["spine1-p2"] + sent["leaf2-p3"]:
        assert each["frame.protocols"].startswith("eth:ethertype:ip:udp:vxlan:eth:ethertype:ip:udp")
        assert ("infiniband" in each["frame.protocols"]) == (each["udp.dstport"] == "4789,4791")
        assert each["ip.checksum.status"] == "1,1" and not each["_ws.malformed"]
        assert int(each["udp.srcport"].split(",")[0]) >= 49152
    assert {(each["vxlan.vni"], each["ip.ttl"]) for each in sent["leaf2-p1"]} == {("", "62")}


def test_dscp_and_ecn_cross_the_tunnel_as_rfc_6040_says(captured):
    result, sent = captured
    inside = [each for each in sent["spine1-p2"] if each["vxlan.vni"] == "10001"]
    entering = [each for each in sent["leaf1-p3"] if each["vxlan.vni"] == "10001"]
    # Figure 4, by "outer,inner": 0 is Not-ECT, 2 ECT(0) and 3 CE.
    outgoing = {"0,0": "0", "2,2": "2", "3,2": "3"}
    assert {each["ip.dsfield.ecn"] for each in entering} == {"0,0", "2,2"}
    assert {each["ip.dsfield.ecn"] for each in inside} == set(outgoing)
    assert len(inside) == len(sent["leaf2-p1"]) == len(sent["h1-p1"])
    for wrapped, bare in zip(inside, sent["leaf2-p1"]):
        assert bare["ip.dsfield.ecn"] == outgoing[wrapped["ip.dsfield.ecn"]]
        assert wrapped["ip.dsfield.dscp"].split(",") == [bare["ip.dsfield.dscp"]] * 2
        assert int(wrapped["frame.len"]) == int(bare["frame.len"]) + VXLAN
    assert (sum(nic["np_ecn_marked_roce_packets"] for nic in result["nics"])
            == queue(result, "spine1-p2")["ecn_marked"])
    assert all(nic["rp_cnp_handled"] for nic in result["nics"][:2])


def test_a_leaf_copies_its_own_mark_outwards(tmp_path):
    harness.run(lab(*both("50KB"), switch={"ecn": EAGER_ECN}), args=("--pcap", tmp_path / "p"))
    assert {each["ip.dsfield.ecn"]
            for each in harness.tshark(tmp_path / "p", ["frame.interface_name", "ip.dsfield.ecn"])
            if each["frame.interface_name"] == "leaf1-p3"} == {"2,2", "3,3"}


def test_dcqcn_keeps_a_spine_from_pausing():
    slow = {**slow_downlink("4MB"), "switches": {"spine1": {"ecn": EAGER_ECN,
                                                            "buffer": {"static": "1MB"}}}}
    assert harness.run(slow, "nic.congestion_control=none")["totals"]["pause_frames"]
    assert not harness.run(slow)["totals"]["pause_frames"]


def test_the_tunnel_costs_its_fifty_bytes():
    (entry,) = harness.run(lab(flow("h1", "h3", "10MB"), switch={"ecn": "off"}))["flows"]
    assert entry["goodput_bps"] == pytest.approx(100e9 * 1024 / (1024 + PACKET_OVERHEAD + VXLAN),
                                                 rel=0.015)


@pytest.mark.parametrize("source, target", [("h1", "h2"), ("h1", "h4"), ("h1", "h6"), ("h6", "h1")])
def test_no_packet_leaves_its_table(source, target):
    result = harness.run(leaf_spine(3, 1, 2, flow(source, target, "10KiB", transport="udp"),
                                    tenants=TENANTS))
    assert drops(result) == {"tenant_isolation": 10}
    assert not any(each["tx_frames"] for each in result["ports"] if each["node"] != source)


@pytest.mark.parametrize("traffic, crossing", [
    (flow("h1", "h4", "1KB"), "h1 is in 'blue', and h4 in 'red'."),
    (flow(["h1", "h5"], "h3", "1KB"), "h5 is in no tenant, and h3 in 'blue'."),
    (flow("h5", "h6", "1KB"), None),
    ({"pattern": "shift", "by": 1, "hosts": "h1..h4", "size": "1KB"},
     "h1 is in 'blue', and h2 in 'red'."),
    ({"pattern": "shift", "by": 2, "hosts": "h1..h4", "size": "1KB"}, None),
    ({"collective": "all-reduce", "hosts": ["h2", "h4", "h3"], "size": "3KB"},
     "h2 is in 'red', and h3 in 'blue'."),
])
def test_check_foresees_what_isolation_drops(tmp_path, traffic, crossing):
    path = harness.write_lab(tmp_path, leaf_spine(3, 1, 2, traffic, tenants=TENANTS))
    report = json.loads(harness.rocelab("check", path, "--json", status=bool(crossing)).stdout)
    assert [each["arithmetic"][0] for each in report["findings"]
            if each["rule"] == "crosses-tenants"] == [crossing] * bool(crossing)
    result = json.loads(harness.rocelab("run", path, "--json", status=None).stdout)
    assert ("tenant_isolation" in drops(result)) == bool(crossing)


@pytest.mark.parametrize("target, words", [("h4", "h4 is in tenant red."),
                                           ("h6", "h6 has no tenant.")])
def test_a_failed_transfer_names_the_reason_and_the_tenants(target, words):
    result = harness.run(leaf_spine(3, 1, 2, flow("h1", target, "1KB"), tenants=TENANTS), status=1)
    finding, = (each for each in result["findings"] if each["kind"] == "failed_transfer")
    assert finding["cause"] == "tenant_isolation"
    assert finding["text"].endswith(f"h1 is in tenant blue, and {words}")


def test_neighbours_and_hosts_without_a_tenant_need_no_tunnel():
    traffic = flow("h1", "h2", "100KB"), flow("h3", "h6", "100KB")
    plain = harness.run(leaf_spine(3, 1, 2, *traffic))
    assert harness.run(leaf_spine(3, 1, 2, *traffic, tenants={"a": {"hosts": "h1..h2"}}))[
        "flows"] == plain["flows"]


def test_tunnels_spread_over_three_tiers_and_survive_a_failed_link():
    tree = {"topology": {"kind": "fat-tree", "k": 4}, "tenants": {"a": {"hosts": "all"}},
            "traffic": [flow("h1", "h16", "64KB", qps=64)]}
    cores = {each["node"] for each in harness.run(tree)["ports"]
             if each["node"].startswith("core") and each["tx_data_frames"]}
    assert len(cores) == 4
    result = harness.run(lab(flow("h1", "h3", "1MB", qps=8), spines=2,
                             events=[{"at": "10us", "link": "spine1/leaf2", "state": "down"}]))
    assert result["status"] == "finished" and set(drops(result)) == {"link_down"}


def test_a_udp_packet_lost_in_a_tunnel_counts_its_payload():
    result = harness.run(lab(flow("h1", "h3", "100KiB", transport="udp"),
                             links={"spine1/leaf2": {"loss": "20%"}}))
    assert result["status"] == "finished" and drops(result)["link_loss"]
    assert port(result, "leaf2-p1")["tx_frames"] + drops(result)["link_loss"] == 100


MIXES = {
    "pfc": ["switch={ecn: off, buffer: {static: 10KB}}", "mtu=256"],
    "credits": ["switch={ecn: off, credits: on}"],
    "cut-through": ["switch.forwarding=cut-through"],
    "trimming": ["switch={pfc: off, trim: on, buffer: {lossy: {static: 20KB}}}",
                 "nic={congestion_control: nscc, multipath: reps}"],
    "hpcc": ["nic.congestion_control=hpcc"],
}


@pytest.mark.parametrize("mix", MIXES)
def test_other_mechanisms_work_through_the_tunnel(mix):
    result = harness.run(lab(*both("300KB")), *MIXES[mix])
    assert result["status"] == "finished" and not drops(result)
    assert bool(result["totals"]["trimmed"]) == (mix == "trimming")


@pytest.mark.root
@pytest.mark.parametrize("mix", ["trimming", "hpcc"])
def test_both_engines_agree(mix):
    mixed = lab(*both("300KB"), flow("h3", "h1", "50KB"), flow("h3", "h2", "1KB", transport="udp"),
                spines=2, name="tenants", links={"leaf2-p1": {"speed": "25Gbps"}})
    kernel, offline = (harness.repeatable(harness.run(mixed, *MIXES[mix], engine=engine))
                       for engine in ("kernel", "offline"))
    assert kernel == offline


@pytest.mark.root
def test_real_hosts_reach_only_their_own(tmp_path):
    up(tmp_path, lab(name="tenants", link={"speed": "100Mbps"}, hosts={"all": {"kind": "linux"}}))

    def ping(words, status=0):
        return on("h1", "ping", "-c1", "-W1" if status else "-W20", *words.split(), status=status)

    # The last two fill the hosts' MTU, with a pattern that ping checks.
    for words in ("10.0.1.1", "10.0.3.1", "-Mdo -s1472 -pa5c3 h3", "-Mdo -s1452 -pa5c3 h3-v6"):
        assert "wrong data" not in ping(words).stdout
    trace = on("h1", "traceroute", "-q1", "-N1", "-w20", "h3").stdout
    assert re.findall(r"^ \d  (\S+)", trace, re.M) == ["leaf1-p1", "leaf2", "h3"]
    assert attach_rig.drops() == {"ttl_expired": 2}
    on("h1", "ip", "address", "add", "10.0.2.2/32", "dev", "eth0")
    foreign = "h4", "h4-v6", "10.0.2.1", "leaf2", "-I 10.0.2.2 10.0.1.1"
    for words in foreign:
        ping(words, status=1)
    harness.wait_for(lambda: attach_rig.drops().get("tenant_isolation") == len(foreign))
    tables = {(each["tenant"], each["prefix"]): each["tunnel_to"]
              for each in attach_rig.show("tenants", "leaf1")}
    assert tables["blue", "10.0.1.0/24"] is None and tables["red", "10.0.4.0/24"] == "10.255.0.2"
    assert not attach_rig.show("tenants", "spine1")
    assert not [each for each in attach_rig.show("routes", "spine1")
                if each["prefix"].startswith("10.0.")]


@pytest.mark.parametrize("setting, message", [
    ("tenants.red.hosts=[h1]", "h1 is in 'blue' already"),
    ("tenants.red.hosts=[h9]", "h9"),
    ("tenants.green={vni: 9}", "hosts"),
    ("tenants.blue.vni=7", "has the VNI 7 already"),
    ("topology.planes=2", "h1 has 2 links"),
    ("switch.trust=pcp", "trusts PCP"),
    ("routes=[{node: leaf1, to: h3, via: spine1}]", "leave out either routes or tenants"),
    ("ip_mtu=9198", "lower ip_mtu or mtu"),
    ("events=[{at: 1us, set: {tenants.red.vni: 8}}]", "tenants cannot change"),
])
def test_what_cannot_work_is_refused(setting, message):
    assert message in harness.run_text(lab(), setting, status=2).stderr


def test_fast_credits_the_links_that_the_outer_hash_chose():
    tree = {"topology": {"kind": "fat-tree", "k": 4}, "tenants": {"a": {"hosts": "all"}},
            "switch": {"ecn": "off"},
            "traffic": [{"collective": "all-reduce", "hosts": ["h1", "h6", "h11", "h16"],
                         "size": "200KB", "repeat": 20}]}
    exact, quick = harness.run(tree), harness.run(tree, args=["--fast"])
    assert quick["fast_forward"]["skipped_share"] > 0.3
    for played, credited in zip(exact["ports"], quick["ports"]):
        assert credited["tx_data_frames"] == pytest.approx(played["tx_data_frames"], rel=0.02)
