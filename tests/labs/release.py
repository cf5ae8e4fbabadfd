"""What a build of rocelab offers, as lines of text that a later build must still give.

Run as a program, this saves a release: see "Releases" in docs/testing.md.
"""
import contextlib
import json
import os
import pathlib
import re
import shutil
import subprocess
import sys
import tempfile
import urllib.parse
import urllib.request

from scapy.contrib import lldp
from scapy.layers.l2 import Ether

import harness
import live
from attach_rig import Rig
from harness import rocelab

RELEASES = harness.ROOT / "tests/releases"
SWEEP = ("--vary", "mtu=1024,4096", "--seeds", "2", "--measure", "totals.frame_hops", "-j", "1")
ATTACHED_SUBJECTS = ("interfaces", "arp", "mac", "lldp")


def json_keys(value, path):
    """The path and type of each value. A null has no type to keep."""
    if isinstance(value, dict):
        return {path}.union(*(json_keys(inner, f"{path}.{key}") for key, inner in value.items()))
    if isinstance(value, list):
        return {path}.union(*(json_keys(inner, f"{path}[]") for inner in value))
    kind = {bool: "boolean", str: "string", int: "number", float: "number"}.get(type(value))
    return {path, f"{path} {kind}"} if kind else {path}


def without_implied(lines):
    """Leaves out `a.b` where `a.b.c` or `a.b number` says as much."""
    return lines - {line[:cut.start()] for line in lines for cut in re.finditer(r"[. \[]", line)
                    if " " not in line[:cut.start()]}


def help_of(command):
    return rocelab(command, "--help").stdout


def commands(_release, _scratch):
    """Each command with its flags and the words of its usage line, and each bundled lab."""
    lines = {f"labs {lab}" for lab in re.findall(r"^ +(\S+)  ", rocelab("labs").stdout, re.M)}
    listing = rocelab("--help").stdout.split("Commands:")[1].split("Examples:")[0]
    for command in re.findall(r"^  (\w+) ", listing, re.M):
        text = help_of(command)
        words = re.findall(r"(?<![\w-])[a-z]\w+", text.splitlines()[0].split(command, 1)[1])
        for short, long, value in re.findall(r"^  (?:(-\w), )?(--[\w-]+)( \S)?", text, re.M):
            words += [flag + " VALUE" * bool(value) for flag in (short, long) if flag]
        lines |= {command, *(f"{command} {word}" for word in words)}
    return lines


def schema_keys(schema, path):
    lines = {path, *(f"{path} takes {word}" for word in
                     schema.get("enum", []) + schema.get("examples", []) if isinstance(word, str))}
    if "default" in schema:
        lines.add(f"{path} default {schema['default']}")
    inner = [*((choice, path) for choice in schema.get("anyOf", [])),
             *((each, f"{path}.{key}") for key, each in schema.get("properties", {}).items()),
             (schema.get("items"), f"{path}[]"), (schema.get("additionalProperties"), f"{path}.*")]
    return lines.union(*(schema_keys(*pair) for pair in inner if isinstance(pair[0], dict)))


def lab_keys(_release, _scratch):
    return schema_keys(json.loads(rocelab("schema").stdout), "lab")


def record(release, directory, *settings):
    harness.run(release / "labs/recorded.yaml", *settings, args=("-o", directory))


def sweep(release, directory, *args, **options):
    return rocelab("sweep", release / "labs/recorded.yaml", *SWEEP, "-o", directory, *args,
                   **options)


def outputs(release, scratch):
    """The JSON keys, files and CSV columns of the commands that need no root."""
    lab, lines = release / "labs/recorded.yaml", set()
    answers = [
        *(("run", harness.run(each)) for each in release.glob("labs/*.yaml")),
        ("check", json.loads(rocelab("check", lab, "--set", "switch.buffer.headroom=1KB", "--json",
                                     status=1).stdout)),
        ("sweep", json.loads(sweep(release, scratch / "sweep", "--json").stdout)),
        ("tune", json.loads(rocelab("tune", lab, "--budget", "44", "--objective", "queue-depth",
                                    "--only", "--search", "switch.buffer.static=8KB..32KB", "--set",
                                    "switch.buffer.static=64KB", "-j", "1", "--json").stdout))]
    record(release, scratch / "run")
    recording = json.loads((scratch / "run/recording.json").read_text())
    # Its findings are those of a result, whose keys the labs bring out between them.
    answers.append(("recording", {**recording, "findings": []}))
    for path in scratch.glob("*/*"):
        columns = path.read_text().split("\n")[0].split(",") if path.suffix == ".csv" else []
        name = path.relative_to(scratch)
        lines |= {str(name), *(f"{name} {column}" for column in columns)}
    return lines.union(*(json_keys(answer, name) for name, answer in answers))


def fetch(url, body=None, **headers):
    request = urllib.request.Request(url, body and json.dumps(body).encode(), headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            request, timeout=60) as response:
        route = f"{request.get_method()} {urllib.parse.urlsplit(url).path}"
        return f"{route} {response.headers.get_content_type()}", response.read().decode()


