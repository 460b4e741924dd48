"""CPU time to read a KPI log of a million rows, beside general parsers. The data is simulated."""

import csv
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow.csv
import pyarrow.json
from gnuradio.phyguard.kpi.logs.reader import read_log

ROWS = 1_000_000
NAMES = ("time", "rssi_dbm", "snr_db", "cqi", "dl_bler", "rtt_ms")


def logs():
    rng = np.random.default_rng(0)
    milliseconds = 1747906489000 + 5 * np.arange(ROWS)
    ranges = ((-90, -40, 0), (0, 30, 1), (0, 15, 0), (0, 1, 3), (1, 90, 2))
    kpis = [rng.uniform(low, high, ROWS).round(digits).tolist() for low, high, digits in ranges]
    epoch = (milliseconds / 1e3).tolist()

    def text(row, times):
        return "".join(map((row + "\n").format, times, *kpis))

    header, row = ",".join(NAMES) + "\n", ",".join(["{}"] * len(NAMES))
    clean = header + text(row, epoch)
    yield "CSV", clean
    yield (
        "CSV, ISO 8601",
        header + text(row, np.datetime_as_string(milliseconds.astype("M8[ms]"), timezone="UTC")),
    )
    yield "CSV, empty cells", clean.replace(",7.0,", ",,")
    yield "semicolons, decimal commas", clean.replace(",", ";").replace(".", ",")
    yield "JSON Lines", text("{{" + ", ".join(f'"{name}": {{}}' for name in NAMES) + "}}", epoch)


def cpu_s(function, *arguments, **options):
    start = time.process_time()
    function(*arguments, **options)
    return time.process_time() - start


def through_pieces(log):
    assert sum(len(piece.times_s) for piece in log.pieces()) == ROWS


def with_arrow(path, name):
    if name.startswith("JSON"):
        return pyarrow.json.read_json(path, pyarrow.json.ReadOptions(use_threads=False))
    delimiter, mark = ";," if name.startswith("semicolons") else ",."
    options = pyarrow.csv.ParseOptions(delimiter=delimiter), pyarrow.csv.ConvertOptions(decimal_point=mark)
    return pyarrow.csv.read_csv(path, pyarrow.csv.ReadOptions(use_threads=False), *options)


def with_csv_module(path):
    with path.open() as file:
        next(file)
        return np.array([list(map(float, row)) for row in csv.reader(file)])


def main():
    print(
        f"{ROWS:,} simulated rows; CPU seconds, median of 3. The peers only parse, and are told the format."
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log")
        for name, text in logs():
            path.write_text(text)
            log = read_log(path)
            runs = [
                (cpu_s(read_log, path), cpu_s(through_pieces, log), cpu_s(with_arrow, path, name))
                for _ in range(3)
            ]
            ours, replay, arrow = map(statistics.median, zip(*runs, strict=True))
            plain = f", csv module {cpu_s(with_csv_module, path):.2f}" if name == "CSV" else ""
            print(f"{name:28} read_log {ours:.2f}, then all pieces {replay:.2f}, Arrow {arrow:.2f}{plain}")


if __name__ == "__main__":
    main()
