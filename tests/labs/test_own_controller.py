"""A congestion controller in the user's own C file, on both engines."""
import csv
import json
import os
import shutil
import signal

import pytest
import yaml

import harness
import live
from harness import rocelab

ENGINES = ["offline", pytest.param("kernel", marks=pytest.mark.root)]
INCAST = {"name": "own", "topology": {"kind": "star", "hosts": 4},
          "switch": {"ecn": {"kmin": "20KB", "kmax": "100KB"}},
          "nic": {"congestion_control": "mine.c"},
          "traffic": [{"from": "h1..h3", "to": "h4", "size": "1MB"}]}
# A flow sends at the rate that it is given, so its time is arithmetic.
FIXED = """#include <rocelab/controller.h>
struct parameters {
    PARAMETER(speed, rate, "10Gbps", "1Gbps..100Gbps"); // PARAMETER(not_one)
    PARAMETER(part, share, "100%");
};
struct state { u64 seen[4]; };
static const u64 table[] = { 1, 1, 1, 1 };
u64 speed(const struct parameters *p) { return cc_scale(p->speed, p->part); }
void start(struct cc_flow *flow, struct state *state, const struct parameters *p)
{
    flow->rate_bps = speed(p) * table[flow->sent_packets & 3];
}
CONTROLLER = { .start = start };
"""
RATE_LINE = "flow->rate_bps = speed(p) * table[flow->sent_packets & 3];"
# It reads every signal, and sets a window.
GREEDY = """#include <rocelab/controller.h>
struct parameters {};
struct state {};
static void on_ack(struct cc_flow *flow, struct state *state, const struct parameters *p,
                   const struct cc_ack *ack)
{
    bool queued = ack->hop_count == 1 && ack->hops[0].queue_ns > 1000;
    bool all_agree = queued && ack->ecn_echo && ack->rtt_ps > flow->base_rtt_ps + 1000000;

    if (all_agree)
        flow->window_bytes = 2 * flow->mtu_bytes;
}
CONTROLLER = { .on_ack = on_ack };
"""


def lab_with(directory, source, **keys):
    (directory / "mine.c").write_text(source)
    return harness.write_lab(directory, {**INCAST, **keys})


@pytest.fixture
def starter(tmp_path):
    rocelab("init", "--controller", tmp_path / "mine.c")
    return harness.write_lab(tmp_path, INCAST)


@pytest.fixture
def no_compiler(tmp_path):
    """An environment whose clang only notes that it was run."""
    clang = tmp_path / "bin/clang"
    clang.parent.mkdir()
    clang.write_text(f"#!/bin/sh\ntouch {tmp_path}/compiled\nexit 1\n")
    clang.chmod(0o755)
    return {**os.environ, "PATH": f"{clang.parent}:{os.environ['PATH']}"}


def rates_gbps(result):
    """On the wire, where 1024 B of payload take 1106."""
    return [8 * flow["bytes"] * 1106 / 1024 / flow["fct_ns"] for flow in result["flows"]]


def test_the_starter_holds_a_queue_down(starter):
    controlled, free = harness.run(starter), harness.run(starter, "nic.congestion_control=none")
    assert controlled["totals"]["peak_queue_bytes"] < free["totals"]["peak_queue_bytes"] / 2
    assert len(starter.with_name("mine.c").read_text().splitlines()) <= 55
    assert "exists already" in rocelab("init", "--controller", starter.with_name("mine.c"),
                                       status=2).stderr


@pytest.mark.root
def test_an_edit_changes_both_engines_alike(starter):
    def on_both():
        offline = harness.repeatable(harness.run(starter))
        assert harness.repeatable(harness.run(starter, engine="kernel")) == offline
        return max(flow["fct_ns"] for flow in offline["flows"])

    source, before_ns = starter.with_name("mine.c"), on_both()
    source.write_text(source.read_text().replace("+= parameters->step", "+= 0"))
    assert on_both() > before_ns


