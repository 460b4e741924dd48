"""The spoofing half of ``phyguard demo``. Run as a module, it rebuilds the examples' model."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ...core.files import PathLike
from ...core.records import SpoofingVerdict
from ...csi.model import SpoofModel
from ...csi.survey import from_survey
from ...csi.training import train
from ...simulate.room import STEP_M, Room, survey_grid
from ...simulate.room.scene import MODEL, circle


def learn_room() -> SpoofModel:
    """Survey the simulated room, calibrate, and train on laps beside the one that the scene takes."""
    room = Room()
    calibration = from_survey([room.measure(survey_grid(8))])
    laps = [circle(np.arange(2 * np.pi * radius_m / STEP_M), radius_m) for radius_m in (0.56, 0.64)]
    return train([room.measure(lap) for lap in laps], calibration)


def run_demo(folder: PathLike, emit: Callable[[SpoofingVerdict], None]) -> list[bool]:
    """Call ``emit`` with each verdict on a simulated scene, and return which snapshots were spoofed."""
    from ...flowgraphs.spoofing import demo

    learn_room().save(Path(folder) / "spoof-model.npz")
    return demo(emit, folder)


if __name__ == "__main__":
    learn_room().save(MODEL)
