"""Runs the course as a student would: each page's commands, and each claim with its cause gone."""
import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import time

import pytest

import harness

COURSE = harness.ROOT / "netns-lab"
PAGES = sorted(path.parent.name for path in COURSE.glob("[0-9]*/README.md"))
NOBODY = 65534
CONSOLE_BLOCK = r"```console\n([^`]*?) *```"

ECN = "switch.ecn={kmin: 50KB, kmax: 200KB}"
ECMP = "switch.load_balancing.mode=ecmp"
SPRAY = "switch.load_balancing.mode=spray; nic.reordering=tolerate"
PFC = "switch.pfc=on; switch.trim=off"
STORE = "switch.forwarding=store-and-forward"
SMALL_PFC = "switch.credits=off; switch.buffer={static: 32KiB, headroom: 32KiB}"
FIRST_PACKET = ["mtu=2048", "switch.pfc=off", "traffic.0.ect=off"]

# For each claim of each lab, in order: the settings that take away what it teaches.
SWITCHED_OFF = {
    "01-first-packet/builtin": FIRST_PACKET,
    "02-go-back-n": ["switch.pfc=on"] * 3,
    "02-go-back-n/one-flow": ["nic.reordering=tolerate", "links.h2.loss=0"],
    "03-headroom": ["switch.pfc=off", "nic.pfc.response_time=0", "switch.buffer.headroom=0"],
    "04-victim": ["switch.pfc=off"] * 3,
    "04-victim/parking-lot": [ECN] * 2,
    "05-dcqcn": ["switch.ecn=off", "nic.dcqcn=off", "switch.ecn=off", "nic.dcqcn=off",
                 "nic.dcqcn.rpg_time_reset=1s; nic.dcqcn.rpg_byte_reset=0"],
    "06-microburst": ["traffic.0.every=6us", "traffic.0.rate=12Gbps",
                      "switch.buffer.lossy.static=2MB"],
    "07-beside-tcp": ["switch.priorities=null", "traffic.0.dscp=0", "traffic.0.dscp=0",
                      "traffic.1.dscp=26"],
    "08-deadlock": ["routes=null", "switch.pfc=off", "switch.pfc=off"],
    "08-deadlock/storm": ["events=null", "events=null", "switch.watchdog.detection=1ms"],
    "09-ecmp": [SPRAY] * 2,
    "09-ecmp/flowlet": [ECMP] * 2,
    "09-ecmp/spray": [ECMP, ECMP, "nic.reordering=go-back-n"],
    "10-rail": ["topology={kind: leaf-spine, leaves: 4, spines: 4, hosts_per_leaf: 4}"] * 3,
    "10-rail/plain": ["topology={kind: rail, servers: 4, gpus_per_server: 4, spines: 4}"] * 3,
    "11-latency": [STORE, "mtu=1024"],
    "11-latency/corrupt": [STORE] * 2,
    "12-credits": [ECMP, ECMP, "switch.credits=off"],
    "12-credits/incast-infiniband": ["switch.latency=100ns", "fabric=ethernet", "traffic.2.sl=1"],
    "12-credits/incast-roce": ["switch.latency=100ns", "switch.ecn=off", "switch.ecn=off"],
    "12-credits/step-infiniband": ["fabric=ethernet"] * 2,
    "12-credits/step-roce": [SPRAY] * 2,
    "12-credits/long-cable": [SMALL_PFC] * 2,
    "12-credits/roce": [SPRAY] * 3,
    "17-nvme/builtin": ["traffic.1=null", "switch.ecn=off; switch.pfc=off", "switch.ecn=off"],
    "13-training": ["link.speed=25Gbps", "traffic.0.parallel.overlap=off",
                    "traffic.0.parallel.placement=data-tensor-pipeline"],
    "14-controller": ["nic.congestion_control=none"] * 2 + ["nic.congestion_control=timely"],
    "15-trimming": [f"{PFC}; switch.buffer.static=100KB", "switch.trim=off", PFC],
    "15-trimming/pfc": ["switch.pfc=off", "link.speed=50Gbps",
                        "switch.pfc=off; switch.buffer.lossy.static=100KB"],
    "16-bgp/computed": ["routing.delay=0", "nic.timeout=67ms"],
}
WITH_REAL_HOSTS = {"01-first-packet", "07-beside-tcp/tcp", "16-bgp", "17-nvme"}


