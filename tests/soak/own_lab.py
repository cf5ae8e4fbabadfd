"""Keeps a soak's lab apart from any others."""
import contextlib
import os
import pathlib
import tempfile

from harness import rocelab

LAB = pathlib.Path(__file__).with_name("lab.yaml")


@contextlib.contextmanager
def runtime_directory():
    with tempfile.TemporaryDirectory(prefix="rl") as directory:
        os.environ["ROCELAB_RUNTIME_DIR"] = directory
        try:
            yield pathlib.Path(directory)
        finally:
            rocelab("down", "--all", status=None)
