"""`attach` between namespaces that hold nothing but addresses and a default route."""
import os
import re
import pathlib
import random
import signal
import socket
import struct
import subprocess
import threading
import time
import urllib.request

import pytest
from scapy.layers.inet import ICMP, IP, UDP
from scapy.layers.l2 import ARP, Dot1Q, Ether

import harness
from attach_rig import PATIENCE_S, drops, rig_fixture, show, wait_for  # noqa: F401
from live import Metrics

pytestmark = pytest.mark.root

ROUTED = "a0=10.1.0.1/24,fd01::1/64 b0=10.2.0.1/24,fd02::1/64"
EXPERIMENTAL = 0x88b6


def routed_hosts(rig):
    rig.host("a", "10.1.0.2/24", "fd01::2/64", via=("10.1.0.1", "fd01::1"))
    rig.host("b", "10.2.0.2/24", "fd02::2/64", via=("10.2.0.1", "fd02::1"))


def transfer(rig, address, size, meanwhile=lambda: None):
    """Sends random bytes from a to b by TCP, checks them, and gives the seconds it took."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    data = random.Random(size).randbytes(size)
    with rig.inside("b"):
        server = socket.create_server((address, 0), family=family)
    with rig.inside("a"):
        client = socket.create_connection((address, server.getsockname()[1]), PATIENCE_S)
    with server, client, server.accept()[0] as accepted:
        accepted.settimeout(PATIENCE_S)
        sender = threading.Thread(target=client.sendall, args=(data,))
        start = time.monotonic()
        sender.start()
        meanwhile()
        received = accepted.makefile("rb").read(size)
        seconds = time.monotonic() - start
        sender.join()
    assert received == data
    return seconds


def check_rate(rig, address):
    """At 20 Mb/s, a full frame takes 1538 bytes of wire, and TCP's timestamps take 12 of it."""
    size, payload = 1_500_000, 1500 - 32 - (40 if ":" in address else 20)
    ideal_s = size / payload * 1538 * 8 / 20e6
    # A busy machine can only make it slower, so the best of a few tries is the switch's own rate.
    times = [transfer(rig, address, size)]
    while min(times) > 1.1 * ideal_s and len(times) < 5:
        times.append(transfer(rig, address, size))
    assert 0.97 * ideal_s < min(times) < 1.1 * ideal_s


def test_metrics_are_served_where_the_option_says(rig):
    routed_hosts(rig)
    said = rig.attach(f"{ROUTED} --metrics 0").stdout
    url, = re.findall(r"http://127\.0\.0\.1:\d+/metrics", said)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as answer:
        assert Metrics(answer.read().decode())("port_up", node="sw1") == 2


def test_metrics_list_only_the_nics_that_exist(rig):
    routed_hosts(rig)
    rig.attach("a0=10.1.0.1/24,nic b0=10.2.0.1/24")
    assert {labels["node"] for name, series in Metrics().series.items() if name.startswith("nic_")
            for labels, _ in series} == {"h1"}


@pytest.mark.parametrize("nic", ["", "--nic"])
@pytest.mark.alone
def test_routed_hosts_exchange_ping_and_tcp_at_the_configured_rate(rig, nic):
    routed_hosts(rig)
    rig.attach(f"{ROUTED} --speed 20Mbps {nic}")
    for address in "10.2.0.2", "fd02::2":
        assert "ttl=63" in rig.ping("a", address)
        check_rate(rig, address)
    for own in "10.1.0.1", "10.2.0.1", "fd01::1", "fd02::1":
        assert "ttl=64" in rig.ping("a", own, "-s 1401")
    known = {row["address"]: row["mac"] for row in show("arp")}
    assert known["10.2.0.2"] == known["fd02::2"] == rig.mac("b")
    assert drops() == {}


@pytest.mark.alone
def test_bridged_hosts_exchange_ping_and_tcp_at_the_configured_rate(rig):
    rig.host("a", "10.1.0.2/24", "fd01::2/64")
    rig.host("b", "10.1.0.3/24", "fd01::3/64")
    rig.attach("a0 b0 --speed 20Mbps")
    for address in "10.1.0.3", "fd01::3":
        assert "ttl=64" in rig.ping("a", address)
        check_rate(rig, address)
    assert {(row["mac"], row["interface"]) for row in show("mac")} == {
        (rig.mac("a"), "a0"), (rig.mac("b"), "b0")}
    assert drops() == {}


