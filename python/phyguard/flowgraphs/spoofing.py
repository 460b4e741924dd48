"""The spoofing chain, apart from any source, and the demo's run of it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from gnuradio import gr

from ..blocks.csi_calibration import csi_calibration
from ..blocks.csi_source import csi_source
from ..blocks.gmm_spoof_detector import gmm_spoof_detector
from ..core.files import PathLike
from ..core.records import SpoofingVerdict
from ..csi.calibration import Calibration
from ..csi.model import SpoofModel
from ..recordings.csi import write_csi
from ..simulate.room.scene import TURN, RoomScene
from .runner import run


class SpoofingChain(gr.top_block):
    """``source`` → CSI Calibration → GMM Spoof Detector.

    ``source`` is any block that puts out snapshots; connect its own inputs, if it has any, on this top block.
    Both ``calibration`` and ``detector`` have a ``health`` port. ``options`` go to the detector.
    """

    def __init__(
        self,
        source: Any,
        model: SpoofModel,
        calibration: Calibration | None = None,
        keeps_phase: bool = False,
        **options: Any,
    ) -> None:
        super().__init__("PhyGuard spoofing")
        self.source = source
        self.calibration = csi_calibration(calibration or model.calibration, keeps_phase=keeps_phase)
        self.detector = gmm_spoof_detector(model, **options)
        self.connect(source, self.calibration, self.detector)


def demo(emit: Callable[[SpoofingVerdict], None], folder: PathLike) -> list[bool]:
    """Judge a simulated scene with ``folder``/spoof-model.npz, and return which snapshots were spoofed.

    A spoofer 10 cm from the transmitter first takes its place, and later sends between its packets.
    """
    scene, spoofed = RoomScene("cycle").take(4 * TURN + TURN // 2)
    write_csi(Path(folder) / "spoof-scene.npz", scene)
    model = SpoofModel.load(Path(folder) / "spoof-model.npz")
    if not run(SpoofingChain(csi_source(Path(folder) / "spoof-scene.npz"), model, on_verdict=emit)):
        raise KeyboardInterrupt
    return spoofed.tolist()
