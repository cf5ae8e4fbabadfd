"""Benchmarks of a lab that stays up: its cost when idle, and `linux` hosts without dilation."""
import contextlib
import json
import os
import pathlib
import re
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


@contextlib.contextmanager
def running(lab):
    """Gives a function that makes the command to run a program on a host."""
    with tempfile.TemporaryDirectory() as directory:
        path = page.lab_file(directory, {"name": f"bench{os.getpid()}", **lab})
        name = page.output_of([page.BINARY, "up", path]).split()[0]
        try:
            yield path, lambda host: [page.BINARY, "exec", "--lab", name, host, "--"]
        finally:
            page.output_of([page.BINARY, "down", name])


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
        yield None, lambda host: ["ip", "netns", "exec", space[host]]
    finally:
        for name in space.values():
            subprocess.run(["ip", "netns", "delete", name], check=False)


def pair(mbps):
    return running({"topology": {"kind": "star", "hosts": 2}, "dilation": 1, "ip_mtu": 1500,
                    "link": {"speed": f"{mbps}Mbps"}, "hosts": {"h1..h2": {"kind": "linux"}}})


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
    with network(1000) as (_, on):
        times = re.findall(r"time=([\d.]+)",
                           page.output_of([*on("h1"), "ping", "-c200", "-i0.005", SERVER]))
    for mbps in RATES_MBPS:
        with network(mbps) as (_, on):
            if tcp_mbps(on) < HELD * TCP_SHARE * mbps:
                break
        held = mbps
    return f"{held / 1000:g} Gb/s", f"{1000 * sorted(map(float, times))[len(times) // 2]:.0f} µs"


def hosts_section():
    page.need_root()
    table = page.Table("Between two `linux` hosts", "Highest link rate held", "Round trip")
    table.add("rocelab, at a dilation of 1", *highest_rate(pair))
    table.add("Linux bridge with HTB", *highest_rate(bridged))
    return table


def agent_cpu_s(lab_path):
    for process in pathlib.Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if str(lab_path).encode() in (process / "cmdline").read_bytes():
                return int((process / "schedstat").read_text().split()[0]) / 1e9
    raise SystemExit("the lab's agent is not running")


def idle_share():
    lab = {"topology": {"kind": "leaf-spine", "leaves": 4, "spines": 4, "hosts_per_leaf": 4},
           "hosts": {"h1..h2": {"kind": "linux"}}}
    with running(lab) as (path, _):
        before = agent_cpu_s(path)
        time.sleep(IDLE_S)
        return (agent_cpu_s(path) - before) / IDLE_S
