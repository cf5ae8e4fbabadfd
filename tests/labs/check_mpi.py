"""Open MPI between soft-RoCE hosts on different leaves. `make test-mpi` runs this."""
import collections
import json
import os
import shutil
import subprocess

import pytest

import harness
from real_hosts import on

pytestmark = pytest.mark.root

EXAMPLE = harness.ROOT / "netns-lab/mpi"
REDUCED_BYTES = 1 << 20


def spine_bytes():
    """What the spines have sent in priority 3, by port number, which is the leaf's number."""
    sent = collections.Counter()
    for spine in ("spine1", "spine2"):
        shown = harness.rocelab("show", "queues", spine, "--json").stdout
        for queue in json.loads(shown)["queues"]:
            if queue["priority"] == 3:
                sent[queue["port"].split("-")[1]] += queue["tx_bytes"]
    return sent


def test_allreduce_is_right_and_crosses_the_spines(tmp_path):
    assert shutil.which("mpicc"), "needs: apt-get install openmpi-bin libopenmpi-dev"
    program = tmp_path / "allreduce"
    subprocess.run(["mpicc", "-O2", EXAMPLE / "allreduce.c", "-o", program], check=True)
    harness.rocelab("up", EXAMPLE / "lab.yaml", timeout=900)
    assert sum(spine_bytes().values()) == 0
    output = on("h2", EXAMPLE / "mpirun-in-lab", "--host", "h1,h3", program,
                env={**os.environ, "ROCELAB": harness.BINARY}).stdout
    for rank, host in enumerate(("h1", "h3")):
        assert f"rank {rank} of 2 on {host}: {REDUCED_BYTES} bytes reduced, 0 elements" in output
    sent = spine_bytes()
    print(output, dict(sent))
    # Whatever the algorithm, each of two ranks must receive a whole vector's worth.
    assert sent["p1"] >= REDUCED_BYTES and sent["p2"] >= REDUCED_BYTES
