"""The client for asyncio. Each call means what it does in `baton`, and cancelling its task withdraws it.

    async with baton.aio.connect() as c:
        async with c.lock("lift/3") as hold:
            await ride(hold.fence, stop=hold.lost)

Holds are renewed, and messages sent, by threads. So they go on while the event loop is busy.
"""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from . import _agents, _auctions, _client, _elections, _groups, _locks, _message
from ._agents import Result
from ._auctions import Verdict
from ._bridge import call, finish, iterate, soon
from ._elections import Leader
from ._entries import Entry
from ._errors import Full
from ._groups import Member
from ._message import Data
from ._options import Locking, Reading, Sending, Waiting

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Agent", "Auction", "Client", "Election", "Group", "Hold", "Inbox", "KeptHold", "Pending", "connect"]


class _Closable(Protocol):
    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None: ...


_C = TypeVar("_C", bound=_Closable)


class _Opening(Coroutine[Any, Any, _C], Generic[_C]):
    """A call whose result can be awaited, or be used with `async with`."""

    def __init__(self, opening: Coroutine[Any, Any, _C]) -> None:
        self._opening = opening

    def __await__(self) -> Generator[Any, None, _C]:
        return self._opening.__await__()

    def send(self, value: Any) -> Any:
        return self._opening.send(value)

    def throw(self, *error: Any) -> Any:
        return self._opening.throw(*error)

    def close(self) -> None:
        self._opening.close()

    async def __aenter__(self) -> _C:
        self._opened = await self._opening
        return self._opened

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        await self._opened.__aexit__(kind)


def connect(
    url: str | None = None,
    *,
    stations: str | Sequence[str] = (),
    state_dir: str | os.PathLike[str] | None = None,
    timeout: float = 30,
    offline: bool = False,
) -> _Opening[Client]:
    def dial() -> _client.Client:
        return _client.connect(url, stations=stations, state_dir=state_dir, timeout=timeout, offline=offline)

    async def opening() -> Client:
        return Client(await call(dial, undo=lambda client: asyncio.ensure_future(finish(client.close))))

    return _Opening(opening())


class _LostEvent(asyncio.Event):
    """An event that reads the clock, and so is right in the first instant after a pause or a sleep."""

    def __init__(self, hold: _locks.Hold) -> None:
        super().__init__()
        self._hold = hold

    def is_set(self) -> bool:
        return self._hold.lost.is_set()


class Hold:
    def __init__(self, hold: _locks.Hold) -> None:
        self._hold = hold
        self.fence, self.name, self.names = hold.fence, hold.name, hold.names
        self.lost: asyncio.Event = _LostEvent(hold)
        loop = asyncio.get_running_loop()
        hold._on_loss = lambda: soon(loop, self.lost.set)
        if hold.lost.is_set():
            self.lost.set()

    def remaining(self) -> float:
        return self._hold.remaining()

    async def release(self) -> None:
        await finish(self._hold.release)

    async def __aenter__(self) -> Hold:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        await finish(lambda: self._hold.__exit__(kind))

    def __repr__(self) -> str:
        return repr(self._hold)


def _holding(take: Callable[[], _locks.Hold]) -> _Opening[Hold]:
    async def opening() -> Hold:
        return Hold(await call(take, undo=_locks.Hold._abandon))

    return _Opening(opening())


class KeptHold:
    def __init__(self, hold: _locks.KeptHold) -> None:
        self._hold = hold
        self.fence, self.name, self.names, self.owner = hold.fence, hold.name, hold.names, hold.owner

    async def release(self) -> None:
        await finish(self._hold.release)

    async def __aenter__(self) -> KeptHold:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        await finish(lambda: self._hold.__exit__(kind))


class Election:
    def __init__(self, election: _elections.Election) -> None:
        self._election = election

    def campaign(self, value: str = "", *, ttl: float = 15, wait: float | None = None) -> _Opening[Hold]:
        return _holding(lambda: self._election.campaign(value, ttl=ttl, wait=wait))

    async def leader(self) -> Leader | None:
        return await call(self._election.leader)

    def observe(self) -> AsyncGenerator[Leader | None, None]:
        return iterate(self._election.observe())