def test_frames_wait_for_a_neighbour_and_are_counted_if_none_answers(rig):
    routed_hosts(rig)
    rig.attach(f"{ROUTED} --speed 100Mbps")
    sender, receiver = rig.cable("a"), rig.cable("b")
    head = Ether(src=rig.mac("a"), dst=rig.mac("sw", "a0"))
    for address in "10.2.0.99", "10.2.0.2":
        sender.send(*[bytes(head / IP(src="10.1.0.2", dst=address, id=i) / UDP(dport=9) / b"held")
                      for i in range(20)])
    arrived = [Ether(receiver.receive(lambda frame: b"held" in frame)) for _ in range(20)]
    assert [(frame[IP].dst, frame[IP].id) for frame in arrived] == [
        ("10.2.0.2", i) for i in range(20)]
    wait_for(lambda: drops().get("unresolved") == 20)


def test_static_routes_spread_over_routers_and_yield_to_longer_prefixes(rig):
    routed_hosts(rig)
    rig.host("c", "10.3.0.2/24")
    rig.attach(f"{ROUTED} c0=10.3.0.1/24,receive:xdp --speed 100Mbps --route ::/0=fd02::2 "
               "--route 0.0.0.0/0=10.2.0.2,10.3.0.2 --route 10.0.1.0/24=10.3.0.2")
    rig.run("b", "ip address add fd09::9/128 dev eth0 nodad")
    rig.ping("a", "fd09::9")
    routes = {row["prefix"]: row["next_hops"] for row in show("routes")}
    assert routes["0.0.0.0/0"] == ["10.2.0.2", "10.3.0.2"] and all(routes.values())
    assert routes["10.1.0.0/24"] == ["connected"] and routes["fd01::1/128"] == ["local"]
    sender, b, c = rig.cable("a"), rig.cable("b"), rig.cable("c")
    head = Ether(src=rig.mac("a"), dst=rig.mac("sw", "a0"))
    for address, mark in ("192.0.2.1", b"spread"), ("10.0.1.1", b"longer"):
        sender.send(*[head / IP(src="10.1.0.2", dst=address) / UDP(sport=port) / mark
                      for port in range(1000, 1032)])
    assert Ether(b.receive(lambda frame: b"spread" in frame)).dst == rig.mac("b")
    assert Ether(c.receive(lambda frame: b"spread" in frame)).dst == rig.mac("c")
    for _ in range(32):
        c.receive(lambda frame: b"longer" in frame)


def frame(source, destination, payload=b"", vlan=None, pcp=0):
    def mac(number):
        return b"\xff" * 6 if number is None else bytes([2, 0, 0, 0, 9, number])
    tag = b"" if vlan is None else struct.pack("!HH", 0x8100, pcp << 13 | vlan)
    return mac(destination) + mac(source) + tag + struct.pack("!H", EXPERIMENTAL) + payload


def ours(data):
    return data[6:11] == bytes([2, 0, 0, 0, 9])


def test_tags_are_added_and_removed_at_every_length(rig):
    for name in "abc":
        rig.host(name, mtu=9000)
    rig.attach("a0=vlan:10 b0=vlan:10 c0=trunk:10..12 --speed 1Gbps")
    a, b, c = map(rig.cable, "abc")
    # Frames are stored as 128 bytes and then pieces of 512.
    for length in [60, 61, 9014] + [end + i for end in (128, 640, 8832) for i in range(-5, 6)]:
        payload = random.Random(length).randbytes(length - 14)
        a.send(frame(1, None, payload))
        assert b.receive(ours) == frame(1, None, payload)
        assert c.receive(ours) == frame(1, None, payload, vlan=10)
        c.send(frame(3, None, payload, vlan=10, pcp=5))
        assert a.receive(ours) == b.receive(ours) == frame(3, None, payload)
    # Sooner or later c's own IPv6 speaks, untagged.
    assert set(drops()) <= {"vlan_filtered"}


