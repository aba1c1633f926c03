"""The client, and how to make one."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping, Sequence
from typing import Any

from . import _agents, _url
from ._agents import Agent, Result
from ._auctions import Auction
from ._elections import Election
from ._errors import Error, Invalid, InvalidURL, Unavailable, Untrusted
from ._groups import Group, Inbox
from ._locks import Hold, Keeper, KeptHold, acquire, names_of, unlock
from ._message import Data
from ._outbox import Outbox
from ._transport import LAST_WORDS, Request, Transport, deadline_in, path


def connect(
    url: str | None = None,
    *,
    stations: str | Sequence[str] = (),
    state_dir: str | os.PathLike[str] | None = None,
    timeout: float = 30,
    offline: bool = False,
) -> Client:
    """Connect to the first station that answers. After that, the client finds another by itself.

    url: a connection string from `baton key create --url`. The default is BATON_URL.
    stations: HOST:PORT addresses to use in place of its own. With BATON_URL, the default is BATON_STATION.
    state_dir: where messages are kept until they are ordered, so that the next client sends what this one could not.
    timeout: for how many seconds a call goes on trying. Waits for locks, sends and reads have limits of their own.
    offline: succeed even if no station answers, and queue messages meanwhile.
    """
    if url is None:
        url = os.environ.get("BATON_URL", "")
        stations = stations or os.environ.get("BATON_STATION", "")
        if not url.strip():
            raise InvalidURL("there is no connection string; set BATON_URL to one from `baton key create --url`")
    client = Client(Transport(_url.parse(url, stations), timeout), state_dir)
    try:
        client._greet(offline)
    except BaseException:
        client._outbox.close()
        client._transport.close(0)
        raise
    client._outbox.start()
    return client


class Client:
    """A connection to a cluster. It is safe to use from several threads. Make one with `connect`."""

    def __init__(self, transport: Transport, state_dir: str | os.PathLike[str] | None) -> None:
        self.name = transport.target.identity
        """The identity that the key speaks for."""
        self._transport = transport
        self._keeper = Keeper(transport)
        try:
            self._outbox = Outbox(transport, state_dir)
        except OSError as cause:
            raise Invalid(f"cannot use the state directory ({cause}); give one that this user can write") from None
        self._closing = False

    def _greet(self, offline: bool) -> None:
        failures: list[Error] = []
        for station in self._transport.stations.all:
            try:
                self._transport.greet(station, LAST_WORDS)
            except (Unavailable, Untrusted) as error:
                failures.append(error)
            else:
                self._transport.stations.move_to(station)
                return
        for failure in failures:
            if isinstance(failure, Untrusted):
                raise failure
        if not offline:
            raise Unavailable("no station answered: " + "; ".join(map(str, failures)))

    @property
    def station(self) -> str:
        """The address of the station that last answered."""
        return str(self._transport.stations.latest)

    def move_to(self, address: str) -> None:
        """Go to another station, with all holds, waits and messages. If it does not answer, the client stays."""
        station = self._transport.target.address(address)
        self._transport.greet(station, 3)
        self._transport.stations.move_to(station)

    def lock(
        self,
        name: str | Sequence[str],
        *,
        ttl: float = 15,
        wait: float | None = None,
        shared: bool = False,
        limit: int | None = None,
        priority: int = 0,
    ) -> Hold:
        """Wait for a lock, or for all of several, and return the hold. Locks are not re-entrant.

        ttl: for how many seconds the hold outlasts this client's silence, from 2 to 3600.
        wait: raise Busy after this many seconds, or with 0 at once. By default it waits through any outage.
        shared: overlap other shared holds.
        limit: let up to this many hold the lock at once.
        priority: queue as if after this many seconds of waiting, up to 600.
        """
        terms = {"names": names_of(name), "ttl": ttl, "shared": shared, "limit": limit, "priority": priority}
        return self._keeper.hold(terms, wait)

    def lock_any(
        self,
        names: Sequence[str],
        *,
        ttl: float = 15,
        wait: float | None = None,
        limit: int | None = None,
        priority: int = 0,
    ) -> Hold:
        """Wait for one of some locks: the first that is free, or else the first to become so. See `Hold.name`."""
        terms = {"any": names_of(names), "ttl": ttl, "limit": limit, "priority": priority}
        return self._keeper.hold(terms, wait)

    def lock_kept(
        self,
        name: str | Sequence[str],
        *,
        owner: str,
        any: bool = False,
        wait: float | None = None,
        shared: bool = False,
        limit: int | None = None,
        priority: int = 0,
    ) -> KeptHold:
        """Wait for a hold that never expires. Asking again as the same owner gives the same fence, or place in line.

        With any, it is on one of the locks. After Unavailable or a crash, the owner may hold it: ask again, or unlock.
        """
        if not owner:
            raise Invalid("a kept hold needs an owner: a name, such as the robot's, by which to ask again or unlock")
        terms = {"owner": owner, "ttl": 15, "shared": shared, "limit": limit, "priority": priority}
        answer, _ = acquire(self._transport, {"any" if any else "names": names_of(name), **terms}, wait)
        return KeptHold(self._transport, answer)

    def unlock(self, name: str | Sequence[str], *, owner: str) -> None:
        """End an owner's kept holds on some locks, and its waits for them. It succeeds if there are none."""
        unlock(self._transport, owner, names_of(name))

    def locks(self, prefix: str = "") -> list[dict[str, Any]]:
        """List the locks that are in use, with their holders and waiters."""
        return list(self._transport.call(Request("GET", path("locks", prefix=prefix), about=prefix))["locks"])

    def election(self, name: str) -> Election:
        return Election(self._keeper, name)

    def group(self, name: str) -> Group:
        """Return the group of that name. It asks nothing of the cluster, so the group need not exist yet."""
        return Group(self._outbox, name)

    def groups(self) -> list[dict[str, Any]]:
        """List the groups that this identity is in, is invited to, or could join."""
        return list(self._transport.get("groups")["groups"])

    def inbox(self, who: str | None = None) -> Inbox:
        """Return an identity's inbox, by default this one's."""
        return Inbox(self._outbox, self.name if who is None else who)

    def send(self, who: str, data: Data, *, stored: bool = False, timeout: float | None = None) -> int:
        """Send a direct message, and return its number in the inbox."""
        return self.inbox(who).publish(data, stored=stored, timeout=timeout)

    def flush(self, timeout: float | None = None) -> None:
        """Wait until every message has had an answer, even those that earlier clients left in the state directory."""
        if waiting := self._outbox.flush(deadline_in(timeout)):
            raise self._outbox.ended or Unavailable(f"{waiting} messages have had no answer yet; they stay queued")

    def auction(self, name: str) -> Auction:
        return Auction(self._transport, name)

    def auctions(self) -> list[dict[str, Any]]:
        return list(self._transport.get("auctions")["auctions"])

    def submit(
        self,
        service: str | None = None,
        *,
        module: bytes | None = None,
        args: Sequence[str] = (),
        input: Data = b"",
        files: Mapping[str, Data] | None = None,
        **options: Any,
    ) -> Agent:
        """Submit an agent that runs a worker's service or a WebAssembly module, and return once a station has it.

        The options are name, env, site, labels, dirs, locks, urgency, cost, timeout, memory, retries and once.
        For a batch there are each, every_site and at_once. To follow others, after and ignore_results.
        """
        body = _agents.describe(service, module=module, args=args, input=input, files=files, **options)
        answer = _agents.create(self._transport, "agents", body)
        return Agent(self._transport, answer["id"], answer.get("out_of_reach", ()))

    def run(self, service: str | None = None, **options: Any) -> Result:
        """Submit an agent, with the options of `submit`, and wait for its result. An interruption cancels it."""
        agent = self.submit(service, **options)
        try:
            return agent.wait()
        except BaseException as cause:
            if not isinstance(cause, Error) or cause.result is None:
                self._transport.tidy(Request("POST", path("agents", agent.id, "cancel")), LAST_WORDS)
            raise

    def agent(self, id: str) -> Agent:
        return Agent(self._transport, id)

    def agents(
        self, *, site: str | None = None, state: str | None = None, batch: str | None = None, limit: int = 100
    ) -> list[dict[str, Any]]:
        """List this identity's agents: those that run, those that wait, and then those that have ended."""
        return list(self._transport.get("agents", site=site, state=state, batch=batch, limit=limit)["agents"])

    def add_schedule(
        self,
        name: str,
        cron: str,
        service: str | None = None,
        *,
        zone: str = "UTC",
        overlap: bool = False,
        skip_missed: bool = False,
        **options: Any,
    ) -> dict[str, Any]:
        """Have a station run an agent, with the options of `submit`, at each time of a cron line.

        Here `after` names other schedules. It stops when this client's key expires or is revoked.
        """
        when = {"name": name, "cron": cron, "zone": zone, "overlap": overlap, "skip_missed": skip_missed}
        return dict(
            _agents.create(self._transport, "schedules", {**when, "agent": _agents.describe(service, **options)})
        )

    def schedules(self, *, site: str | None = None) -> list[dict[str, Any]]:
        """List this identity's schedules, each with its next time and its latest runs."""
        return list(self._transport.get("schedules", site=site)["schedules"])

    def remove_schedule(self, name: str, *, site: str | None = None, owner: str | None = None) -> None:
        self._transport.call(Request("DELETE", path("schedules", name, site=site, owner=owner)))

    def close(self) -> None:
        """Wait a few seconds for what has been sent, release the holds, and disconnect.

        It raises Unavailable if some message may not have been ordered, and no state directory keeps it.
        """
        if self._closing:
            return
        self._closing = True
        durable, waiting = self._outbox.durable, 0
        try:
            # Messages come first: one that was sent under a hold must be ordered before the next holder's.
            with contextlib.suppress(Error):
                waiting = 0 if self._outbox.ended else self._outbox.flush(deadline_in(LAST_WORDS))
            self._outbox.close()
        finally:
            self._keeper.close()
            self._transport.close(deadline_in(LAST_WORDS / 2))
        if waiting and not durable:
            raise Unavailable(f"{waiting} messages may not have been ordered; with a state_dir they would be kept")

    def __enter__(self) -> Client:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            self.close()
        except Unavailable:
            if kind is None:  # otherwise the block's own exception says more
                raise

    def __repr__(self) -> str:
        return f"<baton.Client {self.name} at {self.station}>"
