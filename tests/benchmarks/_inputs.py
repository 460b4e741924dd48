"""Simulated inputs of any size, drawn from a seed. A large one repeats a short one, which is quick to make."""

import functools
import inspect
import json
import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import numpy as np
from _measuring import measure
from csi_scenes import leuven_track
from day_log import write_day
from gnuradio.phyguard.csi.geometry import Array
from gnuradio.phyguard.models.labels import KINDS
from gnuradio.phyguard.simulate.room import Room, leuven_array, survey_grid
from gnuradio.phyguard.simulate.site import CHANNELS
from support import PHYGUARD
from wifi_frames import data_frame, modulate, receive

_KPI_RANGES = {
    "rssi_dbm": (-90, -40),
    "snr_db": (0, 30),
    "cqi": (0, 15),
    "dl_bler": (0, 1),
    "rtt_ms": (1, 90),
    "packet_loss": (0, 1),
}


def _once(make):
    """Call ``make(self, path, ...)`` the first time that this input is wanted, and return the path."""

    @functools.wraps(make)
    def made(self, *arguments):
        call = inspect.signature(make).bind(self, None, *arguments)
        call.apply_defaults()
        path = self.folder / "-".join(map(str, [make.__name__, *call.args[2:]])).replace(".", "_")
        if path not in self.made:
            self.made[path] = make(self, path, *arguments) or path
        return self.made[path]

    return made


