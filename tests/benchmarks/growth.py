"""Gives each command that reads a file the usual size and ten times that, and prints a Markdown table.

CPU time is less that of a run on a tiny input, which is start-up. It passes if it grows at most 15 times; under
0.2 s it is noise, and counts as 0.2 s. Peak memory passes if it grows by a fifth at most. A command that must
hold all of its input passes if what it holds grows at most 15 times. Since noise only ever adds time, a
command that fails on time is run twice more at each size, and the quickest runs count. The data is simulated.
"""

import argparse
import re
import sys
import tempfile
from pathlib import Path

from _inputs import Inputs
from _measuring import Failed, measure_afresh, table_head, table_line
from support import PHYGUARD

_MOST_TIME, _MOST_MEMORY = 15, 1.2
_LEAST_CPU_S, _LEAST_MB = 0.2, 20
_HOLD_ALL = ("csi train", "csi calibrate")


def cases(inputs):
    """Yield what the usual input is, its maker, its tiny and usual size, and the commands, with {} for it."""
    yield (
        "20 s of IQ at 10 MS/s",
        *(lambda size: inputs.recording(size, 10e6, "cs8"), 2, 20),
        [
            "detect {} --json",
            "site {} -o site",
            "record {} -o set",
            "dataset import {} -o set",
            "report VERDICTS --recording {} -o page.html",
        ],
    )
    yield "1 s of IQ on 2 channels", inputs.frames, 1, 10, ["csi record {} --count 100000 -o csi.npz"]
    yield (
        "10 s of IQ at 2 MS/s, written",
        str,
        0.1,
        10,
        ["simulate --duration {} --rate 2M --format cs8 -o scene"],
    )
    yield (
        "100,000 KPI samples",
        *(lambda size: inputs.kpi_log(size, 1000), 1, 100),
        ["kpi {} --json", "detect RECORDING --kpi {} --json"],
    )
    yield (
        "1,000 snapshots of 64 × 100",
        *(inputs.csi, 150, 1000),
        [
            "csi detect {} --model MODEL --json",
            "csi locate {} --calibration CAL --json",
            "csi train {} --calibration CAL -o model",
        ],
    )
    yield "a survey of 250 snapshots", inputs.survey, 25, 250, ["csi calibrate {} -o cal"]
    yield (
        "600 windows",
        *(inputs.dataset, 60, 600),
        ["dataset info {} --verify", "evaluate {}", "train {} --epochs 1 -o model.onnx"],
    )
    yield "17,280 verdicts (2.4 hours)", inputs.verdict_log, 100, 17_280, ["report {} -o page.html"]


def growth(tiny, usual, large, sizes, holds_all):
    """Return the cells of a row, of which the last is the result."""
    # The tiny run did some of the work too, which is not start-up.
    share = (sizes[2] - sizes[0]) / (sizes[1] - sizes[0]) / 10
    time = (large.cpu_s - tiny.cpu_s) / max(usual.cpu_s - tiny.cpu_s, _LEAST_CPU_S) / share
    memory = large.megabytes / usual.megabytes
    held = (large.megabytes - tiny.megabytes) / max(usual.megabytes - tiny.megabytes, _LEAST_MB) / share
    too_large = held > _MOST_TIME if holds_all else memory > _MOST_MEMORY
    faults = ["time"] * (time > _MOST_TIME) + ["memory"] * too_large
    return (
        f"{max(0, usual.cpu_s - tiny.cpu_s):.1f} → {max(0, large.cpu_s - tiny.cpu_s):.1f}",
        f"{max(0, time):.1f}",
        f"{usual.megabytes:.0f} → {large.megabytes:.0f}",
        f"{memory:.2f}",
        f"FAIL: {' and '.join(faults)}"
        if faults
        else "pass" + " (holds its input)" * (memory > _MOST_MEMORY),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=0, help="draws the traffic, jammers, room and data")
    parser.add_argument("--only", default="", metavar="PATTERN", help="a regular expression on the command")
    args = parser.parse_args()
    failures = []
    with tempfile.TemporaryDirectory() as scratch:
        inputs, folder = Inputs(Path(scratch), args.seed), Path(scratch, "run")
        fixed = {
            "RECORDING": lambda: inputs.recording(1, 1e6),
            "VERDICTS": lambda: inputs.verdicts_of(2, 10e6, "cs8"),
            "MODEL": inputs.csi_model,
            "CAL": inputs.calibration,
        }

        def run(command, given):
            words = [fixed[word]() if word in fixed else word.format(given) for word in command.split()]
            return measure_afresh(lambda: [*PHYGUARD, *words], folder)

        def judged(command, given, sizes, holds_all):
            costs = [run(command, each) for each in given]
            for _ in range(2 * ("time" in growth(*costs, sizes, holds_all)[-1])):
                again = (run(command, each) for each in given)
                costs = [min(pair, key=lambda cost: cost.cpu_s) for pair in zip(costs, again, strict=True)]
            return growth(*costs, sizes, holds_all)

        table_head("Command", "Usual input", "CPU (s)", "Times", "Memory (MB)", "Times", "Result")
        for what, make, tiny, usual, commands in cases(inputs):
            sizes = tiny, usual, 10 * usual
            for command in filter(re.compile(args.only).search, commands):
                name = re.match("[a-z ]+", command)[0].strip() + "".join(
                    re.findall(r"( --(?:kpi|recording)) {}", command)
                )
                try:
                    cells = judged(command, [make(size) for size in sizes], sizes, name in _HOLD_ALL)
                except Failed as error:
                    cells = (*[""] * 4, "FAILED")
                    print(error, file=sys.stderr)
                table_line(f"`{name}`", what, *cells)
                failures += [name] * cells[-1].startswith("FAIL")
    sys.exit(f"these do not pass: {', '.join(failures)}" if failures else 0)


if __name__ == "__main__":
    main()
