"""Runs a chain with its outputs, and sees it through to a clean end."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

from ..core.errors import PhyGuardError, describe
from ..core.events.announce import announcing
from ..core.files import PathLike, refuse_overwrite
from ..core.log import log, messages
from ..core.records import health_message
from ..flowgraphs.runner import is_stuck
from .jamming import JammingSettings
from .outputs import Dispatcher, Output, StandardOutput
from .spoofing import SpoofingSettings
from .watchdog import STALL_TIMEOUT_S, RadioLost


@dataclass(frozen=True)
class ServiceSettings:
    """What to watch, and where the results go.

    Attributes:
        stall_timeout_s: a radio that sends nothing for this long counts as lost.
        inputs: files that no output may write to, besides the chain's recording and KPI log.
    """

    chain: JammingSettings | SpoofingSettings
    outputs: Sequence[Output] = (StandardOutput(),)
    stall_timeout_s: float = STALL_TIMEOUT_S
    inputs: Sequence[PathLike] = ()


class ShutdownBlocked(PhyGuardError):
    """A thread sits in a driver or on a pipe, and would hold up the interpreter's exit.

    Attributes:
        failure: what ended the service, if it failed. It has been logged.
    """

    def __init__(self, failure: Exception | None) -> None:
        super().__init__("the radio's driver or an output would not stop")
        self.failure = failure


def serve(settings: ServiceSettings, stop: threading.Event | None = None) -> None:
    """Run until the input ends, ``stop`` is set, or SIGINT or SIGTERM comes.

    Open events are closed and waiting records written, also before a failure such as ``RadioLost`` is raised.
    """
    chain, stop = settings.chain, stop or threading.Event()
    _refuse_overwrites(settings)
    with Dispatcher(chain.sensor) as dispatcher:
        for output in settings.outputs:
            output.open(dispatcher)
        sensor = chain.build(dispatcher.verdict, announcing(dispatcher.event))
        for output in settings.outputs:
            output.attach(dispatcher, sensor)

        def should_stop() -> bool:
            dispatcher.check()
            return stop.is_set()

        failure: Exception | None = None
        try:
            sensor.run(should_stop, settings.stall_timeout_s)
        except Exception as error:
            failure = error
            if isinstance(error, RadioLost):
                dispatcher.event(health_message("radio_lost", True, str(error)))
        if (overflows := sensor.readings()["overflows"]) > 0:
            log.warning("overflows, in which the radio's samples were lost: %d", overflows)
        drained = dispatcher.close()
    if not (messages.close() and drained) or is_stuck():
        if failure:
            log.error("%s", describe(failure))
            messages.close()
        raise ShutdownBlocked(failure)
    if failure:
        raise failure


def _refuse_overwrites(settings: ServiceSettings) -> None:
    taken = [*settings.inputs, *settings.chain.files]
    for output in settings.outputs:
        for path in output.files:
            refuse_overwrite(path, *taken)
        taken += output.files
