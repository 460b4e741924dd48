"""Where a service's verdicts and events go. A new output is one file here, and one row of ``OUTPUTS``.

The options of ``phyguard monitor``, their help texts and the keys of its ``--config`` follow from the table.
``--help`` imports these files, so each imports its library only when it is opened.
"""

from .base import Option, Output, Value
from .capture import Capture
from .console import Console
from .dispatcher import Dispatcher
from .events_file import EventsFile
from .log_file import LogFile
from .metrics import Metrics
from .standard_output import StandardOutput
from .zeromq import ZeroMq

__all__ = [
    "OUTPUTS",
    "Capture",
    "Console",
    "Dispatcher",
    "EventsFile",
    "LogFile",
    "Metrics",
    "Option",
    "Output",
    "StandardOutput",
    "Value",
    "ZeroMq",
]

OUTPUTS: dict[type[Output], tuple[Option, ...]] = {
    StandardOutput: (Option("quiet", "quiet", Value.SWITCH, "print no verdicts"),),
    LogFile: (
        Option("log", "path", Value.FILE, "write verdicts and events here, as JSON Lines, and rotate it"),
        Option("log_size", "most_bytes", Value.SIZE, "rotate the log at this size"),
        Option("log_keep", "keep", Value.COUNT, "rotated logs to keep"),
    ),
    EventsFile: (Option("events", "path", Value.FILE, "append events to this JSON Lines file"),),
    Metrics: (Option("metrics", "address", Value.ADDRESS, "serve Prometheus metrics (HOST: 127.0.0.1)"),),
    ZeroMq: (Option("zmq", "address", Value.ADDRESS, "publish events over ZeroMQ (HOST: 127.0.0.1)"),),
    Capture: (
        Option(
            "capture", "folder", Value.FOLDER, "save the IQ around the start of each event here, as SigMF"
        ),
        Option("capture_before", "before_s", Value.SECONDS, "seconds to save before the event starts"),
        Option("capture_after", "after_s", Value.POSITIVE_SECONDS, "seconds to save after it starts"),
        Option("capture_quota", "quota_bytes", Value.SIZE, "delete the oldest captures beyond this size"),
    ),
    Console: (
        Option("bundle", "bundle", Value.FILE, "a node's bundle: report to the fleet's console"),
        Option("broker", "broker", Value.TEXT, "an MQTT broker of your own, as mqtts://USER:PASSWORD@HOST"),
        Option(
            "console", "page", Value.ADDRESS, "serve the console's page for this sensor (HOST: 127.0.0.1)"
        ),
        Option(
            "tls_cert", "certificate", Value.FILE, "the page's certificate; needed unless HOST is loopback"
        ),
        Option("tls_key", "key", Value.FILE, "the certificate's key"),
        Option("notify", "notify", Value.TEXT, "an Apprise URL, for the page's notifications"),
        Option(
            "state", "state", Value.FOLDER, "where events wait and windows are kept (default: in --store)"
        ),
        Option("keep_windows", "keep_bytes", Value.SIZE, "delete the oldest kept windows beyond this size"),
    ),
}
"""An output is in use once each of its fields that has no default is given."""
