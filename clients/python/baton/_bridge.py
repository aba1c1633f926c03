"""Awaiting the blocking client's calls.

Each call gets a thread of its own. In a pool, waits for a lock could take every thread from the release that would
end them.
"""

from __future__ import annotations

import asyncio
import contextlib
import queue
import threading
from collections.abc import AsyncGenerator, Callable, Iterator
from typing import Any, TypeVar

from ._scope import Scope

T = TypeVar("T")


def soon(loop: asyncio.AbstractEventLoop, callback: Callable[[], object]) -> None:
    """Have a loop make a call, from any thread."""
    with contextlib.suppress(RuntimeError):  # the loop has been closed, so nobody is waiting
        loop.call_soon_threadsafe(callback)


class _Worker:
    """A thread that makes calls one after another, within one scope."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._scope = Scope()
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], asyncio.Future[Any]] | None] = queue.SimpleQueue()
        threading.Thread(target=self._work, name="baton asyncio", daemon=True).start()

    def start(self, work: Callable[[], T]) -> asyncio.Future[T]:
        future: asyncio.Future[T] = self._loop.create_future()
        future.add_done_callback(lambda done: done.cancelled() or done.exception())  # or asyncio logs it as unread
        self._jobs.put((work, future))
        return future

    async def call(self, work: Callable[[], T], undo: Callable[[T], object] | None = None) -> T:
        """Cancelling this interrupts the work, and gives it a moment to tidy up. If it succeeds, undo is called."""
        future = self.start(work)
        try:
            return await asyncio.shield(future)
        except asyncio.CancelledError:
            self._scope.stop()
            if undo:
                future.add_done_callback(lambda done: done.exception() or undo(done.result()))
            await asyncio.wait([future], timeout=1)
            raise

    def end(self) -> None:
        self._jobs.put(None)

    def _work(self) -> None:
        with self._scope.entered():
            while job := self._jobs.get():
                self._do(*job)

    def _do(self, work: Callable[[], Any], future: asyncio.Future[Any]) -> None:
        try:
            result = work()
        except Exception as cause:
            error = cause
            soon(self._loop, lambda: future.set_exception(error))
        else:
            soon(self._loop, lambda: future.set_result(result))


async def call(work: Callable[[], T], undo: Callable[[T], object] | None = None) -> T:
    worker = _Worker()
    try:
        return await worker.call(work, undo)
    finally:
        worker.end()


async def finish(work: Callable[[], T]) -> T:
    """Like call, but the work goes on to its end even if the task is cancelled."""
    worker = _Worker()
    future = worker.start(work)
    worker.end()
    return await asyncio.shield(future)


async def iterate(items: Iterator[T]) -> AsyncGenerator[T, None]:
    """Yield a blocking generator's items. It reads no further than the loop has, so that a cursor stays true."""
    worker = _Worker()
    try:
        while taken := await worker.call(lambda: [item for _, item in zip(range(1), items)]):
            yield taken[0]
    finally:
        closed = worker.start(getattr(items, "close", lambda: None))
        worker.end()
        await asyncio.wait([closed])
