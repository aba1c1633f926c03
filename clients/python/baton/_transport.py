"""Requests to whichever station answers."""

from __future__ import annotations

import contextlib
import http.client
import json
import math
import os
import random
import select
import socket
import ssl
import threading
import time
import urllib.parse
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from . import _scope
from ._errors import Closed, Error, Invalid, Unavailable, Untrusted, error_from
from ._scope import Scope
from ._stations import AGENTS, HUBS, Route, Stations
from ._url import Address, Target

T = TypeVar("T")

LAST_WORDS = 5.0
"""How long a client waits for the cluster to confirm that it has finished with something, in seconds."""
# A station gives up on the hubs after 12 s, and its reason says more than a timeout would.
_ANSWER_TIMEOUT = 15.0
_CONNECT_TIMEOUT = 3.0
# A station closes a connection that has been idle for a minute.
_IDLE_LIFE = 30.0
_MAX_IDLE = 64
_SELF = "/v1/self"


@dataclass
class Request:
    method: str
    path: str
    body: Mapping[str, Any] | bytes | None = None
    headers: Mapping[str, str] | None = None
    timeout: float = _ANSWER_TIMEOUT
    """How long a station may be silent."""
    station: Address | None = None
    """The only one that may be asked."""
    about: str | None = None
    """The lock or the group that it concerns, if its path does not say."""
    sent_to: Address | None = None
    """Where the latest copy may have arrived."""
    copies: int = 0


def path(*parts: str, **query: object) -> str:
    """Return a route's path, in which any text stays one part. Parameters that are None are left out."""
    if not all(isinstance(part, str) and part for part in parts):
        raise Invalid("a name must be a string that is not empty")
    text = "/".join(urllib.parse.quote(part, safe="").replace(".", "%2E") for part in parts)
    given = {name: value for name, value in query.items() if value is not None}
    return "/v1/" + text + ("?" + urllib.parse.urlencode(given, doseq=True) if given else "")


def deadline_in(seconds: float | None) -> float:
    return math.inf if seconds is None else time.monotonic() + seconds


class _Connection(http.client.HTTPConnection):
    def __init__(self, station: Address, sock: socket.socket) -> None:
        super().__init__(station.host, station.port)
        self.auto_open = 0  # it would connect again without TLS
        self.station = station
        self.sock = sock
        self.idle_since = 0.0


