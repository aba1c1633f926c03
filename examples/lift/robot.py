#!/usr/bin/env python3
"""A robot takes a lift, with the Python client.

pip install ./clients/python
BATON_URL=$(baton key create --url) python3 examples/lift/robot.py lift/3 --floors 5
"""

import argparse
import sys

import baton

# The exit codes of the baton command.
REFUSED = 1
EXIT_CODES = {baton.InvalidURL: 64, baton.Unavailable: 75, baton.Lost: 76, baton.Denied: 77, baton.Unauthenticated: 77}


def ride(hold: baton.Hold, floors: int, pace: float) -> None:
    """Leave each floor only with enough of the hold in hand to reach the next."""
    for floor in range(floors):
        while hold.remaining() < pace:
            if hold.lost.wait(0.1):
                print(f"stopped at floor {floor}", flush=True)
                return
        hold.lost.wait(pace)  # here a real robot gives the lift its order, with hold.fence
        print(f"floor {floor + 1}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description="Take a lift, ride it, and give it back.")
    parser.add_argument("lift", help="the name of its lock")
    parser.add_argument("--floors", type=int, default=3)
    parser.add_argument("--pace", type=float, default=1.0, help="seconds to a floor")
    parser.add_argument("--ttl", type=float, default=10.0, help="seconds that the hold outlasts silence")
    parser.add_argument("--wait", type=float, default=300.0, help="the most seconds to wait for the lift")
    args = parser.parse_args()
    if not 0 < args.pace <= args.ttl / 3:
        parser.error("--pace must be above 0, and within a third of --ttl")
    try:
        with baton.connect() as client, client.lock(args.lift, ttl=args.ttl, wait=args.wait) as hold:
            print(f"in {args.lift}, with the fence {hold.fence}", flush=True)
            ride(hold, args.floors, args.pace)
    except baton.Error as error:
        print(error, file=sys.stderr)
        return EXIT_CODES.get(type(error), REFUSED)
    print("released")
    return 0


if __name__ == "__main__":
    sys.exit(main())
