"""Helpers for tests of labs that stay up."""
import json
import re

from harness import rocelab, wait_for, write_lab


def up(directory, lab, *args):
    path = write_lab(directory, lab, f"{lab['name']}.yaml")
    rocelab("up", path, *args)
    return path


def ask(*args):
    return json.loads(rocelab(*args, "--json").stdout)


def status():
    (lab,) = ask("status")["labs"]
    return lab


def let_pass(fabric_ns):
    end_ns = status()["now_ns"] + fabric_ns
    wait_for(lambda: status()["now_ns"] >= end_ns)


def row(rows, **fields):
    (found,) = [each for each in rows if fields.items() <= each.items()]
    return found


class Metrics:
    """Prometheus text; calling it sums the series of one name that have the given labels."""

    def __init__(self, text=None):
        self.text = text or rocelab("metrics").stdout
        self.series = {}
        for name, labels, value in re.findall(r"^rocelab_(\w+)(\{.*\})? (\S+)$", self.text, re.M):
            self.series.setdefault(name, []).append(
                (dict(re.findall(r'(\w+)="([^"]*)"', labels)), float(value)))

    def __call__(self, name, **labels):
        return sum(value for own, value in self.series[name] if labels.items() <= own.items())
