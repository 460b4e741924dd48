"""Event Tracker: verdicts in, debounced start and end events out."""

from collections.abc import Callable
from typing import Any

import pmt
from gnuradio import gr

from ..core.events import EventTracker
from ..core.events.episode import Event
from ..core.files import PathLike
from ..core.jsonlines import JsonLinesWriter
from .runtime.guard import Guarded
from .runtime.messages import unpack
from .runtime.names import EVENTS, SYSTEM, VERDICTS


class event_tracker(Guarded, gr.basic_block):
    """Takes either chain's verdicts on port ``verdicts``, and publishes on port ``events``.

    Args:
        path: a JSON Lines file to append events to; ``-`` is standard output.
        confirm_s, release_s, change_s, confirm_count, among, release_count: as for ``EventTracker``.
        on_event: called with each event. Like the file, it also gets the end of an event that is open when
            the flowgraph is stopped from outside, by when other blocks no longer take messages.
    """

    unpacks = True

    def __init__(
        self,
        path: PathLike = "",
        confirm_s: float = 0.1,
        release_s: float = 1.5,
        change_s: float = 1.0,
        confirm_count: int = 5,
        among: int = 32,
        release_count: int = 50,
        on_event: Callable[[Event], None] | None = None,
        on_error: str = "exit",
    ) -> None:
        super().__init__(name="Event Tracker", in_sig=None, out_sig=None, on_error=on_error)
        self._tracker = EventTracker(confirm_s, release_s, change_s, confirm_count, among, release_count)
        self._file = JsonLinesWriter(path)
        self._on_event, self._live = on_event, False
        self.message_port_register_in(VERDICTS)
        self.message_port_register_out(EVENTS)
        self.set_msg_handler(VERDICTS, self.handle_verdict)
        # Not guarded: a block that has failed must still be able to finish.
        gr.basic_block.set_msg_handler(self, SYSTEM, self.handle_system)

    def handle_verdict(self, message: Any) -> None:
        verdict = unpack(message)
        self._live = "shed" in verdict  # both chains count their losses only live
        self._publish(self._tracker.update(verdict))

    def handle_system(self, message: Any) -> None:
        """The stream has ended. ``stop`` would be too late: by then the blocks downstream have been told."""
        self._close()
        self.gateway.system_handler(message)

    def stop(self) -> bool:
        self._close()
        return True

    def _close(self) -> None:
        try:
            while not self.failed and not self.empty_p(VERDICTS):
                self.handle_verdict(self.delete_head_nowait(VERDICTS))
            self._publish(self._tracker.finish())
        except Exception as error:
            self.fail(error)
        self._file.close()

    def _publish(self, events: list[Event]) -> None:
        for event in events:
            self._file.write(event, wait=not self._live)
            if self._on_event:
                self._on_event(event)
            self.message_port_pub(EVENTS, pmt.to_pmt(event))
