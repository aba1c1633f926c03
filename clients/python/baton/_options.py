"""Keyword arguments that one call hands on to another, for type checkers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypedDict


class Sending(TypedDict, total=False):
    """For `Inbox.publish_async`."""

    topic: str | None
    retain: bool
    expires: float | None
    properties: bytes | None
    stored: bool
    expect: int | None
    key: str | None


class Reading(TypedDict, total=False):
    """For `Inbox.entries`."""

    start: int | None
    follow: bool
    count: int | None
    cursor: str | None
    topics: str | Sequence[str]
    retained: bool


class Waiting(TypedDict, total=False):
    """For `Client.lock_any`."""

    ttl: float
    wait: float | None
    limit: int | None
    priority: int


class Locking(Waiting, total=False):
    """For `Client.lock`."""

    shared: bool