class Pending:
    def __init__(self, message: _message.Pending) -> None:
        self._message = message
        self._changed: asyncio.Event | None = None

    def done(self) -> bool:
        return self._message.done()

    async def wait(self, timeout: float | None = None) -> int:
        return await self._await(_message.STORED, timeout)

    async def ordered(self, timeout: float | None = None) -> int:
        return await self._await(_message.FINISHED, timeout)

    async def _await(self, state: int, timeout: float | None) -> int:
        if self._message._state < state:
            try:
                await asyncio.wait_for(self._reach(state), timeout)
            except asyncio.TimeoutError:
                raise _message.unanswered() from None
        return self._message._await(state, 0)

    async def _reach(self, state: int) -> None:
        if self._changed is None:
            loop, changed = asyncio.get_running_loop(), asyncio.Event()
            self._changed = changed
            self._message._notify = lambda: soon(loop, changed.set)
        while self._message._state < state:
            await self._changed.wait()
            self._changed.clear()


class Inbox:
    def __init__(self, inbox: _groups.Inbox) -> None:
        self.name = inbox.name
        self._inbox = inbox

    async def publish(self, data: Data, *, timeout: float | None = None, **options: Unpack[Sending]) -> int:
        return await (await self.publish_async(data, timeout=timeout, **options)).wait(timeout)

    async def publish_async(self, data: Data, *, timeout: float | None = None, **options: Unpack[Sending]) -> Pending:
        try:
            return Pending(self._inbox.publish_async(data, timeout=0, **options))
        except Full:
            return Pending(await call(lambda: self._inbox.publish_async(data, timeout=timeout, **options)))

    def entries(self, **options: Unpack[Reading]) -> AsyncGenerator[Entry, None]:
        return iterate(self._inbox.entries(**options))

    async def reset_cursor(self, name: str) -> None:
        await call(lambda: self._inbox.reset_cursor(name))


class Group(Inbox):
    def __init__(self, group: _groups.Group) -> None:
        super().__init__(group)
        self._group = group

    async def create(self, **terms: Any) -> None:
        await call(lambda: self._group.create(**terms))

    async def delete(self) -> None:
        await call(self._group.delete)

    async def info(self) -> dict[str, Any]:
        return await call(self._group.info)

    async def invite(self, *who: str) -> None:
        await call(lambda: self._group.invite(*who))

    async def join(self) -> None:
        await call(self._group.join)

    async def leave(self) -> None:
        await call(self._group.leave)

    async def remove(self, who: str) -> None:
        await call(lambda: self._group.remove(who))

    async def members(self) -> list[Member]:
        return await call(self._group.members)

    def presence(self) -> AsyncGenerator[Member, None]:
        return iterate(self._group.presence())

    async def latest(self, topic: str) -> Entry | None:
        return await call(lambda: self._group.latest(topic))

    async def set_retention(self, **bounds: Any) -> None:
        await call(lambda: self._group.set_retention(**bounds))

    async def trim(self, before: int) -> None:
        await call(lambda: self._group.trim(before))


class Auction:
    def __init__(self, auction: _auctions.Auction) -> None:
        self.name = auction.name
        self._auction = auction

    async def info(self) -> dict[str, Any]:
        return await call(self._auction.info)

    async def join(self) -> int:
        return await call(self._auction.join)

    async def lots(self) -> list[dict[str, Any]]:
        return await call(self._auction.lots)

    async def lot(self, lot: str) -> dict[str, Any]:
        return await call(lambda: self._auction.lot(lot))

    async def results(self) -> list[dict[str, Any]]:
        return await call(self._auction.results)

    async def bid(
        self, lot: str, amount: str | Decimal | int, *, exact: bool = False, key: str | None = None
    ) -> Verdict:
        return await call(lambda: self._auction.bid(lot, amount, exact=exact, key=key))

    def events(self, *, start: int | None = None, follow: bool = True) -> AsyncGenerator[dict[str, Any], None]:
        return iterate(self._auction.events(start=start, follow=follow))