class Inputs:
    def __init__(self, folder, seed):
        self.folder, self.seed, self.made = folder, seed, {}
        rng = np.random.default_rng(seed)
        self.channel, self.level_db = rng.choice(CHANNELS[:-1]), rng.uniform(5, 15)
        self.jammers = [*rng.permutation(KINDS)]
        self._track = rng.uniform(1, 50)

    def command(self, *argv):
        measure([*PHYGUARD, *argv], self.folder)

    @_once
    def _second(self, path, rate_hz, sample_format, clean):
        """Half a second of clean air, then half a second of a jammer that depends on the rate."""
        jammer = "none" if clean else self.jammers[round(rate_hz / 1e6) % len(KINDS)]
        air = ("--channel", self.channel, "--level", self.level_db, "--jammer", "none", jammer)
        radio = ("--rate", rate_hz, "--format", sample_format)
        self.command("simulate", "-o", path, "--seed", self.seed, "--duration", 1, *air, *radio)
        return path.with_suffix(".sigmf-meta")

    @_once
    def recording(self, path, seconds, rate_hz=20e6, sample_format="cs16", clean=False):
        """SigMF, with an annotation for each burst."""
        second = self._second(rate_hz, sample_format, clean)
        meta = json.loads(second.read_text())
        meta["annotations"] = [
            note | {"core:sample_start": note["core:sample_start"] + k * round(rate_hz)}
            for k in range(seconds)
            for note in meta["annotations"]
        ]
        _repeat(second.with_suffix(".sigmf-data").read_bytes(), seconds, path.with_suffix(".sigmf-data"))
        path.with_suffix(".sigmf-meta").write_text(json.dumps(meta))
        return path.with_suffix(".sigmf-meta")

    @_once
    def frames(self, path, tenths, channels=2):
        """SigMF of coherent channels at 20 MS/s, with 200 Wi-Fi frames a second, so many tenths of a second long."""
        rng = np.random.default_rng(self.seed)
        frame = modulate(data_frame("02:00:00:00:00:01", rng.bytes(500)), 24)
        taps = 0.2 * rng.standard_normal((channels, 4)).view(complex) + [1, 0]
        samples, _ = receive([(frame, taps, 1e-3)] * 20, 100_000 - len(frame), 25, rng)
        values = np.ascontiguousarray(samples[:, :2_000_000].T, np.complex64).view(np.float32)
        _repeat((2000 * values).astype("<i2").tobytes(), tenths, path.with_suffix(".sigmf-data"))
        header = {"core:datatype": "ci16_le", "core:sample_rate": 20e6, "core:num_channels": channels}
        meta = {"global": header, "captures": [{"core:sample_start": 0, "core:frequency": 2.437e9}]}
        path.with_suffix(".sigmf-meta").write_text(json.dumps(meta))
        return path.with_suffix(".sigmf-meta")

    @_once
    def kpi_log(self, path, seconds, rate_hz):
        """A CSV file of six KPIs, with times from the start of a recording."""
        rng, count = np.random.default_rng(self.seed), round(seconds * rate_hz)
        columns = [rng.uniform(*span, count).round(2).tolist() for span in _KPI_RANGES.values()]
        row = ",".join(["{:.3f}", *["{}"] * len(columns)]) + "\n"
        with path.with_suffix(".csv").open("w") as file:
            file.write(f"time,{','.join(_KPI_RANGES)}\n")
            file.writelines(map(row.format, (np.arange(count) / rate_hz).tolist(), *columns))
        return path.with_suffix(".csv")

    @_once
    def verdict_log(self, path, count):
        """A live sensor's, two a second. A log of 3,600 or more lacks 1,800 of them, as after a restart."""
        write_day(path, (count + 1800 if count > 1800 else 2 * count) / 7200, seed=self.seed)

    @_once
    def swept(self, path, repeats):
        """A level sweep at 1 MS/s. Beside it lie its schedule, its verdicts and its windows."""
        self.command("simulate", "-o", path, *self.sweep_options(repeats))
        self.command("record", path, "--schedule", f"{path}.schedule.csv", "--hop", 0.25, "-o", f"{path}.set")
        self.command("detect", path, "--hop", 0.25, "--json")
        (self.folder / "out").rename(f"{path}.jsonl")

    def sweep_options(self, repeats):
        air = ("--seed", self.seed, "--channel", self.channel, "--rate", 1e6)
        return [*air, "--jammer", *self.jammers[:2], "--level", -12, 0, "--repeats", repeats]

    @_once
    def verdicts_of(self, path, seconds, *settings):
        self.command("detect", self.recording(seconds, *settings), "--json")
        (self.folder / "out").rename(path)

    @_once
    def _windows(self, path, count):
        self.command("dataset", "simulate", "--windows", count, "--seed", self.seed, "-o", path)

    @_once
    def dataset(self, path, count):
        """Past 600 windows, it is links to the same files, which commands read like any others."""
        if count <= 600:
            return self._windows(count)
        path.mkdir()
        (path / "sites").symlink_to(self._windows(600) / "sites")
        for copy in range(count // 600):
            for shard in self._windows(600).glob("*.*"):
                os.link(shard, path / f"{copy}-{shard.name}")
        return path

    def _save_csi(self, path, antennas, places, count, **more):
        whole = leuven_array()
        array = Array(whole.positions[32 - antennas // 2 :][:antennas], whole.frequencies)
        csi = Room(array, self.seed).measure(places).csi
        csi = csi[np.arange(count) % len(csi)]
        np.savez(path, csi=csi, antenna_positions=array.positions, frequencies=array.frequencies, **more)
        return path.with_suffix(".npz")

    @_once
    def csi(self, path, count, antennas=64):
        """A transmitter that walks to and fro, on 100 subcarriers."""
        there = leuven_track(self._track)
        return self._save_csi(path, antennas, np.r_[there, there[-2:0:-1]][:count], count)

    @_once
    def survey(self, path, count, antennas=64):
        places = np.resize(survey_grid(), (count, 3))
        return self._save_csi(path, antennas, places[:500], count, positions=places)

    @_once
    def calibration(self, path, antennas=64):
        self.command("csi", "calibrate", self.survey(25, antennas), "-o", path)

    @_once
    def csi_model(self, path, antennas=64):
        self.command(
            "csi", "train", self.csi(500, antennas), "--calibration", self.calibration(antennas), "-o", path
        )


def _repeat(data, times, path):
    with path.open("wb") as file:
        for _ in range(times):
            file.write(data)
