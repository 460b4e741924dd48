"""Runs phyguard monitor for a long time with everything on, and checks that nothing grows and nothing is lost.

A simulated jammer comes and goes in a paced replay, a mock gNB sends KPIs over loopback, metrics are scraped,
and signed models arrive in a store. The exit status is 1 if a check fails.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from http.client import HTTPConnection
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from gnuradio.phyguard.core.clock import parse_utc
from gnuradio.phyguard.fleet.storage.keys import load_signing_key
from gnuradio.phyguard.fleet.storage.server_folder import Fleet
from gnuradio.phyguard.models.model import DEFAULT_MODEL
from gnuradio.phyguard.models.signing import sign
from gnuradio.phyguard.recordings.iq.sigmf.writer import write_sigmf
from gnuradio.phyguard.simulate.iq import STRETCH_S, Scene
from gnuradio.phyguard.simulate.jammers import typical_jammer
from kpi_support import free_udp_port, gnb
from support import PHYGUARD

HOP_S, WINDOW_S, KPI_RATE_HZ = 0.05, 0.5, 1000
CLEAN_S, JAMMED_S = 3, 1
# How far the last part's median may lie above the first's: an amount, and a share.
ALLOWED = {
    "resident memory (MB)": (10, 0),
    "threads": (0, 0),
    "open files": (0, 0),
    "CPU (cores)": (0.02, 0.25),
    "window to verdict (ms)": (1, 0.25),
    "last sample to reader (ms)": (5, 0.25),
}


def write_air(folder, rate_hz):
    scene, jammer = Scene.draw(0, "lte_fdd", rate_hz), typical_jammer("wideband", rate_hz, 10)
    clean, jammed = scene.next([]).samples, scene.next([jammer]).samples
    pieces = [clean] * round(CLEAN_S / STRETCH_S) + [jammed] * round(JAMMED_S / STRETCH_S)
    return write_sigmf(folder / "air", pieces, rate_hz, 1.8425e9)


def release(fleet, number):
    key = load_signing_key((fleet.folder / "signing.key").read_bytes())
    model = DEFAULT_MODEL.read_bytes() + b"\x32\x08" + b"%08d" % number  # ONNX's doc_string, for another id
    fleet.store.write(number, sign(model, number, key))


def scrape(port):
    connection = HTTPConnection("127.0.0.1", port, timeout=30)
    connection.request("GET", "/metrics")
    lines = connection.getresponse().read().decode().splitlines()
    connection.close()
    return {name: float(value) for name, value in (x.rsplit(" ", 1) for x in lines if x[0] != "#")}


def soak(folder, args, kpi_port):
    """Return each figure's samples as (seconds, value), the verdicts, and what the run ended with."""
    fleet, errors = Fleet.create(folder / "fleet", "127.0.0.1"), folder / "stderr"
    release(fleet, swaps := 1)
    command = [
        *(*PHYGUARD, "monitor", write_air(folder, args.rate), "--repeat"),
        *("--duration", round(60 * args.minutes), "--hop", HOP_S, "--json", "--store", fleet.folder),
        *("--kpi-source", f"srsran:udp://127.0.0.1:{kpi_port}", "--metrics", 0, "--zmq", 0),
        *("--log", folder / "log", "--log-size", "2M", "--log-keep", 1000, "--events", folder / "events"),
    ]
    samples, verdicts = {name: [] for name in ALLOWED}, []
    began_s, metrics, cpu = time.monotonic(), {}, None

    def note(name, value):
        samples[name].append((time.monotonic() - began_s, value))

    def read():
        for verdict in map(json.loads, process.stdout):
            note("window to verdict (ms)", verdict["latency_ms"])
            note("last sample to reader (ms)", 1e3 * (time.time() - parse_utc(verdict["utc"]) - WINDOW_S))
            verdicts.append(verdict)

    with errors.open("w") as stderr:
        process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=stderr)
    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    try:
        while not verdicts and process.poll() is None:
            time.sleep(0.1)
        if not verdicts:
            sys.exit(errors.read_text())
        port = int(re.search(r"http://127\.0\.0\.1:(\d+)/", errors.read_text())[1])
        while verdicts[-1]["end"] < 60 * args.minutes - 3 - args.swap and process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            note("resident memory (MB)", int(re.search(r"VmRSS:\s+(\d+)", status)[1]) * 1024 / 1e6)
            note("threads", int(re.search(r"Threads:\s+(\d+)", status)[1]))
            note("open files", len(list(Path(f"/proc/{process.pid}/fd").iterdir())))
            metrics = scrape(port)
            then, cpu = cpu, (time.monotonic(), metrics["process_cpu_seconds_total"])
            if then:
                note("CPU (cores)", (cpu[1] - then[1]) / (cpu[0] - then[0]))
            release(fleet, swaps := swaps + 1)
            time.sleep(args.swap)
        status = process.wait(120)
        reader.join()
    finally:
        process.kill()
    return samples, verdicts, metrics, swaps, status


