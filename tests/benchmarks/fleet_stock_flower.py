"""Plain `flwr run` on a stock SuperLink and two stock SuperNodes, on loopback, with each of two Flower releases.

Each release is installed in an environment of its own, which takes all else from this one. That is the only use of
the network. The script fails unless both nodes' stores accept a trained release, and then a rollback.
"""

import argparse
import os
import signal
import site
import socket
import subprocess
import sys
import sysconfig
import tempfile
import time
import venv
from contextlib import ExitStack, suppress
from pathlib import Path

from gnuradio.phyguard.fleet.processes import free_addresses
from gnuradio.phyguard.fleet.storage.runs import last_run
from gnuradio.phyguard.fleet.storage.server_folder import Fleet
from gnuradio.phyguard.models.model import DEFAULT_MODEL
from gnuradio.phyguard.models.store import ModelStore

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from _training import simulated
from fleet_support import PATIENCE_S, confused_model
from release_support import wait_for

RELEASES = {"1.30": "flwr==1.30.*", "newest": "flwr"}
NODES = "roof", "gate"
WINDOWS = 80


def environment_with(requirement, folder):
    """Return the ``bin`` folder of an environment with that Flower, in front of this environment's packages."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    (packages / "project.pth").write_text(
        "".join(f"import site; site.addsitedir({path!r})\n" for path in site.getsitepackages())
    )
    pip = [folder / "bin/python", "-m", "pip", "install", "--quiet", "--no-warn-conflicts", "--upgrade"]
    subprocess.run([*pip, requirement], check=True)
    # Flower alone once more, so that its commands are this environment's even if the project has that release.
    subprocess.run([*pip, "--no-deps", "--ignore-installed", requirement], check=True)
    return folder / "bin"


class StockFlower(ExitStack):
    """Flower's own commands, as a lab would start them. ``fleet`` lends its certificates."""

    def __init__(self, commands, folder, fleet):
        super().__init__()
        self._folder, self._fleet = folder, fleet
        self._environment = os.environ | {
            "PATH": f"{commands}{os.pathsep}{os.environ['PATH']}",
            "FLWR_TELEMETRY_ENABLED": "0",
            "FLWR_DISABLE_UPDATE_CHECK": "1",
            "FLWR_DISABLE_RUNTIME_DEPENDENCY_INSTALLATION": "1",
            "FLWR_LOG_LEVEL": "INFO",
            "OMP_NUM_THREADS": "1",
            "no_proxy": "127.0.0.1",
        }
        self.version = self.run("python", "-c", "import flwr; print(flwr.__version__)").strip()
        self._one_port = "--port" in self.run("flower-superlink", "--help")

    def run(self, *argv):
        done = subprocess.run(
            list(map(str, argv)),
            **self._as_host("operator"),
            stdout=subprocess.PIPE,
            text=True,
            timeout=3 * PATIENCE_S,
        )
        assert done.returncode == 0, done.stdout
        return done.stdout

    def start_superlink(self):
        nodes, control, apps = free_addresses(3)
        if self._one_port:
            control, addresses = nodes, host_and_port(nodes)
        else:
            addresses = [
                f"--fleet-api-address={nodes}",
                f"--control-api-address={control}",
                f"--serverappio-api-address={apps}",
            ]
        keys = self._fleet.folder
        self._start(
            "superlink",
            "flower-superlink",
            *addresses,
            f"--ssl-ca-certfile={keys / 'authority.crt'}",
            f"--ssl-certfile={keys / 'server.crt'}",
            f"--ssl-keyfile={keys / 'server.key'}",
        )
        # The only connection that flwr knows, so it can reach nothing else.
        (self._folder / "home-operator").mkdir(exist_ok=True)
        (self._folder / "home-operator/config.toml").write_text(
            f'[superlink]\ndefault = "lab"\n[superlink.lab]\naddress = "{control}"\n'
            f'root-certificates = "{keys / "authority.crt"}"\n'
        )
        wait_for(lambda: listens(nodes) and listens(control), PATIENCE_S)
        return nodes

    def start_supernode(self, name, superlink, node_config):
        (own,) = free_addresses(1)
        self._start(
            name,
            "flower-supernode",
            f"--superlink={superlink}",
            f"--root-certificates={self._fleet.folder / 'authority.crt'}",
            *(host_and_port(own) if self._one_port else [f"--clientappio-api-address={own}"]),
            f"--node-config={node_config}",
        )

    def _as_host(self, name):
        environment = self._environment | {"FLWR_HOME": str(self._folder / f"home-{name}")}
        return {"cwd": self._folder, "env": environment, "stderr": subprocess.STDOUT}

    def _start(self, name, *argv):
        path = self._folder / f"{name}.log"
        with path.open("w") as log:
            process = subprocess.Popen(argv, **self._as_host(name), stdout=log, start_new_session=True)

        @self.push
        def stop(failure, *_):
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(20)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            if failure:
                print(f"--- {path.name}\n{path.read_text()[-3000:]}")


def host_and_port(address):
    host, port = address.split(":")
    return [f"--host={host}", f"--port={port}"]


def listens(address):
    with suppress(OSError), socket.create_connection(address.split(":"), 1):
        return True
    return False


def demonstrate(commands, folder, data):
    fleet = Fleet.create(folder / "fleet", "127.0.0.1")
    (folder / "poor.onnx").write_bytes(confused_model())
    phyguard = "python", "-m", "gnuradio.phyguard", "fleet"
    with StockFlower(commands, folder, fleet) as flower:
        print(f"Flower {flower.version}: {len(NODES)} nodes with {WINDOWS} simulated windows each")
        flower.run(*phyguard, "push", "poor.onnx")
        flower.run(*phyguard, "app")
        superlink = flower.start_superlink()
        for seed, name in enumerate(NODES):
            (folder / name).mkdir()
            (folder / name / "signing.pub").write_bytes((fleet.folder / "signing.pub").read_bytes())
            windows = simulated(data, WINDOWS, seed).paths[0]
            # At idle priority, a node would starve on a busy machine.
            config = f'phyguard-store="{folder / name}" phyguard-data="{windows}" phyguard-nice=0'
            flower.start_supernode(name, superlink, config)

        def flwr_run(options):
            """Return the release that the run has left in every store. A store checks its signature."""
            began_s = time.monotonic()
            options += f" quorum={len(NODES)}"
            print(flower.run("flwr", "run", "phyguard-app", "lab", "--stream", "--run-config", options))
            release = fleet.store.latest()
            assert [ModelStore(folder / name).latest() for name in NODES] == [release] * len(NODES)
            print(
                f"{options}: each store has release {release.number} after {time.monotonic() - began_s:.0f} s"
            )
            return release

        trained = flwr_run('rounds=2 rehearse=16 strategy="fedopt"')
        outcome = last_run(fleet.folder / "runs")["outcome"]
        assert (trained.number, outcome["release"], trained.model_id) == (2, 2, outcome["model"])
        flower.run(*phyguard, "rollback", "--to", 0)
        assert flwr_run("rounds=0").model == DEFAULT_MODEL.read_bytes()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flower", nargs="+", choices=RELEASES, default=list(RELEASES))
    parser.add_argument("--folder", type=Path, help="keeps the environments and datasets for the next time")
    args = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    for name in args.flower:
        with tempfile.TemporaryDirectory() as scratch:
            kept = (args.folder or Path(scratch)).absolute()
            demonstrate(environment_with(RELEASES[name], kept / f"flower-{name}"), Path(scratch), kept)


if __name__ == "__main__":
    main()
