"""The file in a state directory that keeps messages until they are ordered.

Each line is a JSON object. The first names the identity. Each other changes the queue of one group: it adds a message,
or drops some and says how the stream stands then.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from ._errors import Busy, Conflict, Damaged

_FORMAT = 1
# The file is written afresh when it has grown by this much, and to twice what it was.
_SLACK = 1 << 20


@dataclass
class Queue:
    """What an earlier client left for one group."""

    stream: str = ""
    confirmed: int = 0
    messages: list[Any] = field(default_factory=list)


class Journal:
    """It is not safe to use from several threads at once."""

    def __init__(self, directory: str | os.PathLike[str], identity: str) -> None:
        self._directory = Path(directory).expanduser()
        self._path = self._directory / "outbox.jsonl"
        self._head = {"format": _FORMAT, "identity": identity}
        self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._guard = _lock(self._directory)
        self._file: IO[bytes] | None = None
        self._size = self._rewritten = 0
        self._synced = True

    def load(self) -> dict[str, Queue]:
        """Return the queues that have messages, by the path of their group."""
        records = self._records()
        if records and records[0] != self._head:
            raise Conflict(f"{self._path} is another identity's, or a newer client's; give this one its own state_dir")
        queues: dict[str, Queue] = {}
        for record in records[1:]:
            queue = queues.setdefault(record["to"], Queue())
            if "fields" in record:
                queue.messages.append(record)
            else:
                del queue.messages[record["at"] : record["at"] + record["drop"]]
                queue.stream, queue.confirmed = record["stream"], record["confirmed"]
        return {to: queue for to, queue in queues.items() if queue.messages}

    def _records(self) -> list[Any]:
        lines = self._path.read_bytes().splitlines() if self._path.exists() else []
        records = [_parse(line) for line in lines]
        while records and records[-1] is None:  # a crash cut these short, so nothing was sent on their word
            records.pop()
        if None in records:
            raise Damaged(f"line {records.index(None) + 1} of {self._path} is damaged; move the file away to go on")
        return records

    def write(self, record: Any) -> None:
        """Add a record, which then outlasts this process, but not yet the machine."""
        assert self._file
        line = _line(record)
        try:
            if self._file.write(line) != len(line):
                raise OSError("the disk took only part of a record")
        except OSError:
            self._file.truncate(self._size)
            self._file.seek(self._size)
            raise
        self._size += len(line)
        self._synced = False

    def sync(self) -> None:
        if self._file and not self._synced:
            os.fsync(self._file.fileno())
            self._synced = True

    def is_bloated(self) -> bool:
        return self._size > 2 * self._rewritten + _SLACK

    def rewrite(self, records: Iterable[Any]) -> None:
        """Replace the file with one that has only these records."""
        fresh = self._path.with_suffix(".new")
        with open(fresh, "wb", opener=_private) as file:
            file.writelines(map(_line, [self._head, *records]))
            file.flush()
            os.fsync(file.fileno())
            size = file.tell()
        if self._file:
            self._file.close()
        os.replace(fresh, self._path)
        if sys.platform != "win32":
            directory = os.open(self._directory, os.O_RDONLY)
            os.fsync(directory)
            os.close(directory)
        self._file = open(self._path, "ab", buffering=0)  # noqa: SIM115 - close ends it
        self._size = self._rewritten = size
        self._synced = True

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._guard.close()


def _line(record: Any) -> bytes:
    return json.dumps(record).encode() + b"\n"


def _parse(line: bytes) -> Any:
    try:
        record = json.loads(line)
    except ValueError:
        return None
    return record if isinstance(record, dict) else None


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _lock(directory: Path) -> IO[bytes]:
    """Return a file that keeps other clients out of a directory until it is closed."""
    file = open(directory / "lock", "ab", opener=_private)  # noqa: SIM115 - the journal closes it
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        file.close()
        raise Busy(f"another client is using the state directory {directory}; give each its own") from None
    return file
