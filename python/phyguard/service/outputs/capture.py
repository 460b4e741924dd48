"""The IQ around the start of each event, as SigMF."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...core.errors import InputError
from ...core.files import PathLike
from ...core.log import log
from .base import Output
from .dispatcher import Dispatcher

if TYPE_CHECKING:
    from ..sensor import Sensor

_PATIENCE_S = 10.0


@dataclass(frozen=True)
class Capture(Output):
    folder: PathLike
    before_s: float = 0.5
    after_s: float = 1.5
    quota_bytes: int = 2_000_000_000

    def attach(self, dispatcher: Dispatcher, sensor: "Sensor") -> None:
        from ...blocks.iq_capture import iq_capture

        if not (origin := sensor.origin):
            raise InputError("a file of snapshots holds no IQ to capture: leave out --capture")
        block = iq_capture(
            self.folder,
            origin.rate_hz,
            origin.frequency_hz or 0,
            origin.channels,
            self.before_s,
            self.after_s,
            self.quota_bytes / 1e6,
            **sensor.capture_options,
        )
        capture = block.capture
        sensor.connect_iq(block, origin.channels)
        sensor.add_readings(
            lambda: {"captures": dict(capture.outcomes), "capture_bytes": capture.folder.used_bytes}
        )
        dispatcher.listen(on_event=block.request)

        @dispatcher.resources.callback
        def finish() -> None:
            capture.ended = True
            if not capture.wait(_PATIENCE_S):
                log.warning("a capture was still being written, and is lost")
