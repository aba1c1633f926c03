"""Batches, retries, dependencies and schedules from Python. The key may run only sh, at two sites that offer it."""

import asyncio
import pathlib
import sys
import time
from collections.abc import Callable

import baton


def refused(kind: type[baton.Error], text: str, call: Callable[[], object]) -> baton.Error:
    try:
        call()
    except kind as error:
        assert text in str(error), error
        return error
    raise AssertionError(f"it was not refused for {text}")


def batches(c: baton.Client) -> None:
    mended = pathlib.Path("mended").absolute()
    script = f'[ "$0" != b ] || [ -e "{mended}" ] || exit 3; echo "$0" | tee $BATON_OUT/f'
    batch = c.submit("sh", args=[script], each=["a", "b", "c"], at_once=2)
    results = list(batch.results())
    assert [(r.number, r.line, r.exit_code) for r in results] == [(1, "a", 0), (2, "b", 3), (3, "c", 0)]
    assert [r.output for r in results] == [b"a\n", b"", b"c\n"]
    assert isinstance(results[1].error, baton.Failed)
    failure = refused(baton.Failed, "1 of 3", batch.wait)
    assert failure.result and failure.result.tally and failure.result.tally["failed"] == 1
    assert [a["line"] for a in c.agents(state="failed", batch=batch.id)] == ["b"]
    assert c.agent(results[1].id).status()["programs"][0]["args"][1] == "b"
    mended.touch()
    assert batch.retry() == 1
    whole = batch.wait()
    assert (whole.output, whole.files["2/f"]) == (b"a\nb\nc\n", b"b\n")

    sites = c.submit("sh", args=["echo $BATON_SITE"], every_site=True)
    assert c.run("sh", args=["cat"], after=[sites, batch.id], site="site2").output == b"site1\nsite2\na\nb\nc\n"

    stuck = c.submit("sh", each=["true"], labels=["none"])
    stuck.set_urgency(90)
    assert stuck.status()["urgency"] == 90
    stuck.cancel()
    refused(baton.Invalid, "no lines", lambda: c.submit("sh", each=[]))
    refused(baton.Invalid, "a list of lines", lambda: c.submit("sh", each="lines.txt"))
    refused(baton.NotFound, "cannot run after", lambda: c.submit("sh", after="0123456789abcdef@site2"))


def schedules(c: baton.Client) -> None:
    refused(baton.Invalid, "not a cron line", lambda: c.add_schedule("tick", "often", "sh"))
    added = c.add_schedule("tick", "@every 1s", "sh", args=["echo $BATON_SITE"], site="site2", zone="Asia/Tokyo")
    assert (added["site"], added["zone"]) == ("site2", "Asia/Tokyo")
    while not (runs := [run for run in c.schedules()[0]["runs"] if "id" in run]):
        time.sleep(0.05)
    assert c.agent(runs[0]["id"]).wait().output == b"site2\n"
    c.remove_schedule("tick")


def limits_of_the_key(c: baton.Client, others: str, own_echo: str) -> None:
    """The key is an admin's. At another site too, it reaches only that admin's agents, and runs only sh."""
    assert c.schedules() == []
    assert all(a["owner"] == "admin" for a in c.agents())
    refused(baton.NotFound, "no schedule", lambda: c.remove_schedule("carols"))
    refused(baton.Denied, "not admin's", c.agent(others).retry)
    refused(baton.Denied, "not admin's", lambda: c.submit("sh", after=others))
    refused(baton.Denied, "agent:echo", c.agent(own_echo).retry)
    refused(baton.Denied, "agent:echo", lambda: c.add_schedule("x", "@daily", "echo", site="site2"))


async def from_asyncio() -> None:
    async with baton.aio.connect() as c:
        batch = await c.submit("sh", each=(f"echo {n}" for n in range(3)))
        assert [r.output async for r in batch.results()] == [b"0\n", b"1\n", b"2\n"]
        assert await batch.retry() == 0


with baton.connect() as client:
    batches(client)
    schedules(client)
    limits_of_the_key(client, *sys.argv[1:])
asyncio.run(from_asyncio())
print("ok")
