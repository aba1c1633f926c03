"""Taking locks, and knowing for how long a hold can be trusted."""

from __future__ import annotations

import contextlib
import math
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from typing import Any

from . import _clock
from ._errors import Closed, Error, Invalid, Lost, Unavailable, Untrusted
from ._scope import Scope
from ._transport import LAST_WORDS, Request, Transport, deadline_in, path

# No timer can be trusted to fire on time after a sleep, so the clock is read at least this often.
_LOOK_EVERY = 0.1


def names_of(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _first(names: Sequence[object]) -> str:
    """Return the name that stands for a set, all of whose locks are in one log. The station refuses a bad set."""
    return str(names[0]) if names else ""


def _timeout(ttl: float, failures: int = 0) -> float:
    """Return how long a station may leave a holder unanswered. It grows, so that a slow link is used in the end."""
    return min(max(ttl / 5, 0.5), 3.0) * (1 << min(failures, 2))


def acquire(transport: Transport, terms: dict[str, Any], wait: float | None) -> tuple[Any, float]:
    """Wait for some locks. Return the station's answer, and when the request that it answers was sent.

    The wait is a series of polls under one Idempotency-Key, so it keeps its place at whichever station it goes on.
    """
    ttl = terms["ttl"]
    if not all(isinstance(seconds, (int, float)) and 0 <= seconds < math.inf for seconds in (ttl, wait or 0)):
        raise Invalid("ttl and wait must be numbers of seconds, and not negative; for no limit, leave wait out")
    about = _first(terms.get("names") or terms.get("any", ()))
    request = Request("POST", path("holds"), headers={"Idempotency-Key": uuid.uuid4().hex}, about=about)
    try:
        return _poll(transport, request, terms, wait)
    except BaseException as cause:
        refused = isinstance(cause, Error) and not isinstance(cause, (Unavailable, Untrusted, Closed))
        if request.copies and not refused and not terms.get("owner"):
            route = path("holds", "withdraw")
            transport.tidy(Request("POST", route, terms, request.headers, _timeout(ttl, 2), about=about), ttl)
        raise


def _poll(transport: Transport, request: Request, terms: dict[str, Any], wait: float | None) -> tuple[Any, float]:
    ttl, began = terms["ttl"], time.monotonic()
    deadline = deadline_in(transport.patience if wait == 0 else wait)
    failures = 0
    while True:
        poll = min(max(ttl / 3, 1.0), 5.0) * (1 << min(transport.rounds(failures), 2))
        left = wait and max(deadline - time.monotonic(), 0.001)
        request.body = {**terms, "wait": left, "poll": poll, "waited": time.monotonic() - began}
        request.timeout = poll + 2 + (LAST_WORDS if terms.get("owner") else 0)
        sent = _clock.now()
        try:
            answer = transport.send(request)
        except (Unavailable, Untrusted):
            failures += 1
            if transport.rest(failures, deadline):
                continue
            raise
        if answer.get("waiting"):
            failures = 0
        elif terms.get("owner") or sent + answer["valid_for"] - _clock.now() >= ttl / 3:
            return answer, sent
        elif time.monotonic() > deadline + transport.patience:
            raise Unavailable("each grant came too late to be of use; give a longer ttl")
        # Otherwise too little of it is left. Asking again renews it, or queues again if it has lapsed.


class _LostEvent(threading.Event):
    """An event that reads the clock, and so is right in the first instant after a pause or a sleep."""

    def __init__(self, look: Callable[[], object]) -> None:
        super().__init__()
        self._look = look

    def is_set(self) -> bool:
        self._look()
        return super().is_set()

    def wait(self, timeout: float | None = None) -> bool:
        return self.is_set() or super().wait(timeout) or self.is_set()


class Hold:
    """A turn on a lock, or on a set of them. It renews itself, at any station, until it is released or lost."""

    fence: int
    """Higher than that of every earlier hold of the lock. Give it to whatever the lock guards."""
    names: list[str]
    lost: threading.Event
    """Set once the hold can no longer be trusted. Stop the work that it covers."""

    def __init__(self, keeper: Keeper, answer: Any, sent: float) -> None:
        self.fence = int(answer["fence"])
        self.names = answer["names"]
        self.lost = _LostEvent(self.remaining)
        self._keeper = keeper
        self._id: str = answer["id"]
        self._ttl: float = answer["ttl"]
        self._lock = threading.Lock()
        self._released = False
        self._why_lost = ""
        self._on_loss: Callable[[], object] | None = None
        self._trusted_until = self._renew_at = 0.0
        self._trust(answer, sent)

    @property
    def name(self) -> str:
        """The lock, or the first of a set. After `lock_any`, it is the one that was granted."""
        return self.names[0]

    def remaining(self) -> float:
        """Return for how many seconds nobody else can get the lock, unless an admin forces it. It is 0 once it ends."""
        with self._lock:
            return self._remaining()

    def release(self) -> None:
        """End the hold. It is harmless to repeat. It raises Lost if the hold had been lost.

        If no station confirms it within a few seconds, it returns, and the client goes on trying.
        """
        request = self._end()
        if request and self._why_lost:
            self._keeper.transport.tidy(request, self._ttl)
        elif request:
            self._confirm(request)
        if self._why_lost:
            raise Lost(f"the hold on {','.join(self.names)} was lost: {self._why_lost}")

    def __enter__(self) -> Hold:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            self.release()
        except Lost:
            if kind is None:  # otherwise the block's own exception says more
                raise

    def __repr__(self) -> str:
        return f"<baton.Hold {','.join(self.names)}, fence {self.fence}>"

    def _trust(self, answer: Any, sent: float) -> None:
        self._trusted_until = sent + answer["valid_for"]
        self._renew_at = sent + min(self._ttl / 4, 5.0)

    def _remaining(self) -> float:
        """The lock is held. Trust that has run out ends the hold for good, before any answer could renew it."""
        if self._released or self._why_lost:
            return 0.0
        left = self._trusted_until - _clock.now()
        if left <= 0:
            self._lose("no station renewed it in time")
        return max(left, 0.0)

    def _lose(self, why: str) -> None:
        """The lock is held."""
        if not self._why_lost:
            self._why_lost = why
            self.lost.set()
            if self._on_loss:
                self._on_loss()

    def _end(self, why_lost: str = "") -> Request | None:
        """Stop trusting and renewing the hold, and return the request that releases it, unless that has been done."""
        with self._lock:
            if self._remaining() and why_lost:
                self._lose(why_lost)
            if self._released:
                return None
            self._released = True
        self._keeper.forget(self)
        return Request("DELETE", path("holds", self._id), timeout=_timeout(self._ttl, 1), about=self.name)

    def _abandon(self, why_lost: str = "") -> None:
        """Release the hold in the background."""
        if request := self._end(why_lost):
            self._keeper.transport.tidy(request, self._ttl)

    def _confirm(self, request: Request) -> None:
        transport = self._keeper.transport
        try:
            answer = transport.call(request, deadline_in(min(self._ttl, LAST_WORDS)))
        except BaseException as cause:
            transport.tidy(request, self._ttl)
            if isinstance(cause, Error):  # the hold lasted as long as the work did, and lapses by itself
                return
            raise
        if not answer["released"] and request.copies == 1:  # otherwise an earlier copy may have released it
            with self._lock:
                self._lose("it had been forced before it was released")

    def _renew(self) -> None:
        transport = self._keeper.transport
        failures = 0
        while self.remaining():
            timeout = _timeout(self._ttl, transport.rounds(failures))
            request = Request("POST", path("holds", self._id, "renew"), timeout=timeout, about=self.name)
            sent = _clock.now()
            try:
                answer = transport.send(request)
            except Error as error:
                if error.code in ("lost", "unauthenticated", "denied", "closed"):
                    with self._lock:
                        if self._remaining():
                            self._lose(str(error))
                    return
                failures += 1
                with contextlib.suppress(Error):
                    transport.rest(failures, math.inf)
                continue
            with self._lock:
                if self._remaining():
                    self._trust(answer, sent)
            return


class Keeper:
    """Has a client's waits and holds. It watches the holds from one thread.

    Each renewal has a thread of its own, so that a silent station delays no loss.
    """

    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self._lock = threading.Lock()
        self._holds: set[Hold] = set()
        self._watching = False
        self._waits = Scope()
        self._waiting = 0

    def hold(self, terms: dict[str, Any], wait: float | None) -> Hold:
        with self._lock:
            self._waiting += 1
        try:
            with self._waits.entered():
                granted = acquire(self.transport, terms, wait)
            return self._keep(Hold(self, *granted))
        finally:
            with self._lock:
                self._waiting -= 1

    def _keep(self, hold: Hold) -> Hold:
        with self._lock:
            self._holds.add(hold)
            if not self._watching:
                threading.Thread(target=self._watch, name="baton holds", daemon=True).start()
                self._watching = True
        return hold

    def forget(self, hold: Hold) -> None:
        with self._lock:
            self._holds.discard(hold)

    def close(self) -> None:
        """End each wait, tell each holder that its hold is over, and then release it in the background."""
        self._waits.stop()
        deadline = deadline_in(LAST_WORDS)
        while self._waiting and time.monotonic() < deadline:  # each withdraws its request as it ends
            time.sleep(0.005)
        with self._lock:
            holds = list(self._holds)
        for hold in holds:
            hold._abandon("its client was closed")

    def _watch(self) -> None:
        pause = _LOOK_EVERY
        while True:
            time.sleep(pause)
            with self._lock:
                holds = list(self._holds)
                self._watching = bool(holds)
            if not holds:
                return
            pause = _LOOK_EVERY
            for hold in holds:
                left = hold.remaining()
                if not left:
                    self.forget(hold)
                    continue
                pause = min(pause, left)
                if _clock.now() >= hold._renew_at:
                    hold._renew_at = math.inf
                    threading.Thread(target=hold._renew, name="baton renewal", daemon=True).start()


class KeptHold:
    """A hold that never expires. It belongs to its owner, and outlives this process.

    As a context manager it unlocks only if the block ends normally: a robot that fails in the lift is still in it.
    """

    def __init__(self, transport: Transport, answer: Any) -> None:
        self.fence = int(answer["fence"])
        self.names: list[str] = answer["names"]
        self.name = self.names[0]
        self.owner: str = answer["owner"]
        self._transport = transport

    def release(self) -> None:
        """Unlock it. After Unavailable it may still be held, so call this again."""
        unlock(self._transport, self.owner, self.names)

    def __enter__(self) -> KeptHold:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.release()

    def __repr__(self) -> str:
        return f"<baton.KeptHold {','.join(self.names)} of {self.owner}, fence {self.fence}>"


def unlock(transport: Transport, owner: str, names: list[str]) -> None:
    def send(more: dict[str, Any], deadline: float) -> Any:
        body = {"owner": owner, "names": names, **more}
        return transport.send(Request("POST", path("unlock"), body, timeout=LAST_WORDS, about=_first(names)), deadline)

    def attempt(deadline: float) -> None:
        # It is dated first, so that a copy which arrives late cannot end a hold that the owner has taken since.
        basis = send({"prepare": True}, deadline)
        send(basis, deadline)

    transport.retry(attempt, None)
