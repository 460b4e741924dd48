"""Runs the detector's compiled code once, so that the first real jammer does not wait for it."""

import numpy as np

from ..models.model import Model
from .evidence.assessment import assess
from .signals.search import search_closely
from .site import learn_site
from .window import CELLS, Window, window_shape


def warm_up(model: Model) -> None:
    rows, _ = window_shape(model.spec.window_s)
    noise = np.random.default_rng(0).gamma(16, 1 / 16, (rows, CELLS)).astype(np.float32)
    busy = noise.copy()
    busy[:, 20:80] *= 9
    busy[np.arange(rows) % 8 < 3, 150:200] *= 9
    busy[rows // 2, 210:] *= 1000
    quiet, loud = (
        Window(
            power, noise, noise[:, :2], np.full(rows, 16, np.float32), 1e6, 256, window_s=model.spec.window_s
        )
        for power in (noise, busy)
    )
    found = assess(loud, model, learn_site([quiet], least_s=0))
    assert found.findings
    search_closely(found.findings, sure=True)
