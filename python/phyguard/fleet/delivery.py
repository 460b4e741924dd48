"""Brings the newest release to every node, whenever it is online. Flower itself queues nothing."""

import time
from dataclasses import dataclass
from typing import Any

from flwr.app import ConfigRecord, RecordDict

from ..core.clock import format_utc
from ..core.errors import describe
from ..core.log import log
from .documents import write_document
from .exchange import Answer, GridNodes, Question, printable
from .link import Session
from .status import STATUS_FILE, last_reports

_ANSWER_S = 3600  # a node answers one message at a time, and may be in a long round
_ASK_AGAIN_S = 600
_RETRY_S = 20


@dataclass
class _Contact:
    session: Session
    question: Question | None = None
    heard: bool = False
    offered: int = 0
    due_s: float = 0


class Courier:
    """Call ``step`` about twice a second. What nodes report goes to the fleet's status file."""

    def __init__(self, nodes: GridNodes) -> None:
        self._nodes, self._fleet = nodes, nodes.link.fleet
        self._contacts: dict[str, _Contact] = {}
        self._reports = last_reports(self._fleet)
        self._files: list[str] = []
        self._newest = 0

    def step(self) -> None:
        self._nodes.link.follow_roster()
        if (files := self._fleet.store.names()) != self._files:
            latest = self._fleet.store.latest()
            self._files, self._newest = files, latest.number if latest else 0
        # The roster is read after the store, so that a pin holds against a release that followed it.
        sessions, roster = self._nodes.link.sessions(), self._fleet.roster()
        for name, contact in list(self._contacts.items()):
            if contact.question and (answer := contact.question.answer(sessions.get(name))) is not None:
                self._hear(name, contact, answer)
            if sessions.get(name) != contact.session:
                log.info("%s has gone offline", name)
                del self._contacts[name]
        for name, session in sessions.items():
            if name not in self._contacts:
                log.info("%s is online", name)
                self._contacts[name] = _Contact(session)
            self._ask(name, self._contacts[name], roster[name]["pinned"])

    def close(self) -> None:
        for contact in self._contacts.values():
            if contact.question:
                contact.question.abandon()

    def _ask(self, name: str, contact: _Contact, pinned: bool) -> None:
        behind = contact.heard and not pinned and (self._reports[name]["release"] or 0) < self._newest
        due = time.monotonic() >= contact.due_s or (behind and contact.offered != self._newest)
        if contact.question or not due:
            return
        offer = ConfigRecord()
        if behind:
            offer["release"], contact.offered = (
                self._fleet.store.path(self._newest).read_bytes(),
                self._newest,
            )
        content = RecordDict({"config": offer})
        contact.question = Question(
            self._nodes.grid, contact.session, "query.release", content, _ANSWER_S, 0.5
        )

    def _hear(self, name: str, contact: _Contact, answer: Answer) -> None:
        contact.question, contact.due_s = None, time.monotonic() + _RETRY_S
        if isinstance(answer, str):
            log.warning("%s did not report its release: %s", name, answer)
            return
        said: Any = answer.config_records.get("status", {})
        number = said.get("release") if isinstance(said.get("release"), int) else None
        if said.get("refusal"):
            log.warning("%s refused release %d: %s", name, contact.offered, printable(said["refusal"]))
        elif number and number != self._reports.get(name, {}).get("release"):
            log.info("%s has release %d", name, number)
        contact.heard, contact.due_s = True, time.monotonic() + _ASK_AGAIN_S
        self._reports[name] = {
            "release": number,
            "model": printable(said.get("model", "")) or None,
            "trains": bool(said.get("trains")),
            "refused": contact.offered if said.get("refusal") else None,
            "refusal": printable(said.get("refusal", "")) or None,
            "reported": format_utc(time.time()),
        }
        try:
            write_document(self._fleet.folder / STATUS_FILE, "status", {"nodes": self._reports})
        except OSError as error:  # deliveries go on
            log.warning("the fleet's status is out of date: %s", describe(error))
            contact.due_s = time.monotonic() + _RETRY_S