@pytest.mark.alone
def test_a_bridge_learns_ages_and_keeps_vlans_apart(rig):
    for name in "abcd":
        rig.host(name)
    rig.attach("a0=vlan:10 b0=vlan:10 c0=vlan:20 d0=trunk:10,trunk:20 --speed 100Mbps")
    a, b, c, d = map(rig.cable, "abcd")
    a.send(frame(1, 2, b"unknown"))
    assert b"unknown" in b.receive(ours) and b"unknown" in d.receive(ours)
    b.send(frame(2, 1, b"learnt"), frame(2, None, b"all"))
    assert b"learnt" in a.receive(ours) and b"all" in a.receive(ours)
    assert b"all" in d.receive(ours)
    d.send(frame(4, 1, b"stranger", vlan=30), frame(4, 1, b"untagged"),
           frame(4, 1, b"other", vlan=20))
    assert c.receive(ours) == frame(4, 1, b"other")
    d.send(frame(1, None, b"moved", vlan=10))
    assert b"moved" in a.receive(ours) and b"moved" in b.receive(ours)
    b.send(frame(2, 1, b"follow"))
    assert d.receive(ours) == frame(2, 1, b"follow", vlan=10)
    assert drops()["vlan_filtered"] >= 2

    harness.rocelab("down")
    rig.attach("a0 b0 --speed 100Mbps --set attach.ageing=2s")

    def known():
        return "02:00:00:00:09:01" in [row["mac"] for row in show("mac")]
    wait_for(lambda: a.send(frame(1, None)) or known())
    wait_for(lambda: not known())


def test_a_routed_port_can_be_tagged_and_reach_the_labs_own_hosts(rig, tmp_path):
    rig.host("a")
    harness.rocelab("attach", "--file", harness.write_lab(tmp_path, {
        "topology": {"kind": "leaf-spine", "leaves": 2, "spines": 2, "hosts_per_leaf": 1},
        "link": {"speed": "100Mbps"}, "hosts": {"h2": {"kind": "linux"}},
        "attach": {"namespace": rig.prefix + "sw", "interfaces": [
            {"name": "a0", "addresses": ["10.1.0.1/24"], "tag": 7}]}}))
    a, own = rig.cable("a"), "02:00:00:00:09:01"
    head = Ether(src=own, dst=rig.mac("sw", "a0")) / Dot1Q(vlan=7)
    a.send(head / IP(src="10.1.0.2", dst="10.0.2.2") / ICMP() / (b"echo" * 300))
    asked = Ether(a.receive(lambda data: ARP in Ether(data) and Ether(data).pdst == "10.1.0.2"))
    assert (asked.vlan, asked.psrc) == (7, "10.1.0.1")
    a.send(head / ARP(op=2, hwsrc=own, psrc="10.1.0.2", pdst="10.1.0.1"))
    reply = Ether(a.receive(lambda data: b"echo" in data))
    assert (reply.dst, reply.vlan, reply.ttl, reply.load) == (own, 7, 61, b"echo" * 300)


def state(rig):
    lines = ["ip -d link show", "tc qdisc show"]
    for name in "a0", "b0", "c0":
        lines += [f"ethtool -k {name}", f"tc filter show dev {name} ingress"]
    return [rig.run("sw", line).stdout for line in lines] + [
        rig.run(name, "ethtool -k eth0").stdout for name in "abc"]


def agent_of(directory):
    return int((directory / "attach/processes").read_text().split()[0])


@pytest.mark.parametrize("killed", [False, True])
def test_down_leaves_every_interface_as_it_was(rig, own_runtime_directory, killed):
    for name in "abc":
        rig.host(name)
    rig.run("sw", "tc qdisc add dev a0 clsact")
    rig.run("sw", "ip link set b0 down")
    before = state(rig)
    rig.attach("a0 b0 c0=receive:xdp --speed 100Mbps")
    assert [row["receive"] for row in show("interfaces")] == ["tc", "tc", "xdp"]
    a, b, c = map(rig.cable, "abc")
    c.send(frame(3, None, b"by xdp"))
    assert a.receive(ours) == b.receive(ours) == frame(3, None, b"by xdp")
    assert "another lab" in rig.attach("a0 --name second", status=2).stderr
    if killed:
        os.kill(agent_of(own_runtime_directory), signal.SIGKILL)
    harness.rocelab("down")
    wait_for(lambda: state(rig) == before)


def test_a_transfer_outlives_the_agent_and_follows_a_change(rig, own_runtime_directory):
    routed_hosts(rig)
    rig.attach(f"{ROUTED} --speed 20Mbps")

    def restart():
        os.kill(agent_of(own_runtime_directory), signal.SIGKILL)
        wait_for(lambda: harness.rocelab("up", "--resume", status=None).returncode == 0)
    transfer(rig, "10.2.0.2", 1_000_000, restart)
    assert "ttl=63" in rig.ping("a", "fd02::2")
    assert drops() == {}
    harness.rocelab("set", "link.speed=2Mbps", "--node", "sw1-p1")
    assert transfer(rig, "10.2.0.2", 100_000) > 100_000 * 8 / 2e6
    assert "cannot change" in harness.rocelab("set", "attach.lldp=off", status=2).stderr


