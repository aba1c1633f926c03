"""The client of Baton, a coordination server for clients that move between sites and drop off the network.

    with baton.connect() as c:  # with the connection string in BATON_URL
        with c.lock("lift/3") as hold:
            ride(hold.fence, stop=hold.lost)

A client is safe to use from several threads. `baton.aio` is the same for asyncio.
"""

from . import aio
from ._agents import Agent, Result
from ._auctions import Auction, Verdict
from ._client import Client, connect
from ._elections import Election, Leader
from ._entries import Entry
from ._errors import (
    Busy,
    Cancelled,
    CannotRun,
    Closed,
    Conflict,
    Crashed,
    Damaged,
    Denied,
    Error,
    Exists,
    Expired,
    Failed,
    Full,
    Invalid,
    InvalidURL,
    Lost,
    NotFound,
    TimedOut,
    TooLarge,
    Unauthenticated,
    Unavailable,
    Untrusted,
)
from ._groups import Group, Inbox, Member
from ._locks import Hold, KeptHold
from ._message import Pending

__all__ = [
    "Agent",
    "Auction",
    "Busy",
    "Cancelled",
    "CannotRun",
    "Client",
    "Closed",
    "Conflict",
    "Crashed",
    "Damaged",
    "Denied",
    "Election",
    "Entry",
    "Error",
    "Exists",
    "Expired",
    "Failed",
    "Full",
    "Group",
    "Hold",
    "Inbox",
    "Invalid",
    "InvalidURL",
    "KeptHold",
    "Leader",
    "Lost",
    "Member",
    "NotFound",
    "Pending",
    "Result",
    "TimedOut",
    "TooLarge",
    "Unauthenticated",
    "Unavailable",
    "Untrusted",
    "Verdict",
    "aio",
    "connect",
]