def metrics(text):
    lines = {f"{name} {kind}" for name, kind in re.findall(r"^# TYPE (\w+) (\w+)", text, re.M)}
    for name, labels in re.findall(r"^(\w+)\{(.*)\}", text, re.M):
        lines |= {f"{name} label {label}" for label in re.findall(r'(\w+)="', labels)}
    return lines


def watch_routes():
    requests = [{"request": "traffic_start", "entry": "{from: h2, to: h1, size: 1KB}"},
                {"request": "set", "assignments": ["switch.ecn.kmin=3KB"]},
                {"request": "pace", "paused": True}, {"request": "samples", "topology": True},
                {"request": "traffic_stop"}]
    with subprocess.Popen([harness.BINARY, "watch"], stdout=subprocess.PIPE, text=True) as watch:
        try:
            home, secret = urllib.parse.urldefrag(watch.stdout.readline().strip())
            lines = {fetch(home)[0]}
            for request in requests:
                route, answer = fetch(f"{home}ask", request, Authorization=f"Bearer {secret}")
                assert "reply" in json.loads(answer), answer
                lines.add(f"{route} {request['request']}")
            return lines
        finally:
            watch.terminate()


def shown(subjects):
    return set().union(*(json_keys(live.ask("show", each), f"show:{each}") for each in subjects))


def running(release, _scratch):
    """The JSON keys, metrics and HTTP routes of a lab that is up, and the keys of `doctor`."""
    rocelab("up", release / "labs/busy.yaml", "--metrics", "127.0.0.1:0")
    rocelab("traffic", "wait")
    rocelab("traffic", "start", "{name: long, from: h1..h2, to: h3, duration: 1h}")
    live.let_pass(200_000)
    rocelab("pace", "pause")
    subjects = re.search(r"[\w|]*pfc[\w|]*", help_of("show"))[0].split("|")
    route, text = fetch(f"http://{live.status()['metrics']}/metrics")
    lines = {route, *metrics(text), *shown(set(subjects) - set(ATTACHED_SUBJECTS)),
             *json_keys(live.ask("status"), "status"),
             *json_keys(live.ask("traffic", "list"), "traffic"),
             *json_keys(live.ask("traffic", "list", "incast"), "traffic:name"), *watch_routes()}
    rocelab("down")
    # Which checks come with advice depends on the machine.
    doctor = json_keys(json.loads(rocelab("doctor", "--json", status=None).stdout), "doctor")
    return lines | {line for line in doctor if ".advice" not in line}


def attached(_release, _scratch):
    """The JSON keys of the tables that only attached ports fill."""
    rig = Rig()
    with rig.cleanup:
        rig.host("a", "10.1.0.2/24")
        rig.host("b")
        rig.attach("a0=10.1.0.1/24 b0")
        rig.ping("a", "10.1.0.1")
        rig.cable("b").send(
            Ether(src="02:00:00:00:00:01", dst="ff:ff:ff:ff:ff:ff", type=0x88b6) / bytes(46),
            Ether(src="02:00:00:00:00:01", dst="01:80:c2:00:00:0e")
            / lldp.LLDPDUChassisID(subtype=7, id=b"b") / lldp.LLDPDUPortID(subtype=7, id=b"eth0")
            / lldp.LLDPDUTimeToLive(ttl=120) / lldp.LLDPDUEndOfLLDPDU())
        harness.wait_for(lambda: "eth0" in rocelab("show", "lldp").stdout)
        lines = shown(ATTACHED_SUBJECTS)
        rocelab("down")
    return lines


OFFERS = {"commands": commands, "lab-keys": lab_keys, "outputs": outputs}
ROOT_OFFERS = {"running": running, "attached": attached}


def save(release, scratch):
    for name, survey in {**OFFERS, **ROOT_OFFERS}.items():
        lines = without_implied(survey(release, scratch))
        (release / f"{name}.txt").write_text("".join(f"{line}\n" for line in sorted(lines)))
    for name in "results", "recording", "sweep":
        shutil.rmtree(release / name, ignore_errors=True)
        (release / name).mkdir()
    for lab in release.glob("labs/*.yaml"):
        text = json.dumps(harness.repeatable(harness.run(lab)), separators=(",", ":"))
        (release / f"results/{lab.stem}.json").write_text(text + "\n")
    for name in "lab.yaml", "recording.json":
        shutil.copy(scratch / "run" / name, release / "recording")
    shutil.copytree(scratch / "sweep", release / "sweep", dirs_exist_ok=True,
                    ignore=shutil.ignore_patterns("*.html"))


if __name__ == "__main__":
    with contextlib.ExitStack() as cleanup:
        os.environ["ROCELAB_RUNTIME_DIR"] = cleanup.enter_context(tempfile.TemporaryDirectory())
        cleanup.callback(rocelab, "down", "--all", status=None)
        save(pathlib.Path(sys.argv[1]).resolve(),
             pathlib.Path(cleanup.enter_context(tempfile.TemporaryDirectory())))
