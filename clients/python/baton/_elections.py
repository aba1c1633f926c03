"""Choosing one leader."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ._locks import Hold, Keeper
from ._transport import Request, path


@dataclass(frozen=True)
class Leader:
    identity: str
    value: str
    fence: int
    """It numbers the term."""


class Election:
    """It is the lock of the same name, and needs the right to that."""

    def __init__(self, keeper: Keeper, name: str) -> None:
        self.name = name
        self._keeper = keeper
        self._transport = keeper.transport

    def campaign(self, value: str = "", *, ttl: float = 15, wait: float | None = None) -> Hold:
        """Wait until this client leads, and return its term. Observers see the value, by default the identity."""
        terms = {"names": [self.name], "ttl": ttl, "value": value or self._transport.target.identity}
        return self._keeper.hold(terms, wait)

    def leader(self) -> Leader | None:
        return _leader(self._transport.get("elections", self.name))

    def observe(self) -> Iterator[Leader | None]:
        """Yield the leader, and then each change, through any outage."""
        known = None
        while True:
            answer = self._transport.call(Request("GET", path("elections", self.name, known=known, wait=5)), math.inf)
            if answer["fence"] != known:
                known = answer["fence"]
                yield _leader(answer)


def _leader(answer: Any) -> Leader | None:
    if answer["fence"] == "0":
        return None
    return Leader(answer["identity"], answer.get("value", ""), int(answer["fence"]))
