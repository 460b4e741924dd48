"""Federated retraining with Flower. The only folder that imports flwr.

Imports point down this list:

- ``operations``: what the commands do with a running fleet
- ``runtime``: runs the app on Flower 1.30, and is the only user of Flower's internals
- ``app``: the Flower app, on Flower's public API alone
- ``learning``, ``storage``: a node's training; the files of a server and of a node. Neither needs Flower.
"""

import logging
import os

# gRPC would hand even a loopback connection to a proxy that the environment names.
_direct = os.environ.get("no_grpc_proxy", os.environ.get("no_proxy", ""))  # noqa: SIM112
os.environ["no_grpc_proxy"] = f"127.0.0.1,{_direct}".rstrip(",")  # noqa: SIM112
os.environ.setdefault("FLWR_LOG_LEVEL", "WARNING")
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
logging.getLogger("flwr").propagate = False  # it has a handler of its own, and logs each call
