"""Window Recorder: windows in, a labelled dataset on disk."""

from typing import Any

import pmt

from ..core.clock import format_utc
from ..core.errors import InputError
from ..core.files import PathLike
from ..core.log import log
from ..core.records import health_message
from ..jamming.site import SiteProfile
from ..jamming.window import Window
from ..models.labels import BENIGN
from ..recordings.datasets.recorder import Recorder
from ..recordings.datasets.schedule import annotated_schedule, read_schedule
from ..recordings.datasets.truth import AnnouncementLabeller, Labeller, ScheduleLabeller
from ..recordings.datasets.writer import DatasetFull, DatasetWriter
from ..recordings.iq import open_recording
from .runtime.messages import output_port
from .runtime.names import HEALTH, LABEL
from .runtime.window_sink import WindowSink


class window_recorder(WindowSink):
    """Appends each window to a dataset. Out of room, it stops and says so on ``health``; the flowgraph runs on.

    Args:
        path: the dataset's folder.
        label: of every window until a message on port ``label`` changes it; empty to wait for a message.
        schedule: a table of start, end and label, or a SigMF recording with annotations, to use instead.
        unlisted: the label of time that the schedule does not list; empty not to record that time.
        sensor, keep_benign: as for ``Recorder``.
        site: a site profile to store with the windows.
        quota_gb: the most that the folder may hold.

    Attributes:
        full: why recording has stopped, or None.
    """

    def __init__(
        self,
        path: PathLike,
        label: str = "",
        schedule: PathLike | Labeller = "",
        unlisted: str = BENIGN,
        sensor: str = "",
        site: PathLike = "",
        quota_gb: float = 20,
        keep_benign: float = 1.0,
        on_error: str = "exit",
    ) -> None:
        super().__init__("Window Recorder", on_error)
        if not path or not quota_gb > 0:
            raise InputError("the Window Recorder needs a dataset folder, and a quota above zero")
        if label and schedule:
            raise InputError("give the Window Recorder a label or a schedule, not both")
        if isinstance(schedule, Labeller):
            labeller = schedule
        elif ".sigmf" in str(schedule).rpartition("/")[2]:
            labeller = ScheduleLabeller(annotated_schedule(open_recording(schedule)), unlisted, float("inf"))
        else:
            labeller = (
                ScheduleLabeller(read_schedule(schedule), unlisted)
                if schedule
                else AnnouncementLabeller(label)
            )
        profile = SiteProfile.load(site) if site else None
        self.recorder = Recorder(DatasetWriter(path, quota_gb * 1e9), labeller, sensor, profile, keep_benign)
        self.full: DatasetFull | None = None
        self._sensor, self._refused = sensor, False
        self.message_port_register_in(LABEL)
        self._notify = output_port(self, HEALTH)
        self.set_msg_handler(LABEL, self.handle_label)

    def handle_label(self, message: Any) -> None:
        self.set_label(pmt.to_python(message))

    def set_label(self, label: Any) -> None:
        """Announce a label from now on; see ``AnnouncementLabeller.announce``."""
        labeller = self.recorder.labeller
        try:
            if not isinstance(labeller, AnnouncementLabeller):
                raise InputError("the schedule gives the labels")
            labeller.announce(label)
        except InputError as error:
            if not self._refused:
                log.warning("the Window Recorder ignores such label messages: %s", error)
            self._refused = True

    def take(self, window: Window) -> None:
        if self.full or self.recorder.finished:
            return
        try:
            self.recorder.take(window)
        except DatasetFull as error:
            self.full = error
            log.warning("recording stops at %g s: %s", window.start_s, error)
            utc, sensor = format_utc(window.utc_s), self._sensor or None
            self._notify(
                health_message("dataset_full", True, str(error), start=window.start_s, utc=utc, sensor=sensor)
            )

    def stop(self) -> bool:
        super().stop()
        try:
            self.recorder.writer.close()
        except OSError as error:
            self.fail(error)
        if not (self.failed or self.full) and (problem := self.recorder.labeller.problem()):
            log.warning("%s", problem)
        return True
