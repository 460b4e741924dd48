"""Loads flowgraphs with Companion's own canvas, and runs the scripts that it generates.

As a program, it generates the scripts of the given flowgraphs into the current folder, draws each there as a PNG,
and prints their errors and the rectangles of their blocks as JSON.
"""

import json
import os
import queue
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

from support import ROOT

EXAMPLES = sorted((ROOT / "examples").glob("*.grc"))


@contextmanager
def virtual_display():
    """Yield the name of a new X display that listens on no network."""
    read, write = os.pipe()
    command = [
        "Xvfb",
        "-displayfd",
        str(write),
        "-screen",
        "0",
        "1500x1000x24",
        "-nolisten",
        "tcp",
        "-noreset",
    ]
    with subprocess.Popen(command, pass_fds=[write], stderr=subprocess.DEVNULL) as server:
        os.close(write)
        try:
            with os.fdopen(read) as announced:
                yield f":{int(announced.readline())}"
        finally:
            server.terminate()


def desktop(display, home):
    """Return the environment of a desktop session whose settings go to ``home``."""
    return {
        **os.environ,
        **dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR"), str(home)),
        "DISPLAY": display,
        "QT_QPA_PLATFORM": "xcb",
        "GDK_BACKEND": "x11",
        "NO_AT_BRIDGE": "1",
        "GR_CONF_LOG_LOG_FILE": "stderr",
        "GR_CONF_LOG_LOG_LEVEL": "warn",  # with a new home, GNU Radio announces that it has no settings
    }


def open_in_companion(flowgraphs, folder, env):
    done = subprocess.run(
        [sys.executable, __file__, *flowgraphs], cwd=folder, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


class Script:
    """A generated script that runs after ``prelude``, with standard input closed as under systemd."""

    def __init__(self, path, *args, prelude="", env=None, launcher=()):
        code = (
            f"{prelude}\nimport runpy, sys\ndel sys.argv[0]\nrunpy.run_path(sys.argv[0], run_name='__main__')"
        )
        self._errors = Path(path).with_suffix(f".{os.getpid()}.log")
        with self._errors.open("w") as errors:
            self.process = subprocess.Popen(
                [*launcher, sys.executable, "-c", code, path, *map(str, args)],
                cwd=Path(path).parent,
                env=env,
                text=True,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
            )
        self._lines = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with self.process.stdout as out:
            for line in out:
                self._lines.put(line)
        self._lines.put(None)

    def records(self):
        """Yield standard output, every line of which must be JSON."""
        while (line := self._lines.get(timeout=120)) is not None:
            if "failed to XInitThreads" in line:
                continue  # Companion's own Qt preamble says this where libx11-dev is missing
            assert line.startswith("{"), line
            yield json.loads(line)

    def until(self, wanted, most=200):
        for count, record in enumerate(self.records()):
            if wanted(record):
                return record
            assert count < most, f"the last of {most} records was {record}"
        raise AssertionError(f"the script ended early:\n{self.log}")

    def stop(self):
        self.process.terminate()
        return self.status

    @property
    def status(self):
        return self.process.wait(timeout=120)

    @property
    def log(self):
        return self._errors.read_text()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()


def _platform(flowgraphs):
    """Return Companion's platform with our blocks and only those stock blocks that the flowgraphs use."""
    import gi
    import yaml

    gi.require_version("Gtk", "3.0")
    gi.require_version("PangoCairo", "1.0")
    from gnuradio import gr
    from gnuradio.grc.gui.Platform import Platform

    version = (gr.major_version(), gr.api_version(), gr.minor_version())
    platform = Platform(
        version=gr.version(), version_parts=version, prefs=gr.prefs(), install_prefix=gr.prefix()
    )
    used = {block["id"] for path in flowgraphs for block in yaml.safe_load(path.read_text())["blocks"]}
    library = Path("library")
    library.mkdir()
    for path in (Path(gr.prefix()) / "share/gnuradio/grc/blocks").glob("*.yml"):
        ids = {line[3:].strip(" _") for line in path.read_text().splitlines() if line.startswith("id:")}
        if path.name.endswith(".domain.yml") or (ids & {"options", *used} and "phyguard" not in path.name):
            (library / path.name).symlink_to(path)
    platform.build_library([str(library.resolve()), str(ROOT / "grc")])
    return platform


def _inspect(platform, graph):
    from gnuradio.grc.gui import Utils

    graph.update()
    Utils.make_screenshot(graph, f"{Path(graph.grc_file_path).stem}.png")
    errors = [f"{element}: {message}" for element, message in graph.iter_error_messages()]
    errors += [f"{block.name} is missing" for block in graph.blocks if block.is_dummy_block]
    if not errors:
        platform.Generator(graph, str(Path.cwd())).write()
    boxes = {block.name: block.get_extents() for block in graph.blocks}
    boxes |= {
        f"{block.name}'s comment": block.get_extents_comment() for block in graph.blocks if block.comment
    }
    return {"errors": errors, "boxes": boxes}


if __name__ == "__main__":
    companion = _platform([Path(name) for name in sys.argv[1:]])
    from gnuradio.grc.gui.Application import Application

    application = Application(sys.argv[1:], companion)
    application.register()
    application.activate()
    pages = application.main_window.get_pages()
    print(json.dumps({Path(page.file_path).stem: _inspect(companion, page.flow_graph) for page in pages}))
