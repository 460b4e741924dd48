"""Real fleet processes for tests: on loopback, or on hosts in network namespaces that are made here."""

import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from datetime import timedelta
from pathlib import Path

import numpy as np
from flwr.app import Array
from gnuradio.phyguard.cli.main import main
from gnuradio.phyguard.fleet.operations.status import node_states, online_nodes
from gnuradio.phyguard.fleet.processes import free_addresses
from gnuradio.phyguard.fleet.runtime import node
from gnuradio.phyguard.fleet.storage.server_folder import Fleet
from gnuradio.phyguard.jamming.judge import judge
from gnuradio.phyguard.models.model import Model
from gnuradio.phyguard.models.store import ModelStore
from gnuradio.phyguard.recordings.datasets.reader import Dataset
from gnuradio.phyguard.recordings.datasets.writer import new_dataset
from gnuradio.phyguard.simulate.examples import simulate_examples
from release_support import variant, wait_for

MAIN = "gnuradio.phyguard.cli.main:main"
PATIENCE_S = 400


def living_processes():
    """The parent and the command line of each process, by its id."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            state, parent = (folder / "stat").read_text().rpartition(")")[2].split()[:2]
            if state != "Z":
                found[int(folder.name)] = (
                    int(parent),
                    (folder / "cmdline").read_bytes().decode(errors="replace"),
                )
    return found


class Command:
    """A ``phyguard`` command in a process of its own, which ends with the test's process at the latest."""

    def __init__(self, path, *argv, host=(), target=MAIN, **environment):
        self._out, self._log = path.with_suffix(".out"), path.with_suffix(".log")
        launcher = [sys.executable, "-m", "gnuradio.phyguard.fleet.processes", target]
        paths = os.pathsep.join(filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")]))
        with self._out.open("w") as out, self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*map(str, host), *launcher, *map(str, argv)],
                stdin=subprocess.PIPE,
                stdout=out,
                stderr=log,
                env={**os.environ, "PYTHONPATH": paths, "OMP_NUM_THREADS": "1", **environment},
            )

    @property
    def log(self):
        return self._log.read_text()

    @property
    def out(self):
        return self._out.read_text()

    @property
    def records(self):
        return [json.loads(line) for line in self._out.read_text().split("\n")[:-1]]

    def family(self):
        """The ids of the process and its descendants."""
        processes, ids = living_processes(), [self.process.pid]
        for known in ids:
            ids += [pid for pid, (parent, _) in processes.items() if parent == known]
        return ids

    def kill(self):
        """As a power cut would."""
        for pid in self.family():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.wait()

    def wait(self):
        return self.process.wait(PATIENCE_S)

    def stop(self):
        family = self.family() if self.process.poll() is None else []
        self.process.stdin.close()
        status = self.wait()
        wait_for(lambda: not living_processes().keys() & family)
        return status


class Federation(ExitStack):
    def __init__(self, folder, address=None):
        super().__init__()
        self.folder, self._commands = folder, []
        self.fleet = Fleet.create(folder / "fleet", address or free_addresses(1)[0])
        self.push(self._stop)

    def start(self, name, *argv, **options):
        self._commands.append(Command(self.folder / f"{name}-{len(self._commands)}", *argv, **options))
        return self._commands[-1]

    def operate(self, action, *argv, **options):
        return self.start(action, "fleet", action, *argv, "--dir", self.fleet.folder, **options)

    def start_server(self, **options):
        server = self.operate("server", **options)
        wait_for(lambda: "serving" in server.log or server.process.poll() is not None, PATIENCE_S)
        assert server.process.poll() is None, server.log
        return server

    def start_node(self, name, data=None, nice=0, **options):
        """At the default priority, a node would starve beside the other tests."""
        bundle = self.folder / f"{name}.bundle"
        if not bundle.exists():
            self.fleet.add_node(name, bundle)
        argv = ["fleet", "node", bundle, "--store", self.folder / name, "--nice", nice]
        return self.start(name, *argv, *(["--data", data] if data else []), **options)

    def await_online(self, *names):
        def reported():
            states = node_states(self.fleet, online_nodes(self.fleet))
            return {s["node"] for s in states if s["state"] == "online" and s["reported"]} == set(names)

        wait_for(reported, PATIENCE_S)

    def release_on(self, name):
        return ModelStore(self.folder / name).latest()

    def await_release(self, number, *names):
        for name in names:
            wait_for(lambda name=name: getattr(self.release_on(name), "number", 0) == number, PATIENCE_S)

    def _stop(self, failure, *_):
        for command in self._commands:
            command.process.stdin.close()
        for command in self._commands:
            command.stop()
            if failure:
                print(f"--- {command._log.name}\n{command.log}")


