"""What `make install` and `make deb` deliver: files, help, manuals, completion and the schema."""
import functools
import json
import os
import pathlib
import re
import shlex
import subprocess

import jsonschema
import pytest
import yaml

from harness import ROOT, declared_counters, rocelab, write_lab

STAR = {"topology": {"kind": "star", "hosts": 3}}
FLOW = {"from": "h1", "to": "h2", "size": "1KB"}


def output(*command, **options):
    """What a command prints, which must succeed and complain of nothing."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def make(*words):
    return output("make", "-C", ROOT, *words, env={**os.environ, "MAKEFLAGS": ""}, umask=0o077)


def contents(directory):
    return {str(path.relative_to(directory)) for path in directory.rglob("*")}


@functools.cache
def help_of(*command):
    return rocelab(*command, "--help").stdout


def section(text, title):
    found = re.search(rf"^{title}:\n((?:  .*\n)+)", text, re.M)
    return [line.strip() for line in found[1].splitlines()] if found else []


def commands():
    return re.findall(r"^  (\w+) ", help_of().split("Commands:")[1].split("Examples:")[0], re.M)


def options_of(command):
    spellings = [re.match(r"(?:(-\w), )?(--[\w-]+)", line).groups()
                 for line in section(help_of(command), "Options")]
    return {word for pair in spellings for word in pair if word} | {"--help"}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    directory = tmp_path_factory.mktemp("prefix")
    make("install", f"PREFIX={directory}")
    return directory


@pytest.fixture(scope="module")
def schema(prefix):
    found = json.loads((prefix / "share/rocelab/lab.schema.json").read_text())
    jsonschema.Draft7Validator.check_schema(found)
    return jsonschema.Draft7Validator(found)


def test_the_installed_program_runs_an_installed_lesson_for_any_user(prefix):
    lesson = prefix / "share/doc/rocelab/netns-lab/03-headroom/lab.yaml"
    done = subprocess.run([prefix / "bin/rocelab", "run", lesson, "--engine", "offline", "--json"],
                          cwd="/", capture_output=True, check=True)
    assert json.loads(done.stdout)["totals"]["pause_frames"] > 0
    assert {path.stat().st_mode & 0o777 for path in prefix.rglob("*")} == {0o644, 0o755}


def test_links_between_the_installed_pages_hold(prefix):
    links = [(page, target) for page in (prefix / "share/doc/rocelab").rglob("*.md")
             for target in re.findall(r"\]\(([^)#:]+\.(?:md|yaml|png|svg|json))[)#]",
                                      page.read_text())]
    assert len(links) > 20
    assert [link for link in links if not (link[0].parent / link[1]).exists()] == []


def test_uninstall_removes_ours_and_nothing_else(tmp_path):
    destination = tmp_path / "it's here"
    place = (f"DESTDIR={destination}", "PREFIX=/usr")
    (destination / "usr/bin").mkdir(parents=True)
    (destination / "usr/share/man/man1").mkdir(parents=True)
    (destination / "usr/share/man/man1/rocelab-theirs.1").touch()
    before = contents(destination)
    make("install", *place)
    # As an older version would have left it.
    (destination / "usr/share/rocelab/old").touch()
    with open(destination / "usr/share/rocelab/installed", "a") as installed:
        installed.write("share/rocelab/old\n")
    make("install", *place)
    assert "usr/bin/rocelab" in contents(destination)
    assert "usr/share/rocelab/old" not in contents(destination)
    (destination / "usr/share/doc/notes").touch()
    make("uninstall", *place)
    assert contents(destination) == before | {"usr/share/doc", "usr/share/doc/notes"}
    assert "nothing" in make("uninstall", *place)


def test_the_package_holds_the_same_files_and_needs_its_libraries(prefix, tmp_path):
    make("deb", f"DEB_DIR={tmp_path}")
    package, = tmp_path.glob("*.deb")
    output("dpkg-deb", "-x", package, tmp_path)
    unpacked = {name.removesuffix(".gz") for name in contents(tmp_path / "usr")}
    assert unpacked == contents(prefix) - {"share/rocelab/installed"}
    field = functools.partial(output, "dpkg-deb", "-f", package)
    assert "rocelab " + field("Version") == output(tmp_path / "usr/bin/rocelab", "--version")
    assert all(name in field("Depends") for name in ("libbpf1 (>=", "libyaml-0-2", "iproute2"))
    assert "perftest" in field("Recommends") and "clang" in field("Recommends")
    packaged = functools.partial(rocelab, executable=tmp_path / "usr/bin/rocelab", cwd=tmp_path)
    packaged("init", "--controller", "mine.c")
    packaged("run", "incast", "--engine=offline", "--explore",
             "--set=nic.congestion_control=mine.c", "--set=traffic.0.size=100KB")
    assert "Dan Vanderkam" in (tmp_path / "usr/share/doc/rocelab/copyright").read_text()


def test_help_has_examples_whose_commands_and_options_exist():
    assert len(commands()) >= 10
    for command in ((), *((name,) for name in commands())):
        used = set()
        for example in section(help_of(*command), "Examples"):
            words = shlex.split(example, comments=True)
            for start in (i for i, word in enumerate(words) if word == "rocelab"):
                name, *rest = words[start + 1:]
                used.add(name)
                if name == "--version":
                    continue
                assert name in commands(), example
                for word in rest:
                    if word in ("--", "|", "&&", ";"):
                        break
                    if re.match(r"--?[a-z]", word):
                        assert word.split("=")[0] in options_of(name), example
        assert used and used >= set(command), f"{command} has no example of itself"


def manual(prefix, name):
    """A page as text on one line. Any warning from groff fails."""
    page = prefix / f"share/man/man{name[-1]}/{name}"
    return " ".join(output("groff", "-man", "-ww", "-Kutf8", "-Tutf8", "-P-cbou", page).split())


def test_the_manuals_say_all_that_help_says(prefix):
    overview = manual(prefix, "rocelab.1")
    for command in commands():
        assert f"rocelab-{command}(1)" in overview
        page = manual(prefix, f"rocelab-{command}.1").replace(" ", "")
        for line in help_of(command).splitlines()[1:]:
            assert line in ("Options:", "Examples:") or line.replace(" ", "") in page


def test_help_the_manual_page_and_the_readme_group_by_the_same_uses(prefix):
    groups = re.findall(r"^ (\w.*)\n  (\w+) ", help_of(), re.M)
    assert len(groups) == 3
    for title, first in groups:
        assert f"{title} rocelab-{first}(1)" in manual(prefix, "rocelab.1")
        assert f"| {title} | |" in (ROOT / "README.md").read_text()


def test_the_counter_manual_has_every_counter(prefix):
    page = manual(prefix, "rocelab-counters.7")
    for counter in declared_counters():
        assert re.search(rf" {counter['key']}, rocelab_\w+ {re.escape(counter['meaning'])}", page)


def described(schema):
    """Every key of a schema, at any depth, with what is said of it."""
    if isinstance(schema, dict):
        yield from schema.get("properties", {}).items()
        schema = list(schema.values())
    for inner in schema if isinstance(schema, list) else ():
        yield from described(inner)


def test_the_lab_manual_has_every_key_and_an_example_that_runs(prefix, schema, tmp_path):
    page = manual(prefix, "rocelab-lab.5")
    keys = list(described(schema.schema))
    assert len(keys) > 200
    for name, key in keys:
        default = f" Default: {key['default']}." if "default" in key else ""
        assert f" {name}: " in page and key["description"] + default in page
    source = (prefix / "share/man/man5/rocelab-lab.5").read_text()
    example = re.search(r"^\.EX\n(.*?)^\.EE", source, re.M | re.S)[1].replace("\\-", "-")
    rocelab("run", write_lab(tmp_path, example), "--engine", "offline")


def complete(prefix, line, directory):
    """What Tab offers at the end of a line, which bash cuts at spaces and equals signs."""
    words = ["rocelab", *re.findall(r"=|[^ =]+", line), *[""] * line.endswith(" ")]
    script = """. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _rocelab rocelab "${COMP_WORDS[-1]#=}"; printf '%s\\n' "${COMPREPLY[@]}" """
    return set(output("bash", "-c", script, prefix / "share/bash-completion/completions/rocelab",
                      *words, cwd=directory).splitlines()) - {""}


@pytest.mark.parametrize("line, offered", [
    ("doc", {"doctor"}),
    ("run inc", {"incast", "inc one.yaml", "include"}),
    ("run --engine offline --set mtu=4096 --json 01-first-packet/", {"01-first-packet/builtin"}),
    ("run incast ", set()),
    ("run incast --engine ", {"kernel", "offline"}),
    ("run incast --engine=o", {"offline"}),
    ("run incast --set switch.ecn.km", {"switch.ecn.kmin=", "switch.ecn.kmax="}),
    ("run incast --set mtu=", set()),
    ("run incast -o inc", {"include"}),
    ("import ns", {"ns3"}),
    ("import ns3 inc", {"inc one.yaml", "inc.txt", "include"}),
    ("labs inc", {"incast"}),
    ("exec h1 -- ping --", set()),
])
def test_completion(prefix, tmp_path, line, offered):
    (tmp_path / "include").mkdir()
    (tmp_path / "inc one.yaml").touch()
    (tmp_path / "inc.txt").touch()
    assert complete(prefix, line, tmp_path) == offered


def test_completion_knows_every_option(prefix, tmp_path):
    for command in commands():
        assert complete(prefix, f"{command} -", tmp_path) == options_of(command)


def as_an_editor_reads(path):
    """JSON has only text for keys."""
    return json.loads(json.dumps(yaml.safe_load(pathlib.Path(path).read_text())))


def test_the_schema_accepts_every_bundled_lab(schema, tmp_path):
    rocelab("init", tmp_path / "starter.yaml")
    labs = [tmp_path / "starter.yaml", *ROOT.glob("netns-lab/*/*.yaml")]
    assert len(labs) > 15
    for lab in labs:
        assert [error.message for error in schema.iter_errors(as_an_editor_reads(lab))] == [], lab


@pytest.mark.parametrize("good, bad", [
    (STAR, {"mtu": 1024}),
    (STAR, {"topology": {"kind": "ring", "hosts": 3}}),
    (STAR, {"topology": {"hosts": 3}}),
    *(({**STAR, key: good}, {**STAR, key: bad}) for key, good, bad in [
        ("mtu", 9000, 9004),
        ("mtu", 256, 252),
        ("link", {"speed": "100G"}, {"speed": 100}),
        ("link", {"delay": 0}, {"delay": "soon"}),
        ("link", {"loss": 0.2}, {"loss": 20}),
        ("switch", {"ecn": {"kmin": "1KB"}}, {"ecn": {"kmim": "1KB"}}),
        ("switch", {"ecn": False}, {"ecn": "never"}),
        ("switch", {"pfc": {"priorities": [3, 7]}}, {"pfc": {"priorities": [3, 8]}}),
        ("switch", {"dscp_map": {26: 3}}, {"dscp_map": {"af31": 3}}),
        ("nic", {"dcqcn": {"preset": "paper"}}, {"dcqcn": {"preset": "book"}}),
        ("hosts", {"h1": {"kind": "builtin"}}, {"h1": {"kind": "windows"}}),
        ("traffic", [FLOW], FLOW),
        ("traffic", [{**FLOW, "qps": 1}], [{**FLOW, "qps": 0}]),
        ("events", [{"at": "1us", "set": {"switch.ecn": "off"}}], [{"set": {"switch.ecn": "off"}}]),
    ]),
])
def test_the_schema_and_the_loader_draw_the_same_line(schema, tmp_path, good, bad):
    for lab, valid in ((good, True), (bad, False)):
        path = write_lab(tmp_path, lab)
        assert schema.is_valid(as_an_editor_reads(path)) == valid
        assert (rocelab("check", path, status=None).returncode != 2) == valid
