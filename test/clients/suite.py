"""The Python client's own tests. suites_test.go runs them, with the command line as the admin of a server."""

from __future__ import annotations

import asyncio
import http.server
import os
import re
import subprocess
import tempfile
import threading
import time
import traceback
import unittest
from collections.abc import Callable
from decimal import Decimal, localcontext
from pathlib import Path
from typing import Any
from unittest import mock

import baton


def cli(*args: str) -> str:
    return subprocess.run(["baton", *args], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def until(done: Callable[[], object]) -> None:
    deadline = time.monotonic() + 100
    while not done():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


URL = cli("key", "create", "--url")
KEY = URL[len("baton://") : URL.index("@")]
cli("login", cli("token", "create", "ann", "--role", "user"), "--creds", "ann.creds")
ANN = cli("key", "create", "--url", "--for", "ann")


def parties(client: baton.Client, name: str) -> tuple[int, int]:
    locks = [lock for lock in client.locks(name) if lock["name"] == name]
    return (len(locks[0]["holders"]), len(locks[0]["waiters"])) if locks else (0, 0)


class Case(unittest.TestCase):
    def connect(self, url: str = URL, **options: Any) -> baton.Client:
        client = baton.connect(url, **options)
        self.addCleanup(client.close)
        return client

    def setUp(self) -> None:
        self.c = self.connect()
        self.name = self._testMethodName

    def group(self) -> baton.Group:
        group = self.c.group(f"a/ü?#{self.name}")
        group.create(history=True)
        return group


class Connecting(Case):
    def refused(self, kind: type[baton.Error], cause: str, attempt: Callable[[], object]) -> None:
        with self.assertRaisesRegex(kind, cause) as caught:
            attempt()
        shown = "".join(traceback.format_exception(kind, caught.exception, None)) + repr(caught.exception)
        self.assertNotIn(KEY[10:30], shown)

    def test_a_string_is_read_however_it_was_copied(self) -> None:
        for copied in [f'"{URL}"\r\n', f"\ufeff {URL[:70]}\n  {URL[70:]}", f"“{URL}”", "BATON" + URL[5:]]:
            self.assertEqual(self.connect(copied).name, "admin")

    def test_each_mistake_has_its_type_and_hides_the_key(self) -> None:
        stranger = os.environ["STRANGER_URL"]
        for kind, cause, url in [
            (baton.InvalidURL, "BATON_URL", None),
            (baton.InvalidURL, "key create --url", KEY),
            (baton.InvalidURL, "key .* mistyped", URL.replace(KEY, KEY[:-2])),
            (baton.InvalidURL, "certificate .* cut short", URL[:-20]),
            (baton.InvalidURL, "not a station's address", re.sub(r"@.*\?", f"@{KEY}:x?", URL)),
            (baton.InvalidURL, "in the clear", f"http://{KEY}@depot.invalid"),
            (baton.Untrusted, "not trusted", URL.split("?")[0] + "?" + stranger.split("?")[1]),
            (baton.Unauthenticated, "another cluster's", stranger.split("@")[0] + "@" + URL.split("@")[1]),
        ]:
            self.refused(kind, cause, lambda url=url: baton.connect(url))  # type: ignore[misc]
        narrow = self.connect(cli("key", "create", "--url", "--allow", "lock:lift/*"))
        self.refused(baton.Denied, "lacks the right lock:door", lambda: narrow.lock("door"))
        self.refused(baton.Denied, "lacks the right", lambda: narrow.lock(KEY))
        self.refused(baton.Denied, "inbox", lambda: list(narrow.inbox().entries(follow=False)))
        self.assertNotIn(KEY, repr([self.c, vars(self.c._transport)]))

    def test_a_large_request_that_is_refused_early_gets_its_own_error(self) -> None:
        narrow = self.connect(cli("key", "create", "--url", "--allow", "lock:*"))
        self.refused(baton.Denied, "right", lambda: narrow.submit("shout", input=bytes(12 << 20)))
        self.refused(baton.TooLarge, "64 KiB", lambda: narrow.lock("x" * (16 << 20)))

    def test_so_does_one_whose_server_hangs_up_on_it(self) -> None:
        class Abrupt(http.server.BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n{}")

            def do_POST(self) -> None:
                text = b'{"error": {"code": "denied", "message": "not here"}}'
                self.wfile.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: %d\r\n\r\n%s" % (len(text), text))

        with http.server.HTTPServer(("127.0.0.1", 0), Abrupt) as server:
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            client = self.connect(f"http://{KEY}@127.0.0.1:{server.server_port}")
            self.refused(baton.Denied, "not here", lambda: client.submit("shout", input=bytes(12 << 20)))
            server.shutdown()


class Locks(Case):
    def test_every_kind(self) -> None:
        with self.c.lock(["k/b", "k/a"]) as both, self.c.lock_any(["k/b", "k/d", "k/c"]) as one:
            self.assertEqual((both.names, one.name), (["k/a", "k/b"], "k/d"))
            for wait in (0, 0.05):
                self.assertRaises(baton.Busy, self.c.lock, "k/a", wait=wait)
        with self.c.lock("k/a", shared=True), self.c.lock("k/a", shared=True, wait=0):
            self.assertRaises(baton.Busy, self.c.lock, "k/a", wait=0)
        with self.c.lock("k/a", limit=2), self.c.lock("k/a", limit=2, wait=0):
            self.assertRaises(baton.Busy, self.c.lock, "k/a", limit=2, wait=0)
        self.assertEqual(self.c.locks("k/"), [])
        self.assertRaises(baton.Invalid, self.c.lock, "k/a", wait=-1)
        self.assertRaises(baton.Invalid, self.c.lock, "k/a", ttl=1)

    def test_a_kept_hold_outlasts_a_failure(self) -> None:
        with self.assertRaises(KeyError), self.c.lock_kept(["bay/1", "bay/2"], owner="cart", any=True) as first:
            raise KeyError
        self.assertRaises(baton.Busy, self.c.lock_kept, "bay/1", owner="other", wait=0.05)
        self.assertEqual(parties(self.c, "bay/1"), (1, 0))
        with self.connect().lock_kept("bay/1", owner="cart") as again:
            self.assertEqual((again.fence, first.name), (first.fence, "bay/1"))
        self.assertEqual(parties(self.c, "bay/1"), (0, 0))

    def test_threads_exclude_each_other_with_rising_fences(self) -> None:
        seen: list[int] = []

        def work() -> None:
            for _ in range(25):
                with self.c.lock(self.name) as hold:
                    seen.append(hold.fence)
                    time.sleep(0.001)
                    seen.append(hold.fence)

        threads = [threading.Thread(target=work) for _ in range(8)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self.assertEqual((len(set(seen)), seen), (200, sorted(seen)))

    def test_leaving_a_block_says_that_the_hold_was_forced(self) -> None:
        with self.assertRaisesRegex(baton.Lost, "forced"), self.c.lock(self.name, ttl=600) as hold:
            cli("unlock", "--force", str(hold.fence), "--why", "a test", self.name)
        self.assertTrue(hold.lost.is_set())

    def test_a_sleep_counts_against_the_lease(self) -> None:
        hold, wall = self.c.lock(self.name, ttl=600), time.time
        with mock.patch("time.time", lambda: wall() + 600):
            self.assertTrue(hold.lost.is_set())
        self.assertRaises(baton.Lost, hold.release)

    def test_closing_releases_and_withdraws(self) -> None:
        other = baton.connect(URL)
        hold = other.lock(self.name, ttl=600)
        waiter = threading.Thread(
            target=self.assertRaises, args=(baton.Closed, other.lock, self.name), kwargs={"ttl": 600}
        )
        waiter.start()
        until(lambda: parties(self.c, self.name) == (1, 1))
        other.close()
        waiter.join()
        self.assertTrue(hold.lost.is_set())
        until(lambda: parties(self.c, self.name) == (0, 0))

    def test_an_election(self) -> None:
        election = self.c.election(self.name)
        leaders = election.observe()
        self.assertIsNone(next(leaders))
        with election.campaign("10.0.0.7") as term:
            self.assertEqual(next(leaders), baton.Leader("admin", "10.0.0.7", term.fence))
        self.assertIsNone(next(leaders))


class Groups(Case):
    def test_many_messages_keep_their_order_and_a_bad_one_fails_alone(self) -> None:
        group = self.group()
        sent = [b"\xff\0", b"", "é\n\ndata: x".encode(), bytes(1 << 20), *(b"%d" % n for n in range(3000))]
        pending = [group.publish_async(data, stored=i % 700 == 9) for i, data in enumerate(sent[:-5])]
        bad = group.publish_async(b"bad", topic="a/+")
        pending += [group.publish_async(data) for data in sent[-5:]]
        self.assertEqual([p.ordered() for p in pending], list(range(2, len(sent) + 2)))
        self.assertRaisesRegex(baton.Invalid, "wildcard", bad.wait)
        self.assertEqual([entry.data for entry in group.entries(start=2, follow=False)], sent)
        self.assertRaises(baton.TooLarge, group.publish, bytes((1 << 20) + 1))

    def test_a_full_outbox_has_room_for_a_group_at_a_site(self) -> None:
        cli("place", "here/", "--site", "first")
        client = self.connect()
        at_hubs, placed = client.group(self.name), client.group("here/ops")
        at_hubs.create()
        placed.create()
        with mock.patch("baton._outbox._MAX_MESSAGES", 1), mock.patch("baton._outbox._Lane.wake"):
            at_hubs.publish_async("one")
            with self.assertRaises(baton.Full):
                at_hubs.publish_async("two", timeout=0)
            stop = placed.publish_async("stop", timeout=0)
        client._outbox.start()
        self.assertEqual(stop.wait(), 2)

    def test_conditions_and_keys(self) -> None:
        group = self.group()
        self.assertEqual([group.publish("a", key="k"), self.connect().group(group.name).publish("a", key="k")], [2, 2])
        self.assertRaises(baton.Conflict, group.publish, "b", expect=1)
        self.assertEqual(group.publish("b", expect=2), 3)
        self.assertRaises(baton.Exists, group.create)

    def test_topics_retained_messages_and_retention(self) -> None:
        group = self.group()
        for topic, data in [("r/1/state", "old"), ("r/1/state", "new"), ("r/2/state", "idle"), ("r/1/log", "x")]:
            group.publish(data, topic=topic, retain=True, properties=b"p")
        group.set_retention(max_count=1)
        reader = group.entries(topics="r/+/state", retained=True)
        self.assertEqual([(e.text, e.initial) for e in (next(reader), next(reader))], [("new", True), ("idle", True)])
        group.publish("live", topic="r/2/state", expires=600)
        self.assertEqual(next(reader).text, "live")
        reader.close()
        latest = group.latest("r/1/state")
        self.assertEqual((latest and latest.properties, group.latest("r/9")), (b"p", None))

    def test_a_cursor_resumes_at_the_entry_that_was_not_finished(self) -> None:
        group = self.group()
        for text in "abcd":
            group.publish(text)
        self.assertEqual([e.text for e in group.entries(cursor="c", start=2, count=2)], ["a", "b"])
        for entry in group.entries(cursor="c"):
            if entry.text == "d":
                break
        self.assertEqual(cli("sub", group.name, "--cursor", "c", "--no-follow"), "d")
        group.reset_cursor("c")
        self.assertEqual(len(list(group.entries(cursor="c", start=2, follow=False))), 4)

    def test_members_and_inboxes(self) -> None:
        group, ann = self.group(), self.connect(ANN)
        presence = group.presence()
        self.assertRaises(baton.Denied, ann.group(group.name).publish, "early")
        group.invite("ann")
        self.c.send("ann", "come in")
        self.assertEqual([e.kind for e in ann.inbox().entries(cursor="new", follow=False)], ["invitation", "message"])
        ann.group(group.name).join()
        next(m for m in presence if m.name == "ann" and m.status == "member" and m.connected)
        group.remove("ann")
        next(m for m in presence if m == baton.Member("ann", "left"))
        self.assertEqual([m.name for m in group.members()], ["admin"])
        group.delete()
        self.assertRaises(baton.NotFound, group.info)

    def test_a_state_directory_keeps_messages_and_their_age(self) -> None:
        group, state = self.group(), tempfile.mkdtemp(dir=".")
        elsewhere = os.environ["STRANGER_URL"].split("@")[1].split(":")[0] + ":1"  # a port that no server has
        self.assertRaises(baton.Unavailable, baton.connect, URL, stations=elsewhere)
        offline = baton.connect(URL, stations=elsewhere, state_dir=state, offline=True)
        offline.group(group.name).publish_async("stale", expires=0.1)
        self.assertRaises(baton.Unavailable, offline.group(group.name).publish, "kept", timeout=0.2)
        self.assertRaises(baton.Busy, baton.connect, URL, state_dir=state)
        offline.close()
        self.assertRaises(baton.Conflict, baton.connect, ANN, state_dir=state)
        with open(Path(state, "outbox.jsonl"), "ab") as file:
            file.write(b'{"to": "cut sho')
        self.connect(state_dir=state).flush()
        (entry,) = group.entries(start=2, follow=False)
        self.assertEqual(entry.text, "kept")
        self.assertTrue(entry.sent and entry.time and entry.sent < entry.time)
        self.assertIn(b"stale", [e.data for e in self.c.inbox().entries(follow=False) if e.kind == "refused"])


class Work(Case):
    def test_agents(self) -> None:
        self.assertEqual(self.c.run("shout", input="going up").output, b"GOING UP")
        with self.assertRaises(baton.Failed) as caught:
            self.c.run("fail")
        assert caught.exception.result
        self.assertEqual(caught.exception.result.exit_code, 3)
        self.assertEqual(self.c.agent(caught.exception.result.id).log(), b"oh\n")
        agent = self.c.submit("shout", labels=["nowhere"])
        self.assertRaises(baton.Unavailable, agent.wait, 0.01)
        self.assertIn(agent.id, [listed["id"] for listed in self.c.agents()])
        agent.cancel()
        self.assertRaises(baton.Cancelled, agent.wait)

    def test_bids(self) -> None:
        Path("lots.csv").write_text("lot,title,start\n27/A,Table,100\n")
        cli("auction", "create", "gala", "--lots", "lots.csv")
        cli("auction", "start", "gala")
        sale = self.connect(ANN).auction("gala")
        sale.join()
        self.assertRaises(baton.Invalid, sale.bid, "27/A", 177.5)
        self.assertEqual(sale.bid("27/A", 1).reason, "too_low")
        with localcontext() as coarse:
            coarse.prec = 1
            self.assertEqual(sale.bid("27/A", Decimal("99.50")).amount, Decimal("99.50"))
        verdict = sale.bid("27/A", Decimal("1.5E+2"), exact=True)
        self.assertEqual((verdict.outcome, verdict.price), ("leading", Decimal("150.00")))
        cli("auction", "close", "gala")
        self.assertEqual([event["kind"] for event in sale.events(start=1)][-1], "closed")
        Path("receipts").write_text(verdict.receipt)
        Path("record").write_text(cli("auction", "export", "gala"))
        self.assertIn("receipts matched: 1", cli("auction", "verify", "record", "--receipt", "receipts"))


class Asyncio(Case):
    def test_tasks_take_turns_and_a_cancelled_wait_leaves_nothing(self) -> None:
        async def turn(c: baton.aio.Client) -> int:
            async with c.lock(self.name, ttl=600) as hold:
                return hold.fence

        async def main() -> None:
            async with baton.aio.connect(URL) as c:
                self.assertEqual(len(set(await asyncio.gather(*(turn(c) for _ in range(50))))), 50)
                hold = await c.lock(self.name, ttl=8)
                waiter = asyncio.create_task(c.lock(self.name, ttl=600))
                await asyncio.to_thread(until, lambda: parties(self.c, self.name) == (1, 1))
                waiter.cancel()
                await asyncio.to_thread(until, lambda: parties(self.c, self.name) == (1, 0))
                cli("unlock", "--force", str(hold.fence), "--why", "a test", self.name)
                await hold.lost.wait()
                with self.assertRaises(baton.Lost):
                    await hold.release()

        asyncio.run(main())

    def test_messages(self) -> None:
        async def main() -> None:
            async with baton.aio.connect(URL) as c:
                group = c.group(self.group().name)
                self.assertEqual(await asyncio.gather(*(group.publish(text) for text in "abc")), [2, 3, 4])
                self.assertEqual([e.text async for e in group.entries(start=2, cursor="c", count=2)], ["a", "b"])
                reader = group.entries(cursor="c")
                self.assertEqual((await reader.__anext__()).text, "c")
                with self.assertRaises(asyncio.TimeoutError):
                    await asyncio.wait_for(reader.__anext__(), 0.05)
                self.assertEqual((await c.run("shout", input="up")).output, b"UP")

        asyncio.run(main())


unittest.main()
