"""Every stored model learned from these inputs, so they may never change."""

from pathlib import Path

import numpy as np
from air import carrier, chirp, noise
from gnuradio.phyguard.jamming.inputs.model_input import model_input
from gnuradio.phyguard.jamming.site import learn_site
from gnuradio.phyguard.jamming.synchronizer import Synchronizer
from gnuradio.phyguard.jamming.waterfall import Waterfall
from gnuradio.phyguard.kpi.schema import SCHEMA
from gnuradio.phyguard.models.spec import ModelSpec


def inputs():
    """Of a window with pulses, a sweep, a carrier, a gap and KPIs that come and go, beside a site profile."""
    rng, count = np.random.default_rng(0), 2_000_000
    samples = noise(rng, count) + noise(rng, count, -0.2, 0.1)
    samples += (np.arange(count) > 1e6) * (
        2 * noise(rng, count, 0.3, 0.1) * (np.arange(count) % 50_000 < 20_000)
        + chirp(count, -0.1, 0.5, 70_000)
        + carrier(count, 0.42)
    )
    samples[1_300_000:1_400_000] = 0
    synchronizer = Synchronizer()
    low, high = np.array([(kpi.low, kpi.high) for kpi in SCHEMA]).T
    for time_s in np.sort(rng.uniform(0.55, 1, 60)):
        synchronizer.add_kpis(
            np.r_[time_s, np.where(rng.random(len(low)) < 0.1, rng.uniform(low, high), np.nan)]
        )
    clean, jammed = synchronizer.push(Waterfall(2e6, 512, dc_offset_hz=1e5).push(samples / 100))
    return model_input(jammed, ModelSpec(("benign",), uses_site=True), learn_site([clean], 0.5))


def test_inputs_are_those_of_the_first_release():
    with np.load(Path(__file__).with_name("released_inputs.npz")) as released:
        for name, values in inputs().items():
            wrong = np.abs(values - released[name]) > 0.004
            assert wrong.sum(axis=-1).max() <= 2 * (name == "spectrum"), name  # a row right on a threshold
