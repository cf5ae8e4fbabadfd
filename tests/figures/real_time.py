"""Benchmarks of a lab that stays up: its cost when idle, and `linux` hosts without dilation."""
import collections
import contextlib
import itertools
import json
import os
import pathlib
import re
import statistics
import subprocess
import tempfile
import time

import page

RATES_MBPS = (100, 200, 300, 400, 500, 750, 1000, 1500, 2000, 3000, 5000, 10000, 20000, 40000)
# A 1500-byte packet carries 1448 bytes of TCP, and takes 1538 on the wire.
TCP_SHARE = 1448 / 1538
HELD = 0.95
SERVER = "10.0.2.2"
IDLE_S = 10
# A lab's recorder samples densely at first.
SETTLE_S = 3
NUMBERS = itertools.count()
Lab = collections.namedtuple("Lab", "path namespace on")


@contextlib.contextmanager
def running(lab, binary=page.BINARY):
    """Gives a Lab, whose `on` makes the command to run a program on a host."""
    with tempfile.TemporaryDirectory() as directory:
        path = page.lab_file(directory, {"name": f"bench{os.getpid()}-{next(NUMBERS)}", **lab})
        said = page.output_of([binary, "up", path])
        name, namespace = said.split()[0], re.search(r"namespace (\S+)\.", said)[1]
        try:
            yield Lab(path, namespace, lambda host: [binary, "exec", "--lab", name, host, "--"])
        finally:
            page.output_of([binary, "down", name])


@contextlib.contextmanager
def bridged(mbps):
    """The same two hosts on a Linux bridge, with HTB on both of its ports."""
    space = {name: f"bench{os.getpid()}-{name}" for name in ("h1", "h2", "bridge")}
    inside = f"ip netns exec {space['bridge']}"
    steps = [f"ip netns add {name}" for name in space.values()]
    steps += [f"{inside} ip link add br0 up type bridge"]
    for n, host in enumerate(("h1", "h2"), 1):
        steps += [
            f"{inside} ip link add p{n} up master br0 type veth peer eth0 netns {space[host]}",
            f"{inside} tc qdisc add dev p{n} root handle 1: htb default 1",
            f"{inside} tc class add dev p{n} parent 1: classid 1:1 htb rate {mbps}mbit "
            f"burst {mbps * 125} cburst {mbps * 125} quantum 60000",
            f"ip -n {space[host]} address add 10.0.{n}.2/16 dev eth0",
            f"ip -n {space[host]} link set eth0 up"]
    try:
        for step in steps:
            page.output_of(step.split())
        yield Lab(None, None, lambda host: ["ip", "netns", "exec", space[host]])
    finally:
        for name in space.values():
            subprocess.run(["ip", "netns", "delete", name], check=False)


def pair(mbps, mtu=1500, binary=page.BINARY):
    return running({"topology": {"kind": "star", "hosts": 2}, "dilation": 1, "ip_mtu": mtu,
                    "link": {"speed": f"{mbps}Mbps"}, "hosts": {"h1..h2": {"kind": "linux"}}},
                   binary)


def tcp_mbps(on):
    with subprocess.Popen([*on("h2"), "iperf3", "-s", "-1"], stdout=subprocess.DEVNULL) as server:
        try:
            while not page.output_of([*on("h2"), "ss", "-Hltn"]):
                time.sleep(0.01)
            report = page.output_of([*on("h1"), "iperf3", "-c", SERVER, "-t3", "-O1", "-J"])
        finally:
            server.kill()
    return json.loads(report)["end"]["sum_received"]["bits_per_second"] / 1e6


def highest_rate(network):
    """The highest rate at which TCP gets 95% of its due, and the median idle round trip."""
    held = 0
    with network(1000) as lab:
        times = re.findall(r"time=([\d.]+)",
                           page.output_of([*lab.on("h1"), "ping", "-c200", "-i0.005", SERVER]))
    for mbps in RATES_MBPS:
        with network(mbps) as lab:
            if tcp_mbps(lab.on) < HELD * TCP_SHARE * mbps:
                break
        held = mbps
    return f"{held / 1000:g} Gb/s", f"{1000 * sorted(map(float, times))[len(times) // 2]:.0f} µs"


def hosts_section():
    page.need_root()
    table = page.Table("Between two `linux` hosts", "Highest link rate held", "Round trip")
    table.add("rocelab, at a dilation of 1", *highest_rate(pair))
    table.add("Linux bridge with HTB", *highest_rate(bridged))
    return table


@contextlib.contextmanager
def listening(lab):
    """A tcpdump that gets no frames, and so costs nothing but what the lab does for it."""
    command = ["ip", "netns", "exec", lab.namespace, "tcpdump", "-i", "clock-end"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as tcpdump:
        try:
            if not any(b"listening" in line for line in tcpdump.stderr):
                raise SystemExit(f"{command} failed")
            yield
        finally:
            tcpdump.kill()


def gains(gbps, mtu):
    """TCP's rate to that through 0.1.0: as it is, and while tcpdump listens."""
    with pair(1000 * gbps, mtu, page.released()) as old, pair(1000 * gbps, mtu) as new:
        time.sleep(SETTLE_S)
        rounds = []
        for _ in range(page.ROUNDS):
            quiet_mbps, old_mbps = tcp_mbps(new.on), tcp_mbps(old.on)
            with listening(new):
                rounds.append((quiet_mbps / old_mbps, tcp_mbps(new.on) / old_mbps))
    return [statistics.median(ratios) for ratios in zip(*rounds)]


def gain_section():
    page.need_root()
    table = page.Table("TCP's rate, to 0.1.0", "MTU 1500", "MTU 9000", "Target", "")
    for gbps in (10, 100):
        quiet, heard = zip(*(gains(gbps, mtu) for mtu in (1500, 9000)))
        table.add(f"Links of {gbps} Gb/s", *(f"{ratio:.2f}×" for ratio in quiet), "at least 2×",
                  table.verdict(min(quiet) >= 2))
        table.add("The same while `tcpdump` listens", *(f"{ratio:.2f}×" for ratio in heard), "", "")
    return table


def agent_cpu_s(lab_path):
    for process in pathlib.Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if str(lab_path).encode() in (process / "cmdline").read_bytes():
                return int((process / "schedstat").read_text().split()[0]) / 1e9
    raise SystemExit("the lab's agent is not running")


def idle_shares():
    """Of a core: in the lab's first ten seconds, and in the last ten of its first minute."""
    lab = {"topology": {"kind": "leaf-spine", "leaves": 4, "spines": 4, "hosts_per_leaf": 4},
           "hosts": {"h1..h2": {"kind": "linux"}}}
    with running(lab) as idle:
        used_s = [agent_cpu_s(idle.path)]
        for _ in range(60 // IDLE_S):
            time.sleep(IDLE_S)
            used_s.append(agent_cpu_s(idle.path))
    return (used_s[1] - used_s[0]) / IDLE_S, (used_s[-1] - used_s[-2]) / IDLE_S
