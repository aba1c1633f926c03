"""Does what each line of its input says, with the Python client. driver_test.go describes the commands."""

from __future__ import annotations

import os
import sys
import threading

import baton

client = baton.connect(state_dir=os.environ.get("DRIVER_STATE") or None, offline=True)
holds: dict[str, baton.Hold] = {}


def say(*words: object) -> None:
    os.write(1, (" ".join(map(str, words)) + "\n").encode())


def obey(command: str, name: str, pending: baton.Pending | None) -> None:
    if command == "lock":
        hold = holds[name] = client.lock(name, ttl=float(os.environ["DRIVER_TTL"]))
        say("held", name, hold.fence)
        hold.lost.wait()
        say("lost", name)
    elif command == "trusted":
        say("trusted", name, "yes" if holds[name].remaining() else "no")
    elif command == "release":
        holds[name].release()
        say("released", name)
    elif command == "read":
        for entry in client.group(name).entries(start=2):
            if entry.kind == "message":
                say("entry", name, entry.text)
    elif pending:
        say("sent", name, pending.wait())


def report(command: str, name: str, pending: baton.Pending | None) -> None:
    try:
        obey(command, name, pending)
    except baton.Error as error:
        say("failed", command, error.code)


say("ready")
for line in sys.stdin:
    command, name, *text = line.split()
    queued = client.group(name).publish_async(text[0], stored=command == "store") if text else None
    threading.Thread(target=report, args=(command, name, queued), daemon=True).start()