def growth(samples, total_s):
    """Compare the second tenth of the run, when all is warm, with the last."""
    for name, (amount, share) in ALLOWED.items():
        first, last = (
            statistics.median(value for at_s, value in samples[name] if low <= at_s / total_s < high)
            for low, high in ((0.1, 0.2), (0.9, 2))
        )
        most, peak = first * (1 + share) + amount, max(value for _, value in samples[name])
        yield (
            f"{name}: {first:.4g} at first, {last:.4g} at last (at most {most:.4g}); peak {peak:.4g}",
            last <= most,
        )


def accounts(folder, args, verdicts, metrics, swaps, status):
    due, last = round((round(60 * args.minutes) - WINDOW_S) / HOP_S) + 1, verdicts[-1]
    judged = len({verdict["start"] for verdict in verdicts})
    records = [json.loads(line) for path in folder.glob("log*") for line in path.read_text().splitlines()]
    logged, with_kpis = sum("jammed" in r for r in records), sum(bool(v["kpi"]) for v in verdicts)
    events, lost = len((folder / "events").read_text().splitlines()), "phyguard_lost_records_total"
    models, about = (
        len({v["model"] for v in verdicts}),
        sum(name.startswith("phyguard_info") for name in metrics),
    )
    yield f"exit status {status}", status == 0
    yield f"windows: {due} due, {judged} judged, {last['shed']} shed", due == judged == len(verdicts)
    yield f"verdicts in the log: {logged}", logged == len(verdicts)
    yield (
        f"events: {events} in their file, {len(records) - logged} in the log",
        0 < events == len(records) - logged,
    )
    yield (
        "no output lost a record",
        not any(value for name, value in metrics.items() if name.startswith(lost)),
    )
    yield f"verdicts with KPIs: {with_kpis}", with_kpis >= 0.99 * judged
    yield f"releases: {swaps} written, {models} ran, the last is {last['release']}", last["release"] == swaps
    yield f"metrics: {len(metrics)} series, {about} for the model", about == 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--rate", type=float, default=20e6, help="samples a second")
    parser.add_argument("--swap", type=float, default=3, help="seconds between releases")
    args = parser.parse_args()
    print(f"{args.minutes:g} minutes of simulated air at {args.rate / 1e6:g} MS/s", flush=True)
    with tempfile.TemporaryDirectory() as scratch, gnb(port := free_udp_port(), KPI_RATE_HZ):
        samples, verdicts, *ending = soak(Path(scratch), args, port)
        total_s = samples["threads"][-1][0]
        checks = [*growth(samples, total_s), *accounts(Path(scratch), args, verdicts, *ending)]
        troubles = re.findall(r".*(?:warning|error).*", Path(scratch, "stderr").read_text())
    print(*(f"{'pass' if good else 'FAIL'}  {text}" for text, good in checks), *troubles[-10:], sep="\n")
    return not all(good for _, good in checks)


if __name__ == "__main__":
    sys.exit(main())
