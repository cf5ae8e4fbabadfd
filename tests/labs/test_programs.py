"""Programs in the lab file, and built-in traffic at a real host's port."""
import json
import os
import re
import signal
import socket

import pytest

import harness
from harness import wait_for
from live import ask
from real_hosts import assert_nothing_left, background, on, processes

root = pytest.mark.root
# Preamble, gap and FCS 24, Ethernet 14, IPv4 20, UDP 8, BTH 12, ICRC 4.
OVERHEAD_BYTES = 82


def program(name, run, host="h1", **keys):
    return {"name": name, "host": host, "run": run, **keys}


def lab_of(*programs, hosts=2, **keys):
    return {"name": "programs", "topology": {"kind": "star", "hosts": hosts},
            "hosts": {"h1..h2": {"kind": "linux"}}, "programs": list(programs), **keys}


def run(lab, **options):
    done = harness.run_text(lab, engine="kernel", args=("--json", *options.pop("args", ())),
                            **options)
    result = json.loads(done.stdout)
    return result, {each["name"]: each for each in result.get("programs", [])}, done.stderr


@root
def test_programs_start_in_their_turn_and_reach_the_result(tmp_path):
    # sed holds its output back from a pipe, as most C programs do.
    server = "(echo listening; sleep 600) | sed s/l/L/"
    lab = lab_of(program("last", "ping -c 1 -W 60 h2; exit 3", after=["first", "server"],
                         may_fail=True),
                 program("server", server, "h2", ready="Listening", background=True),
                 program("first", r"hostname; printf '<b>\377\0é' >&2", at="150us"),
                 program("loud", "seq 100000", "sw1"),
                 expect=["programs.last.exit_status == 3",
                         "programs.last.output contains '1 received'"])
    result, by_name, _ = run(lab, args=("-o", tmp_path))
    assert result["status"] == "finished" and list(by_name) == ["last", "server", "first", "loud"]
    assert by_name["first"]["start_ns"] == 150_000 and by_name["first"]["output"] == "h1\n<b>??é"
    assert by_name["last"]["start_ns"] >= by_name["first"]["end_ns"]
    assert (by_name["server"]["state"], by_name["server"]["exit_status"]) == ("stopped", None)
    numbers = "".join(f"{number}\n" for number in range(1, 100_001))
    assert by_name["loud"]["output"] == numbers[-65536:]
    assert by_name["loud"]["output_left_out_bytes"] == len(numbers) - 65536
    assert result["expectations"][1]["measured"].startswith("1 packets transmitted, 1 received")
    assert "1 received" in (tmp_path / "report.html").read_text()


@root
@pytest.mark.parametrize("command, keys, words, state", [
    ("exit 7", {}, "failed with status 7", "exited"),
    ("no-such-program", {}, "failed with status 127", "exited"),
    ("sleep 600", {"timeout": "1s"}, "did not end within its timeout, 1s", "timed_out"),
    ("sleep 600", {"timeout": "1s", "ready": "up", "background": True}, "did not print 'up'",
     "timed_out"),
    ("true", {"ready": "up"}, "ended without printing 'up'", "exited")])
def test_a_program_that_fails_or_hangs_ends_the_run(own_runtime_directory, command, keys, words,
                                                    state):
    lab = lab_of(program("culprit", f"echo last words; {command}", **keys),
                 program("bystander", "sleep 600 & sleep 600"),
                 program("follower", "true", after="culprit"))
    result, by_name, errors = run(lab, status=1)
    assert f"the program culprit {words}" in errors and "its output ends:\nlast words" in errors
    assert result["status"] == "program_failed"
    assert [each["state"] for each in by_name.values()] == [state, "stopped", "not_started"]
    assert_nothing_left(own_runtime_directory)


@root
def test_a_claim_on_output_can_be_false_and_a_duration_names_what_it_cuts_short():
    lab = lab_of(program("slow", "echo so far; sleep 600", ready="so far"), duration="1ms",
                 dilation=1000, expect=["programs.slow.output contains done"])
    result, _, errors = run(lab, status=1)
    assert result["status"] == "duration" and "slow was still running" in errors
    assert "expected programs.slow.output contains done, but measured so far" in errors


