"""One class for each of the cluster's stable codes."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._agents import Result

# A message can quote a key that was given in the wrong place, such as for a name.
_SECRET = re.compile(r"(baton(?:key)?1_)[\w-]{16,}")


class Error(Exception):
    """Any failure. Its text names the cause and the next step, and `code` is the same in every client."""

    code = "internal"
    result: Result | None = None
    """For an agent that did not succeed, all that is known of how it ended."""

    def __init__(self, message: str) -> None:
        super().__init__(_SECRET.sub(r"\1HIDDEN", message))


class Invalid(Error, ValueError):
    """Bad input."""

    code = "invalid"


class InvalidURL(Invalid):
    """The connection string is missing, cut short or mistyped."""


class TooLarge(Error):
    """Input past a stated limit."""

    code = "too_large"


class NotFound(Error):
    """The named thing does not exist."""

    code = "not_found"


class Exists(Error):
    """The name is taken."""

    code = "exists"


class Conflict(Error):
    """The request is at odds with the current state."""

    code = "conflict"


class Busy(Error):
    """A lock was not granted in time, or a state directory is in use."""

    code = "busy"


class Full(Error):
    """A bounded queue, or a disk, has no room."""

    code = "full"


class Unavailable(Error):
    """No station, or no majority of hubs, answered in time. The request may still take effect."""

    code = "unavailable"


class Lost(Error):
    """A hold ended without being released, so work under it may have overlapped another's."""

    code = "lost"


class Expired(Error):
    """A message was not ordered before its expiry."""

    code = "expired"


class Unauthenticated(Error):
    """The cluster does not accept the key."""

    code = "unauthenticated"


class Denied(Error):
    """The key lacks a right, or its identity is not a member."""

    code = "denied"


class Untrusted(Error):
    """A server's certificate is not from the authority that the client trusts. The key was not sent to it."""

    code = "wrong_cluster"


class Damaged(Error):
    """A state directory cannot be read."""

    code = "damaged"


class Closed(Error):
    """The client has been closed."""

    code = "closed"


class CannotRun(Error):
    """An agent's program cannot be started."""

    code = "cannot_run"


class Failed(Error):
    """An agent's program exited with a code other than 0."""

    code = "failed"


class Crashed(Error):
    """An agent's program trapped, was killed, or ran out of memory."""

    code = "crashed"


class TimedOut(Error):
    """An agent's program ran for longer than its timeout."""

    code = "timed_out"


class Cancelled(Error):
    """An agent was cancelled."""

    code = "cancelled"


_BY_CODE = {kind.code: kind for kind in Error.__subclasses__()}


def error_from(cause: Mapping[str, Any]) -> Error:
    """Return the error that a station has described. A code from a later version keeps its name."""
    error = _BY_CODE.get(cause["code"], Error)(cause["message"])
    error.code = cause["code"]
    return error
