"""Saves a simulated scene as a lab would: IQ, the link's KPI log, and what was switched on when."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
from tqdm import tqdm

from ..core.files import PathLike, atomic_write
from ..core.machine import check_room
from ..kpi.schema import INDEX, NAMES
from ..recordings.iq.sigmf.names import sigmf_files
from ..recordings.iq.sigmf.writer import write_sigmf
from .iq import STRETCH_S, Scene
from .jammers.base import Jammer
from .traffic.span import PIECE


def write_scene(
    path: PathLike,
    scene: Scene,
    jammers: Sequence[Jammer],
    duration_s: float,
    frequency_hz: float = 2.437e9,
    sample_format: str = "cs16",
) -> tuple[Path, Path]:
    """Write the recording, with an annotation for each jammer, and its KPI log. Return the two paths."""
    rate_hz, log_path = scene.site.rate_hz, sigmf_files(path).kpi_log
    total = round(duration_s * rate_hz)
    check_room(
        log_path.parent,
        total * 2 * int(sample_format[2:]) // 8,
        "the recording",
        "shorten it, or lower its rate",
    )
    names = [name for name in NAMES if name in scene.link.names]
    columns = [INDEX[name] for name in names]

    def pieces(log: BinaryIO) -> Iterator[np.ndarray]:
        log.write(_line(["time", *names]))
        left = total
        for _ in tqdm(
            range(math.ceil(duration_s / STRETCH_S - 1e-9)), "simulating", disable=None, leave=False
        ):
            stretch = scene.next(jammers)
            for time_s, values in zip(
                stretch.kpis.times_s, stretch.kpis.values[:, columns].tolist(), strict=True
            ):
                log.write(_line([f"{time_s:.6f}", *("" if math.isnan(v) else f"{v:.6g}" for v in values)]))
            samples = stretch.samples[:left]
            yield from (samples[at : at + PIECE] for at in range(0, len(samples), PIECE))
            left -= len(samples)
        log.flush()  # a full disk must show before the recording takes its place

    annotations = [_annotation(jammer, total, rate_hz, frequency_hz) for jammer in jammers]
    description = f"Simulated {scene.site.channel} traffic"
    with atomic_write(log_path) as log:
        meta_path = write_sigmf(
            path, pieces(log), rate_hz, frequency_hz, None, sample_format, annotations, description
        )
    return meta_path, log_path


def _line(cells: list[str]) -> bytes:
    return f"{','.join(cells)}\n".encode()


def _annotation(jammer: Jammer, total: int, rate_hz: float, frequency_hz: float) -> dict[str, object]:
    first, last = (round(min(max(time_s * rate_hz, 0), total)) for time_s in (jammer.start_s, jammer.end_s))
    low, high = (
        np.clip([jammer.centre - jammer.width / 2, jammer.centre + jammer.width / 2], -0.5, 0.5) * rate_hz
    )
    return {
        "core:sample_start": first,
        "core:sample_count": last - first,
        "core:label": jammer.label,
        "core:freq_lower_edge": round(frequency_hz + low),
        "core:freq_upper_edge": round(frequency_hz + high),
        "phyguard:level_db": jammer.level_db,
    }
