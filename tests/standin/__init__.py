"""A stand-in for a radio, which the real gr-uhd and gr-soapy drive. It is not a radio: see ``device.cpp``.

Whatever opens it runs in a network namespace of its own, which has only loopback.
"""

import json
import sys
from pathlib import Path

from .worker import Job

LOST_S = 0.05
"""What its overflow loses."""
_COMMAND = "import sys\nfrom gnuradio.phyguard.cli.main import main\nsys.exit(main(sys.argv[1:]))"


class StandIn:
    """One stand-in, with its scene in ``folder``, and the ``Worker`` that runs programs on it."""

    def __init__(self, worker, folder):
        self._worker, self._scene = worker, Path(folder) / "scene.txt"
        self.play("noise -40")

    def play(self, *lines):
        """Put this on the air, also while the stand-in is open. ``scene.hpp`` lists the kinds of line."""
        self._scene.with_suffix(".new").write_text("".join(f"{line}\n" for line in lines))
        self._scene.with_suffix(".new").replace(self._scene)

    def on_air_since_s(self):
        """Return the stream time at which the scene last given began, or None if it has not yet."""
        since_s, _, text = Path(f"{self._scene}.played").read_text().partition("\n")
        return float(since_s) if text == f"{self._scene.read_text()}end" else None

    def loop(self, samples, rate_hz, frequency_hz):
        """Put samples (× channels) on the air."""
        path = self._scene.with_suffix(".cf32")
        samples.astype("complex64").tofile(path)
        self.play(f"iq {rate_hz} {frequency_hz} {samples.size // len(samples)} {path}")

    def args(self, driver="uhd", product="B210", **more):
        values = {"driver": "standin", "product": product, "scene": self._scene, **more}
        return "type=soapy," * (driver == "uhd") + ",".join(f"{key}={value}" for key, value in values.items())

    def options(self, driver="uhd", **more):
        return "--driver", driver, "--device", self.args(driver, **more)

    def start(self, *argv, prelude=""):
        """Start a ``phyguard`` command."""
        return Job(self._worker, f"{prelude}\n{_COMMAND}", argv, self._scene.parent)

    def run(self, *argv, prelude=""):
        return self.start(*argv, prelude=prelude).wait()

    def ask(self, code, *argv):
        """Run Python, and return the JSON that it prints last."""
        job = Job(self._worker, code, argv, self._scene.parent).wait()
        assert job.status == 0, job.log
        return json.loads(job.out.splitlines()[-1])

    @property
    def launcher(self):
        """The words that run a process of its own where it can open the stand-in."""
        return self._worker.launcher

    def process(self, *argv):
        """Return the words of a ``phyguard`` command that needs a process of its own."""
        return [*self.launcher, sys.executable, "-c", _COMMAND, *map(str, argv)]
