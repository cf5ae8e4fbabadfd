"""Deleted veths, full disks, kills, too little memory, and names that are meant to do harm."""
import contextlib
import errno
import json
import os
import resource
import signal
import stat
import subprocess
import time

import pytest

import harness
from harness import rocelab, wait_for, write_lab
from live import Metrics, ask, status
from real_hosts import (assert_nothing_left, background, bpf_objects_alive, bpf_objects_of,
                        namespaces, processes)

NAME = f"s{os.getpid()}"
SMALL = {"name": NAME, "topology": {"kind": "star", "hosts": 3},
         "traffic": [{"from": "h1", "to": "h2", "size": "200KB"}]}
ENDLESS = {**SMALL, "traffic": [{"from": "h1", "to": "h2", "size": "1000GB"}]}
WITH_LINUX = {**ENDLESS, "hosts": {"h3": {"kind": "linux"}}}
HOSTILE = '../../x y"\\\n\x1b[2J\x9b2J$(touch made);`touch made`%n%s{a="b"}'
PAGE_BYTES = resource.getpagesize()
root = pytest.mark.root


@pytest.fixture
def runtime(own_runtime_directory):
    return own_runtime_directory


@contextlib.contextmanager
def small_disk(directory, options):
    """A file system that already holds a file of somebody else's."""
    directory.mkdir(exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"mode=700,{options}", "small", directory],
                   check=True)
    try:
        (directory / "theirs").write_text("theirs")
        yield directory
        assert (directory / "theirs").read_text() == "theirs"
    finally:
        subprocess.run(["umount", "--lazy", directory], check=True)


def fill(directory):
    with pytest.raises(OSError) as failure:
        (directory / "filler").write_bytes(bytes(4 << 20))
    assert failure.value.errno == errno.ENOSPC


def files_in(directory):
    return sorted(str(path.relative_to(directory)) for path in directory.rglob("*")
                  if not path.is_dir())


def delete_veth(name):
    """Waits until the link has carried frames, as the lab's clock does not show in `run`."""
    ip = ["ip", "-n", f"rocelab-{NAME}"]

    def is_busy():
        shown = subprocess.run([*ip, "-s", "-j", "link", "show", "sw1-p1"], capture_output=True)
        return not shown.returncode and json.loads(shown.stdout)[0]["stats64"]["rx"]["packets"]

    wait_for(is_busy)
    # A run that fails at once ends every process in its namespace, even this one.
    assert subprocess.run([*ip, "link", "delete", name]).returncode in (0, -signal.SIGTERM)


@root
@pytest.mark.parametrize("veth", ["sw1-p2", "clock"])
def test_a_run_that_loses_a_veth_fails_and_cleans_up(tmp_path, runtime, veth):
    with background("run", write_lab(tmp_path, ENDLESS), "--json") as run:
        delete_veth(veth)
        output, errors = run.communicate(timeout=120)
    assert run.returncode == 1 and json.loads(output)["status"] == "error"
    assert ("clock" if veth == "clock" else "veth") in errors
    assert_nothing_left(runtime)


@root
def test_down_clears_up_a_lab_that_lost_a_veth(tmp_path, runtime):
    rocelab("up", write_lab(tmp_path, WITH_LINUX))
    objects = bpf_objects_of(status()["pid"])
    delete_veth("h3-host")
    delete_veth("sw1-p2")
    assert wait_for(lambda: status()["failed_veths"]) == ["h2-p1/sw1-p2"]
    assert "is gone" in (runtime / NAME / "agent.log").read_text()
    rocelab("down")
    assert_nothing_left(runtime)
    assert objects and wait_for(lambda: not objects & bpf_objects_alive())


def kill_all(runtime):
    """The command, the agent that it forks, and any `ip` of theirs."""
    while alive := processes(runtime):
        for pid in alive:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


@root
def test_down_clears_up_after_kill_9_of_up_its_agent_and_down_itself(tmp_path, runtime):
    path = write_lab(tmp_path, WITH_LINUX)
    # Each of these appears at a later stage than the one before.
    for sign in ("", "fabric-namespace", f"namespaces/rocelab-{NAME}-h3", "bpf", "journal"):
        with background("up", path):
            while not (runtime / NAME / sign).exists():
                time.sleep(0.001)
            kill_all(runtime)
        with background("down") as down:
            while down.poll() is None and len(namespaces(runtime)) == 2:
                time.sleep(0.001)
        rocelab("down")
        assert_nothing_left(runtime)


@root
@pytest.mark.parametrize("option, name", [("-o", "out"), ("--pcap", "run.pcapng")])
def test_results_that_do_not_fit_the_disk_are_absent(tmp_path, runtime, option, name):
    with small_disk(tmp_path / "disk", "size=128k") as disk:
        done = harness.run_text(SMALL, engine="kernel", args=(option, disk / name), status=1)
        assert "No space left" in done.stderr and "fabric time" in done.stdout
        assert files_in(disk) == ["theirs"]
    assert_nothing_left(runtime)


