"""``phyguard detect`` with its defaults on real recordings as they were made: nothing is looped, padded or added.

None holds a jammer, so every alarm is a false one. A recording under 20 ms is too short to judge.
"""

import json
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from _measuring import table_head, table_line
from support import PHYGUARD, SHARED_DATA

RAW = {"*.complex*": ["--rate", "1M"], "modes1.bin": ["--rate", "2M", "--format", "cu8"]}
"""What their sources say of the files that do not describe themselves. The remotes' rate is assumed."""


def recordings():
    for pattern, options in {"*.sigmf-meta": [], **RAW}.items():
        for path in sorted(SHARED_DATA.glob(f"iq*/{pattern}")):
            yield path, options


def judged(path, options):
    done = subprocess.run([*PHYGUARD, "detect", path, *options, "--json"], capture_output=True, text=True)
    if done.returncode:
        print(done.stderr.strip(), file=sys.stderr)
    return [verdict for verdict in map(json.loads, done.stdout.splitlines()) if verdict["jammed"] is not None]


def cells(verdicts):
    seconds = sum(verdict["coverage"] * (verdict["end"] - verdict["start"]) for verdict in verdicts)
    return (
        f"{seconds:.2f}",
        str(len(verdicts)),
        ", ".join(v["label"] for v in verdicts if v["jammed"]) or "none",
    )


if __name__ == "__main__":
    table_head("Recording", "Seconds judged", "Verdicts", "Alarms")
    everything = []
    for path, options in recordings():
        everything += (verdicts := judged(path, options))
        table_line(path.stem, *cells(verdicts))
    table_line("all", *cells(everything))