@pytest.fixture(scope="module")
def student():
    """Runs a command without root, in a directory that holds nothing but the program."""
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        program = shutil.copy(harness.BINARY, directory)
        os.chmod(program, 0o755)
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
        if user:
            os.chown(directory, NOBODY, NOBODY)

        def run(*args, **options):
            return harness.rocelab(*args, executable=program, cwd=directory, **user, **options)
        run.directory = directory
        yield run


def transcript(lesson):
    """Each command of a page, as words, with the lines that the page says it prints."""
    page = (COURSE / lesson / "README.md").read_text()
    blocks = "".join(re.findall(CONSOLE_BLOCK, page)).replace("\\\n", "")
    steps = [step.strip().splitlines() for step in re.split(r"^ *\$ ", blocks, flags=re.M)[1:]]
    return [(shlex.split(command), lines) for command, *lines in steps]


def assert_prints(output, lines):
    """Runs repeat exactly, so only the spacing of a quoted line may differ."""
    assert lines
    rest = (printed.split() for printed in output.splitlines())
    for line in lines:
        assert line.split() in rest, f"{line}\nis not in\n{output}"


def claims(run, lab, settings, *args, **options):
    changes = [word for setting in settings.split("; ") if setting for word in ("--set", setting)]
    return json.loads(run("run", lab, "--json", *changes, *args, **options).stdout)["expectations"]


def test_every_lesson_is_indexed_and_every_lab_is_tested():
    labs = {str(path.relative_to(COURSE).with_suffix("")).removesuffix("/lab")
            for path in COURSE.glob("[0-9]*/*.yaml")}
    assert labs == set(SWITCHED_OFF) | WITH_REAL_HOSTS
    index = (COURSE / "README.md").read_text()
    assert len(PAGES) >= 14 and re.findall(r"\((\d[^/]*)/README.md\)", index) == PAGES
    for page in COURSE.glob("**/README.md"):
        for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page} links to {target}"


@pytest.mark.parametrize("lesson", PAGES)
def test_page_quotes_what_its_commands_print(student, lesson):
    steps = [step for step in transcript(lesson) if step[0][0] in ("rocelab", "sed")]
    assert steps
    for words, lines in steps:
        if words[0] == "sed":
            subprocess.run(words, cwd=student.directory, check=True)
        elif words[1] == "init":
            student(*words[1:])
        else:
            faulty = words[1] == "check" and lines[0].strip().startswith("error:")
            assert_prints(student(*words[1:], status=int(faulty)).stdout, lines)


@pytest.mark.parametrize("lines", [["time 703 us"], ["time 702 ms"], ["drops 0", "time 702 us"]])
def test_a_quotation_that_differs_is_refused(lines):
    with pytest.raises(AssertionError, match="is not in"):
        assert_prints("time  702 us\ndrops  0\n", lines)


@pytest.mark.parametrize("lab", SWITCHED_OFF)
def test_each_claim_holds_and_fails_without_its_mechanism(student, lab):
    offline = ("--engine", "offline")
    held = [claim["held"] for claim in claims(student, lab, "", *offline)]
    assert held == [True] * len(SWITCHED_OFF[lab])
    without = {settings: claims(student, lab, settings, *offline, status=1)
               for settings in set(SWITCHED_OFF[lab])}
    for index, settings in enumerate(SWITCHED_OFF[lab]):
        assert not without[settings][index]["held"], (settings, without[settings][index])


