"""`python -m benchmarks [TOPIC ...]` prints one table. It needs MuJoCo Menagerie's models."""

import importlib
import sys

from benchmarks.reference import print_rows

TOPICS = (
    "core",
    "control",
    "peer",
    "ik",
    "planning",
    "whole_body",
    "identification",
    "driver",
    "ros",
    "recording",
    "trials",
    "load",
)

if __name__ == "__main__":
    rows = []
    for topic in sys.argv[1:] or TOPICS:
        print(f"measuring {topic}", file=sys.stderr)
        rows += importlib.import_module(f"benchmarks.{topic}").measure()
    print_rows(rows)
