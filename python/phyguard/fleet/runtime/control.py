"""The operator's connection to the running SuperLink, on loopback."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import grpc
from flwr.cli.build import build_fab_from_files
from flwr.common.constant import SubStatus
from flwr.common.grpc import create_channel
from flwr.common.retry_invoker import RetryInvoker, constant
from flwr.common.serde import run_from_proto
from flwr.proto import control_pb2 as control
from flwr.proto.appio_pb2 import PullTaskInputRequest, PushTaskOutputRequest
from flwr.proto.control_pb2_grpc import ControlStub
from flwr.proto.fab_pb2 import Fab
from flwr.proto.serverappio_pb2_grpc import ServerAppIoStub
from flwr.server.grid.grpc_grid import GrpcGrid
from flwr.serverapp import Grid
from flwr.supercore.constant import NodeStatus
from flwr.supercore.interceptors import SuperExecAuthClientInterceptor
from flwr.supercore.interceptors.superexec_auth_interceptor import SERVERAPPIO_SUPEREXEC_METHODS

from ...core.errors import PhyGuardError
from ..app.messaging import Session
from ..storage.documents import SECRET_FILE, read_document
from ..storage.server_folder import PORTS_FILE, Fleet
from .tasks import claim, heartbeats, loopback_channel

_CALL_S = 30
# A run needs an app bundle. This one is empty, since both ends run their installed code.
_MANIFEST = """
project = { name = "phyguard", version = "1.0.0" }
[tool.flwr.app]
publisher = "phyguard"
components = { serverapp = "installed:app", clientapp = "installed:app" }
"""


class ServerLost(PhyGuardError):
    """The server does not run, or no longer."""


@contextmanager
def connect(fleet: Fleet) -> Iterator["ControlClient"]:
    """Yield the connection. A call that fails meanwhile raises ``ServerLost``."""
    absent = f"the server of {fleet.folder} is not running: start it with phyguard fleet server"
    try:
        ports = read_document(fleet.folder / PORTS_FILE, "ports")
    except FileNotFoundError:
        raise ServerLost(absent) from None
    authority = (fleet.folder / "authority.crt").read_bytes()
    with create_channel(ports["control"], insecure=False, root_certificates=authority) as channel:
        try:
            client = ControlClient(fleet, ControlStub(channel), ports["apps"])
            client.sessions()
            yield client
        except grpc.RpcError as error:
            unreachable = error.code() == grpc.StatusCode.UNAVAILABLE
            raise ServerLost(absent if unreachable else f"the server failed: {error.details()}") from error


class ControlClient:
    """Registers nodes and starts runs. It is also the app's ``Directory``, with the roster's names."""

    def __init__(self, fleet: Fleet, stub: Any, apps_address: str) -> None:
        self.fleet, self._control, self._apps_address = fleet, stub, apps_address

    def trainers(self) -> list[str]:
        reports = self.fleet.reports()
        return [name for name in sorted(self.fleet.members()) if reports.get(name, {}).get("trains", True)]

    def sessions(self) -> dict[str, Session]:
        """Return the roster's nodes that are online. A key that the roster lacks is never spoken to."""
        known = self._registered()
        return {
            name: Session(node.node_id, node.last_activated_at)
            for name, member in sorted(self.fleet.members().items())
            if (node := known.get(member["key"].encode())) and node.status == NodeStatus.ONLINE
        }

    def follow_roster(self) -> None:
        """Admit the roster's keys, and shut out all others."""
        known = self._registered()
        wanted = {member["key"].encode() for member in self.fleet.members().values()}
        for key in wanted - set(known):
            self._control.RegisterNode(control.RegisterNodeRequest(public_key=key), timeout=_CALL_S)
        for key in set(known) - wanted:
            request = control.UnregisterNodeRequest(node_id=known[key].node_id)
            self._control.UnregisterNode(request, timeout=_CALL_S)

    def run(self, job: Callable[[Grid], None]) -> None:
        """Start a Flower run, and be its ServerApp until ``job`` returns."""
        bundle, _ = build_fab_from_files({"pyproject.toml": _MANIFEST.encode()})
        run_id = self._control.StartRun(
            control.StartRunRequest(fab=Fab(content=bundle)), timeout=_CALL_S
        ).run_id
        credential = SuperExecAuthClientInterceptor(
            master_secret=(self.fleet.folder / SECRET_FILE).read_bytes(),
            protected_methods=SERVERAPPIO_SUPEREXEC_METHODS,
        )
        with loopback_channel(self._apps_address, credential) as channel:
            token = claim(ServerAppIoStub(channel), run_id)
        if not token:
            raise ServerLost("the server did not start the run")
        earlier = set(threading.enumerate())
        grid = GrpcGrid(self._apps_address, insecure=True, token=token)
        # Flower would try for ever, though a server that comes back does not know this run.
        grid._retry_invoker = RetryInvoker(constant, grpc.RpcError, max_tries=1, max_time=None)
        outcome = SubStatus.FAILED
        try:
            with heartbeats(grid._stub):
                task = grid._stub.PullTaskInput(PullTaskInputRequest())
                grid.set_run(run_from_proto(task.run))
                job(grid)
                outcome = SubStatus.COMPLETED
        finally:
            with suppress(grpc.RpcError):
                grid._stub.PushTaskOutput(PushTaskOutputRequest(sub_status=outcome), timeout=3)
                # Listing a finished run is what makes Flower free its messages.
                self._control.ListRuns(control.ListRunsRequest(run_id=run_id), timeout=3)
            grid.close()
            # A thread that is still inside gRPC when Python exits dies holding a lock, and the exit hangs.
            deadline_s = time.monotonic() + 2
            for thread in set(threading.enumerate()) - earlier:
                thread.join(max(0, deadline_s - time.monotonic()))

    def _registered(self) -> dict[bytes, Any]:
        nodes = self._control.ListNodes(control.ListNodesRequest(), timeout=_CALL_S).nodes_info
        return {node.public_key: node for node in nodes if node.status != NodeStatus.UNREGISTERED}
