"""The fault runner's workload in Python. It does what ../client does, but for agents, and writes the same history."""

from __future__ import annotations

import argparse
import base64
import contextlib
import http.client
import itertools
import json
import os
import random
import threading
import time
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

from machine import true_time

import baton

parser = argparse.ArgumentParser()
for flag in "name", "history", "store", "state", "prefixes", "groups", "lots":
    parser.add_argument("--" + flag)
parser.add_argument("--haste", type=float)
for flag in "life", "ttl":
    parser.add_argument("--" + flag, type=int)
args = parser.parse_args()

# The longest that holds last, in seconds.
BRIEF, LONG = 0.08, 3.0
MAX_UNANSWERED = 64
# A call that is given this long waits out every fault.
FOR_EVER = 1e6

history = os.open(args.history, os.O_WRONLY | os.O_APPEND)
ids = (f"{args.name}.{args.life}.{n}" for n in itertools.count(1))
ids_lock = threading.Lock()


def add(kind: str, **fields: Any) -> None:
    event = {"at": true_time(), "client": args.name, "life": args.life, "kind": kind, **fields}
    os.write(history, b"\n" + json.dumps(event).encode() + b"\n")


def new_id() -> str:
    with ids_lock:
        return next(ids)


def one_in(n: int) -> bool:
    return random.randrange(n) == 0


def report(what: str, work: Callable[[], object]) -> None:
    try:
        work()
    except Exception as error:
        add("failed", text=f"{what}: {error!r}")


def every(pace: float, what: str, work: Callable[[], object]) -> None:
    """Repeat some work, with pauses that average to pace."""

    def loop() -> None:
        while True:
            time.sleep(random.uniform(0, 2 * pace) / args.haste)
            report(what, work)

    threading.Thread(target=loop).start()


def move() -> None:
    with contextlib.suppress(baton.Unavailable):
        client.move_to(random.choice(os.environ["BATON_STATION"].split(",")))
        add("moved", name=client.station)


def turn(names: list[str], most: float, guards_store: bool = False, **mode: Any) -> None:
    """Wait for some locks, or try them, or give up early, and hold them for a while."""
    wait = random.choice([0, random.random(), random.random(), *[None] * 7])
    held = {"id": new_id(), "names": names, "asked": true_time(), **mode}
    try:
        hold = client.lock(names, ttl=args.ttl, wait=wait, priority=one_in(10) * 1, **mode)
    except (baton.Busy, baton.Unavailable):
        if wait is None:
            raise
        return

    def note() -> bool:
        at = true_time()  # before the look, so that a pause here understates the hold
        left = hold.remaining()
        if left:  # this client's clock may run 2% fast
            add("held", **held, fence=hold.fence, at=at, until=at + int(left * 1e9 / 1.02))
        return left > 0

    def linger() -> None:
        end = true_time() + random.uniform(0, most) * 1e9
        while note() and true_time() < end:
            time.sleep(min(max(end - true_time(), 0) / 1e9, 0.2))

    if not guards_store:
        linger()
    elif note():
        increment(hold, linger)
    add("releasing", id=held["id"])
    try:
        hold.release()
    except baton.Lost:
        add("lost", id=held["id"])


def increment(hold: baton.Hold, linger: Callable[[], None]) -> None:
    """Read the store, linger, and write back one more. Only the fence keeps this from undoing another's update."""

    def ask(more: str = "") -> tuple[int, bool]:
        with contextlib.closing(http.client.HTTPConnection(args.store, timeout=FOR_EVER)) as store:
            store.request("POST", f"/?lock={hold.name}&fence={hold.fence}{more}")
            value, taken = store.getresponse().read().split()
        return int(value), taken == b"true"

    value, taken = ask()
    if taken:
        linger()
        value, taken = ask(f"&write={value + 1}")
    if taken:
        add("wrote", name=hold.name, fence=hold.fence, number=value)
    else:
        add("refused", name=hold.name, fence=hold.fence, trusted=hold.remaining() > 0)


def door(prefix: str) -> None:
    """Runs of brief turns have the station lend the lock, and a long one after them has the hold adopted."""
    for _ in range(12 if one_in(6) else 0):
        turn([prefix + "door"], BRIEF / 20, guards_store=True)
    turn([prefix + "door"], LONG / 2 if one_in(10) else BRIEF, guards_store=True)


