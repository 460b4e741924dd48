"""Runs a fleet's SuperLink, and delivers its releases."""

import sys
import time

from ...core.addresses import is_ip, join_address, server_address
from ...core.errors import PhyGuardError
from ...core.log import log
from ...core.signals import interruptible
from ..runtime.control import ServerLost, connect
from ..runtime.superlink import running_superlink
from ..storage.documents import locked
from ..storage.server_folder import PORT, Fleet
from .delivery import ReleaseSender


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
    with locked(fleet.folder / "server.lock", busy), running_superlink(fleet, address) as superlink:
        log.info("serving on %s", address)
        while superlink.status is None:
            is_up = False
            try:
                with connect(fleet) as control:
                    is_up = True
                    control.run(lambda grid: ReleaseSender(grid, control).run())
            except ServerLost as error:  # a run also lapses when this process was suspended
                if is_up:
                    log.warning("%s; starting delivery again", error)
                time.sleep(0.2)
        raise PhyGuardError(f"Flower's SuperLink has ended: {superlink.last_words()}")


def main() -> None:
    """``serve`` as a child process, given the fleet's folder."""
    with interruptible():
        serve(Fleet(sys.argv[1]))
