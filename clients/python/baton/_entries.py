"""Reading a group in order."""

from __future__ import annotations

import base64
import contextlib
import math
import threading
from collections.abc import Generator
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

from ._errors import Error
from ._events import follow
from ._scope import Scope
from ._transport import LAST_WORDS, Request, Transport, deadline_in

# This spaces out a reader's writes to the hubs, in seconds.
_SAVE_PAUSE = 0.1


@dataclass(frozen=True)
class Entry:
    """One place in a group's order."""

    seq: int
    kind: str
    """message, joined, left or gap; in an inbox also invitation or refused. Pass over any other."""
    sender: str
    data: bytes
    time: datetime | None
    """When it was ordered. A gap has none."""
    last: int
    """The same as seq, except in a gap."""
    topic: str = ""
    retain: bool = False
    initial: bool = False
    """It is a retained message from before the read's start."""
    properties: bytes = b""
    sent: datetime | None = None
    """When it was handed in, if it had to wait."""
    expires: datetime | None = None
    about: str = ""
    about_kind: str = ""
    reason: str = ""

    @property
    def text(self) -> str:
        return self.data.decode()


def data_of(fields: Any, text: str = "text", binary: str = "base64") -> bytes:
    return str(fields[text]).encode() if text in fields else base64.b64decode(fields.get(binary, ""))


def _time(text: str | None) -> datetime | None:
    """Read a time in UTC, which may have nanoseconds."""
    if not text:
        return None
    whole, _, fraction = text.rstrip("Z").partition(".")
    return datetime.fromisoformat(whole).replace(microsecond=int(fraction.ljust(6, "0")[:6]), tzinfo=timezone.utc)


def _entry(fields: Any) -> Entry:
    return Entry(
        seq=fields["seq"],
        kind=fields["kind"],
        sender=fields.get("sender", ""),
        data=data_of(fields),
        time=_time(fields.get("time")),
        last=fields.get("last", fields["seq"]),
        properties=base64.b64decode(fields.get("properties", "")),
        sent=_time(fields.get("sent")),
        expires=_time(fields.get("expires")),
        **{name: fields[name] for name in _PLAIN if name in fields},
    )


_PLAIN = ("topic", "retain", "initial", "about", "about_kind", "reason")


def read(
    transport: Transport, path: str, after: str, following: bool, count: float, cursor: Cursor | None
) -> Generator[Entry, None, None]:
    """Yield entries until count of them have had data. One counts as read when the loop comes back for the next."""
    retained = set()  # a stream that breaks among its retained messages gives them all again
    with contextlib.closing(follow(transport, path, after, following)) as events:
        for event in events if count > 0 else ():
            if event.name:
                continue
            entry = _entry(event.data)
            if entry.initial and entry.topic in retained:
                continue
            if entry.initial:
                retained.add(entry.topic)
            yield entry
            if cursor and event.id:
                cursor.advance(event.id)
            count -= "text" in event.data or "base64" in event.data
            if count <= 0:
                return


class Cursor:
    """Keeps a named cursor at the hubs close behind a read."""

    def __init__(self, transport: Transport, path: str, start: int | None, patient: bool) -> None:
        opened = transport.call(Request("POST", path, {"from": start}), math.inf if patient else None)
        self.after: str = opened["after"]
        self.next: int = opened["next"]
        self._transport = transport
        self._path = path
        self._generation = opened["generation"]
        self._saved = self.after
        self._refusal: Error | None = None
        self._scope = Scope()
        self._ended = threading.Event()
        threading.Thread(target=self._follow, name="baton cursor", daemon=True).start()

    def advance(self, after: str) -> None:
        if self._refusal:
            raise self._refusal
        self.after = after

    def stop(self) -> None:
        self._ended.set()
        self._scope.stop()

    def save(self) -> None:
        """Save the last place, even if the read was cancelled."""
        with Scope().entered(alone=True):
            self._save(deadline_in(LAST_WORDS))

    def _save(self, deadline: float) -> None:
        after = self.after
        if after != self._saved:
            request = Request("POST", self._path, {"after": after, "generation": self._generation}, timeout=3)
            self._transport.call(request, deadline)
            self._saved = after

    def _follow(self) -> None:
        try:
            with self._scope.entered():
                while not self._ended.wait(_SAVE_PAUSE):
                    self._transport.check()
                    self._save(math.inf)
        except Error as error:
            self._refusal = error
