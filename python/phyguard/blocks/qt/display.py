"""What the displays share: a banner, the sensor's health, and a refresh that cannot hold up detection.

A block's thread only appends to bounded queues. It takes no lock and sends no Qt signal, so it cannot tell
whether the GUI thread is slow or has stopped.
"""

import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from gnuradio import gr
from PyQt5.QtCore import QRectF, QSize, QTimer
from PyQt5.QtGui import QColor, QPainter
from PyQt5.QtWidgets import QApplication, QSizePolicy, QWidget

from ...core.errors import InputError
from ...report.charts import colour
from ..runtime.guard import Guarded
from ..runtime.messages import unpack, waiting
from ..runtime.names import HEALTH, VERDICTS
from .axes import INK, LEFT, MUTED, RIGHT, write

_FRAME_S = 0.08
_MOST_BUSY = 0.1
"""The share of the time that drawing may take from the interpreter. A slow or busy machine gets fewer frames."""
_STALE_S = 3.0
_PROBLEM = "#b42318"


class Banner(NamedTuple):
    label: str
    """Gives the colour."""
    headline: str
    detail: str = ""


class DisplayWidget(QWidget):
    """Subclasses give ``take``, ``banner``, ``status`` and ``draw``, all of which run on the GUI thread."""

    def __init__(self, kept: int) -> None:
        if QApplication.instance() is None:
            raise InputError(
                "a display needs a Qt application: set the flowgraph's Generate Options to QT GUI"
            )
        super().__init__()
        self.inbox: dict[str, deque[Any]] = {
            str(VERDICTS): deque(maxlen=kept),
            str(HEALTH): deque(maxlen=1000),
        }
        self.problems: dict[tuple[Any, Any], str] = {}
        self.heard_s: float | None = None
        self.ended = False
        self.before_refresh: Callable[[], None] = lambda: None
        self.on_fault: Callable[[Exception], None] = lambda error: None
        self._busy_s = self._usual_s = 0.0
        self.setSizePolicy(QSizePolicy.Expanding, QSizePolicy.Expanding)
        self.setMinimumSize(QSize(44, 29) * self.fontMetrics().height())
        self._timer = QTimer(self)
        self._timer.timeout.connect(self.refresh)
        self._timer.start(round(1e3 * _FRAME_S))

    def take(self, verdict: Any) -> None:
        """Keep what is shown of one verdict, which is still a message."""
        raise NotImplementedError

    def banner(self) -> Banner:
        raise NotImplementedError

    def status(self) -> str:
        raise NotImplementedError

    def draw(self, painter: QPainter, box: QRectF, line: float) -> None:
        """Fill ``box``. ``line`` is the height of a line of text, the unit of all margins."""
        raise NotImplementedError

    def sizeHint(self) -> QSize:
        return QSize(1100, 680).expandedTo(self.minimumSize())

    def showEvent(self, event: Any) -> None:
        if not event.spontaneous():
            QTimer.singleShot(0, self._fit_window)

    def _fit_window(self) -> None:
        """Companion's window scrolls, and opens too small for its contents. A size that the user saved is kept."""
        window, seen = self.window(), self.visibleRegion().boundingRect().size()
        if window is not self and seen != self.size():
            window.resize((window.size() + self.sizeHint() - seen).boundedTo(self.screen().availableSize()))

    def current_banner(self) -> Banner:
        """Return the banner. An old verdict is never passed off as the present."""
        if self.heard_s is None:
            return Banner(
                "no_data", "The stream has ended" if self.ended else "Waiting for the first verdict"
            )
        latest, silent_s = self.banner(), time.monotonic() - self.heard_s
        if not self.ended and silent_s < _STALE_S:
            return latest
        headline = "The stream has ended" if self.ended else f"No verdict for {silent_s:.0f} s"
        return Banner("no_data", headline, f"Last: {latest.headline}")

    def refresh(self) -> None:
        start_s = time.perf_counter()
        try:
            self.before_refresh()
            verdicts, health = self.inbox.values()
            for _ in range(len(verdicts)):
                self.take(verdicts.popleft())
                self.heard_s = time.monotonic()
            for _ in range(len(health)):
                event = unpack(health.popleft())
                key = event["kind"], event.get("source")
                self.problems.pop(key, None)
                if event["active"]:
                    self.problems[key] = event["message"]
        except Exception as error:
            self._give_up(error)
            return
        self._usual_s += 0.3 * (self._busy_s + time.perf_counter() - start_s - self._usual_s)
        self._busy_s = 0.0
        self._timer.setInterval(round(1e3 * min(max(_FRAME_S, self._usual_s / _MOST_BUSY), _STALE_S)))
        self.update()

    def paintEvent(self, event: Any) -> None:
        start_s, painter = time.perf_counter(), QPainter(self)
        try:
            self._paint(painter)
        except Exception as error:
            self._give_up(error)
        finally:
            painter.end()
        self._busy_s += time.perf_counter() - start_s

    def _give_up(self, error: Exception) -> None:
        """PyQt would abort the program. A frozen picture would mislead, so hide it."""
        self._timer.stop()
        QTimer.singleShot(0, self.hide)
        self.on_fault(error)

    def _paint(self, painter: QPainter) -> None:
        line, width = painter.fontMetrics().height(), self.width()
        painter.fillRect(self.rect(), QColor("white"))
        banner = self.current_banner()
        background = QColor(colour(banner.label))
        painter.fillRect(QRectF(0, 0, width, 3.8 * line), background)
        ink = INK if background.lightnessF() > 0.6 or background.greenF() > 0.6 else "white"
        write(
            painter, QRectF(line, 0.2 * line, width - 2 * line, 2.1 * line), banner.headline, LEFT, ink, 1.7
        )
        write(painter, QRectF(line, 2.3 * line, width - 2 * line, 1.2 * line), banner.detail, LEFT, ink)

        problems = list(self.problems.values())
        top = self.height() - 1.3 * line * (1 + len(problems)) - 0.3 * line
        row = QRectF(line, top, width - 2 * line, 1.3 * line)
        health = "Sensor: no problems" if self.heard_s else "Sensor: starting"
        write(painter, row, "Sensor problems:" if problems else health, LEFT, _PROBLEM if problems else INK)
        write(painter, row.adjusted(10 * line, 0, 0, 0), self.status() if self.heard_s else "", RIGHT, MUTED)
        for problem in problems:
            row.translate(0, 1.3 * line)
            write(painter, row, problem, LEFT, _PROBLEM)
        self.draw(painter, QRectF(5.4 * line, 4.6 * line, width - 6.9 * line, top - 7.1 * line), line)


class Display(Guarded, gr.basic_block):
    """A block with ``verdicts`` and ``health`` ports that feed its ``widget``."""

    def __init__(self, name: str, widget: DisplayWidget, in_sig: list[Any] | None, on_error: str) -> None:
        super().__init__(name=name, in_sig=in_sig, out_sig=None, on_error=on_error)
        self.widget = widget
        self._inbox = widget.inbox
        widget.on_fault, widget.before_refresh = self.fail, self._drain
        for port, handler in ((VERDICTS, self.handle_verdict), (HEALTH, self.handle_health)):
            self.message_port_register_in(port)
            self.set_msg_handler(port, handler)

    def handle_verdict(self, message: Any) -> None:
        self._inbox[str(VERDICTS)].append(message)

    def handle_health(self, message: Any) -> None:
        self._inbox[str(HEALTH)].append(message)

    def start(self) -> bool:
        self.widget.ended = False
        return True

    def stop(self) -> bool:
        self.widget.ended = True
        return True

    def _drain(self) -> None:
        """A recording's last verdicts come after its last rows, when this block's thread has gone."""
        for port in (VERDICTS, HEALTH) if self.widget.ended else ():
            self._inbox[str(port)].extend(waiting(self, port))
