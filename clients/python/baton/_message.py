"""A message, from when it is handed in until it is ordered or refused."""

from __future__ import annotations

import binascii
import json
import threading
import time
from collections.abc import Callable
from typing import Any, Union

from . import _clock
from ._errors import Closed, Error, Invalid, TooLarge, Unavailable
from ._transport import deadline_in

Data = Union[bytes, bytearray, memoryview, str]

MAX_MESSAGE = 1 << 20


def to_bytes(data: Data) -> bytes:
    if isinstance(data, str):
        try:
            return data.encode()
        except UnicodeEncodeError as cause:
            raise Invalid(f"the text is not valid Unicode ({cause.reason}); send bytes instead") from None
    if not isinstance(data, (bytes, bytearray, memoryview)):
        raise Invalid(f"data must be bytes or a string, not {type(data).__name__}; encode it, as with json.dumps")
    return bytes(data)


def to_base64(data: Data) -> str:
    return binascii.b2a_base64(to_bytes(data), newline=False).decode()


def fields_of(data: Data, options: dict[str, Any]) -> str:
    """Return a message as the fields of a JSON object, without its braces."""
    raw = data if type(data) is bytes else to_bytes(data)
    if len(raw) > MAX_MESSAGE:
        raise TooLarge(f"the message has {len(raw)} bytes, and the limit is 1 MiB; send it in parts")
    fields = '"base64":"' + binascii.b2a_base64(raw, newline=False).decode() + '"'
    try:
        return fields + "," + json.dumps(options, allow_nan=False)[1:-1] if options else fields
    except (TypeError, ValueError) as cause:
        raise Invalid(f"an option cannot be sent ({cause}); give expires as a number of seconds") from None


class Pending:
    """A message on its way to the hubs."""

    __slots__ = (
        "_alone",
        "_born",
        "_changed",
        "_error",
        "_fields",
        "_notify",
        "_seq",
        "_state",
        "_store",
        "_was_stored",
    )

    def __init__(self, changed: threading.Condition, fields: str, store: bool, alone: bool) -> None:
        self._changed = changed
        self._fields = fields
        self._born = _clock.now()
        self._store = store  # it asks to be stored, and has not been
        self._was_stored = False
        self._alone = alone  # it must have a batch to itself
        self._state = QUEUED
        self._seq = 0
        self._error: Error | None = None
        self._notify: Callable[[], object] | None = None

    def done(self) -> bool:
        """Report whether `wait` would return at once."""
        return self._state != QUEUED

    def wait(self, timeout: float | None = None) -> int:
        """Return the message's sequence number, or 0 if it has been stored and that is all that is known.

        After a timeout it raises Unavailable, and the message stays queued: it may still be ordered, but never twice.
        """
        return self._await(STORED, timeout)

    def ordered(self, timeout: float | None = None) -> int:
        """Like `wait`, but wait for the number even if the message has been stored."""
        return self._await(FINISHED, timeout)

    def _await(self, state: int, timeout: float | None) -> int:
        if self._state < state:
            deadline = deadline_in(timeout)
            with self._changed:
                while self._state < state:
                    left = deadline - time.monotonic()
                    if left <= 0:
                        raise unanswered()
                    self._changed.wait(min(left, 1.0))  # on Windows, only then is Ctrl-C seen
        if self._error and not (state == STORED and self._was_stored and isinstance(self._error, Closed)):
            raise self._error
        return self._seq


# The states of a message, in order. One that is finished has a number or an error.
QUEUED, STORED, FINISHED = range(3)


def unanswered() -> Error:
    return Unavailable("the message has had no answer yet; it stays queued, so do not send it again")
