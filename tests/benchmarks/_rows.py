"""What interfaces.py times. Each row varies one thing about the usual case."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import _graphs as graphs
from gnuradio.phyguard.fleet.processes import free_addresses
from gnuradio.phyguard.models.model import DEFAULT_MODEL
from kpi_support import free_udp_port
from support import PHYGUARD

COMMAND, GRC, BLOCKS, CLASSES = "command", "GRC script", "Python blocks", "plain classes"
PACED = "s, paced"
KPI_PORT = free_udp_port()

_FLEET = """
phyguard fleet init --address $1
phyguard fleet add-node roof
phyguard fleet server & server=$!
phyguard fleet node roof.bundle --store node --data "$2" & node=$!
trap 'kill $node $server; wait' EXIT
phyguard fleet push "$3"
until [ -e node/models/000001.release ]; do sleep 0.1; done
phyguard fleet train --rounds 1 --rehearse 200
phyguard fleet pin roof
phyguard fleet unpin roof
phyguard fleet rollback --to 0
phyguard fleet status
phyguard fleet app
phyguard fleet revoke roof
"""


class Row(NamedTuple):
    interface: str
    what: str
    make: Callable
    """Gives the command line or the ``Graph`` for a size."""
    sizes: tuple = (None,)
    """The small and the large input, in ``unit``; one size where there is nothing to vary."""
    unit: str = ""
    rate_hz: float = 0
    """Of IQ that is measured in seconds, for a throughput in samples."""
    names: tuple = ()
    """The commands that it times."""
    gnb_hz: float = 0
    """How many KPI samples a second come to ``KPI_PORT`` meanwhile."""


def command(name, detail, options, *size, **more):
    def make(size):
        return [*PHYGUARD, *name.split(), *options(size)]

    return Row(COMMAND, f"`{name}`{detail and ', '}{detail}", make, *size, names=(name,), **more)


def jamming_commands(inputs):
    def detect(detail, seconds, rate_hz=20e6, sample_format="cs16", options=(), kpi_hz=1):
        def arguments(size):
            recording = inputs.recording(size, rate_hz, sample_format)
            return [recording, "--kpi", inputs.kpi_log(size + 1, kpi_hz), "--json", *options]

        return command("detect", detail, arguments, (1, seconds), "s", rate_hz)

    def monitor(detail, rate_hz, kpi_hz, *options):
        def arguments(size):
            source = f"srsran:udp://127.0.0.1:{KPI_PORT}"
            recording = inputs.recording(1, rate_hz)
            return [recording, "--repeat", "--duration", size, "--kpi-source", source, "--json", *options]

        return command("monitor", detail, arguments, (1, 5), PACED, gnb_hz=kpi_hz)

    def simulate(detail, seconds, rate_hz):
        scene = ("--seed", inputs.seed, "--channel", inputs.channel, "--rate", rate_hz, "-o", "scene")
        return command(
            "simulate", detail, lambda size: [*scene, "--duration", size], (0.1, seconds), "s", rate_hz
        )

    usual = (1, 20), "s", 20e6
    yield detect("the usual case", 20)
    yield detect("1 MS/s (FFT 256)", 120, 1e6)
    yield detect("7.68 MS/s (FFT 512)", 40, 7.68e6)
    yield detect("61.44 MS/s", 8, 61.44e6)
    for sample_format in ("cf32", "cs8", "cu8"):
        yield detect(sample_format, 20, sample_format=sample_format)
    for size in (256, 512):
        yield detect(f"FFT {size}", 20, options=("--fft-size", size))
    yield detect("hop 50 ms", 20, options=("--hop", 0.05))
    yield detect("KPIs at 1 kHz", 20, kpi_hz=1000)
    yield monitor("the usual case", 20e6, 1)
    yield monitor("with its own console", 20e6, 1, "--console", 0, "--state", "state")
    yield monitor("56 MS/s, hop 50 ms, KPIs at 1 kHz", 56e6, 1000, "--hop", 0.05)
    yield command(
        "site",
        "",
        lambda size: [inputs.recording(size, 20e6, "cs16", True), "-o", "site"],
        (2, 20),
        *usual[1:],
    )
    yield command("record", "", lambda size: [inputs.recording(size), "-o", "set"], *usual)
    yield command("dataset import", "", lambda size: [inputs.recording(size), "-o", "set"], *usual)
    yield simulate("1 MS/s", 40, 1e6)
    yield simulate("61.44 MS/s", 1, 61.44e6)


def learning_commands(inputs):
    def on_dataset(name, detail, large, *options):
        return command(name, detail, lambda size: [inputs.dataset(size), *options], (60, large), "windows")

    def fleet(_):
        return ["bash", "-ec", _FLEET, "fleet", *free_addresses(1), inputs.dataset(60), DEFAULT_MODEL]

    simulated = ("--seed", inputs.seed, "-o", "set")
    yield command("dataset simulate", "", lambda size: ["--windows", size, *simulated], (10, 400), "windows")
    yield on_dataset("dataset info", "`--verify`", 3000, "--verify")
    yield on_dataset("evaluate", "", 1200)
    yield on_dataset("train", "4 epochs", 1200, "--epochs", 4, "-o", "model.onnx")
    paper = ("--arch", "fedjam", "--no-pretrained", "--epochs", 1, "-o", "model.onnx")
    yield command(
        "train",
        "the paper's network, 1 epoch",
        lambda size: [inputs.dataset(size), *paper],
        (30, 90),
        "windows",
    )
    local = ("--nodes", 2, "--rounds", 1, "--from-scratch", "-o", "model.onnx")
    yield command(
        "fleet local", "2 nodes, 1 round", lambda size: [inputs.dataset(size), *local], (600,), "windows"
    )
    names = tuple(" ".join(line.split()[1:3]) for line in _FLEET.splitlines() if line.startswith("phyguard"))
    yield Row(COMMAND, "`fleet`, each other action once, from `init` to `revoke`", fleet, names=names)


def lab_commands(inputs):
    plots, size = (
        ("--figures", "figures", "--by", "label:level", "--scores", "scores.csv"),
        ((1, 10), "repeats"),
    )

    def report(repeats):
        stem = inputs.swept(repeats)
        return [f"{stem}.jsonl", "--schedule", f"{stem}.schedule.csv", *plots, "-o", "page.html"]

    yield command(
        "simulate", "a sweep of 4 bursts", lambda n: ["-o", "sweep", *inputs.sweep_options(n)], *size
    )
    yield command("evaluate", "that sweep, with plots", lambda n: [f"{inputs.swept(n)}.set", *plots], *size)
    yield command("report", "that sweep, with plots", report, *size)


def csi_commands(inputs):
    for antennas, count in ((2, 10_000), (8, 10_000), (64, 4000)):
        yield command(
            "csi detect",
            f"{antennas} antennas",
            lambda size, n=antennas: [inputs.csi(size, n), "--model", inputs.csi_model(n), "--json"],
            *((10, count), "snapshots"),
        )

    def calibrated(*options):
        return lambda size: [inputs.csi(size), "--calibration", inputs.calibration(), *options]

    yield command("csi locate", "64 antennas", calibrated("--json"), (10, 4000), "snapshots")
    yield command("csi train", "64 antennas", calibrated("-o", "model"), (200, 4000), "snapshots")
    yield command(
        "csi calibrate",
        "64 antennas",
        lambda size: [inputs.survey(size), "-o", "cal"],
        (25, 1000),
        "snapshots",
    )
    for channels, seconds in ((2, 4), (8, 1)):
        yield command(
            "csi record",
            f"{channels} channels, 200 frames a second",
            lambda size, n=channels: [inputs.frames(round(10 * size), n), "--count", 10**5, "-o", "csi.npz"],
            *((0.1, seconds), "s", 20e6),
        )


def other_commands(inputs):
    yield command(
        "kpi",
        "a CSV log",
        lambda size: [inputs.kpi_log(size / 1000, 1000), "--json"],
        (10, 200_000),
        "samples",
    )
    yield command(
        "report", "", lambda size: [inputs.verdict_log(size), "-o", "page.html"], (100, 100_000), "verdicts"
    )
    yield Row(
        COMMAND,
        "`console`, `--demo`, with its five sensors",
        lambda size: ["timeout", "--preserve-status", size, *PHYGUARD, "console", "--demo", "--port", 0],
        *((10, 30), PACED),
        names=("console",),
    )
    yield command("grc", "`--compile`", lambda _: ["--compile", "jamming_sim_qt"])
    for name in ("doctor", "demo", "bench"):
        yield command(name, "", lambda _: [])


def flowgraphs(inputs):
    def replay(rate_hz, kpi_hz, hop_s):
        return lambda size: graphs.replay(
            inputs.recording(size, rate_hz), rate_hz, inputs.kpi_log(size + 1, kpi_hz), hop_s
        )

    def csi(antennas):
        return lambda size: graphs.csi_replay(
            inputs.csi(size, antennas), inputs.csi_model(antennas), antennas
        )

    def source(size):
        return {"recording_source": {"path": inputs.recording(size)}}

    usual = (1, 20), "s", 20e6
    for way in (GRC, BLOCKS):
        yield Row(way, "Recording Source to Event Tracker, the usual case", replay(20e6, 1, 0), *usual)
        heavy = replay(61.44e6, 1000, 0.05)
        yield Row(way, "the same, 61.44 MS/s, hop 50 ms, KPIs at 1 kHz", heavy, (1, 8), "s", 61.44e6)
        yield Row(
            way,
            "the same, live, with a KPI Source at 1 kHz and IQ Capture",
            lambda size: graphs.live(inputs.recording(1), size, KPI_PORT),
            *((1, 5), PACED),
            gnb_hz=1000,
        )
        yield Row(
            way,
            "the same, live, with a Console Uplink",
            lambda size: graphs.uplinked(inputs.recording(1), size),
            *((1, 5), PACED),
        )
        yield Row(
            way,
            "Recording Source to Window Recorder",
            lambda size: graphs.recorder(inputs.recording(size)),
            *usual,
        )
        yield Row(
            way,
            "Scene Source to Jamming Display, 2 MS/s",
            lambda size: graphs.scene_on_display(size, inputs.seed),
            (1, 5),
            PACED,
        )
        yield Row(
            way,
            "Scene Source and Scanner, 8 channels",
            lambda size: graphs.scan(size, inputs.seed),
            (2, 6),
            PACED,
        )
        yield Row(
            way,
            "Recording Source and Jamming Detector",
            lambda size: graphs.whole_chain(inputs.recording(size), inputs.kpi_log(size + 1, 1)),
            *usual,
        )
        yield Row(
            way,
            "KPI Stream, on a float for each sample",
            lambda size: graphs.float_kpi(inputs.recording(size)),
            (1, 4),
            "s",
            20e6,
        )
        yield Row(way, "CSI Source, Calibration and Detector, 2 antennas", csi(2), (10, 10_000), "snapshots")
        yield Row(way, "the same, 64 antennas", csi(64), (10, 4000), "snapshots")
        yield Row(
            way,
            "CSI Source and Spoof Detector, 2 antennas",
            lambda size: graphs.whole_spoofing_chain(inputs.csi(size, 2), inputs.csi_model(2)),
            (10, 10_000),
            "snapshots",
        )
        yield Row(way, "Room Source to Spoofing Display, 50 a second", graphs.room_on_display, (1, 5), PACED)
        yield Row(
            way,
            "CSI Estimator and Recorder, 2 channels",
            lambda size: graphs.estimator(inputs.frames(round(10 * size), 2)),
            (0.1, 4),
            "s",
            20e6,
        )
        yield Row(way, "CSI PDU Source and Recorder", graphs.pdus, (1000, 20_000), "snapshots")
    yield Row(
        BLOCKS,
        "Recording Source and Waterfall",
        lambda size: graphs.Graph(**source(size), waterfall=graphs.waterfall(20e6)),
        *usual,
    )
    scene = {"samp_rate": 20e6, "channel": inputs.channel, "jammer": inputs.jammers[0], "paced": False}
    yield Row(
        BLOCKS,
        "Scene Source alone",
        lambda size: graphs.Graph(scene_source=scene | {"duration_s": size}),
        (0.1, 3),
        "s",
        20e6,
    )


def plain_classes(inputs):
    def row(what, function, arguments, *size):
        program = (sys.executable, Path(__file__).with_name("_plain.py"), function)
        return Row(CLASSES, what, lambda size: [*program, *arguments(size)], *size)

    yield row(
        "`Waterfall`, `Synchronizer`, `judge`",
        "jamming",
        lambda size: [inputs.recording(size)],
        (1, 20),
        "s",
        20e6,
    )
    yield row(
        "`detect` on an array, with its plot",
        "detect",
        lambda size: [inputs.recording(size)],
        (1, 5),
        "s",
        20e6,
    )
    yield row(
        "`read_log`", "kpis", lambda size: [inputs.kpi_log(size / 1000, 1000)], (10, 1_000_000), "samples"
    )
    yield row(
        "`detect_spoofing`, 2 antennas",
        "detect_spoofing",
        lambda size: [inputs.csi(size, 2), inputs.csi_model(2)],
        (10, 10_000),
        "snapshots",
    )
    yield row(
        "`Detector`, 64 antennas",
        "spoofing",
        lambda size: [inputs.csi(size), inputs.csi_model()],
        (10, 4000),
        "snapshots",
    )


def all_rows(inputs):
    groups = (
        jamming_commands,
        learning_commands,
        lab_commands,
        csi_commands,
        other_commands,
        flowgraphs,
        plain_classes,
    )
    rows = [row for group in groups for row in group(inputs)]
    return sorted(rows, key=lambda row: (COMMAND, GRC, BLOCKS, CLASSES).index(row.interface))
