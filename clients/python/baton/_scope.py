"""Ending calls that are blocked in other threads."""

from __future__ import annotations

import contextlib
import socket
import threading
from collections.abc import Iterator

_local = threading.local()


class Scope:
    """Some calls that can be stopped together. Stopping shuts down the sockets that they are waiting on."""

    def __init__(self) -> None:
        self.stopped = False
        self._lock = threading.Lock()
        self._sockets: set[socket.socket] = set()

    def stop(self) -> None:
        with self._lock:
            self.stopped = True
            for sock in self._sockets:
                _shut(sock)

    def add(self, sock: socket.socket) -> None:
        with self._lock:
            self._sockets.add(sock)
            if self.stopped:
                _shut(sock)

    def discard(self, sock: socket.socket) -> None:
        with self._lock:
            self._sockets.discard(sock)

    @contextlib.contextmanager
    def entered(self, alone: bool = False) -> Iterator[None]:
        """Put the calls that this thread makes meanwhile in this scope too, or if it is alone, in no other."""
        outer = current()
        _local.scopes = (self,) if alone else (*outer, self)
        try:
            yield
        finally:
            _local.scopes = outer


def current() -> tuple[Scope, ...]:
    return getattr(_local, "scopes", ())


def _shut(sock: socket.socket) -> None:
    # A TLS socket's own shutdown would drop its state under the thread that is reading it.
    with contextlib.suppress(OSError):
        socket.socket.shutdown(sock, socket.SHUT_RDWR)
