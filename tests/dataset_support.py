"""Small datasets and windows for tests."""

import itertools
from dataclasses import replace
from functools import cache

import numpy as np
from gnuradio.phyguard.recordings.datasets.writer import DatasetWriter
from gnuradio.phyguard.simulate.examples import simulate_examples

UTC_S = 1_750_000_000.0
"""2025-06-15T15:06:40Z"""


@cache
def simulated(count, seed=1, preset="paper"):
    return list(itertools.islice(simulate_examples(seed, preset), count))


def write(path, examples):
    with DatasetWriter(path) as writer:
        for example in examples:
            writer.add(example)
    return path


def window_at(start_s, **changes):
    """A clean window, with content of its own."""
    window = simulated(1)[0].window
    return replace(window, power=window.power * np.float32(1 + start_s % 97), start_s=start_s, **changes)


def without_kpis(example):
    return replace(example, window=replace(example.window, kpi=np.full_like(example.window.kpi, np.nan)))


def fedjam_rows(count):
    """Rows in the form of the authors' set: a bar's place in the picture, and the first KPI, tell the label."""
    rng = np.random.default_rng(0)
    for number in range(count):
        image = rng.integers(0, 60, (120, 160, 3), np.uint8)
        image[:, 40 * (number % 4) :][:, :20] = 255
        kpis = rng.normal(10, 1, (256, 5)).astype(np.float32)
        kpis[:, 0] += 100 * (number % 4)
        yield number % 4, image, kpis


def write_arrow(path, count, as_text=False):
    import io

    import pyarrow as pa
    from PIL import Image

    rows = []
    for label, image, kpis in fedjam_rows(count):
        Image.fromarray(image).save(png := io.BytesIO(), "png")
        kpis[240:] = 0
        name = ("benign", "pulse", "single_tone", "wideband")[label] if as_text else label
        rows.append(
            {"image": {"bytes": png.getvalue(), "path": None}, "timeseries": kpis.tolist(), "label": name}
        )
    table = pa.Table.from_pylist(rows)
    path.mkdir(parents=True)
    with pa.ipc.new_stream(str(path / "data-00000-of-00001.arrow"), table.schema) as stream:
        stream.write_table(table, 3)