@root
def test_a_sweep_that_fills_the_disk_keeps_whole_runs_and_resumes(tmp_path):
    sweep = ("sweep", write_lab(tmp_path, SMALL), "--seeds", 4, "--json")
    with small_disk(tmp_path / "disk", f"size={4 * PAGE_BYTES}") as disk:
        assert "No space left" in rocelab(*sweep, "-o", disk / "out", status=1).stderr
        kept = files_in(disk / "out")
        assert 1 < len(kept) < 5
        assert all(json.loads((disk / "out" / name).read_text()) for name in kept)
        subprocess.run(["mount", "-o", "remount,size=4m", disk], check=True)
        resumed = json.loads(rocelab(*sweep, "-o", disk / "out").stdout)
    assert resumed["points"] == json.loads(rocelab(*sweep).stdout)["points"]


@root
def test_up_leaves_nothing_wherever_the_runtime_directory_fills(tmp_path, runtime):
    path = write_lab(tmp_path, SMALL)
    sizes = [f"size={pages * PAGE_BYTES}" for pages in range(1, 5)]
    for limit in [*sizes, *(f"nr_inodes={count}" for count in range(2, 13))]:
        with small_disk(runtime, limit):
            done = rocelab("up", path, status=None)
            if not done.returncode:
                rocelab("down")
            assert done.returncode == 0 or "No space left" in done.stderr, limit
            assert os.listdir(runtime) == ["theirs"] and not namespaces(runtime), limit
    wait_for(lambda: not processes(runtime))
    assert_nothing_left(runtime)


@root
def test_a_lab_goes_on_and_comes_down_on_a_full_disk(tmp_path, runtime):
    with small_disk(runtime, "size=1m"):
        rocelab("up", write_lab(tmp_path, SMALL))
        fill(runtime)
        rocelab("traffic", "start", "{name: many, from: h1, to: h2, size: 1KB, repeat: 500}")
        assert ask("traffic", "wait", "many")["traffic"][0]["finished"] == 500
        assert not (runtime / NAME / "journal").exists()
        rocelab("down")
        assert sorted(os.listdir(runtime)) == ["filler", "theirs"] and not namespaces(runtime)
    assert_nothing_left(runtime)


def assert_plain(text):
    assert all(line.isprintable() for line in text.split("\n"))


def test_names_cannot_drive_the_terminal(tmp_path):
    lab = {**SMALL, "name": HOSTILE,
           "traffic": [{**SMALL["traffic"][0], "name": HOSTILE},
                       {"collective": "all-reduce", "size": "3KB", "name": HOSTILE + "2"}]}
    path = write_lab(tmp_path, lab)
    for command in (("run", "--engine", "offline"), ("check",), ("sweep", "--seeds", 1)):
        done = rocelab(*command, path, cwd=tmp_path)
        assert_plain(done.stdout + done.stderr)
        assert '../../x y"\\??[2J' in done.stdout
    assert_plain(rocelab("check", tmp_path / HOSTILE, status=2).stderr)
    assert harness.run(path)["name"] == HOSTILE and files_in(tmp_path) == ["lab.yaml"]


def test_json_may_escape_any_character(tmp_path):
    name = "\U0001f469 \ud7a3 \\ud83d\\ude00 \U0010fffdabc"
    assert harness.run(write_lab(tmp_path, json.dumps({**SMALL, "name": name})))["name"] == name


@root
def test_a_name_stays_text_in_paths_namespaces_and_metrics(tmp_path, runtime):
    rocelab("up", write_lab(tmp_path, {**SMALL, "name": HOSTILE}), cwd=tmp_path)
    (name,) = os.listdir(runtime)
    assert name.startswith("_._.._x_y_") and namespaces(runtime) == [f"rocelab-{name}"]
    entry = json.dumps({**SMALL["traffic"][0], "name": HOSTILE})
    assert_plain(rocelab("traffic", "start", entry, "--lab", HOSTILE).stdout)
    assert_plain(rocelab("traffic", "wait").stdout + rocelab("show", "config").stdout)
    text = Metrics().text
    assert f'"{name}"' in text
    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
    rocelab("down", HOSTILE)
    assert files_in(tmp_path) == ["lab.yaml"]
    assert_nothing_left(runtime)


@root
def test_another_user_can_reach_nothing_of_a_lab(tmp_path, runtime):
    runtime.chmod(0o755)
    rocelab("up", write_lab(tmp_path, WITH_LINUX), umask=0)
    paths = [*(runtime / NAME).rglob("*"), f"/run/netns/rocelab-{NAME}"]
    assert any(path.is_socket() for path in paths[:-1])
    script = 'for path; do if test -r "$path" || test -w "$path"; then echo "$path"; fi; done'
    reached = subprocess.check_output(["sh", "-c", script, "-", runtime, runtime / NAME, *paths],
                                      user=65534, group=65534, extra_groups=[], cwd="/", text=True)
    assert reached.split() == [str(runtime)]


