"""Fixtures for tests that drive the built program as a user would."""
import os
import pathlib
import tempfile

import pytest

import harness


def pytest_runtest_setup(item):
    if item.get_closest_marker("root") and os.geteuid() != 0:
        pytest.skip("needs root, for namespaces and BPF")


@pytest.fixture(autouse=True)
def own_runtime_directory(monkeypatch):
    """Keeps each test's labs apart from any others, and takes down what it left running."""
    with tempfile.TemporaryDirectory(prefix="rl") as directory:
        monkeypatch.setenv("ROCELAB_RUNTIME_DIR", directory)
        yield pathlib.Path(directory)
        for lab in pathlib.Path(directory).iterdir():
            if lab.is_dir():
                harness.rocelab("down", lab.name, status=None)
