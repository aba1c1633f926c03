"""Streams of server-sent events that go on at another station."""

from __future__ import annotations

import http.client
import json
import math
from collections.abc import Generator, Iterator
from typing import Any, NamedTuple

from ._errors import Unavailable, Untrusted, error_from
from ._transport import Request, Transport, deadline_in

# A station says something every 5 s.
_SILENCE = 15.0


class Event(NamedTuple):
    name: str
    id: str
    data: Any


OPENED = Event("opened", "", None)
"""It stands before the first event of each connection."""


def follow(transport: Transport, path: str, after: str = "", patient: bool = True) -> Generator[Event, None, None]:
    """Yield a stream's events up to its end. After a break it resumes behind the last that had an id.

    Unless it is patient, it gives up once it has had no event for the client's timeout.
    """
    failures = 0
    deadline = None
    while True:
        request = Request("GET", path, headers={"Last-Event-ID": after} if after else None, timeout=_SILENCE)
        try:
            with transport.exchange(request) as response:
                yield OPENED
                for event in _parse(response):
                    if event.name == "error":
                        raise error_from(event.data["error"])
                    if event.name == "end":
                        return
                    if event.name != "pause":
                        after, failures, deadline = event.id or after, 0, None
                        yield event
                    elif transport.route(request).station != request.sent_to:  # other work has found it cut off
                        break
                else:
                    raise http.client.HTTPException("the stream broke off")
        except (Unavailable, Untrusted):
            failures += 1
            deadline = deadline or (math.inf if patient else deadline_in(transport.patience))
            if not transport.rest(failures, deadline):
                raise


def _parse(response: http.client.HTTPResponse) -> Iterator[Event]:
    """Yield each whole event, and one named pause for each comment."""
    fields: dict[bytes, bytes] = {}
    for line in response:
        if line.strip():
            name, _, value = line.rstrip(b"\r\n").partition(b": ")
            fields[name] = value
        elif b"data" in fields:
            yield Event(
                fields.get(b"event", b"").decode(), fields.get(b"id", b"").decode(), json.loads(fields[b"data"])
            )
            fields = {}
        else:
            yield Event("pause", "", None)