@root
@pytest.mark.parametrize("through_link", [False, True])
def test_a_runtime_directory_that_another_user_made_is_refused(tmp_path, runtime, through_link):
    planted = tmp_path / "planted"
    planted.symlink_to(runtime) if through_link else planted.mkdir(0o700)
    os.lchown(planted, 65534, 65534)
    done = rocelab("up", write_lab(tmp_path, SMALL), status=1,
                   env={**os.environ, "ROCELAB_RUNTIME_DIR": str(planted)})
    assert "other users could change" in done.stderr and not os.listdir(planted)


def test_results_are_not_written_through_planted_links(tmp_path):
    """The pipe stands for a disk's device, which a link in a shared directory could name."""
    out = tmp_path / "out"
    out.mkdir()
    os.mkfifo(tmp_path / "device")
    (tmp_path / "theirs").write_text("theirs")
    (out / "result.json").symlink_to(tmp_path / "device")
    (out / "flows.csv").symlink_to(tmp_path / "theirs")
    with open(os.open(tmp_path / "device", os.O_RDONLY | os.O_NONBLOCK), "rb") as device:
        harness.run_text(SMALL, args=("-o", out), umask=0)
        assert not device.read()
    assert (tmp_path / "theirs").read_text() == "theirs"
    assert {path.lstat().st_mode for path in out.iterdir()} == {stat.S_IFREG | 0o644}


def test_flow_records_are_kept_in_a_private_file_with_no_name(tmp_path):
    lab = {**SMALL, "traffic": [{"from": "h1", "to": "h2", "size": "1B", "repeat": 1000000}]}
    (tmp_path / "temp").mkdir()

    def spool():
        for fd in os.scandir(f"/proc/{run.pid}/fd"):
            with contextlib.suppress(OSError):
                if os.readlink(fd).startswith(f"{tmp_path}/temp/") and not os.stat(fd).st_nlink:
                    return os.stat(fd)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TMPDIR", str(tmp_path / "temp"))
        with background("run", write_lab(tmp_path, lab), "--engine", "offline", "--json") as run:
            assert stat.S_IMODE(wait_for(spool).st_mode) == 0o600
    assert not os.listdir(tmp_path / "temp")


@root
@pytest.mark.parametrize("command, free_mb", [
    (("up",), 10), (("run", "-o", "out", "--pcap", "out/run.pcapng"), 10),
    (("run", "--engine", "offline"), 10),
    (("run",), 900)])  # room for the maps, but not for 64 pages on each of 2592 veths
def test_a_lab_too_large_for_its_cgroup_is_refused_before_it_is_made(tmp_path, runtime, command,
                                                                     free_mb):
    """In a mount namespace of its own, the command is shown a group with so much left."""
    script = ("mount -t tmpfs mock /sys/fs/cgroup && (cd /sys/fs/cgroup && "
              f"echo {free_mb + 90}000000 >memory.max && echo 95000000 >memory.current && "
              'printf "active_file 2000000\\ninactive_file 3000000\\n" >memory.stat) && exec "$@"')
    path = write_lab(tmp_path, {"topology": {"kind": "fat-tree", "k": 12}})
    done = subprocess.run(["unshare", "--mount", "sh", "-c", script, "-", harness.BINARY, *command,
                           path], capture_output=True, text=True, cwd=tmp_path, timeout=120)
    assert done.returncode == 2 and f"has {free_mb} MB free" in done.stderr, done.stderr
    assert os.listdir(tmp_path) == ["lab.yaml"]
    assert_nothing_left(runtime)


@root
@pytest.mark.parametrize("engine", ["offline", "kernel"])
def test_a_lab_too_large_for_its_address_space_leaves_nothing(runtime, engine):
    lab = {"topology": {"kind": "star", "hosts": 128},
           "traffic": [{"pattern": "all-to-all", "size": "1KB", "qps": 16}]}
    done = harness.run_text(lab, engine=engine, status=None, preexec_fn=lambda: resource.setrlimit(
        resource.RLIMIT_AS, (100 << 20, 100 << 20)))
    assert done.returncode in (1, 2) and "memory" in done.stderr, done.stderr
    assert_nothing_left(runtime)


def test_a_run_that_cannot_keep_its_flow_records_reports_those_that_it_has(tmp_path):
    lab = {"topology": {"kind": "star", "hosts": 2},
           "traffic": [{"from": "h1", "to": "h2", "size": "1B", "repeat": 9000}]}
    result = harness.run(lab, status=1, env={**os.environ, "TMPDIR": str(tmp_path / "absent")})
    assert result["traffic"][0]["start_ns"] == 0
    assert result["traffic"][0]["flows"] == result["traffic"][0]["finished"] == 8192
