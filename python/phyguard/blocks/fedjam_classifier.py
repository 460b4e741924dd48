"""FedJam Classifier: windows in, verdicts out."""

import socket
import time
from collections.abc import Callable
from functools import partial
from typing import cast

from ..core.errors import InputError
from ..core.files import PathLike
from ..core.jsonlines import JsonLinesWriter
from ..core.log import log
from ..core.records import JammingVerdict
from ..jamming.health import HealthMonitor
from ..jamming.judge import check_fit, judge, warm_up
from ..jamming.levels import measure_levels
from ..jamming.site import SiteProfile
from ..jamming.window import Window
from ..models.model import Model
from .runtime.messages import output_port, verdict_ports
from .runtime.names import ALERTS, HEALTH
from .runtime.window_sink import WindowSink


class fedjam_classifier(WindowSink):
    """Publishes each window's verdict on ``verdicts`` and ``verdicts_json``.

    Early judgements of a sudden change go to ``alerts``, and the sensor's own problems to ``health``.

    Args:
        model: an ONNX file of ours, or a loaded one; empty for the default.
        site: a site profile; empty for none.
        output: a JSON Lines file to append verdicts to; ``-`` for standard output.
        sensor: this sensor's name in verdicts; live, it defaults to the host's.
        provider: ``auto``, ``tensorrt``, ``cuda`` or ``cpu``.
        on_verdict: called with each verdict, from the block's own thread.
        store: a fleet node's folder. Each good release in it takes over from ``model``, between two windows.
        store_key: the public key that releases must be signed with; empty for the one in ``store``.
        on_alert: called with each alert, from the same thread.
    """

    def __init__(
        self,
        model: PathLike | Model = "",
        site: PathLike = "",
        output: PathLike = "",
        sensor: str = "",
        provider: str = "auto",
        on_verdict: Callable[[JammingVerdict], None] | None = None,
        on_error: str = "exit",
        store: PathLike = "",
        store_key: PathLike = "",
        on_alert: Callable[[JammingVerdict], None] | None = None,
    ) -> None:
        super().__init__("FedJam Classifier", on_error)
        self.model = model if isinstance(model, Model) else Model.load(model, provider)
        check_fit(self.model)
        self._release: int | None = None
        self._watcher = None
        if store:
            from ..models.store import ModelStore, StoreWatcher  # only a fleet's sensor loads cryptography

            fits = partial(check_fit, window_s=self.model.spec.window_s)
            self._watcher = StoreWatcher(ModelStore(store, store_key), fits, provider)
            self._swap()
        elif store_key:
            raise InputError(f"the pinned key {store_key} needs a model store to check")
        self.site = SiteProfile.load(site) if site else None
        self._site_path, self.sensor = site, sensor
        self._output = JsonLinesWriter(output)
        self.on_verdict, self.on_alert = on_verdict, on_alert
        self._health = HealthMonitor()
        self._judged = self._shed_seen = 0
        self._publish = verdict_ports(self)
        self._publish_alert, self._publish_health = output_port(self, ALERTS), output_port(self, HEALTH)
        self.prepare()  # compiling holds the interpreter's lock, so it must be over before the radio starts

    def start(self) -> bool:
        if self._watcher:
            self._watcher.start()
        return super().start()

    def stop(self) -> bool:
        if self._watcher:
            self._watcher.stop()
        super().stop()
        self._output.close()
        return True

    def prepare(self) -> None:
        warm_up(self.model, self.site)

    def take(self, window: Window) -> None:
        if self._swap():
            log.info(
                "at %g s: release %d takes over, as model %s", window.start_s, self._release, self.model.id
            )
        site, refusal = self.site, None
        if site and (difference := site.mismatch_with(window)):
            site, refusal = (
                None,
                f"the site profile does not apply: {self._site_path} was learned with {difference}",
            )
            if not self._judged:
                raise InputError(f"{refusal}; learn one for these settings with phyguard site")
        levels = measure_levels(window) if window.has_spectrum else None
        verdict = cast(JammingVerdict, judge(window, self.model, site, levels))
        if not self._judged:
            self._announce()
        verdict["sensor"] = self.sensor or (socket.gethostname() if window.live else None)
        if self._watcher:
            verdict["release"] = self._release
        if window.live:
            verdict |= {
                "latency_ms": round(1e3 * (time.monotonic() - window.released_s), 2),
                "shed": self.shed,
                "lost": window.number - self._judged,
            }
        self._judged += 1
        self._publish(verdict)
        self._output.write(verdict, wait=not window.live)
        if self.on_verdict:
            self.on_verdict(verdict)

        behind = (
            f"windows are being shed: the classifier cannot keep up ({self.shed} so far), so lengthen the hop"
        )
        shedding, self._shed_seen = self.shed > self._shed_seen, self.shed
        for event in self._health.update(
            window,
            levels,
            site,
            site_profile=refusal,
            shedding=behind if shedding else None,
            model_refused=self._watcher.refusal if self._watcher else None,
        ):
            (log.warning if event["active"] else log.info)("at %g s: %s", window.start_s, event["message"])
            self._publish_health({**event, "sensor": verdict["sensor"]})

    def _alert(self, alert: JammingVerdict) -> None:
        """Call it in order of ``end`` with the verdicts: that is the order which the Event Tracker restores."""
        self._publish_alert(alert)
        if self.on_alert:
            self.on_alert(alert)

    def _swap(self) -> bool:
        newest = self._watcher.current if self._watcher else None
        if not newest or newest[0] == self._release:
            return False
        self._release, self.model = newest
        return True

    def _announce(self) -> None:
        log.info(
            "model %s runs on %s", self.model.id, self.model.provider.upper().replace("TENSORRT", "TensorRT")
        )
        if not self.site:
            log.info(
                "there is no site profile, so full-band noise and weak jammers can be missed (see phyguard site)"
            )
        elif not self.model.spec.uses_site:
            log.warning(
                "this model was trained without site profiles, so the profile only finds what is unknown"
            )