@root
@pytest.mark.parametrize("command", ["run", "up"])
@pytest.mark.parametrize("stage", ["namespaces", "programs"])
def test_nothing_survives_kill_9_and_down(tmp_path, own_runtime_directory, command, stage):
    stubborn = "trap '' HUP; setsid sleep 600 & sleep 600"
    lab = lab_of(program("daemon", stubborn, background=True), program("client", stubborn, "h2"))
    with background(command, harness.write_lab(tmp_path, lab)):
        if stage == "namespaces":
            wait_for(lambda: list(own_runtime_directory.glob("*/namespaces/*-h1")))
        else:
            wait_for(lambda: len(processes(own_runtime_directory, "sleep")) == 4)
        for pid in processes(own_runtime_directory, "rocelab"):
            try:
                os.kill(pid, signal.SIGKILL)
            except ProcessLookupError:
                pass
    harness.rocelab("down")
    assert_nothing_left(own_runtime_directory)


@root
@pytest.mark.parametrize("nic", [{}, {"receive_rate": "25Gbps"}])
def test_a_real_hosts_nic_takes_an_incast_as_a_built_in_one_does(nic):
    lab = {"topology": {"kind": "star", "hosts": 4}, "dilation": 1, "hosts": {"h1": {"nic": nic}},
           "ip_mtu": 1500, "switch": {"ecn": {"kmin": "20KB", "kmax": "100KB"}},
           "traffic": [{"from": "h2..h3", "to": "h1", "size": "500KB"},
                       {"from": "h4", "to": "h1", "size": "200KB", "transport": "udp"}]}
    built_in = harness.run(lab)
    lab["hosts"]["h1"]["kind"] = "linux"
    real = harness.run(lab, engine="kernel")
    assert real["totals"]["cnps"] == built_in["totals"]["cnps"] > 0
    assert real["flows"] == built_in["flows"]


@root
def test_a_stream_lasts_as_long_as_its_program_and_the_host_sees_none_of_it():
    count = "sleep 0.2; cat /sys/class/net/eth0/statistics/rx_packets"
    lab = lab_of(program("count", count, at="100us"), hosts=3, traffic=[
        {"from": "h3", "to": "h1", "rate": "10Gbps", "during": "count"}])
    result, by_name, _ = run(lab)
    flow, = result["flows"]
    span_ns = by_name["count"]["end_ns"] - 100_000
    assert flow["start_ns"] == 100_000 and int(by_name["count"]["output"]) < 5
    assert flow["bytes"] == pytest.approx(span_ns * 10 / 8 * 1024 / (1024 + OVERHEAD_BYTES),
                                          rel=0.03)


@root
def test_traffic_does_not_wait_for_a_program_that_can_never_start(tmp_path):
    lab = lab_of(program("last", "true", after="next"), program("next", "true", after="bad"),
                 program("bad", "false"), hosts=3,
                 traffic=[{"from": "h3", "to": "h1", "during": "last"}])
    harness.rocelab("up", harness.write_lab(tmp_path, lab))
    harness.rocelab("traffic", "wait", timeout=60)
    workload, = ask("traffic", "list")["traffic"]
    assert (workload["state"], workload["delivered_bytes"]) == ("ended", 0)


@root
def test_a_program_is_told_the_dilation_that_it_really_had(tmp_path):
    # No machine moves 100 Gb/s in real time.
    lab = lab_of(program("nap", "sleep 0.3; echo hi"), hosts=3, dilation=1,
                 traffic=[{"from": "h3", "to": "h1", "during": "nap"}],
                 expect=["programs.nap.output == hi"])
    summary = harness.run_text(lab, engine="kernel", args=("-o", tmp_path), status=1).stdout
    nap, = json.loads((tmp_path / "result.json").read_text())["programs"]
    told = re.search(r"It ran at a dilation of ([\d.]+), not 1: multiply its rates by \1", summary)
    assert nap["wall_ns"] >= 300e6
    assert float(told[1]) == pytest.approx(nap["wall_ns"] / (nap["end_ns"] - nap["start_ns"]),
                                           rel=0.05)
    assert "line ends included; try 'contains'" in summary


@pytest.mark.parametrize("line, words", [
    ("exec h1 ping -c1 h2", "no option '-c'; put -- before the command"),
    ("run incast -engine offline", "no option '-e'; see"),
    ("run incast --json=1", "no option '--json=1'; see")])
def test_an_unknown_option_is_named_and_not_the_word_before_it(line, words):
    assert words in harness.rocelab(*line.split(), status=2).stderr


