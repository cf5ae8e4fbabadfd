"""The README's commands run as written, and do what it says of them."""
import json
import re
import shlex

import pytest

from harness import ROOT, rocelab, run

README = (ROOT / "README.md").read_text()


def command(start):
    """The arguments of the one command that starts so."""
    line, = re.findall(rf"^(?:sudo )?build/rocelab ({start}.*)", README, re.M)
    return shlex.split(line, comments=True)


def test_tuning_shortens_the_step_and_changes_what_the_switch_is_told(tmp_path):
    assert "beyond the noise" in rocelab(*command("tune"), cwd=tmp_path).stdout
    lab, tuned = ROOT / "netns-lab/examples/step.yaml", tmp_path / "tuned.yaml"
    assert run(tuned)["jobs"][0]["jct_ns"] < 0.9 * run(lab)["jobs"][0]["jct_ns"]
    export = command("export")
    before, after = (set(rocelab(*args, cwd=tmp_path).stdout.splitlines())
                     for args in ([*export[:-1], lab], export))
    assert any("congestion-control" in line for line in after - before)


@pytest.mark.root
@pytest.mark.alone
def test_iperf3_and_the_incast_share_the_link(tmp_path):
    assert "multiply its rates by" in rocelab(*command("run programs"), cwd=tmp_path).stdout
    result = json.loads((tmp_path / "out/result.json").read_text())
    assert result["totals"]["drops"] == 0
    # Two classes of equal weight share 10 Gb/s, of which RoCE's payload is 92%.
    assert result["traffic"][0]["goodput_bps"] == pytest.approx(4.6e9, rel=0.35)
