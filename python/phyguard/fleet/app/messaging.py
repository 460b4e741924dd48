"""Requests to nodes and their answers, over a Flower grid."""

import threading
import time
from collections.abc import Mapping
from typing import NamedTuple, Protocol

from flwr.app import Message, RecordDict
from flwr.serverapp import Grid

from ...core.errors import describe

Answer = RecordDict | str
"""What a node replied, or why it did not."""

_GONE = "it went offline"


class Session(NamedTuple):
    """One stay of a node online. A request does not outlast it."""

    node_id: int
    since: str = ""
    """When it connected, where the SuperLink tells that."""


class Directory(Protocol):
    """Knows the nodes by name."""

    def trainers(self) -> list[str]:
        """Return the nodes that may have data."""

    def sessions(self) -> dict[str, Session]:
        """Return the nodes that are online."""


class Nodes(Protocol):
    """What a training run needs of a fleet, whether that is real or lives in this process."""

    def names(self) -> list[str]:
        """Return the nodes that may have data."""

    def online(self) -> list[str]:
        """Return those of them that can be asked now."""

    def ask(self, kind: str, requests: Mapping[str, RecordDict], timeout_s: float) -> dict[str, Answer]: ...


class Request:
    """One message. It waits on a thread of its own, because pulling a reply whose sender died blocks for hours."""

    def __init__(
        self, grid: Grid, session: Session, kind: str, content: RecordDict, timeout_s: float, poll_s: float
    ) -> None:
        self.session = session
        self._too_late = f"it did not answer in {timeout_s:g} s"
        self._deadline_s = time.monotonic() + timeout_s
        self._answer: Answer | None = None
        sent = list(grid.push_messages([Message(content, session.node_id, kind, ttl=timeout_s)]))
        threading.Thread(target=self._wait, args=[grid, sent, poll_s], daemon=True).start()

    def answer(self, session: Session | None) -> Answer | None:
        """Return None while one may still come. ``session`` is the node's present one."""
        if self._answer is None and session != self.session:
            self._answer = _GONE
        if self._answer is None and time.monotonic() > self._deadline_s:
            self._answer = self._too_late
        return self._answer

    def abandon(self) -> None:
        self._answer = _GONE

    def _wait(self, grid: Grid, sent: list[str], poll_s: float) -> None:
        while self._answer is None:
            try:
                for reply in grid.pull_messages(sent):
                    self._answer = reply.content if reply.has_content() else self._reason(reply)
            except Exception as error:  # a node can send anything
                self._answer = f"its answer could not be read: {describe(error)[:200]}"
            time.sleep(poll_s)

    def _reason(self, reply: Message) -> str:
        if reply.metadata.src_node_id == self.session.node_id:
            return printable(reply.error.reason)
        # The SuperLink replies in the place of a node that is gone or too late.
        return self._too_late if time.monotonic() > self._deadline_s else _GONE


class GridNodes:
    """Real nodes. Each is looked for, and each answer pulled, every ``poll_s`` at most."""

    def __init__(self, grid: Grid, directory: Directory, poll_s: float = 0.2) -> None:
        self._grid, self._directory, self._poll_s = grid, directory, poll_s

    def names(self) -> list[str]:
        return self._directory.trainers()

    def online(self) -> list[str]:
        return sorted(self._directory.sessions().keys() & self.names())

    def ask(self, kind: str, requests: Mapping[str, RecordDict], timeout_s: float) -> dict[str, Answer]:
        sessions, poll_s = self._directory.sessions(), max(self._poll_s, 0.02 * len(requests))
        pending: dict[str, Request] = {}
        try:
            for name in requests.keys() & sessions.keys():
                pending[name] = Request(self._grid, sessions[name], kind, requests[name], timeout_s, poll_s)
            while True:
                time.sleep(poll_s)
                sessions = self._directory.sessions()
                answers = {name: request.answer(sessions.get(name)) for name, request in pending.items()}
                if all(answer is not None for answer in answers.values()):
                    return {name: answers.get(name) or _GONE for name in requests}
        finally:
            for request in pending.values():
                request.abandon()


def printable(text: object) -> str:
    """Return what a node said as one short line that cannot steer a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in str(text)[:400])
