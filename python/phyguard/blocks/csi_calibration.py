"""CSI Calibration: removes the receiver's errors, and says when its phases no longer hold."""

from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from ..core.errors import InputError, describe
from ..core.files import PathLike
from ..core.health import report_health
from ..core.log import log
from ..csi.calibration import Calibration, Calibrator
from ..csi.snapshots import Snapshots, mean_power
from ..csi.survey import from_reference
from .runtime.csi_stream import CSI_EPOCH, SnapshotReader, buffer_items, item_type, model_path
from .runtime.guard import Guarded
from .runtime.messages import output_port
from .runtime.names import HEALTH

COMMAND = pmt.intern("command")
_REFERENCE_SNAPSHOTS = 50


class csi_calibration(Guarded, gr.sync_block):
    """Vectors of antennas × subcarriers in and out.

    Port ``command`` takes a dict: ``{"file": path}``, ``{"bearing_deg": angle}`` or ``{"splitter": True}``.

    Args:
        calibration: a calibration file or a spoof model.
        recalibrate: renew the phases from the next 50 snapshots; see ``set_recalibrate``.
        bearing_deg: where the transmitter then is; None for a splitter.
        keeps_phase: the receiver comes back to the same phases after a restart.
        antennas, subcarriers: checked against the calibration, unless 0.
    """

    def __init__(
        self,
        calibration: PathLike | Calibration,
        recalibrate: bool = False,
        bearing_deg: float | None = 0.0,
        keeps_phase: bool = False,
        antennas: int = 0,
        subcarriers: int = 0,
        on_error: str = "exit",
    ) -> None:
        if not isinstance(calibration, Calibration):
            calibration = Calibration.load(model_path(calibration))
        self._array = calibration.array
        signature = item_type(self._array.shape, antennas, subcarriers, "the calibration")
        super().__init__(name="CSI Calibration", in_sig=signature, out_sig=signature, on_error=on_error)
        self._notify = output_port(self, HEALTH)
        self._calibrator = Calibrator(calibration, self._notify, keeps_phase)
        self._reader = SnapshotReader(self, self._array, "the calibration")
        self._tagged: int | None = None
        self._fresh: Calibration | None = None
        self._reference: list[Snapshots] | None = None
        self._refused = False
        self.set_bearing_deg(bearing_deg)
        self.set_recalibrate(recalibrate)
        self.message_port_register_in(COMMAND)
        self.set_msg_handler(COMMAND, self.handle_command)
        self.set_min_output_buffer(buffer_items(self._array))

    def set_bearing_deg(self, bearing_deg: float | None) -> None:
        self._bearing_deg = bearing_deg

    def set_recalibrate(self, pressed: bool = True) -> None:
        """Vouch that the next snapshots come from ``bearing_deg``, or from a splitter."""
        if pressed:
            self._reference = []

    def set_calibration(self, path: PathLike) -> None:
        try:
            fresh = Calibration.load(model_path(path))
            self._array.require_same(fresh.array, str(path), "the running chain")
            self._fresh = fresh
        except (InputError, OSError) as error:
            self._refuse(error)

    def handle_command(self, message: Any) -> None:
        command = pmt.to_python(message)
        fields = command if isinstance(command, dict) else {}
        if isinstance(fields.get("file"), str):
            self.set_calibration(fields["file"])
        elif isinstance(fields.get("bearing_deg", ""), int | float | None):
            self.set_bearing_deg(fields["bearing_deg"])
            self.set_recalibrate()
        elif "bearing_deg" not in fields and fields.get("splitter"):
            self.set_bearing_deg(None)
            self.set_recalibrate()
        else:
            self._refuse(InputError(f"the command {command!r:.100} has no file, bearing_deg or splitter"))

    def _refuse(self, error: Exception) -> None:
        self._refused = True
        report_health(
            self._notify, "calibration_refused", True, f"{describe(error)}; the calibration is unchanged"
        )

    def work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        for start, batch in self._reader.read(input_items[0]):
            while len(batch):
                count, reference = len(batch), self._reference
                if reference is not None:  # a fresh calibration begins right after its last snapshot
                    if reference and reference[0].tuning != batch.tuning:
                        reference.clear()
                    count = min(count, _REFERENCE_SNAPSHOTS - sum(map(len, reference)))
                self._apply(batch[:count], output_items[0][start : start + count], start)
                if reference is not None:
                    self._collect(reference, batch[:count])
                start, batch = start + count, batch[count:]
        return len(input_items[0])

    def _apply(self, batch: Snapshots, out: np.ndarray, start: int) -> None:
        if fresh := self._fresh:
            self._fresh = None
            self._calibrator.renew(fresh)
            if self._refused:
                self._refused = False
                report_health(self._notify, "calibration_refused", False, "a calibration has been accepted")
        out[:] = self._calibrator.apply(batch.csi, batch.tuning).reshape(out.shape)
        epoch = -1 if self._calibrator.epoch is None else self._calibrator.epoch
        if epoch != self._tagged:
            self._tagged = epoch
            self.add_item_tag(0, self.nitems_written(0) + start, CSI_EPOCH, pmt.from_long(epoch))

    def _collect(self, reference: list[Snapshots], batch: Snapshots) -> None:
        if len(valid := batch[np.isfinite(mean_power(batch.csi))]):
            reference.append(valid)
        if sum(map(len, reference)) >= _REFERENCE_SNAPSHOTS:
            self._reference = None
            try:
                fitted = from_reference([Snapshots.joined(reference)], self._bearing_deg)
            except InputError as error:
                self._refuse(error)
                return
            log.info(
                "calibrated afresh from a %s, with a residual of %.1f°", fitted.source, fitted.residual_deg
            )
            self._fresh = self._calibrator.calibration.with_phases_of(fitted)
