"""Killing the agent of a running lab, and starting another."""
import ctypes
import os
import random
import select
import signal
import socket

import pytest

import harness
from harness import rocelab, wait_for
from live import Metrics, ask, let_pass, row, status, up

pytestmark = pytest.mark.root

# Every kind of input that the agent has: flows, arrivals, a collective, changes and new routes.
BUSY = {"name": "busy", "routing": {"delay": "20us"}, "link": {"speed": "10Gbps"},
        "topology": {"kind": "leaf-spine", "leaves": 2, "spines": 3, "hosts_per_leaf": 2},
        "switch": {"buffer": {"size": "1MiB", "alpha": "1/64"},
                   "ecn": {"kmin": "10KB", "kmax": "100KB", "pmax": "5%"}},
        "links": {"leaf1-p5": {"state": "down"}},
        "traffic": [{"name": "incast", "from": "h1..h3", "to": "h4", "size": "400KB"},
                    {"name": "mice", "pattern": "poisson", "from": "h1..h4", "to": "h1..h4",
                     "size": "2KB", "load": "10%", "duration": "1ms"},
                    {"name": "job", "collective": "all-reduce", "hosts": "h1..h4", "size": "16KB",
                     "repeat": 4}],
        "events": [*({"at": f"{at}us", "set": {"switch.ecn.kmin": f"{5 + at % 7}KB"}}
                     for at in range(25, 1000, 25)),
                   {"at": "300us", "set": {"links.leaf1-p5.state": "up"}}]}
STAR = {"name": "star", "topology": {"kind": "star", "hosts": 3}, "link": {"speed": "10Gbps"}}
KILLS = int(os.environ.get("ROCELAB_TEST_KILLS", 40))
PTRACE_SINGLESTEP, PTRACE_SYSCALL, PTRACE_SEIZE, PTRACE_INTERRUPT = 9, 24, 0x4206, 0x4207
WAIT_FOR_ANY_KIND = 0x40000000


def kill_agent():
    os.kill(status()["pid"], signal.SIGKILL)


def kill_agent_exactly(system_calls, instructions):
    """Lets the paused lab go on for so long. A plain kill would nearly always land in a tick."""
    libc, lab = ctypes.CDLL(None, use_errno=True), status()
    pid = lab["pid"]

    def trace(request):
        return libc.ptrace(*map(ctypes.c_long, (request, pid, 0, 0)))

    def step(request):
        assert trace(request) == 0
        os.waitpid(pid, WAIT_FOR_ANY_KIND)

    if trace(PTRACE_SEIZE):
        pytest.skip("needs ptrace, to choose where the agent dies")
    step(PTRACE_INTERRUPT)
    with socket.socket(socket.AF_UNIX) as control:
        control.connect(f"{os.environ['ROCELAB_RUNTIME_DIR']}/{lab['name']}/control")
        control.sendall(b'{"request": "pace", "paused": false}\n')
        while not select.select([control], [], [], 0)[0]:
            step(PTRACE_SYSCALL)
    for request in [PTRACE_SYSCALL] * system_calls + [PTRACE_SINGLESTEP] * instructions:
        step(request)
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, WAIT_FOR_ANY_KIND)


def test_a_lab_whose_agent_is_killed_again_and_again_ends_as_if_it_had_not_been(tmp_path):
    seeded = random.Random(int(os.environ.get("ROCELAB_TEST_SEED", 1)))
    path = up(tmp_path, BUSY, "--paused")
    expected, kills = harness.run(path), 0
    while kills < KILLS and ask("traffic")["running"]:
        kill_agent_exactly(seeded.randrange(300), seeded.randrange(seeded.choice([30, 300, 900])))
        rocelab("up", "--resume", "--paused")
        kills += 1
    assert kills >= 10
    rocelab("pace", "continue")
    listed = ask("traffic", "wait")
    let_pass(10_000_000)
    assert listed["jobs"] == expected["jobs"]
    for name in ("incast", "mice"):
        assert ask("traffic", "list", name)["flows"] == [
            flow for flow in expected["flows"] if flow["traffic"] == name]
    metrics, totals = Metrics(), expected["totals"]
    assert metrics("dropped_frames_total") == totals["drops"] == 0
    for name, total in [("port_transmit_frames_total", "frame_hops"),
                        ("port_pause_frames_total", "pause_frames"),
                        ("queue_ecn_marked_frames_total", "ecn_marked"),
                        ("nic_np_cnp_sent_total", "cnps")]:
        assert metrics(name) == totals[total] > 0