class Network(ExitStack):
    """A hub at ``ADDRESS``, and hosts with a cable to it. The machine's own network is never touched.

    A host is the words that run a command on it.
    """

    ADDRESS = "10.77.0.1"

    @staticmethod
    def obstacle():
        """Why namespaces cannot be made here, or None."""
        if missing := [tool for tool in ("unshare", "nsenter", "ip") if not shutil.which(tool)]:
            return f"{missing[0]} is not installed"
        trial = subprocess.run(
            ["unshare", "-Urn", "ip", "link", "add", "type", "veth"], capture_output=True, text=True
        )
        return trial.stderr.strip() or "unshare failed" if trial.returncode else None

    def __enter__(self):
        self._hosts = 0
        _, self.hub = self._hold("unshare", "-Urn")
        self._ip(self.hub, "link set lo up", f"addr add {self.ADDRESS}/32 dev lo")
        return self

    def add_host(self):
        self._hosts += 1
        number, (pid, host) = self._hosts, self._hold(*self.hub, "unshare", "-n")
        cable = f"cable{number}"
        self._ip(
            self.hub,
            f"link add {cable} type veth peer name eth0 netns {pid}",
            f"addr add 10.77.{number}.1/24 dev {cable}",
            f"link set {cable} up",
        )
        self._ip(
            host,
            "link set lo up",
            f"addr add 10.77.{number}.2/24 dev eth0",
            "link set eth0 up",
            f"route add {self.ADDRESS} via 10.77.{number}.1",
        )
        return host

    def _hold(self, *unshare):
        holder = subprocess.Popen(
            [*unshare, "sh", "-c", "echo; exec cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.enter_context(holder)
        assert holder.stdout.readline(), "the namespace could not be made"
        return holder.pid, ["nsenter", "-t", str(holder.pid), "-U", "-n", "--preserve-credentials"]

    def _ip(self, host, *commands):
        subprocess.run([*host, "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


def spoil(content, fault):
    """Make the update in a node's answer ``nan``, ``huge`` or ``short``."""

    update = content["arrays"]["update"].numpy()
    spoiled = {"nan": np.r_[update[1:], update[:1] * np.nan], "huge": update * 1000, "short": update[1:]}
    content["arrays"]["update"] = Array(spoiled[fault])


def faulty_node():
    """``phyguard``, whose node has the worker below."""

    node.WORKER = "fleet_support:faulty_worker"
    return main()


def faulty_worker():
    """In round N, commit the fault that the file ``round-N`` in the node's folder names, once."""
    from gnuradio.phyguard.fleet.app import client_app
    from gnuradio.phyguard.fleet.runtime import worker

    def app(message, context):
        reply = client_app.app(message, context)
        folder = Path(context.node_config["phyguard-store"])
        order = folder / f"round-{message.content['config'].get('server-round')}"
        if order.exists():
            fault = order.read_text()
            order.unlink()
            while fault == "hang":
                time.sleep(1)
            spoil(reply.content, fault)
        return reply

    worker.main(app)


def node_with_a_fast_clock():
    node.SUPERNODE = "fleet_support:supernode_with_a_fast_clock"
    return main()


def supernode_with_a_fast_clock():
    from flwr.client.grpc_rere_client import node_auth_client_interceptor as signer
    from gnuradio.phyguard.fleet.runtime import supernode

    now = signer.now
    signer.now = lambda: now() + timedelta(seconds=30)
    supernode.main()


def accuracy(model, dataset):
    """Of a model file's bytes, on a whole dataset."""

    loaded = Model(model, "the model")
    return np.mean(
        [judge(example.window, loaded)["label"] == example.label for example in dataset.examples()]
    )


def simulated(folder, windows, seed, preset="paper", keep=lambda example: True):

    with new_dataset(folder) as writer:
        for example in itertools.islice(filter(keep, simulate_examples(seed, preset)), windows):
            writer.add(example)
    return Dataset(folder)


def confused_model():
    """The shipped model, with the names of clean air and of a tone exchanged. Any training improves on it."""

    exchanged = {"benign": "single_tone", "single_tone": "benign"}
    return variant("confused", labels=[exchanged.get(label, label) for label in Model.load().spec.labels])