def lane(name: str) -> None:
    """Take a kept hold. An earlier life may have left one, or a request, which this one resumes or unlocks."""
    if one_in(8):
        client.unlock(name, owner="robot")
        return
    held = {"id": new_id(), "names": [name], "asked": true_time(), "kept": True}
    hold = client.lock_kept(name, owner="robot")
    add("held", **held, fence=hold.fence)
    time.sleep(random.uniform(0, BRIEF))
    if one_in(4):
        assert client.lock_kept(name, owner="robot").fence == hold.fence, "asking again gave another fence"
    add("releasing", id=held["id"])
    hold.release()


def use_locks(prefix: str) -> None:
    every(1, prefix + "door", lambda: door(prefix))
    every(2, prefix + "lift", lambda: turn([prefix + "lift", prefix + random.choice(["door", "book"])], BRIEF))
    every(3, prefix + "hall", lambda: turn([prefix + random.choice(["hall1", "hall2"])], LONG))
    every(2, prefix + "book", lambda: turn([prefix + "book"], LONG / 6, shared=not one_in(4)))
    every(2, prefix + "pool", lambda: turn([prefix + "pool"], LONG / 3, limit=2))
    every(4, prefix + "lane", lambda: lane(prefix + "lane"))


def sender(name: str, may_store: bool) -> Callable[[], None]:
    """Send bursts without waiting for earlier ones, so that faults find messages at every stage."""
    numbers, room = itertools.count(1), threading.Semaphore(MAX_UNANSWERED)

    def confirm(pending: baton.Pending, id: str) -> None:
        if pending.wait() == 0:
            add("stored", name=name, id=id)
        add("ordered", name=name, id=id, number=pending.ordered())
        room.release()

    def send() -> None:
        for _ in range(random.randint(1, 3)):
            room.acquire()
            id = new_id()
            add("sending", name=name, id=id, number=next(numbers))
            data = id + " " + "x" * (random.randrange(100 << 10) if one_in(500) else 0)
            key = id if one_in(10) else None
            pending = client.group(name).publish_async(data, stored=may_store and not one_in(4), key=key)
            threading.Thread(target=report, args=(f"the message {id}", partial(confirm, pending, id))).start()

    return send


def read(name: str, reader: str, **options: Any) -> int:
    """Read some entries, and return the number of the last."""
    entries = client.group(name).entries(count=random.randint(1, 100), **options)
    try:
        for entry in entries:
            add("read", name=name, reader=reader, number=entry.seq, id=entry.text.partition(" ")[0])
    except baton.Unavailable:
        if reader != "cursor":  # which may not be saved in time
            raise
    return entry.seq


def resuming_reader(name: str) -> Callable[[], None]:
    """Start each read behind the last, and each life a little before where the last had got to."""
    path = Path(f"{args.name}.{name.replace('/', '.')}")
    start = max(int(path.read_text()) - 100, 1) if path.exists() else 1

    def resume() -> None:
        nonlocal start
        start = read(name, "resuming", start=start) + 1
        # A kill must not leave it empty, or the next life would spend minutes reading from the first entry.
        draft = Path(f"{path}.new")
        draft.write_text(str(start))
        draft.replace(path)

    return resume


def bid() -> None:
    """Bid in whichever auction is running, until it has closed."""
    running = [info["name"] for info in client.auctions() if info["state"] == "running"]
    if not running:
        return
    sale = client.auction(running[0])
    try:
        sale.join()
    except baton.Conflict:  # it has closed since
        return
    for ceiling in itertools.count(500, 1000):
        id, lot, cents = new_id(), random.choice(args.lots.split(",")), 100 + random.randrange(ceiling)
        for _ in range(2 if one_in(4) else 1):
            verdict = sale.bid(lot, Decimal(cents) / 100, key=id)
            receipt = base64.b64encode(verdict.receipt.encode()).decode()
            facts = {"number": verdict.id, "text": verdict.outcome, "receipt": receipt}
            add("bid", id=id, name=sale.name, lot=lot, amount=cents, **facts)
        if verdict.id == 0:
            return
        time.sleep(random.uniform(0, 3) / args.haste)


add("started", durable=bool(args.state))
client = baton.connect(state_dir=args.state, timeout=FOR_EVER, offline=True)
every(3 * args.haste, "moving", move)
for prefix in ["", *args.prefixes.split(",")]:
    use_locks(prefix)
for i, group in enumerate(args.groups.split(",")):
    every(2, "sending to " + group, sender(group, may_store=i > 0))
    every(0.1, "resuming " + group, resuming_reader(group))
    if i > 0:
        every(0.1, f"reading {group} by cursor", partial(read, group, "cursor", cursor="printer", start=1))
every(1, "bidding", bid)
threading.Event().wait()  # since Python 3.12, no thread starts once the main one has ended
