"""Groups and inboxes."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ._entries import Cursor, Entry, read
from ._errors import Error, Exists, Invalid, NotFound
from ._events import OPENED, follow
from ._locks import names_of
from ._message import Data, Pending, fields_of, to_base64
from ._options import Sending
from ._outbox import Outbox
from ._transport import Request, path

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class Member:
    name: str
    status: str
    """owner, member or invited; or, from `presence`, left."""
    stations: list[str] = field(default_factory=list)
    """Where it is connected."""
    joined: int = 0
    """The entry by which it joined."""

    @property
    def connected(self) -> bool:
        return bool(self.stations)


def _member(fields: Any) -> Member:
    return Member(fields["name"], fields["status"], fields.get("stations", []), fields.get("joined", 0))


class Inbox:
    """A durable log of messages for one identity. Anyone with the right sends to it, and only its owner reads it."""

    _kind = "inboxes"

    def __init__(self, outbox: Outbox, name: str) -> None:
        self.name = name
        self._outbox = outbox
        self._transport = outbox.transport
        self._path = path(self._kind, name)

    def publish(self, data: Data, *, timeout: float | None = None, **options: Unpack[Sending]) -> int:
        """Append a message, and return its sequence number. It waits out outages, for up to timeout seconds.

        The other options are those of `publish_async`.
        """
        return self.publish_async(data, timeout=timeout, **options).wait(timeout)

    def publish_async(
        self,
        data: Data,
        *,
        topic: str | None = None,
        retain: bool = False,
        expires: float | None = None,
        properties: bytes | None = None,
        stored: bool = False,
        expect: int | None = None,
        key: str | None = None,
        timeout: float | None = None,
    ) -> Pending:
        """Queue a message. One client's messages to a group are appended in the order of the calls, each once.

        topic: by which readers can choose it. With retain, the group keeps it as that topic's latest.
        expires: for how many seconds it is worth delivering.
        stored: answer with 0 once the station has it on disk, even while the hubs are out of reach.
        expect: append only if this is the newest entry, or with retain the topic's retained one.
        key: make it happen once, whichever client of this identity sends it within 24 hours.
        timeout: how long to wait for room, if the outbox is full.
        """
        options: dict[str, Any] = {}
        alone = expect is not None or key is not None
        if alone or retain or topic is not None or expires is not None or properties:
            given = {"topic": topic, "retain": retain or None, "expires": expires, "expect": expect, "key": key}
            options = {name: value for name, value in given.items() if value is not None}
            if properties:
                options["properties"] = to_base64(properties)
        self._transport.check()
        message = Pending(self._outbox.changed, fields_of(data, options), bool(stored), alone)
        self._outbox.add(self._path, message, timeout)
        return message

    def entries(
        self,
        *,
        start: int | None = None,
        follow: bool = True,
        count: int | None = None,
        cursor: str | None = None,
        topics: str | Sequence[str] = (),
        retained: bool = False,
    ) -> Generator[Entry, None, None]:
        """Yield the entries in order, each once, through any outage or move.

        start: the first entry. By default a group's read starts at the next, and an inbox's at the first.
        follow: wait for more. Otherwise stop at the newest.
        count: stop after this many messages.
        cursor: resume where this identity's last read under that name stopped. An entry counts as read when the loop
            goes on to the next, so after a break it comes again. Then start only says where a new cursor starts.
        topics: filters, with + for one level and # for all that follow.
        retained: first yield each topic's retained message.
        """
        if start is None and self._kind == "inboxes":
            start = 1
        mark = None if cursor is None else Cursor(self._transport, self._route("cursors", cursor), start, follow)
        after = mark.after if mark and not retained else ""  # a read that resumes gets no retained messages
        query = {
            "from": mark.next if mark else start,
            "follow": follow,
            "topic": names_of(topics),
            "retained": retained,
        }
        try:
            most = math.inf if count is None else count
            yield from read(self._transport, self._route("entries", **query), after, follow, most, mark)
        except BaseException:
            if mark:
                mark.stop()
                with contextlib.suppress(Error):
                    mark.save()
            raise
        if mark:
            mark.stop()
            mark.save()

    def reset_cursor(self, name: str) -> None:
        """Drop a named cursor, if there is one."""
        self._transport.call(Request("DELETE", self._route("cursors", name)))

    def _route(self, *parts: str, **query: object) -> str:
        return path(self._kind, self.name, *parts, **query)

    def __repr__(self) -> str:
        return f"<baton.{type(self).__name__} {self.name}>"


class Group(Inbox):
    """A closed, durable log. Its members all see the same entries, numbered 1, 2, 3 and so on."""

    _kind = "groups"

    def create(
        self,
        *,
        open: bool = False,
        history: bool = False,
        max_age: float | None = None,
        max_count: int | None = None,
        max_size: int | None = None,
        exist_ok: bool = False,
    ) -> None:
        """Make the group, with this identity as its owner and first member.

        Anyone may join one that is open. With history, members read the entries from before they joined.
        """
        terms = {"open": open, "history": history, "max_age": max_age, "max_count": max_count, "max_size": max_size}
        request = Request("POST", path("groups"), {"name": self.name, **terms}, about=self.name)
        try:
            self._transport.call(request)
        except Exists:
            # An earlier copy of the request may have made it.
            if not exist_ok and (request.copies == 1 or self.info()["owner"] != self._transport.target.identity):
                raise

    def delete(self) -> None:
        request = Request("DELETE", self._path)
        try:
            self._transport.call(request)
        except NotFound:
            if request.copies == 1:
                raise

    def info(self) -> dict[str, Any]:
        return dict(self._transport.get("groups", self.name))

    def invite(self, *who: str) -> None:
        self._post("invite", who=who)

    def join(self) -> None:
        self._post("join")

    def leave(self) -> None:
        self._post("leave")

    def remove(self, who: str) -> None:
        self._transport.call(Request("DELETE", self._route("members", who)))

    def members(self) -> list[Member]:
        return [_member(fields) for fields in self._transport.get("groups", self.name, "members")["members"]]

    def presence(self) -> Iterator[Member]:
        """Yield each member, and then each again when it connects, moves, disconnects or goes, through any outage."""
        known: dict[str, Member] = {}
        for event in follow(self._transport, self._route("presence")):
            if event is not OPENED:
                changes = [_member(event.data)]
            elif known:  # a new stream says nothing of those who left during the break
                names = {member.name for member in self.members()}
                changes = [Member(name, "left") for name in known if name not in names]
            else:
                continue
            for member in changes:
                if known.get(member.name, Member(member.name, "left")) != member:
                    known[member.name] = member
                    yield member

    def latest(self, topic: str) -> Entry | None:
        """Return a topic's retained message. Give its seq as expect, to replace it only if nobody else has."""
        if "+" in topic or "#" in topic:
            raise Invalid(f"{topic!r} is a filter; name one topic, or read with retained=True")
        return next(iter(list(self.entries(topics=topic, retained=True, follow=False))), None)

    def set_retention(
        self, *, max_age: float | None = None, max_count: int | None = None, max_size: int | None = None
    ) -> None:
        """Change what the group keeps. A bound that is left out stays as it is, and 0 is none."""
        self._post("retention", max_age=max_age, max_count=max_count, max_size=max_size)

    def trim(self, before: int) -> None:
        self._post("trim", before=before)

    def _post(self, action: str, **body: object) -> None:
        self._transport.call(Request("POST", self._route(action), body))
