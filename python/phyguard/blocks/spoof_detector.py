"""Spoof Detector: the whole spoofing chain as one block."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gnuradio import gr
from numpy.typing import ArrayLike

from ..core.files import PathLike
from ..core.log import log
from ..core.records import Event, SpoofingVerdict
from ..csi.model import SpoofModel
from ..csi.protection import addressed
from .csi_calibration import csi_calibration
from .event_tracker import event_tracker
from .gmm_spoof_detector import gmm_spoof_detector
from .runtime.callback_sink import callback_sink
from .runtime.csi_stream import item_type, model_path
from .runtime.held import hier_block
from .runtime.messages import commands_in


class spoof_detector(hier_block):
    """Samples or CSI in; verdicts, events and the pair ``spoofed`` out, as messages.

    It holds a CSI Estimator, CSI Calibration, GMM Spoof Detector and Event Tracker. They are its attributes, and
    the arguments that are not listed here are theirs. Port ``command`` takes ``trust`` and ``recalibrate``.

    Args:
        model: from ``phyguard csi train`` or ``train_spoofing``.
        samp_rate: of the inputs, one of complex samples for each antenna. With 0 there is no estimator, and the
            one input takes vectors of antennas × subcarriers.
        center_freq: 0 for the model's.
        on_verdict, on_event: called with each verdict or event, from a block's own thread.
        events: a JSON Lines file to append events to; ``-`` for standard output.
        calibration: a fresh one, in place of the model's.
    """

    def __init__(
        self,
        model: PathLike | SpoofModel,
        samp_rate: float = 0,
        center_freq: float = 0,
        *,
        on_verdict: Callable[[SpoofingVerdict], None] | None = None,
        on_event: Callable[[Event], None] | None = None,
        gain_db: float | None = None,
        address: str = "",
        preamble: ArrayLike = (),
        antennas: int = 0,
        subcarriers: int = 0,
        output: PathLike = "",
        events: PathLike = "",
        sensor: str = "",
        calibration: PathLike = "",
        bearing_deg: float | None = 0.0,
        keeps_phase: bool = False,
        more_models: Sequence[PathLike | SpoofModel] = (),
        state: PathLike = "",
        on_error: str = "exit",
    ) -> None:
        models = [
            one if isinstance(one, SpoofModel) else SpoofModel.load(model_path(one))
            for one in (model, *more_models)
        ]
        (model, *others), address = addressed(models, address)
        array, self.estimator = model.array, None
        size = np.dtype(
            item_type(array.shape, antennas, subcarriers * (not samp_rate), "the model")[0]
        ).itemsize
        inputs, size = (array.shape[0], gr.sizeof_gr_complex) if samp_rate else (1, size)
        super().__init__("Spoof Detector", gr.io_signature(inputs, inputs, size), gr.io_signature(0, 0, 0))
        self.calibration = csi_calibration(
            calibration or model.calibration, False, bearing_deg, keeps_phase, *array.shape, on_error
        )
        self.detector = gmm_spoof_detector(
            model, output, sensor, on_verdict=on_verdict, on_error=on_error, more_models=others, state=state
        )
        self.tracker = event_tracker(events, on_event=on_event, on_error=on_error)
        if samp_rate:
            from .csi_estimator import csi_estimator  # it loads numba, which stored CSI does not need

            self.estimator = csi_estimator(
                *(samp_rate, center_freq or model.frequency_hz or array.carrier_hz, inputs),
                address=address,
                preamble=preamble,
                antenna_positions=array.positions,
                gain_db=gain_db,
                on_error=on_error,
            )
            array.require_same(self.estimator.array, "the receiver", "the model")
            for port in range(inputs):
                self.connect((self, port), (self.estimator, port))
            self.offer_outputs(self.estimator, "health")
        self.connect(self.estimator or self, self.calibration, self.detector)
        self.msg_connect(self.detector, "verdicts_json", self.tracker, "verdicts")
        self.offer_outputs(self.calibration, "health")
        self.offer_outputs(self.detector, "verdicts", "verdicts_json", "health")
        self.offer_outputs(self.tracker, "spoofed", "events", "events_json")
        self.message_port_register_hier_in("command")
        self.msg_connect(self, "command", callback_sink(self._obey), "in")

    def trust(self) -> None:
        """Take the transmitter that is heard now for the true one."""
        self.detector.trust()

    def set_trust(self, pressed: bool) -> None:
        self.detector.set_trust(pressed)

    def set_recalibrate(self, pressed: bool = True) -> None:
        """Renew the phases from the next snapshots, which must come from ``bearing_deg``."""
        self.calibration.set_recalibrate(pressed)

    def set_center_freq(self, center_freq: float) -> None:
        if self.estimator and center_freq:
            self.estimator.set_center_freq(center_freq)

    def set_gain_db(self, gain_db: float) -> None:
        if self.estimator:
            self.estimator.set_gain_db(gain_db)

    def _obey(self, message: Any) -> None:
        commands = commands_in(message)
        trusts, recalibrates = not {"trust", "accept"}.isdisjoint(commands), "recalibrate" in commands
        self.set_trust(trusts)
        self.set_recalibrate(recalibrates)
        if not (trusts or recalibrates):
            log.warning("Spoof Detector knows only the commands trust and recalibrate, not %.60s", message)