@pytest.mark.parametrize("engine", ENGINES)
def test_files_and_parameters_differ_by_host(tmp_path, engine):
    (tmp_path / "other.c").write_text(FIXED.replace("speed(p) *", "speed(p) * 2 *"))
    lab = lab_with(tmp_path, FIXED, hosts={"h2": {"nic": {"parameters": {"part": "25%"}}},
                                           "h3": {"nic": {"congestion_control": "other.c"}}})
    result = harness.run(lab, "nic.parameters.speed=8Gbps", engine=engine)
    assert rates_gbps(result) == pytest.approx([8, 2, 16], rel=0.01)


@pytest.mark.parametrize("engine", ENGINES)
def test_naming_a_signal_brings_it(tmp_path, engine):
    # Two packets in a round trip of over 4 us are less than 5 Gb/s.
    lab = lab_with(tmp_path, GREEDY)
    assert max(rates_gbps(harness.run(lab, "traffic.0.size=2MB", engine=engine))) < 6


@pytest.mark.parametrize("old, new, message", [
    (RATE_LINE, "flow->rate = 1;", "mine.c:11:11: error: no member named 'rate'"),
    (RATE_LINE, "flow->rate_bps = flow->max_bps * 0.9;", "mine.c:11: a controller has no float"),
    (RATE_LINE, 'printf("hello");', "mine.c:11:5: error:"),
    (RATE_LINE, "static u64 n; flow->rate_bps = ++n;", "mine.c:11: 'n' is a global variable"),
    (RATE_LINE, "{", "Is a } or a ; missing?"),
    ("seen[4]", "seen[17]", "128 bytes of state"),
    ('"100%");', '"100%"); u64 more;', "struct parameters holds each PARAMETER"),
    ('"10Gbps"', '"10"', "mine.c:3: speed: "),
    ("share", "float", "mine.c:4: the kind 'float' is none of"),
    ("CONTROLLER", "// CONTROLLER", "mine.c:1: there is no 'CONTROLLER"),
    (RATE_LINE, "flow->rate_bps = p->speed / state->seen[0];",
     "mine.c:11: the controller divided by zero"),
    (RATE_LINE, "state->seen[flow->mtu_bytes] = 1;", "mine.c:11: the controller used an index"),
    (RATE_LINE, "while (flow->now_ps < 5) flow->rate_bps++;", "does not end"),
])
def test_a_broken_controller_is_refused_at_its_line(tmp_path, old, new, message):
    assert old in FIXED
    done = harness.run_text(lab_with(tmp_path, FIXED.replace(old, new)), status=None, timeout=60)
    assert done.returncode in (1, 2) and message in done.stderr, done.stderr


@pytest.mark.root
@pytest.mark.parametrize("line, message", [
    ("flow->rate = 1;", "mine.c:11:11: error: no member named 'rate'"),
    ("state->seen[flow->mtu_bytes] = 1;", "mine.c:11: the kernel's verifier refuses"),
])
def test_the_kernel_engine_refuses_it_too(tmp_path, line, message):
    lab = lab_with(tmp_path, FIXED.replace(RATE_LINE, line))
    assert message in harness.run_text(lab, engine="kernel", status=2).stderr


@pytest.mark.parametrize("setting, message", [
    ("nic.parameters.sped=1Gbps", "unknown parameter 'sped'; did you mean 'speed'?"),
    ("nic.parameters.speed=5us", "nic.parameters.speed: "),
    ("nic.congestion_control=absent.c", "absent.c: No such file"),
])
def test_a_wrong_setting_is_refused(tmp_path, setting, message):
    assert message in harness.run_text(lab_with(tmp_path, FIXED), setting, status=2).stderr


def test_a_file_from_windows_is_the_same_controller(tmp_path):
    lab = lab_with(tmp_path, FIXED)
    (tmp_path / "mine.c").write_bytes(FIXED.replace("\n", "\r\n").encode("utf-16"))
    assert rates_gbps(harness.run(lab)) == pytest.approx([10] * 3, rel=0.01)