@pytest.mark.root
@pytest.mark.parametrize("lab", ["03-headroom", "08-deadlock", "11-latency/corrupt"])
def test_the_kernel_engine_measures_the_same(lab):
    assert claims(harness.rocelab, lab, "") == claims(harness.rocelab, lab, "", "--engine=offline")


def test_findings_name_the_root_and_the_victim_unprompted():
    lab = COURSE / "04-victim/lab.yaml"
    found = harness.run(lab, "expect=null", "name=a", "traffic.0.name=b", "traffic.1.name=c")
    assert [f["port"] for f in found["findings"] if f["kind"] == "root_congestion"] == ["right-p6"]
    assert [(f["from"], f["to"]) for f in found["findings"] if f["kind"] == "victim"] == [
        ("h2", "h7")]


def test_a_watchdog_that_forwards_ends_the_deadlock():
    result = harness.run(COURSE / "08-deadlock/lab.yaml", "expect=null",
                         "switch.watchdog={detection: 1ms, action: forward}")
    assert result["status"] == "finished" and result["deadlock"]["broken_by_watchdog"]


@pytest.mark.parametrize("seed", range(1, 7))
def test_a_flowlet_takes_the_uplink_that_is_idle_now(seed):
    result = harness.run("""
        topology: {kind: leaf-spine, leaves: 2, spines: 2, hosts_per_leaf: 3}
        switch: {load_balancing: {mode: flowlet}}
        traffic:
          - {from: h1, to: h4, duration: 850us}
          - {from: h2, to: h5, duration: 1200us, start: 40us}
          - {from: h3, to: h6, size: 1MB, start: 1ms}
        """, f"seed={seed}")
    assert result["flows"][2]["slowdown"] < 1.01


@pytest.mark.root
@pytest.mark.alone
def test_first_packet_on_soft_roce(tmp_path):
    (run, claimed), (tshark, packets) = transcript("01-first-packet")[:2]
    assert_prints(harness.rocelab(*run[2:], cwd=tmp_path).stdout, claimed)
    decoded = subprocess.run(tshark, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert decoded.stdout.split() == " ".join(packets).split() * 5


@pytest.mark.root
@pytest.mark.alone
def test_first_packet_claims_fail_on_soft_roce_without_their_mechanisms():
    found = claims(harness.rocelab, "01-first-packet", "; ".join(FIRST_PACKET), status=1)
    assert [(claim["held"], claim["value"]) for claim in found] == [(False, 10)] * 3


def once_the_server_listens(words):
    deadline = time.monotonic() + 30
    while True:
        done = harness.rocelab(*words, status=None)
        if "refused" not in done.stdout + done.stderr or time.monotonic() > deadline:
            assert done.returncode == 0, done.stdout + done.stderr
            return done.stdout
        time.sleep(0.05)


@pytest.mark.root
def test_real_tcp_is_held_to_its_share():
    outputs = [once_the_server_listens(words[2:]) for words, _ in transcript("07-beside-tcp")
               if words[0] == "sudo"]
    own_class, roce_class = (
        float(rate) / (1000 if prefix == "K" else 1) for rate, prefix in
        re.findall(r"([\d.]+) ([KM])bits/sec +receiver", "".join(outputs)))
    # 30% and 50% of 50 Mb/s. Only the ceilings are sure, since a busy machine gives less.
    assert 0 < own_class < 20 and 0 < roce_class < 33


def assert_same_verdicts(step):
    """FRR keeps wall time, so only a claim's truth repeats, and not its figure."""
    words, lines = step
    printed = [line.split()[:4] for line in harness.rocelab(*words[2:], status=None)
               .stdout.splitlines()]
    assert lines and not [line for line in lines if line.split()[:4] not in printed], printed


@pytest.mark.root
@pytest.mark.alone
def test_bfd_finds_a_silent_link_before_the_qps_give_up():
    """`make test-routing` runs the exercises, in which the claims fail."""
    assert_same_verdicts(transcript("16-bgp")[0])
