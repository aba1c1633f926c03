"""The works of clients.go that run in Python: clients.py WARM COUNT (turns | sends) NAME HOW_MANY prints a rate."""

from __future__ import annotations

import collections
import importlib
import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager

import baton

MESSAGE_BYTES = 128
warm, count = float(sys.argv[1]), float(sys.argv[2])
work, name, how_many = sys.argv[3], sys.argv[4], int(sys.argv[5])


def locker() -> Callable[[str], AbstractContextManager[object]]:
    """Return one client's way to take a lock. Each library keeps its defaults."""
    if "REDIS_URL" in os.environ:
        redis = importlib.import_module("redis").Redis.from_url(os.environ["REDIS_URL"])
        return lambda name: redis.lock(name, timeout=15)
    return baton.connect().lock


def turns() -> int:
    """Have threads take turns on one lock, each with a client of its own, and count the turns."""
    lockers = [locker() for _ in range(how_many)]
    start, inside = time.monotonic() + warm, threading.Lock()

    def contend(lock: Callable[[str], AbstractContextManager[object]]) -> int:
        done = 0
        while time.monotonic() < start + count:
            with lock(name):
                assert inside.acquire(blocking=False), "two clients held the lock at once"
                done += start <= time.monotonic() < start + count
                inside.release()
        return done

    with ThreadPoolExecutor(how_many) as pool:
        return sum(pool.map(contend, lockers))


def sends() -> int:
    """Keep so many messages in flight, and count those that are ordered."""
    with baton.connect() as client:
        group = client.group(name)
        group.create()
        flying: collections.deque[baton.Pending] = collections.deque()
        start, done = time.monotonic() + warm, 0
        while (now := time.monotonic()) < start + count:
            if len(flying) == how_many:
                flying.popleft().wait()
                done += now >= start
            flying.append(group.publish_async(os.urandom(MESSAGE_BYTES)))
        client.flush()
        group.delete()
    return done


print({"turns": turns, "sends": sends}[work]() / count)