def test_what_only_reads_a_lab_compiles_nothing(starter, no_compiler):
    out, compiled = starter.with_name("out"), starter.with_name("compiled")
    harness.run_text(starter, args=("-o", out))
    rocelab("check", starter, env=no_compiler, status=0)
    rocelab("export", "sonic", starter, env=no_compiler)
    rocelab("report", out, "-o", out / "again.html", env=no_compiler)
    harness.run(out / "lab.yaml", "nic.congestion_control=dcqcn", env=no_compiler)
    assert not compiled.exists()
    harness.run_text(starter, env=no_compiler, status=1)
    assert compiled.exists()


def test_a_saved_lab_holds_the_source_and_says_when_the_file_differs(tmp_path):
    harness.run_text(lab_with(tmp_path, FIXED), args=("-o", tmp_path / "out"))
    saved = tmp_path / "saved.yaml"
    shutil.copy(tmp_path / "out/lab.yaml", saved)
    (tmp_path / "mine.c").write_text(FIXED.replace("10Gbps", "20Gbps"))
    done = harness.run_text(saved, args=("--json",))
    assert "copy of mine.c differs from the file" in done.stderr
    assert rates_gbps(json.loads(done.stdout))[0] == pytest.approx(10, rel=0.01)
    assert rates_gbps(harness.run(saved, "controllers=null"))[0] == pytest.approx(20, rel=0.02)


def test_sweep_and_tune_vary_the_parameters(tmp_path):
    lab = lab_with(tmp_path, FIXED, traffic=[{"from": "h1", "to": "h2", "size": "1MB"}])
    table = rocelab("sweep", lab, "--vary", "nic.parameters.speed=5Gbps,10Gbps", "--csv").stdout
    slow, fast = (float(line["fct_mean_ns"]) for line in csv.DictReader(table.splitlines()))
    assert slow / fast == pytest.approx(2, rel=0.01)
    tuned = json.loads(rocelab("tune", lab, "--keep", "switch", "--budget", "40", "--json").stdout)
    (setting,) = tuned["settings"]
    assert (setting["key"], setting["before"]) == ("nic.parameters.speed", "10Gbps")
    assert float(setting["after"].removesuffix("Gbps")) > 15


@pytest.mark.root
def test_a_resumed_lab_needs_no_file_and_takes_parameters_but_no_code(tmp_path):
    (tmp_path / "mine.c").write_text(FIXED.replace(".start = start",
                                                   ".start = start, .on_change = start"))
    (tmp_path / "other.c").write_text(FIXED)
    live.up(tmp_path, {**INCAST, "dilation": 1000,
                       "traffic": [{"from": "h1", "to": "h2", "duration": "1h"}]})
    os.kill(live.status()["pid"], signal.SIGKILL)
    (tmp_path / "mine.c").unlink()
    harness.wait_for(lambda: not rocelab("up", "--resume", status=None).returncode, 30)
    rocelab("set", "nic.parameters.part=10%")
    for change in ["nic.congestion_control=other.c", f"nic.congestion_control={tmp_path}/other.c",
                   "controllers={mine.c: x}"]:
        rocelab("set", change, status=2)
    live.let_pass(10_000)
    (qp,) = live.ask("show", "nic")["qps"]
    assert (qp["controller"], qp["rate_bps"]) == ("mine.c", pytest.approx(1e9, rel=1e-6))
    config = rocelab("show", "config").stdout
    assert yaml.safe_load(config)["hosts"]["h1"]["nic"]["parameters"] == {"speed": "10Gbps",
                                                                          "part": "10%"}
    assert rocelab("check", "/dev/stdin", input=config)
    rocelab("down")


@pytest.mark.parametrize("controller, lacking", [
    ("dctcp", "ACKs that echo ECN marks"), ("nscc", "ACKs that echo ECN marks"),
    ("hpcc", "telemetry in the frames"), ("mine.c", "telemetry in the frames")])
def test_a_real_host_refuses_signals_that_it_lacks(tmp_path, controller, lacking):
    lab = lab_with(tmp_path, GREEDY, hosts={"h2": {"kind": "soft-roce"}})
    done = rocelab("check", lab, "--set", f"nic.congestion_control={controller}", status=2)
    assert f"{controller} needs {lacking}, which h2 cannot give" in done.stderr
