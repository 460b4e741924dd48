"""The child process that runs the ClientApp on each message that the SuperNode receives."""

import sys
import time
from pathlib import Path

import grpc
from flwr.app import Error, Message
from flwr.clientapp import ClientApp
from flwr.common.constant import ErrorCode, SubStatus
from flwr.proto.clientappio_pb2_grpc import ClientAppIoStub
from flwr.supercore.interceptors import AppIoTokenClientInterceptor, SuperExecAuthClientInterceptor
from flwr.supercore.interceptors.superexec_auth_interceptor import CLIENTAPPIO_SUPEREXEC_METHODS
from flwr.supernode.runtime.run_clientapp import pull_task_input, push_message, push_task_output

from ...core.errors import describe
from ...core.log import log
from ..app import client_app
from ..settings import NodeSettings
from ..storage.documents import SECRET_FILE
from .node import EXIT_SUPERNODE_LOST
from .tasks import claim, heartbeats, loopback_channel

_WARM_FOR_S = 300


def main(app: ClientApp = client_app.app) -> None:
    """The arguments are the SuperNode's address and the node's settings as JSON.

    Five minutes after a training run it ends, to give the sensor torch's memory back; the node starts another.
    """
    address, settings = sys.argv[1], NodeSettings.from_json(sys.argv[2])
    credential = SuperExecAuthClientInterceptor(
        master_secret=Path(settings.folder, SECRET_FILE).read_bytes(),
        protected_methods=CLIENTAPPIO_SUPEREXEC_METHODS,
    )
    queue = ClientAppIoStub(loopback_channel(address, credential))
    busy_s = time.monotonic()
    while "torch" not in sys.modules or time.monotonic() - busy_s < _WARM_FOR_S:
        try:
            token = claim(queue)
            time.sleep(0.2)  # also after a claim: the SuperNode offers a task just before it has the message
            if token:
                with loopback_channel(address, AppIoTokenClientInterceptor(token)) as channel:
                    _answer(ClientAppIoStub(channel), app, settings)
                busy_s = time.monotonic()
        except grpc.RpcError:
            sys.exit(EXIT_SUPERNODE_LOST)


def _answer(stub: ClientAppIoStub, app: ClientApp, settings: NodeSettings) -> None:
    with heartbeats(stub):
        message, context, _, _ = pull_task_input(stub)
        context.node_config = settings.to_config()
        try:
            reply = app(message, context)
        except Exception as error:
            log.warning("%s", describe(error))
            reply = Message(Error(ErrorCode.CLIENT_APP_RAISED_EXCEPTION, describe(error)), reply_to=message)
        push_message(stub, reply, context)
        push_task_output(stub, None, SubStatus.COMPLETED, "")
