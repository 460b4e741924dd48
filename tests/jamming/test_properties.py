import numpy as np
import pytest
from air import KINDS, jammer, noise, windows
from gnuradio.phyguard.core.jsonlines import to_line
from gnuradio.phyguard.jamming.columns import ranked, rhythms
from gnuradio.phyguard.jamming.judge import judge
from gnuradio.phyguard.jamming.site import learn_site
from gnuradio.phyguard.kpi.resample import Downsampler
from gnuradio.phyguard.kpi.timed import WIDTH, TimedSamples
from gnuradio.phyguard.models.model import Model
from gnuradio.phyguard.recordings.datasets.windows import recording_windows
from gnuradio.phyguard.recordings.iq import open_recording
from hypothesis import given, settings
from hypothesis import strategies as st

MODEL, RATE, COUNT = Model.load(), 1e6, 500_000
seeds, kinds = st.integers(0, 2**32), st.sampled_from(["benign", *KINDS])
few = settings(max_examples=settings().max_examples // 4)


def air(seed, kind):
    """Half a second that peaks a little below full scale."""
    rng = np.random.default_rng(seed)
    samples = noise(rng, COUNT) + noise(rng, COUNT, 0, 0.6)
    if kind != "benign":
        samples = samples + jammer(rng, kind, COUNT, RATE).samples * np.float32(rng.uniform(2, 4))
    return (samples * (0.9 / np.abs(samples).max())).astype(np.complex64)


@few
@given(seeds, kinds, st.floats(-120, 90))
def test_gain_changes_no_verdict(seed, kind, gain_db):
    samples = air(seed, kind)
    usual, other = (judge(*windows(samples * np.float32(g), RATE), MODEL) for g in (1, 10 ** (gain_db / 20)))
    assert (other["label"], other["coverage"]) == (usual["label"], 1)
    assert other["confidence"] == pytest.approx(usual["confidence"], abs=0.005)
    assert other["power_dbfs"] - usual["power_dbfs"] == pytest.approx(gain_db, abs=0.11)


@few
@given(seeds, kinds, st.sampled_from([("cs16", "<i2", 0), ("cs8", "i1", 0), ("cu8", "u1", 127.5)]))
def test_the_sample_format_changes_no_verdict(tmp_path, seed, kind, sample_format):
    name, dtype, zero = sample_format
    full_scale = 2 ** (8 * np.dtype(dtype).itemsize - 1)
    stored = (air(seed, kind).view(np.float32) * full_scale + zero).round()
    stored.astype(dtype).tofile(tmp_path / f"air.{name}")
    ((stored - zero) / full_scale).astype(np.float32).tofile(tmp_path / "air.cf32")
    as_floats, as_integers = (
        judge(*recording_windows(open_recording(tmp_path / f"air.{ending}", RATE)), MODEL)
        for ending in ("cf32", name)
    )
    assert as_integers == as_floats


@few
@given(
    seeds, st.lists(st.tuples(st.integers(0, COUNT), st.integers(0, COUNT), st.floats(width=32)), max_size=4)
)
def test_any_samples_get_a_verdict_and_a_measurement(seed, stretches):
    samples = air(seed, "benign")
    site = learn_site(windows(samples, RATE), 0.5)
    with np.errstate(all="ignore"):
        for first, last, factor in stretches:
            samples[first:last] *= np.float32(factor)
    (window,) = windows(samples, RATE)
    for profile in (None, site):
        assert (judge(window, MODEL, profile)["label"] != "no_data") == window.has_spectrum
        to_line(judge(window, MODEL, profile))  # which refuses NaN


@given(seeds, st.integers(1, 256))
def test_columns_are_sorted_and_transformed_as_numpy_does(seed, count):
    rng = np.random.default_rng(seed)
    rows, at = rng.normal(size=(count, 64)).astype(np.float32), np.sort(rng.permutation(256)[:count])
    np.testing.assert_array_equal(ranked(rows, range(count)), np.sort(rows, axis=0))
    spread = np.zeros((256, 64))
    spread[at] = rows
    np.testing.assert_allclose(rhythms(rows, at), np.fft.rfft(spread, axis=0), atol=1e-4)


@given(seeds, st.integers(0, 400), st.integers(1, 50))
def test_kpis_give_the_same_grid_in_any_order_and_batches(seed, count, batch):
    rng, grid, waiting = np.random.default_rng(seed), Downsampler(), TimedSamples()
    samples = np.where(
        rng.random((count, WIDTH)) < rng.random(WIDTH) ** 3, rng.normal(size=(count, WIDTH)), np.nan
    )
    samples[:, 0] = rng.uniform(0, 4, count)
    for first in range(0, count, batch):
        waiting.add(samples[first : first + batch])
        waiting.thin(3)
    samples, kept = samples[samples[:, 0].argsort()], waiting.items
    np.testing.assert_array_equal(
        grid(kept[:, 0], kept[:, 1:], 3, 3.5), grid(samples[:, 0], samples[:, 1:], 3, 3.5)
    )
    assert np.count_nonzero(kept[:, 0] < 3) <= WIDTH
