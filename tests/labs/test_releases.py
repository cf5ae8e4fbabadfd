"""All that each release under tests/releases offered still works, and what it saved opens whole."""
import json
import shutil

import pytest

import harness
import release
from browser import Page
from harness import rocelab

SAVED = sorted(path for path in release.RELEASES.iterdir() if path.is_dir())
each_release = pytest.mark.parametrize("saved", SAVED, ids=lambda path: path.name)


def load(path):
    return json.loads(path.read_text())


def lost(old, new, path=""):
    """Where `new` no longer says what `old` said. It may have more keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [loss for key in old
                for loss in lost(old[key], new.get(key, "nothing"), f"{path}.{key}".lstrip("."))]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [loss for i, pair in enumerate(zip(old, new)) for loss in lost(*pair, f"{path}.{i}")]
    return [] if old == new else [f"{path}: {old!r:.80} became {new!r:.80}"]


@each_release
@pytest.mark.parametrize("name", [*release.OFFERS, *(pytest.param(name, marks=pytest.mark.root)
                                                     for name in release.ROOT_OFFERS)])
def test_all_that_it_offered_is_still_there(saved, name, tmp_path):
    promised = set((saved / f"{name}.txt").read_text().splitlines())
    offered = {**release.OFFERS, **release.ROOT_OFFERS}[name](saved, tmp_path)
    assert promised
    assert not promised - offered, "\n".join(sorted(promised - offered))


@pytest.mark.parametrize("lab", [lab for saved in SAVED for lab in sorted(saved.glob("labs/*"))],
                         ids=lambda lab: f"{lab.parents[1].name}-{lab.stem}")
def test_its_labs_give_its_results(lab):
    """Findings may be worded anew, others may join them, and advice may change."""
    old, new = load(lab.parents[1] / f"results/{lab.stem}.json"), harness.run(lab)
    assert {each["kind"] for each in old.pop("findings")} - {"suggestion"} <= {
        each["kind"] for each in new["findings"]}
    assert lost(old, new) == []


@each_release
def test_the_lab_that_it_saved_runs_as_the_one_that_it_was_given(saved):
    assert (harness.repeatable(harness.run(saved / "recording/lab.yaml"))
            == harness.repeatable(harness.run(saved / "labs/recorded.yaml")))


@each_release
def test_its_recording_draws_beside_one_of_today(saved, tmp_path):
    old = load(shutil.copytree(saved / "recording", tmp_path / "old") / "recording.json")
    release.record(saved, tmp_path / "new", "switch.ecn.kmin=5KB")
    rocelab("report", "old", cwd=tmp_path)
    rocelab("report", "old", "new", cwd=tmp_path)
    assert all(kind["list"] for kind in old["series"].values())
    for path, runs in (tmp_path / "old/report.html", 1), (tmp_path / "comparison.html", 2):
        with Page(path.as_uri()) as page:
            for plot in "queues", "ingress", "pauses", "signals", "rates", "allowed", "alpha":
                assert page.inked_pixels(plot) > 100, plot
            text = page.texts("main")[0]
            assert "NaN" not in text and "undefined" not in text
            assert all(each["text"] in text.replace(" µs", " us") for each in old["findings"])
            assert len(page.texts(".topology")) == runs
            assert runs == 1 or page.texts("tr.setting td") == ["switch.ecn.kmin", "4KB", "5KB"]


@each_release
def test_its_sweep_opens_with_every_run(saved, tmp_path):
    copy = shutil.copytree(saved / "sweep", tmp_path / "sweep",
                           ignore=shutil.ignore_patterns("sweep.*"))
    rocelab("sweep", "--collect", "-", "-o", copy, input="")
    assert lost(load(saved / "sweep/sweep.json"), load(copy / "sweep.json")) == []
    assert (copy / "sweep.html").exists()


@each_release
def test_its_sweep_resumes_unless_that_would_mix_versions(saved, tmp_path):
    copy = shutil.copytree(saved / "sweep", tmp_path / "sweep")
    (copy / "runs/1.json").unlink()
    if saved.name in rocelab("--version").stdout.split():
        assert "3 made before" in release.sweep(saved, copy).stderr
        assert lost(load(saved / "sweep/sweep.json"), load(copy / "sweep.json")) == []
    else:
        assert "another version" in release.sweep(saved, copy, status=2).stderr
        assert load(copy / "runs/0.json") == load(saved / "sweep/runs/0.json")
