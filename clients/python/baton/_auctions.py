"""Bidding."""

from __future__ import annotations

import json
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import MAX_PREC, Context, Decimal
from typing import Any

from ._errors import Invalid
from ._events import follow as follow_events
from ._transport import Request, Transport, path


@dataclass(frozen=True)
class Verdict:
    """The answer to a bid."""

    id: int
    lot: str
    outcome: str
    """leading, outbid, accepted or refused."""
    reason: str
    """Why it was refused, such as too_low or closed."""
    message: str
    amount: Decimal
    price: Decimal | None
    receipt: str = field(repr=False)
    """A line for the file that `baton auction verify --receipt` reads."""


class Auction:
    def __init__(self, transport: Transport, name: str) -> None:
        self.name = name
        self._transport = transport

    def info(self) -> dict[str, Any]:
        return dict(self._transport.get("auctions", self.name))

    def join(self) -> int:
        """Return this identity's paddle, which it is given if it has none."""
        return int(self._transport.call(Request("POST", path("auctions", self.name, "join")))["paddle"])

    def lots(self) -> list[dict[str, Any]]:
        return list(self._transport.get("auctions", self.name, "lots")["lots"])

    def lot(self, lot: str) -> dict[str, Any]:
        return dict(self._transport.get("auctions", self.name, "lots", lot))

    def results(self) -> list[dict[str, Any]]:
        return list(self._transport.get("auctions", self.name, "results")["results"])

    def bid(self, lot: str, amount: str | Decimal | int, *, exact: bool = False, key: str | None = None) -> Verdict:
        """Bid, once, however often the request must be sent. A refusal is a verdict, and raises nothing.

        In an English auction the amount is a maximum, unless it is exact. The same bid under the same key counts once.
        """
        if isinstance(amount, (float, bool)):
            raise Invalid('a float cannot hold every amount exactly; give a string such as "177.50", or a Decimal')
        if key is not None and not (key.isascii() and key.isprintable()):
            raise Invalid("a bid's key must be one line of ASCII; a random UUID will do")
        if isinstance(amount, Decimal):  # the caller's own context might round it
            amount = format(amount.normalize(Context(prec=MAX_PREC)), "f")
        body = {"lot": lot, "amount": str(amount), "exact": exact}
        headers = {"Idempotency-Key": key or uuid.uuid4().hex}
        answer = self._transport.call(Request("POST", path("auctions", self.name, "bids"), body, headers))
        return Verdict(
            id=answer.get("id", 0),
            lot=answer["lot"],
            outcome=answer["outcome"],
            reason=answer.get("reason", ""),
            message=answer["message"],
            amount=Decimal(answer["amount"]),
            price=Decimal(answer["price"]) if "price" in answer else None,
            receipt=json.dumps({"receipt": answer["receipt"]}) + "\n" if "receipt" in answer else "",
        )

    def events(self, *, start: int | None = None, follow: bool = True) -> Iterator[dict[str, Any]]:
        """Yield what happens in the auction, each once, through any outage, until it closes."""
        route = path("auctions", self.name, "events", **{"from": start, "follow": follow})
        for event in follow_events(self._transport, route, patient=follow):
            if not event.name:
                yield event.data

    def __repr__(self) -> str:
        return f"<baton.Auction {self.name}>"