def test_commands_that_die_in_the_agents_backlog_are_given_exactly_once(tmp_path):
    # Opening and posting to each QP takes more commands than the data plane's ring holds.
    flows = {"name": "many", "from": "h1", "to": "h2", "size": "100B", "qps": 3000, "start": "1us"}
    path = up(tmp_path, {**STAR, "traffic": [flows]}, "--paused")
    for system_calls in (0, 2, 2, 4, 4, 8):
        kill_agent_exactly(system_calls, 0)
        rocelab("up", "--resume", "--paused")
    rocelab("pace", "continue")
    assert ask("traffic", "wait", "many")["flows"] == harness.run(path)["flows"]


def test_a_transfer_and_all_that_the_operator_did_survive_a_kill(tmp_path, own_runtime_directory):
    path = up(tmp_path, STAR, "--metrics", 0)
    assert "is running" in rocelab("up", "--resume", status=2).stderr
    assert "already up" in rocelab("up", path, status=2).stderr
    rocelab("traffic", "start", "{name: first, from: h1, to: h2, size: 100GB}")
    wait_for(lambda: ask("show", "nic")["qps"])
    rocelab("traffic", "stop", "first")
    let_pass(1_000_000)
    rocelab("clear")
    rocelab("set", "switch.ecn.kmin=30KB", "switch.ecn.kmax=60KB")
    rocelab("pace", "1e6")
    rocelab("traffic", "start", "{name: second, from: h1..h2, to: h3, size: 1024000B}")
    wait_for(lambda: ask("show", "nic")["qps"])
    before, first, saved = status(), ask("traffic", "list", "first"), rocelab("save").stdout
    kill_agent()
    assert wait_for(lambda: status()["state"] == "no agent")
    assert "up --resume" in rocelab("show", "pfc", status=1).stderr
    assert "different lab" in rocelab("up", path, "--set", "mtu=2048", status=2).stderr
    with open(own_runtime_directory / "star/journal", "ab") as journal:
        journal.write(b"\1\0\0\0\x50\0\0\0 half of an entry")
    assert "carries on" in rocelab("up", path).stdout
    assert (status()["metrics"], status()["dilation"]) == (before["metrics"], 1e6)
    assert rocelab("save").stdout == saved
    assert ask("traffic", "list", "first")["flows"] == first["flows"]
    assert ask("traffic", "list", "second")["running"]
    rocelab("pace", "1")
    kill_agent()
    rocelab("up", "--resume")
    flows = ask("traffic", "wait", "second")["flows"]
    assert {(flow["status"], flow["retransmitted_packets"]) for flow in flows} == {("finished", 0)}
    assert row(ask("show", "queues")["queues"], peer="h3-p1", priority=3)["tx_frames"] == 2000
    assert Metrics()("dropped_frames_total") == 0


def test_the_journal_stays_within_its_limit(tmp_path, own_runtime_directory):
    def mice(duration):
        rocelab("traffic", "start", "{pattern: poisson, from: h1..h3, to: h1..h3, size: 1KB, "
                f"load: 5%, duration: {duration}}}")

    journal = own_runtime_directory / "star/journal"
    up(tmp_path, {**STAR, "traffic": [{"from": "h1", "to": "h2", "size": "1KB"}]},
       "--journal", "100KB")
    rocelab("set", "switch.ecn.kmin=30KB")
    for _ in range(8):
        mice("300us")
        listed = ask("traffic", "wait")
        assert journal.stat().st_size < 100_000
    kill_agent()
    rocelab("up", "--resume")
    assert ask("traffic")["traffic"] == listed["traffic"]
    assert [each["name"] for each in listed["traffic"]] == ["traffic.8"]

    rocelab("traffic", "start", "{from: h1, to: h2, size: 100GB, rate: 1Gbps}")
    mice("100s")
    wait_for(lambda: ask("traffic")["traffic"][-1]["finished"] > 2000)
    assert journal.stat().st_size < 100_000
    kill_agent()
    assert "has been stopped" in rocelab("up", "--resume").stderr
    let_pass(1_000_000)
    rocelab("clear")
    rocelab("traffic", "start", "{from: h1, to: h2, size: 102400B}")
    kill_agent()
    assert rocelab("up", "--resume").stderr == ""
    assert row(ask("traffic", "wait")["traffic"], name="traffic.11")["finished"] == 1
    assert row(ask("show", "queues", "h1")["queues"], priority=3)["tx_frames"] == 100
    assert {each["kmin_bytes"] for each in ask("show", "ecn")["ecn"]} == {30_000}


def test_real_hosts_talk_again_after_a_restart(tmp_path):
    up(tmp_path, {**STAR, "hosts": {"h1..h2": {"kind": "linux"}}})
    ping = ("exec", "h1", "--", "ping", "-c1", "10.0.2.2")
    rocelab(*ping, "-W30")
    kill_agent()
    wait_for(lambda: status()["state"] == "no agent")
    rocelab(*ping, "-W0.2", status=1)
    rocelab("up", "--resume")
    rocelab(*ping, "-W30")
    assert Metrics()("dropped_frames_total") == 0
