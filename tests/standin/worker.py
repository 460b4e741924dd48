"""Runs one program after another in one Python inside the namespace, so that GNU Radio is imported only once."""

import gc
import json
import os
import select
import subprocess
import sys
import traceback
from pathlib import Path


class Worker:
    def __init__(self, launcher):
        self.launcher, self._process, self.busy = launcher, None, False

    def send(self, request):
        """Start a program, and return the process that runs it."""
        if self.busy or not self._process or self._process.poll() is not None:
            self.close()
            command = [*self.launcher, sys.executable, __file__]
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
            )
        self.busy = True
        print(json.dumps(request), file=self._process.stdin, flush=True)
        return self._process

    def close(self):
        if self._process:
            with self._process:
                self._process.kill()
        self._process, self.busy = None, False


class Job:
    """Python code that runs with ``argv`` in ``folder``. ``status`` is None until it has ended."""

    def __init__(self, worker, code, argv, folder):
        self._worker, self._streams, self.status = worker, [folder / "stdout", folder / "stderr"], None
        for path in self._streams:
            path.write_text("")
        self._process = worker.send([code, list(map(str, argv)), str(folder)])

    def _has_ended(self, patience_s):
        if self.status is None and select.select([self._process.stdout], [], [], patience_s)[0]:
            self.status = int(self._process.stdout.readline() or self._process.wait())
            self._worker.busy = False
        return self.status is not None

    def wait(self):
        self._has_ended(None)
        return self

    def until(self, condition):
        """Return the first true value of ``condition``."""
        while not (found := condition()):
            assert not self._has_ended(0.05) or condition(), f"it ended early:\n{self.log}"
        return found

    def stop(self):
        self._process.terminate()
        return self.wait()

    @property
    def pid(self):
        return self._process.pid

    @property
    def out(self):
        return self._streams[0].read_text()

    @property
    def log(self):
        return self._streams[1].read_text()

    @property
    def records(self):
        return [json.loads(line) for line in self.out.split("\n")[:-1]]


def _serve():
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for line in requests:
        code, sys.argv[1:], folder = json.loads(line)
        os.chdir(folder)
        for number, name in enumerate(("stdout", "stderr"), 1):
            with Path(name).open("a") as stream:
                os.dup2(stream.fileno(), number)
        status = 0
        try:
            exec(code, {})
        except SystemExit as stop:
            status = stop.code
        except Exception:
            traceback.print_exc()
            status = 70
        gc.collect()  # lets go of the device
        sys.stdout.flush()
        print(status, file=replies, flush=True)


if __name__ == "__main__":
    _serve()