@pytest.fixture(name="program")
def program_fixture(tmp_path):
    """Somebody else's XDP program, which drops frames of 200 bytes and passes the rest."""
    source = b"""struct xdp_md { unsigned data, data_end; };
        __attribute__((section("xdp"))) int theirs(struct xdp_md *c)
        { return (void *)(long)c->data_end - (void *)(long)c->data == 200 ? 1 : 2; }
        __attribute__((section("license"))) char licence[] = "Dual MIT/GPL";"""
    subprocess.run(["clang", "-O2", "-g", "-target", "bpf", "-xc", "-c", "-", "-o",
                    tmp_path / "theirs.o"], check=True, input=source)
    return tmp_path / "theirs.o"


@pytest.fixture(name="pins")
def pins_fixture(tmp_path, monkeypatch):
    """A BPF file system for libxdp, without which it uses no dispatcher."""
    pins = tmp_path / "pins"
    pins.mkdir()
    subprocess.run(["mount", "-t", "bpf", "bpf", pins], check=True)
    monkeypatch.setenv("LIBXDP_BPFFS", str(pins))
    yield pins
    subprocess.run(["umount", "--lazy", pins], check=True)


@pytest.mark.parametrize("killed", [False, True])
def test_the_dispatcher_runs_us_after_another_program(rig, program, pins, own_runtime_directory,
                                                      killed):
    for name in "abc":
        rig.host(name)
    rig.run("sw", f"xdp-loader load a0 {program}")
    if not list(pins.glob("xdp/dispatch-*")):
        pytest.skip("this kernel cannot run libxdp's dispatcher; 'make test-dispatcher' does")
    rig.attach("a0=receive:xdp b0=receive:xdp c0=receive:xdp --speed 100Mbps")
    assert re.search("theirs.*rocelab_attach", rig.run("sw", "xdp-loader status a0").stdout, re.S)
    a, b = map(rig.cable, "ab")
    a.send(frame(1, None, bytes(186)), frame(1, None, bytes(187)))
    assert len(b.receive(ours)) == 201
    rig.run("sw", "ip link delete c0")
    if killed:
        os.kill(agent_of(own_runtime_directory), signal.SIGKILL)
    harness.rocelab("down")
    status = rig.run("sw", "xdp-loader status").stdout
    assert "theirs" in status and "rocelab" not in status
    assert len(list(pins.glob("xdp/*/*-prog"))) == 1


def test_a_program_that_cannot_share_is_named_and_left_alone(rig, program):
    routed_hosts(rig)
    rig.run("sw", f"ip link set a0 xdpdrv obj {program} sec xdp")
    assert "'theirs'" in rig.attach(ROUTED, status=2).stderr
    rig.attach("a0=10.1.0.1/24,receive:tc b0=10.2.0.1/24")
    rig.ping("a", "10.2.0.2")
    harness.rocelab("down")
    assert "theirs" in rig.run("sw", "ip link show a0").stdout


def test_bad_input_is_refused_and_nothing_is_left(rig, own_runtime_directory):
    for name in "abc":
        rig.host(name)
    rig.run("sw", "ip address add 10.7.0.1/24 dev c0")
    before = state(rig)
    for line, cause in {
        "a0 nosuch": "no interface nosuch",
        "a0 a0": "named twice",
        "a0 c0": "has an IP address",
        "lo": "Ethernet",
        "a0=10.1.0.1": "length of its subnet",
        "a0=10.1.0.1/24 b0=10.1.0.2/24": "at a0 already",
        "a0=10.1.0.1/24,vlan:3": "a routed port",
        "a0=vlan:4095": "4094",
        "a0=vlan:3,trunk:2..4": "both tagged and untagged",
        "a0=fast": "none of",
        "a0=10.1.0.1/24 --route 10.9.0.0/16=10.2.0.2": "not a neighbour",
        "a0 --set nic.dcqcn=off": "no interface has the NIC",
        "a0 --set switch.forwarding=cut-through": "cut-through",
        "": "either interfaces or",
    }.items():
        assert cause in rig.attach(line, status=2).stderr, line
    assert state(rig) == before
    assert not any(map(pathlib.Path.is_dir, own_runtime_directory.iterdir()))