class Agent:
    def __init__(self, agent: _agents.Agent) -> None:
        self.id, self.out_of_reach = agent.id, agent.out_of_reach
        self._agent = agent

    async def status(self) -> dict[str, Any]:
        return await call(self._agent.status)

    async def log(self) -> bytes:
        return await call(self._agent.log)

    async def cancel(self) -> None:
        await call(self._agent.cancel)

    async def set_urgency(self, urgency: int) -> None:
        await call(lambda: self._agent.set_urgency(urgency))

    async def retry(self) -> int:
        return await call(self._agent.retry)

    def results(self) -> AsyncGenerator[Result, None]:
        return iterate(self._agent.results())

    async def wait(self, timeout: float | None = None) -> Result:
        return await call(lambda: self._agent.wait(timeout))


class Client:
    def __init__(self, client: _client.Client) -> None:
        self.name = client.name
        self._client = client

    @property
    def station(self) -> str:
        return self._client.station

    async def move_to(self, address: str) -> None:
        await call(lambda: self._client.move_to(address))

    def lock(self, name: str | Sequence[str], **options: Unpack[Locking]) -> _Opening[Hold]:
        return _holding(lambda: self._client.lock(name, **options))

    def lock_any(self, names: Sequence[str], **options: Unpack[Waiting]) -> _Opening[Hold]:
        return _holding(lambda: self._client.lock_any(names, **options))

    def lock_kept(self, name: str | Sequence[str], *, owner: str, **options: Any) -> _Opening[KeptHold]:
        async def opening() -> KeptHold:
            return KeptHold(await call(lambda: self._client.lock_kept(name, owner=owner, **options)))

        return _Opening(opening())

    async def unlock(self, name: str | Sequence[str], *, owner: str) -> None:
        await call(lambda: self._client.unlock(name, owner=owner))

    async def locks(self, prefix: str = "") -> list[dict[str, Any]]:
        return await call(lambda: self._client.locks(prefix))

    def election(self, name: str) -> Election:
        return Election(self._client.election(name))

    def group(self, name: str) -> Group:
        return Group(self._client.group(name))

    async def groups(self) -> list[dict[str, Any]]:
        return await call(self._client.groups)

    def inbox(self, who: str | None = None) -> Inbox:
        return Inbox(self._client.inbox(who))

    async def send(self, who: str, data: Data, *, stored: bool = False, timeout: float | None = None) -> int:
        return await self.inbox(who).publish(data, stored=stored, timeout=timeout)

    async def flush(self, timeout: float | None = None) -> None:
        await call(lambda: self._client.flush(timeout))

    def auction(self, name: str) -> Auction:
        return Auction(self._client.auction(name))

    async def auctions(self) -> list[dict[str, Any]]:
        return await call(self._client.auctions)

    async def submit(self, service: str | None = None, **options: Any) -> Agent:
        return Agent(await call(lambda: self._client.submit(service, **options)))

    async def run(self, service: str | None = None, **options: Any) -> Result:
        return await call(lambda: self._client.run(service, **options))

    def agent(self, id: str) -> Agent:
        return Agent(self._client.agent(id))

    async def agents(
        self, *, site: str | None = None, state: str | None = None, batch: str | None = None, limit: int = 100
    ) -> list[dict[str, Any]]:
        return await call(lambda: self._client.agents(site=site, state=state, batch=batch, limit=limit))

    async def add_schedule(self, name: str, cron: str, service: str | None = None, **options: Any) -> dict[str, Any]:
        return await call(lambda: self._client.add_schedule(name, cron, service, **options))

    async def schedules(self, *, site: str | None = None) -> list[dict[str, Any]]:
        return await call(lambda: self._client.schedules(site=site))

    async def remove_schedule(self, name: str, *, site: str | None = None, owner: str | None = None) -> None:
        await call(lambda: self._client.remove_schedule(name, site=site, owner=owner))

    async def close(self) -> None:
        await finish(self._client.close)

    async def __aenter__(self) -> Client:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        await finish(lambda: self._client.__exit__(kind))

    def __repr__(self) -> str:
        return repr(self._client)
