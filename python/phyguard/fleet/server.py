"""Runs a fleet's SuperLink, and delivers its releases."""

import secrets
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from ..core.addresses import is_ip, join_address, server_address
from ..core.errors import InputError, PhyGuardError
from ..core.log import log
from ..core.signals import interruptible
from . import server_app
from .delivery import Courier
from .documents import SECRET_FILE, locked, write_document, write_text
from .exchange import GridNodes
from .folder import PORT, PORTS_FILE, Fleet
from .link import ServerLost, connect
from .processes import Child, free_addresses


def listening_address(fleet: Fleet, listen: str = "") -> str:
    """Return ``listen``, else the fleet's own address. A host's name may mean any of its interfaces."""
    host, port = server_address(listen or fleet.address, PORT)
    if listen and not listen.endswith(f":{port}"):
        port = server_address(fleet.address, PORT)[1]
    if not listen and not is_ip(host):
        host = "127.0.0.1" if host == "localhost" else "0.0.0.0"
    return join_address(host, port)


def serve(fleet: Fleet, listen: str = "") -> None:
    """Serve until interrupted."""
    address = listening_address(fleet, listen)
    busy = f"the server of {fleet.folder} is running already"
    with locked(fleet.folder / "server.lock", busy), _superlink(fleet, address) as superlink:
        log.info("serving on %s", address)
        while superlink.status is None:
            is_up = False
            try:
                with connect(fleet) as link:
                    is_up = True
                    link.run(server_app.build(link, _deliver))
            except ServerLost as error:  # a run also lapses when this process was suspended
                if is_up:
                    log.warning("%s; starting delivery again", error)
                time.sleep(0.2)
        raise PhyGuardError(f"Flower's SuperLink has ended: {superlink.last_words()}")


def main() -> None:
    """``serve`` as a child process, given the fleet's folder."""
    with interruptible():
        serve(Fleet(sys.argv[1]))


def _deliver(nodes: GridNodes) -> None:
    with closing(Courier(nodes)) as courier:
        while True:
            courier.step()
            time.sleep(0.4)


@contextmanager
def _superlink(fleet: Fleet, address: str) -> Iterator[Child]:
    folder, (host, port) = fleet.folder, server_address(address, PORT)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        reason = (error.strerror or "").partition(" (")[0]
        raise InputError(f"cannot listen on {address}: {reason}; give another with --listen") from None
    control, apps = [found for found in free_addresses(3) if found != address][:2]
    write_text(folder / SECRET_FILE, secrets.token_hex(32))
    write_document(folder / PORTS_FILE, "ports", {"control": control, "apps": apps})
    options = {
        "--fleet-api-address": address,
        "--control-api-address": control,
        "--serverappio-api-address": apps,
        "--ssl-ca-certfile": folder / "authority.crt",
        "--ssl-certfile": folder / "server.crt",
        "--ssl-keyfile": folder / "server.key",
        "--isolation": "process",
        "--superexec-auth-secret-file": folder / SECRET_FILE,
    }
    # Flower's state stays in memory: the roster and the runs' checkpoints are all that must outlast it.
    try:
        with Child(
            "flwr.server.app:run_superlink",
            "--enable-supernode-auth",
            *(f"{name}={value}" for name, value in options.items()),
            on_line=_report_refusals,
            FLWR_HOME=str(folder / "flower"),
        ) as child:
            yield child
    finally:
        (folder / PORTS_FILE).unlink(missing_ok=True)


def _report_refusals(line: str) -> None:
    if "No SuperNode found" in line:
        log.warning("refused a node whose key is not registered")
