"""`expect:` as `run` applies it, and the bundled labs."""
import re

import pytest

import harness

FLOW = "topology: {kind: star, hosts: 2}\ntraffic: [{from: h1, to: h2, size: 10KB}]\n"
FAILING = FLOW + "links: {h2: {loss: 100%}}\n"


def test_the_manuals_example_holds():
    page = (harness.ROOT / "docs/results.md").read_text()
    result = harness.run(re.search(r"```yaml\n(.*?)```", page, re.S)[1])
    assert [entry["held"] for entry in result["expectations"]] == [True] * 6
    assert result["expectations"][4]["value"] == result["flows"][0]["fct_ns"]


def test_a_false_claim_fails_the_run_unless_exploring():
    lab = FLOW + "expect:\n- totals.drops == 0\n- totals.drops > 0\n"
    assert "lab.yaml:5: expected totals.drops > 0, but measured 0" in harness.run_text(
        lab, status=1).stderr
    assert re.search(r"FALSE +totals.drops > 0 +0\n",
                     harness.run_text(lab, args=["--explore"]).stdout)


def test_an_unreadable_claim_is_refused_before_the_run():
    done = harness.run_text(FLOW + "expect:\n- duration_ns < 5\n", status=2)
    assert "lab.yaml:4: expect: '5' has no unit" in done.stderr and not done.stdout


@pytest.mark.parametrize("claims, status", [
    ("status == flows_failed", 0),
    ("status == flows_failed, totals.drops == 0", 1),
    ("status != finished", 1),
    ("totals.drops > 0", 1),
])
def test_a_bad_ending_passes_only_where_it_is_named(claims, status):
    assert harness.run(FAILING, f"expect=[{claims}]", status=status)["status"] == "flows_failed"


def name_of(lab, directory):
    return harness.rocelab("run", lab, "--engine", "offline", cwd=directory).stdout.split(":")[0]


def test_a_file_comes_before_a_bundled_lab(tmp_path):
    (tmp_path / "incast").mkdir()
    assert name_of("incast", tmp_path) == "incast"
    harness.write_lab(tmp_path / "incast", FLOW + "name: in-directory")
    assert name_of("incast", tmp_path) == "in-directory"
    harness.write_lab(tmp_path, FLOW + "name: mine", "leaf-spine")
    assert name_of("leaf-spine", tmp_path) == "mine"
    assert "did you mean 'incast'?" in harness.rocelab("run", "incst", status=2).stderr


def test_labs_are_listed_printed_and_copied_but_never_over_a_file(tmp_path):
    source = harness.ROOT / "netns-lab"
    labs = [*source.glob("[0-9]*/*.yaml"), *source.glob("examples/*.yaml")]
    assert len(re.findall(r"^  \S+ +\w", harness.rocelab("labs").stdout, re.M)) == len(labs)
    assert harness.rocelab("labs", "incast").stdout == (source / "examples/incast.yaml").read_text()
    assert harness.rocelab("labs", "04-victim", "--page").stdout.startswith("# 4. ")

    harness.rocelab("labs", "-o", tmp_path / "all")
    for lab in labs:
        assert (tmp_path / "all" / lab.relative_to(source)).read_text() == lab.read_text()
    (tmp_path / "04-victim").mkdir()
    mine = harness.write_lab(tmp_path / "04-victim", "mine", "parking-lot.yaml")
    harness.rocelab("labs", "04-victim", "-o", tmp_path, status=2)
    assert list(mine.parent.iterdir()) == [mine] and mine.read_text() == "mine"


def test_init_writes_a_lab_that_runs_and_overwrites_nothing(tmp_path):
    harness.rocelab("init", cwd=tmp_path)
    lab = tmp_path / "lab.yaml"
    result = harness.run(lab)
    defaults = harness.run(lab, "link=null", "mtu=null", "switch=null", "nic=null")
    assert harness.repeatable(result) == harness.repeatable(defaults)
    lab.write_text("mine")
    harness.rocelab("init", lab, status=2)
    assert lab.read_text() == "mine"
