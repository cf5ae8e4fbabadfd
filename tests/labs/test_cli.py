"""`run` as a user meets it: its summary, its exit statuses, Ctrl-C, and repeatable results."""
import json
import os
import pathlib
import re
import shutil
import signal
import subprocess
import tempfile
import time

import pytest

import harness
from arithmetic import flow, star

CONGESTED = star(5, flow("h1..h4", "h5", "1MB"), link={"loss": "0.01%"},
                 switch={"buffer": {"static": "60KB"}, "ecn": {"kmin": "50KB", "kmax": "300KB"}})
ENGINES = ["offline", pytest.param("kernel", marks=pytest.mark.root)]


def test_the_summary_says_how_near_pfc_came():
    lab = star(3, flow("h1..h2", "h3", "1MB"),
               switch={"ecn": "off", "buffer": {"cell": "1B", "static": "2MB", "reserved": "0"}})
    summary = harness.run_text(lab).stdout
    # Half of each sender's 1.06 MB of frames is still queued when it ends.
    assert "never fired; it came nearest at sw1-p" in summary
    assert "(27%)" in summary
    assert "2 of 2 flows finished" in summary and "Fairness    1.000" in summary


def test_the_saved_result_is_the_printed_one(tmp_path):
    printed = harness.run(CONGESTED, args=("-o", tmp_path / "out"))
    assert json.loads((tmp_path / "out/result.json").read_text()) == printed


def test_a_run_cut_short_by_its_duration_succeeds_with_unfinished_flows():
    result = harness.run(CONGESTED, "duration=50us")
    assert (result["status"], result["duration_ns"]) == ("duration", 50_000)
    assert {(entry["status"], entry["fct_ns"]) for entry in result["flows"]} == {
        ("unfinished", None)}


def test_failed_flows_exit_with_1_and_are_named():
    done = harness.run_text(CONGESTED, "links.h1.state=down", status=1)
    assert "failed: retry_exceeded" in done.stdout and "3 of 4 flows finished" in done.stdout


def test_frames_that_nothing_will_release_end_the_run_with_1():
    lab = star(2, flow("h1", "h2", "50MB", transport="udp"), switch={"transmit": "off"})
    assert harness.run(lab, status=1)["status"] == "stalled"


@pytest.mark.parametrize("text, words", [
    ("topology: {kind: star, hosts: 2}\nswitch:\n  ecn: {kmim: 1KB}\n", ["lab.yaml:3", "kmin"]),
    ("topology: {kind: star, hosts: 2}\nlink: {speed: 100}\n", ["lab.yaml:2", "unit"]),
    ("topology: {kind: star, hosts: 4}\nswitch: {buffer: {size: 1MiB, headroom: 512KiB}}\n",
     ["headroom 2.1 MB", "buffer.size is 1.05 MB"]),
    ("topology: {kind: star, hosts: 2}\nhosts: {h1: {kind: linux}}\n", ["kernel engine"]),
])
def test_bad_input_exits_with_2_and_prints_no_result(text, words):
    done = harness.run_text(text, status=2)
    assert done.stdout == ""
    assert all(word in done.stderr for word in words), done.stderr


def test_bad_arguments_exit_with_2(tmp_path):
    assert "no engine 'ns3'" in harness.run_text(CONGESTED, engine="ns3", status=2).stderr
    assert "absent.yaml" in harness.rocelab("run", tmp_path / "absent.yaml", status=2).stderr


def test_without_root_the_advice_given_works():
    nobody = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        lab = harness.write_lab(directory, CONGESTED)
        options = {"executable": shutil.copy(harness.BINARY, directory), **nobody}
        advice = harness.rocelab("run", lab, status=1, **options).stderr
        assert "sudo" in advice and "--engine offline" in advice
        harness.rocelab("run", lab, "--engine", "offline", **options)


def bytes_written(process):
    return int(re.search(r"wchar: (\d+)", pathlib.Path(f"/proc/{process.pid}/io").read_text())[1])


@pytest.mark.parametrize("engine", ENGINES)
def test_ctrl_c_keeps_the_results_so_far_and_cleans_up(engine, tmp_path, own_runtime_directory):
    name = f"interrupted-{os.getpid()}"
    lab = harness.write_lab(tmp_path, star(3, flow("h1..h2", "h3", "1000GB"), name=name,
                                           dilation=1000))
    command = [harness.BINARY, "run", lab, "--engine", engine, "--json", "-o", tmp_path / "out",
               "--pcap", tmp_path / "frames.pcapng"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            deadline = time.monotonic() + 60
            while bytes_written(process) < 500_000:
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.01)
            process.send_signal(signal.SIGINT)
            result = json.loads(process.communicate(timeout=60)[0])
        finally:
            process.kill()
    assert (process.returncode, result["status"]) == (1, "interrupted")
    assert all(entry["delivered_bytes"] > 0 and entry["fct_ns"] is None
               for entry in result["flows"])
    assert json.loads((tmp_path / "out/result.json").read_text()) == result
    assert len(harness.tshark(tmp_path / "frames.pcapng", ["frame.len"])) == (
        result["totals"]["frame_hops"])
    assert not [path for path in own_runtime_directory.iterdir() if path.is_dir()]
    assert not list(pathlib.Path("/run/netns").glob(f"*{name}*"))


def test_the_seed_alone_decides_the_result():
    first = harness.repeatable(harness.run(CONGESTED))
    assert harness.repeatable(harness.run(CONGESTED)) == first
    assert harness.repeatable(harness.run(CONGESTED, "dilation=2")) == first
    assert harness.run(CONGESTED, "seed=2")["flows"] != first["flows"]


@pytest.mark.parametrize("engine", ENGINES)
def test_an_overloaded_machine_gives_the_same_result(engine):
    """The run shares one CPU with two programs that never sleep."""
    def on_one_cpu():
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    idle = harness.run(CONGESTED)
    hogs = [subprocess.Popen(["timeout", "20", "sha256sum", "/dev/zero"], preexec_fn=on_one_cpu)
            for _ in range(2)]
    try:
        loaded = harness.run(CONGESTED, engine=engine, preexec_fn=on_one_cpu)
    finally:
        for hog in hogs:
            hog.terminate()
            hog.wait()
    assert harness.repeatable(loaded) == harness.repeatable(idle)


@pytest.mark.root
def test_the_engines_agree_on_the_reference_incast():
    lab = harness.shared("labs/incast.yaml")
    kernel = harness.run(lab, engine="kernel")
    assert kernel["run"]["engine"] == "kernel"
    assert harness.repeatable(kernel) == harness.repeatable(harness.run(lab))