class Transport:
    """Keeps each log's work at one station until that fails. It is safe to use from several threads."""

    def __init__(self, target: Target, patience: float) -> None:
        self.target = target
        self.patience = patience
        self.stations = Stations(target)
        self.scope = Scope()
        self._pid = os.getpid()
        self._lock = threading.Lock()
        self._idle: list[_Connection] = []
        self._chores: set[threading.Thread] = set()

    def call(self, request: Request, deadline: float | None = None) -> Any:
        """Send a request that is safe to repeat until it is answered, and return the answer's JSON."""
        return self.retry(lambda until: self.send(request, until), deadline)

    def retry(self, attempt: Callable[[float], T], deadline: float | None) -> T:
        """Repeat attempt, which is given the deadline, until a station answers. The default is the client's timeout."""
        deadline = deadline_in(self.patience) if deadline is None else deadline
        failures = 0
        while True:
            try:
                return attempt(deadline)
            except (Unavailable, Untrusted):
                failures += 1
                if not self.rest(failures, deadline):
                    raise

    def get(self, *parts: str, **query: object) -> Any:
        return self.call(Request("GET", path(*parts, **query)))

    def send(self, request: Request, deadline: float = math.inf) -> Any:
        """Send a request once, and return the answer's JSON."""
        with self.exchange(request, deadline) as response:
            return json.loads(response.read())

    def greet(self, station: Address, timeout: float) -> None:
        """Check that a station takes the key, and learn from it which names are placed where."""
        answer = self.send(Request("GET", _SELF, timeout=timeout, station=station))
        if "places" in answer:
            self.stations.learn_places(answer["places"])

    def log_of(self, request_path: str, about: str | None = None) -> str:
        """Return the log that a request needs."""
        kind, *rest = request_path.partition("?")[0].split("/")[2:]
        if kind in ("agents", "schedules"):
            return AGENTS
        if kind in ("groups", "elections") and rest:
            return self.stations.log_of(urllib.parse.unquote(rest[0]))
        return HUBS if about is None else self.stations.log_of(about)

    def route(self, request: Request) -> Route:
        return self.stations.route(self.log_of(request.path, request.about))

    @contextlib.contextmanager
    def exchange(self, request: Request, deadline: float = math.inf) -> Iterator[http.client.HTTPResponse]:
        """Send a request once, and yield an answer that is not an error. A failure moves its route on."""
        self.check()
        route = self.route(request)
        station = request.station or route.station
        timeout = max(min(request.timeout, deadline - time.monotonic()), min(request.timeout, 1.0))
        body = _encode(request.body)
        headers = {"Authorization": "Bearer " + self.target.key, **(request.headers or {})}
        if body is not None:
            headers["Content-Type"] = "application/json"
        try:
            connection = self._connection(station, timeout)
        except (Unavailable, Untrusted):
            self.stations.leave(route, station)
            raise
        sock, scopes = connection.sock, (self.scope, *_scope.current())
        response = None
        for scope in scopes:
            scope.add(sock)
        try:
            sock.settimeout(timeout)
            request.sent_to = station
            request.copies += 1
            # A server may refuse a request, and hang up, before it has all of it. If it did not answer, the read fails.
            with contextlib.suppress(ConnectionError, ssl.SSLEOFError, ssl.SSLZeroReturnError):
                connection.request(request.method, self.target.prefix + request.path, body, headers)
            response = connection.getresponse()
            if response.status >= 300:
                raise _refusal(station, response)
            self._learn(station, request, response)
            self.stations.answered(route, station)
            yield response
            route.broke = False
        except Unavailable:
            self.stations.leave(route, station)
            raise
        except (OSError, http.client.HTTPException, json.JSONDecodeError) as cause:
            self.check()
            # One broken connection says little about a station, which may also remember the request.
            if isinstance(cause, socket.timeout) or route.broke:
                self.stations.leave(route, station)
            else:
                route.broke = True
            whence = f"{station}, for a name that is placed at the site {route.log}" if route.at_site else station
            raise Unavailable(f"no answer came from {whence} ({cause}); the request may still take effect") from None
        finally:
            for scope in scopes:
                scope.discard(sock)
            finished = response is not None and response.isclosed() and not response.will_close
            if response is not None:
                response.close()  # first, since another thread may close it with the connection
            self._put_back(connection, finished and not any(scope.stopped for scope in scopes))

    def _learn(self, station: Address, request: Request, response: http.client.HTTPResponse) -> None:
        if siblings := response.getheader("Baton-Siblings"):
            self.stations.learn_siblings(station, siblings)
        outdated = int(response.getheader("Baton-Places", "0")) > self.stations.revision
        if outdated and request.path != _SELF:
            with contextlib.suppress(Error):  # the next answer has it ask again
                self.greet(station, _CONNECT_TIMEOUT)

    def check(self) -> None:
        """Raise Closed if this thread's call should end."""
        for scope in (self.scope, *_scope.current()):
            if scope.stopped:
                raise Closed("the client has been closed")
        if os.getpid() != self._pid:
            raise Closed("this client belongs to the process before the fork; connect again in this one")

    def rest(self, failures: int, deadline: float) -> bool:
        """Pause before another try, and report whether there is time for one. Each station gets its first at once."""
        rounds = min(self.rounds(failures), 6)
        pause = 0.0 if rounds == 0 else min(0.025 * 2**rounds, 1.0) * random.uniform(0.5, 1)
        end = min(time.monotonic() + pause, deadline)
        while (left := end - time.monotonic()) > 0:
            self.check()
            time.sleep(min(left, 0.05))
        return time.monotonic() < deadline

    def rounds(self, failures: int) -> int:
        """Return how many times each station has failed."""
        return failures // len(self.stations.all)

    def tidy(self, request: Request, life: float) -> None:
        """Send a request in the background, for up to life seconds. Whatever it ends would also end by itself."""

        def work() -> None:
            with contextlib.suppress(Error):
                self.call(request, deadline_in(life))

        self.start(work)

    def start(self, work: Callable[[], None]) -> None:
        """Run work in a thread, which close waits for."""

        def run() -> None:
            try:
                work()
            finally:
                with self._lock:
                    self._chores.discard(thread)

        thread = threading.Thread(target=run, name="baton", daemon=True)
        with self._lock:
            thread.start()
            self._chores.add(thread)

    def close(self, deadline: float) -> None:
        """Give work in the background until the deadline, and then end every call."""
        with self._lock:
            chores = list(self._chores)
        for thread in chores:
            thread.join(max(deadline - time.monotonic(), 0))
        self.scope.stop()
        with self._lock:
            idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()

    def _connection(self, station: Address, timeout: float) -> _Connection:
        while True:
            with self._lock:
                if not self._idle:
                    break
                connection = self._idle.pop()
            fresh = time.monotonic() - connection.idle_since < _IDLE_LIFE
            if connection.station == station and fresh and not _has_ended(connection.sock):
                return connection
            connection.close()
        try:
            return _Connection(station, self._dial(station, timeout))
        except ssl.SSLCertVerificationError as cause:
            raise Untrusted(
                f"the certificate of {station} is not trusted ({cause.verify_message}); check the address and this "
                "machine's clock, or make a new connection string with `baton key create --url`"
            ) from None
        except (OSError, UnicodeError) as cause:
            raise Unavailable(f"cannot reach the station {station} ({cause}); check that it is running") from None

    def _dial(self, station: Address, timeout: float) -> socket.socket:
        sock = socket.create_connection((station.host, station.port), min(timeout, _CONNECT_TIMEOUT))
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self.target.tls is None:
            return sock
        return self.target.tls.wrap_socket(sock, server_hostname=self.target.server_name or station.host)

    def _put_back(self, connection: _Connection, reusable: bool) -> None:
        with self._lock:
            if reusable and not self.scope.stopped and len(self._idle) < _MAX_IDLE:
                connection.idle_since = time.monotonic()
                self._idle.append(connection)
                return
        connection.close()


def _has_ended(sock: socket.socket) -> bool:
    """Report whether an idle connection has something to read, which can only be its end."""
    try:
        return bool(select.select([sock], [], [], 0)[0])
    except ValueError:  # its number is too high for select, so the request will find out
        return False


def _encode(body: Mapping[str, Any] | bytes | None) -> bytes | None:
    if body is None or isinstance(body, bytes):
        return body
    try:
        return json.dumps({name: value for name, value in body.items() if value is not None}, allow_nan=False).encode()
    except (TypeError, ValueError) as cause:
        raise Invalid(f"an argument cannot be sent ({cause}); give times as a number of seconds") from None


def _refusal(station: Address, response: http.client.HTTPResponse) -> Error:
    text = response.read()
    try:
        return error_from(json.loads(text)["error"])
    except (ValueError, TypeError, KeyError):  # a proxy has answered, or a server of another kind
        return Unavailable(f"{station} answered with the status {response.status}; check that it leads to a station")
