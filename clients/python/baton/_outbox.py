"""Getting each message ordered once, in the order in which it was handed in."""

from __future__ import annotations

import json
import math
import os
import secrets
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from . import _clock
from ._errors import Closed, Conflict, Error, Full, Unauthenticated, Unavailable, Untrusted, error_from
from ._journal import Journal, Queue
from ._message import FINISHED, QUEUED, STORED, Pending
from ._scope import Scope
from ._transport import Request, Transport, deadline_in

# For each log, an outbox has up to this many messages that are not ordered, or this much of their encoded form.
_MAX_MESSAGES = 65_000
_MAX_BYTES = 64 << 20
# A batch of several messages keeps to these, and so to a station's limit on topics and properties too.
_BATCH_MESSAGES = 1024
_BATCH_BYTES = 512 << 10
_BATCH_OPTIONS = 64 << 10
# Stored messages, for which nobody is waiting, are sent for their numbers after a quiet of this many seconds.
_QUIET = 0.5
# The hubs forget a stream that has been idle for 30 days, so one is not used again after this long.
_STREAM_IDLE = 86_400


@dataclass
class _Load:
    """The messages for one log. Each log has its own, so that one which is out of reach leaves room for the others."""

    count: int = 0
    bytes: int = 0

    def is_full(self) -> bool:
        return self.count >= _MAX_MESSAGES or self.bytes >= _MAX_BYTES


class Outbox:
    """A client's messages that have no outcome yet. Its condition guards it and its lanes."""

    def __init__(self, transport: Transport, state_dir: str | os.PathLike[str] | None) -> None:
        self.transport = transport
        self.changed = threading.Condition(threading.Lock())
        self._loads: defaultdict[str, _Load] = defaultdict(_Load)
        self.ended: Error | None = None
        self._lanes: dict[str, _Lane] = {}
        self._journal: Journal | None = None
        if state_dir is not None:
            self._open(state_dir)

    def _open(self, state_dir: str | os.PathLike[str]) -> None:
        journal = Journal(state_dir, self.transport.target.identity)
        try:
            for to, queue in journal.load().items():
                self._lanes[to] = _Lane(self, to, queue)
            journal.rewrite(self._records())
        except BaseException:
            journal.close()
            raise
        self._journal = journal

    def start(self) -> None:
        """Begin to send what earlier clients left."""
        with self.changed:
            for lane in self._lanes.values():
                lane.wake()

    def add(self, to: str, message: Pending, timeout: float | None) -> None:
        """Queue a message once there is room. If it raises, the message was not queued."""
        with self.changed:
            lane = self._lanes.get(to)
            if lane is None:
                lane = self._lanes[to] = _Lane(self, to, Queue())
            if not lane.messages:
                lane.load = self.load_for(to)
            if self.ended or lane.load.is_full():
                self._await_room(lane, timeout)
            lane.add(message)

    def load_for(self, to: str) -> _Load:
        """Return the load of the log that has a group now."""
        return self._loads[self.transport.log_of(to)]

    def _await_room(self, lane: _Lane, timeout: float | None) -> None:
        deadline = deadline_in(timeout)
        while not self.ended and lane.load.is_full():
            if time.monotonic() >= deadline:
                raise Full(f"the outbox is full, with {lane.load.count} messages that are not ordered; try again later")
            self.transport.check()
            self.changed.wait(0.1)
        if self.ended:
            raise self.ended

    @property
    def durable(self) -> bool:
        return self._journal is not None

    def note(self, record: Any) -> None:
        if self._journal:
            self._journal.write(record)

    def sync(self) -> None:
        """Make the file as the hubs will know it: a later client must give each number to the same message."""
        if self._journal and self._journal.is_bloated():
            self._journal.rewrite(self._records())
        if self._journal:
            self._journal.sync()

    def _records(self) -> Iterator[Any]:
        for lane in self._lanes.values():
            yield lane.standing()
            yield from map(lane.record, lane.messages)

    def flush(self, deadline: float) -> int:
        """Wait until every message has been stored, ordered or refused, and return how many have not."""
        with self.changed:
            while (waiting := sum(lane.waiting for lane in self._lanes.values())) and not self.ended:
                left = deadline - time.monotonic()
                if left <= 0:
                    break
                self.transport.check()
                self.changed.wait(min(left, 0.1))
            return waiting

    def end(self, reason: Error) -> None:
        """Fail every message, and leave the file as it is for the next client. The condition is held."""
        if self.ended:
            return
        self.ended = reason
        fate = "stays in the state directory" if self._journal else "may or may not have been ordered"
        for lane in self._lanes.values():
            for message in lane.messages:
                _answer(message, FINISHED, error=type(reason)(f"{reason}; the message {fate}"))
        self.changed.notify_all()

    def close(self) -> None:
        with self.changed:
            self.end(Closed("the client has been closed"))
            journal, self._journal = self._journal, None
        if journal:
            try:
                journal.sync()
            finally:
                journal.close()


def _answer(message: Pending, state: int, seq: int = 0, error: Error | None = None) -> None:
    message._seq, message._error, message._state = seq, error, state
    if message._notify:
        message._notify()


