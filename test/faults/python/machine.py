"""Gives this process a clock and an address of its own, as package skew does for Go. Import it before the client."""

from __future__ import annotations

import mmap
import os
import socket
import struct
import threading
import time


def true_time() -> int:
    """Read, in nanoseconds, a clock that all processes share, and that no fault touches."""
    return time.clock_gettime_ns(time.CLOCK_MONOTONIC)


class Clock:
    """Follows the true one, as the knobs in a shared file say: drift in parts per million, offset, and time slept."""

    def __init__(self, path: str) -> None:
        with open(path, "rb") as file:
            self._knobs = mmap.mmap(file.fileno(), 24, access=mmap.ACCESS_READ)
        self._lock = threading.Lock()
        self._last = true_time()
        self._wall_lead = time.time_ns() - self._last
        self._slept = struct.unpack("qqq", self._knobs)[2]
        self._gained = self._lost = 0

    def _read(self) -> tuple[int, int]:
        with self._lock:
            drift, offset, slept = struct.unpack("qqq", self._knobs)
            now = true_time()
            passed = now - self._last
            asleep = min(passed, slept - self._slept)
            self._gained += (passed - asleep) * drift // 1_000_000
            self._last, self._slept, self._lost = now, slept, self._lost + asleep
            return now + self._gained - self._lost, now + self._gained + self._wall_lead + offset

    def monotonic(self) -> float:
        return self._read()[0] / 1e9

    def wall(self) -> float:
        return self._read()[1] / 1e9


_clock = Clock(os.environ["FAULTS_CLOCK"])
_connect = socket.create_connection


def _connect_from_own_address(address: tuple[str, int], timeout: float, *_: object) -> socket.socket:
    return _connect(address, timeout, (os.environ["FAULTS_HOST"], 0))


time.monotonic, time.time = _clock.monotonic, _clock.wall
socket.create_connection = _connect_from_own_address  # type: ignore[assignment]
