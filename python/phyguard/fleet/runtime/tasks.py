"""Claims work from a SuperLink or SuperNode, in the place of Flower's SuperExec.

SuperExec starts a process for each message and runs whatever code came with the run. Here a process that is
already warm runs the installed app and no other, so a server cannot put code on a sensor.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import grpc
from flwr.common.grpc import create_channel
from flwr.proto.appio_pb2 import ClaimTaskRequest, PullPendingTasksRequest, SendTaskHeartbeatRequest
from flwr.supercore.interceptors import RuntimeVersionClientInterceptor

_HEARTBEAT_S = 10


def loopback_channel(address: str, credential: Any) -> grpc.Channel:
    """Connect to an internal port. ``credential`` is the interceptor that proves who calls."""
    version = RuntimeVersionClientInterceptor(component_name="phyguard")
    return create_channel(address, insecure=True, interceptors=[version, credential])


def claim(stub: Any, run_id: int | None = None) -> str | None:
    """Return the token of a waiting task, of that run if one is named."""
    for task in stub.PullPendingTasks(PullPendingTasksRequest()).tasks:
        if run_id in (None, task.run_id):
            return stub.ClaimTask(ClaimTaskRequest(task_id=task.task_id)).token or None
    return None


@contextmanager
def heartbeats(stub: Any) -> Iterator[None]:
    """Keep a claimed task alive. A lost connection shows in the task's own next call."""
    done = threading.Event()

    def beat() -> None:
        while not done.wait(_HEARTBEAT_S):
            with suppress(grpc.RpcError, ValueError):
                stub.SendTaskHeartbeat(SendTaskHeartbeatRequest(), timeout=_HEARTBEAT_S)

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        done.set()