class _Lane:
    """The messages for one group, and the thread that sends them, one batch at a time.

    They are numbered within a stream: messages[i] has the number confirmed + 1 + i. The hubs take each number once, so
    a batch can be sent again at any station. Once a message may have been sent, its number must never go to another.
    """

    def __init__(self, outbox: Outbox, to: str, left: Queue) -> None:
        self._outbox = outbox
        self._to = to
        self._stream, self._confirmed = left.stream, left.confirmed
        self._used = _clock.now()
        self._running = False
        self._tidying: Scope | None = None  # the request under way, if nobody is waiting for it
        self.messages: list[Pending] = []
        self.waiting = 0  # how many have had no answer
        self._unstored = 0  # how many wait to be stored
        self._most = _BATCH_MESSAGES  # in a batch; it falls while the lane looks for one that is refused
        # Each of these counts messages from the first.
        self._inherited = self._exposed = len(left.messages)  # left by an earlier client; may have been sent
        self._spooled = 0  # in the spool that is named in _spool
        self._spool, self._linked, self._stored_at = "", False, 0.0
        self._backlog = False  # some have been sent before, and are not in this spool
        self.load = outbox.load_for(to)
        for record in left.messages:
            message = Pending(outbox.changed, record["fields"], False, record["alone"])
            message._born -= max(time.time() - record["born"], 0)
            self._append(message)

    def standing(self, at: int = 0, drop: int = 0) -> Any:
        return {"to": self._to, "stream": self._stream, "confirmed": self._confirmed, "at": at, "drop": drop}

    def record(self, message: Pending) -> Any:
        born = time.time() - (_clock.now() - message._born)
        return {"to": self._to, "fields": message._fields, "alone": message._alone, "born": born}

    def add(self, message: Pending) -> None:
        try:
            if not self.messages and (not self._stream or message._born - self._used > _STREAM_IDLE):
                self._drop(0, 0, restart=True)
            if self._outbox.durable:
                self._outbox.note(self.record(message))
        except OSError as cause:
            self._stream = self._stream if self.messages else ""
            raise Full(f"the state directory cannot take the message ({cause}); free some room there") from None
        self._used = message._born
        self._append(message)
        if self._tidying and message._store:
            self._tidying.stop()
        if self.waiting == 1 or message._store or not self._running:
            self.wake()

    def _append(self, message: Pending) -> None:
        self.messages.append(message)
        self.waiting += 1
        self._unstored += message._store
        self.load.count += 1
        self.load.bytes += len(message._fields)

    def wake(self) -> None:
        if not self._running:
            threading.Thread(target=self._run, name="baton outbox", daemon=True).start()
            self._running = True
        self._outbox.changed.notify_all()

    def _run(self) -> None:
        outbox = self._outbox
        failures = 0
        try:
            while self._await_work():
                failures = 0 if self._send_batch(failures) else failures + 1
                if failures:
                    outbox.transport.rest(failures, math.inf)
        except Exception as cause:
            reason = cause if isinstance(cause, Error) else Error(f"the outbox cannot go on: {cause!r}")
            with outbox.changed:
                outbox.end(reason)

    def _await_work(self) -> bool:
        """Return True once there is a batch to send, or False if the thread should end."""
        with self._outbox.changed:
            idle_until = time.monotonic() + 5
            while not self._outbox.ended:
                if self.waiting or self._overdue():
                    return True
                left = (self._stored_at + _QUIET if self.messages else idle_until) - time.monotonic()
                if left <= 0:
                    break
                self._outbox.changed.wait(left)
            self._running = bool(self.messages) and not self._outbox.ended
            return self._running

    def _overdue(self) -> bool:
        """Report whether earlier messages should be ordered before any more are stored.

        Storing starts afresh at each station, so a client that keeps moving might never get past a backlog that way.
        """
        return self._linked and (self._backlog or self._spooled >= _BATCH_MESSAGES)

    def _send_batch(self, failures: int) -> bool:
        """Send one batch, and report whether a station answered."""
        outbox = self._outbox
        scope = Scope()
        with outbox.changed:
            if outbox.ended:
                return True
            outbox.sync()
            # A message is stored together with all before it, which would otherwise hold it up or be overtaken.
            store = self._unstored > 0 and not self._overdue()
            start = self._spooled if store else 0
            batch = self._batch(start)
            if store and start < self._exposed:  # a spool takes no room for a batch that has only repeats
                del batch[self._exposed - start :]
            exposed, self._exposed = self._exposed, max(self._exposed, start + len(batch))
            self._tidying = None if self.waiting or self._overdue() else scope
            body = self._body(start, batch, store)
        timeout = (3 + len(body) / 65_536) * (1 << min(outbox.transport.rounds(failures), 2))
        answer: Any = None
        try:
            with scope.entered():
                answer = outbox.transport.send(Request("POST", self._to + "/batches", body, timeout=timeout))
        except Error as error:
            if isinstance(error, Unauthenticated) or (isinstance(error, Closed) and not scope.stopped):
                raise
            answer = error
        with outbox.changed:
            self._tidying = None
            outbox.changed.notify_all()
            return bool(outbox.ended) or self._take(answer, start, len(batch), store, exposed)

    def _batch(self, start: int) -> list[Pending]:
        batch = self.messages[start : start + self._most]
        size = options = 0
        for i, message in enumerate(batch):
            fields = message._fields
            size += len(fields)
            options += len(fields) - fields.index('"', len('"base64":"'))
            if i and (message._alone or batch[0]._alone or size > _BATCH_BYTES or options > _BATCH_OPTIONS):
                return batch[:i]
        return batch

    def _body(self, start: int, batch: list[Pending], store: bool) -> bytes:
        now = _clock.now()
        # An age of a few milliseconds changes nothing, unless a message expires.
        timed = now - batch[0]._born > 0.5 or any('"expires"' in m._fields for m in batch)
        if timed:
            messages = "},{".join([f'{m._fields},"waited":{now - m._born:.3f}' for m in batch])
        else:
            messages = "},{".join([m._fields for m in batch])
        head = {
            "stream": self._stream,
            "first": self._confirmed + 1 + start,
            "confirmed": self._confirmed,
            "stored": store,
            "spool": self._spool,
            # Nobody here would hear of a refusal, so it is to go to this identity's inbox.
            "report": start < self._inherited or batch[0]._state == STORED,
        }
        return (json.dumps(head)[:-1] + ',"messages":[{' + messages + "}]}").encode()

    def _take(self, answer: Any, start: int, count: int, store: bool, exposed: int) -> bool:
        """Take the answer to a batch, and report whether it was one. Exposed is as it was before the batch was sent."""
        if isinstance(answer, Closed):  # it made way for a message that is to be stored
            return True
        if isinstance(answer, (Unavailable, Untrusted)) or (isinstance(answer, Full) and not store):
            self._linked = False
            if store:  # the next station may have none of them
                self._spooled = 0
            return False
        if isinstance(answer, Error):
            self._exposed = exposed
            self._refused(answer, start, count, store)
            return True
        self._most = min(2 * self._most, _BATCH_MESSAGES)
        if "spool" in answer:
            self._stored(start, count)
            self._spool, self._linked, self._stored_at = answer["spool"], "linked" in answer, time.monotonic()
        else:
            self._ordered(answer["results"])
        return True

    def _stored(self, start: int, count: int) -> None:
        self._spooled = start + count
        self._backlog = self._spooled < self._exposed
        for message in self.messages[start : self._spooled]:
            if message._store:
                message._store, message._was_stored = False, True
                self._unstored -= 1
                self.waiting -= 1
                _answer(message, STORED)

    def _ordered(self, results: list[Any]) -> None:
        error = None
        for message, result in zip(self.messages, results):
            error = error_from(result["error"]) if "error" in result else None
            self._finish(message, result.get("seq", 0), error)
        count = len(results)
        self._confirmed += count
        # After a conflict the group may have been made again, which only a new stream can reach.
        # A stream that was inherited may also be in use by a copy of the state directory.
        spent = isinstance(error, Conflict) or 0 < self._inherited <= count
        self._drop(0, count, restart=spent and self._exposed <= count)

    def _refused(self, error: Error, start: int, count: int, store: bool) -> None:
        """Handle a batch of which nothing was taken."""
        if isinstance(error, Conflict) and not store:  # the stream cannot go on
            self._fail(0, max(self._exposed, count), error)
        elif count > 1 and not isinstance(error, Full):  # one bad message must not take the others with it
            self._most = count // 2
        elif store and (isinstance(error, Full) or start < self._exposed):
            self._give_up_storing(error)
        else:
            self._fail(start, max(self._exposed - start, 1), error)

    def _give_up_storing(self, error: Error) -> None:
        """Refuse the messages that wait to be stored. Those that may have been sent already go on to be ordered."""
        for i in reversed(range(len(self.messages))):
            if self.messages[i]._store and i >= self._exposed:
                self._fail(i, 1, error)
        for message in self.messages:
            message._store = False
        self._unstored = 0

    def _fail(self, start: int, count: int, error: Error) -> None:
        for message in self.messages[start : start + count]:
            self._finish(message, 0, error)
        self._drop(start, count, restart=start == 0)

    def _finish(self, message: Pending, seq: int, error: Error | None) -> None:
        self.waiting -= message._state == QUEUED
        self._unstored -= message._store
        self.load.count -= 1
        self.load.bytes -= len(message._fields)
        _answer(message, FINISHED, seq, error)

    def _drop(self, start: int, count: int, restart: bool) -> None:
        """Forget some messages. With restart, none of the others has been sent, and they go in a new stream."""
        del self.messages[start : start + count]
        self._inherited, self._exposed, self._spooled = (
            n - min(max(n - start, 0), count) for n in (self._inherited, self._exposed, self._spooled)
        )
        self._backlog = self._backlog and self._exposed > 0
        if restart:
            self._stream, self._confirmed = f"{int(time.time())}-{secrets.token_hex(8)}", 0
        self._outbox.note(self.standing(start, count))
