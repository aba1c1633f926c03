#!/usr/bin/env python3
"""A robot takes a lift, through Baton's HTTP API and Python's standard library.

    BATON_KEY=$(baton key create) python3 robot.py lift/3 --floors 5

BATON_URL names the station. For https, set SSL_CERT_FILE to a file from `baton ca`.
"""

import argparse
import http.client
import json
import os
import sys
import time
import urllib.error
import urllib.request
import uuid
from typing import Any

URL = os.environ.get("BATON_URL", "http://127.0.0.1:7400").rstrip("/")
KEY = os.environ.get("BATON_KEY", "").strip()
# A station is on the robot's own network, and a key is no proxy's business.
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))
# The exit codes of the baton command.
REFUSED, USAGE, UNAVAILABLE, LOST = 1, 64, 75, 76


class Refused(Exception):
    """The station said no, and would say so again."""


class Unanswered(Exception):
    """The request may or may not have taken effect."""


def call(method: str, path: str, timeout: float, body: object = None, attempt: str = "") -> Any:
    headers = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"}
    if attempt:
        headers["Idempotency-Key"] = attempt
    request = urllib.request.Request(URL + path, json.dumps(body or {}).encode(), headers, method=method)
    try:
        try:
            with OPENER.open(request, timeout=timeout) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            kind = Unanswered if error.code >= 500 else Refused
            raise kind(json.load(error)["error"]["message"]) from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise Unanswered(f"no answer from {URL}: {error}") from None


def acquire(lift: str, ttl: float, wait: float) -> Any:
    """Wait for the lift. Every try has the same key, so a lost answer cannot leave a second hold."""
    attempt, give_up = str(uuid.uuid4()), time.monotonic() + wait
    while True:
        try:
            return call("POST", "/v1/holds", wait + 15, {"names": [lift], "ttl": ttl, "wait": wait}, attempt)
        except Unanswered:
            if time.monotonic() >= give_up:
                raise
            time.sleep(0.5)


def renew(hold: Any, until: float, needed: float) -> float:
    """Return the time that the hold is good until, once that is `needed` seconds or more away."""
    give_up = time.monotonic() + hold["ttl"]
    while (sent := time.monotonic()) < give_up:  # validity counts from the asking, since the answer may be slow
        try:
            until = sent + call("POST", f"/v1/holds/{hold['id']}/renew", hold["ttl"] / 4)["valid_for"]
        except Unanswered as error:  # what an earlier answer promised still stands
            print(error, file=sys.stderr)
        if until - time.monotonic() >= needed:
            return until
        time.sleep(0.25)
    raise Unanswered("the hold could not be renewed in time")


def ride(hold: Any, floors: int, pace: float) -> int:
    """Leave each floor only with enough of the hold in hand to reach the next."""
    until = 0.0  # the wait for the lift took an unknown share of the first answer's validity
    for floor in range(floors):
        try:
            until = renew(hold, until, pace + hold["ttl"] / 4)
        except (Refused, Unanswered) as error:
            print(f"stopped at floor {floor}: {error}", flush=True)
            return LOST
        time.sleep(pace)  # here a real robot gives the lift its order, with hold["fence"]
        print(f"floor {floor + 1}", flush=True)
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(description="Take a lift, ride it, and give it back.")
    parser.add_argument("lift", help="the name of its lock")
    parser.add_argument("--floors", type=int, default=3)
    parser.add_argument("--pace", type=float, default=1.0, help="seconds to a floor")
    parser.add_argument("--ttl", type=float, default=10.0, help="seconds that the hold outlasts silence")
    parser.add_argument("--wait", type=float, default=300.0, help="the most seconds to wait for the lift")
    args = parser.parse_args()
    if not KEY or not 0 <= args.pace <= args.ttl / 3:
        print("set BATON_KEY from `baton key create`, and keep --pace within a third of --ttl", file=sys.stderr)
        return USAGE
    try:
        hold = acquire(args.lift, args.ttl, args.wait)
    except (Refused, Unanswered) as error:
        print(error, file=sys.stderr)
        return REFUSED if isinstance(error, Refused) else UNAVAILABLE
    print(f"in {args.lift}, with the fence {hold['fence']}", flush=True)
    try:
        return ride(hold, args.floors, args.pace)
    finally:
        try:
            if call("DELETE", f"/v1/holds/{hold['id']}", args.ttl)["released"]:
                print("released")
        except (Refused, Unanswered) as error:
            print(f"the hold will lapse by itself: {error}", file=sys.stderr)


if __name__ == "__main__":
    sys.exit(main())