@root
def test_a_lab_that_is_up_writes_a_report_and_outlives_its_programs(tmp_path):
    lab = lab_of(program("bad", "echo oh; false"), program("long", "sleep 600"), hosts=3,
                 traffic=[{"from": "h3", "to": "h1", "rate": "1Gbps", "during": "long"}],
                 expect=["programs.bad.output contains oh"])
    harness.rocelab("up", harness.write_lab(tmp_path, lab))
    status = wait_for(lambda: [each for each in ask("status")["labs"] if each["failed_programs"]])
    assert status[0]["failed_programs"] == ["bad"]
    on("h1", "ping", "-c", "1", "-W", "60", "h2")
    summary = harness.rocelab("report", "--running", "out", cwd=tmp_path).stdout
    assert "bad on h1 FAILED" in summary and "long on h1 is running" in summary
    result = json.loads((tmp_path / "out/result.json").read_text())
    assert result["status"] == "running" and result["expectations"][0]["held"]
    recording = json.loads((tmp_path / "out/recording.json").read_text())
    assert recording["edges_ns"][-1] == pytest.approx(result["duration_ns"], abs=1)
    harness.rocelab("report", tmp_path / "out")
    os.kill(status[0]["pid"], signal.SIGKILL)
    wait_for(lambda: ask("status")["labs"][0]["state"] == "no agent")
    harness.rocelab("up", "--resume")
    wait_for(lambda: ask("traffic", "list")["traffic"][0]["state"] == "ended")


@root
def test_the_live_page_takes_no_peak_from_a_report(tmp_path, own_runtime_directory):
    lab = {"topology": {"kind": "star", "hosts": 3}, "dilation": 2000, "switch": {"ecn": "off"}}
    path = harness.write_lab(tmp_path, lab)
    harness.rocelab("up", path)
    assert "--record" in harness.rocelab("report", "--running", tmp_path / "out", status=2).stderr
    harness.rocelab("down")
    harness.rocelab("up", path, "--record")
    request(own_runtime_directory, "samples")
    request(own_runtime_directory, "traffic_start", entry="{from: h1..h2, to: h3, size: 500KB}")
    wait_for(lambda: not request(own_runtime_directory, "traffic_running")["running"])
    harness.rocelab("report", "--running", tmp_path / "out")
    recording = json.loads((tmp_path / "out/recording.json").read_text())

    def peak(samples):
        queue, = (each for each in samples["series"]["queues"]["list"] if each["port"] == "sw1-p3")
        return max(filter(None, queue["values"]["peak_bytes"]))
    assert peak(recording) == recording["totals"]["peak_queue_bytes"] > 400_000
    assert peak(request(own_runtime_directory, "samples")) == peak(recording)


def request(runtime, name, **keys):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(next(runtime.glob("*/control"))))
        connection.sendall(json.dumps({"request": name, **keys}).encode() + b"\n")
        return json.loads(connection.makefile().readline())["reply"]


def test_check_lists_every_command_in_full(tmp_path):
    path = harness.write_lab(tmp_path, lab_of(program("a", "one\ntwo\x1b[2K\r; three", "h2")))
    assert "as root" in (text := harness.rocelab("check", path).stdout)
    assert "  a, on h2:\n    one\n    two?[2K?; three\n" in text
    assert json.loads(harness.rocelab("check", path, "--json").stdout)["programs"][0]["name"] == "a"


@pytest.mark.parametrize("setting, words", [
    ("programs.0.host=h3", "h3 is builtin, and runs no programs"),
    ("programs.0.host=h1..h2", "a program runs on one host"),
    ("programs.0.run=null", "run"),
    ("programs.0.run=' '", "give a command"),
    ("programs.0.ready=''", "ready: give"),
    ("programs.1.name=server", "is named 'server' too"),
    ("programs.1.after=sever", "Did you mean 'server'?"),
    ("programs.0.after=client", "cycle: server waits for client"),
    ("programs.0.timeout=1s", "limits the wait for 'ready'"),
    ("traffic.0.during=server", "the run would never end"),
    ("traffic.0.during=nobody", "no program is named 'nobody'"),
    ("traffic.0.duration=1ms", "'duration' and 'during' are alternatives"),
    ("traffic.0.operation=read", "takes only the writes"),
    ("traffic.0.from=h2", "h2 is a linux host"),
    ("hosts.h1.memory=1GiB", "only a soft-roce one has a guest"),
    ("expect=[programs.client.output contains]", "contains")])
def test_what_cannot_work_is_refused(setting, words):
    lab = lab_of(program("server", "true", background=True),
                 program("client", "true", after="server"), hosts=3,
                 traffic=[{"from": "h3", "to": "h1", "during": "client"}])
    assert words in harness.run_text(lab, setting, status=2).stderr
