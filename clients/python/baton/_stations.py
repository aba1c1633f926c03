"""Which station to ask.

A station may reach one log and not another, as when its uplink is down. So the work for each log has a route of its
own, and a search for the hubs does not draw the holds and messages of a site away from there.
"""

from __future__ import annotations

import threading
from dataclasses import dataclass
from typing import Any

from ._errors import InvalidURL
from ._url import Address, Target

HUBS = ""
AGENTS = "/agents"
"""It stands for a log here, since a station runs agents whichever logs it can reach."""


@dataclass
class Route:
    """Where the work for one log goes."""

    log: str
    station: Address
    searched: Address
    """How far through the list it has got."""
    home: Address | None = None
    """For a site's log, the station that last answered."""
    broke: bool = False
    """A connection has broken since the last whole answer."""

    @property
    def at_site(self) -> bool:
        return self.log not in (HUBS, AGENTS)


class Stations:
    """The stations that a client knows, and its routes. It is safe to use from several threads."""

    def __init__(self, target: Target) -> None:
        self.all = list(target.stations)
        self.latest = target.stations[0]
        """The one that last answered."""
        self.revision = 0
        """That of the placed prefixes, as this client knows them."""
        self._target = target
        self._given = list(target.stations)
        self._site: set[Address] = set()
        self._placed: dict[str, str] = {}
        self._routes: dict[str, Route] = {}
        self._lock = threading.Lock()

    def log_of(self, name: str) -> str:
        """Return the site at which a lock or a group is placed, or HUBS."""
        return next((site for prefix, site in self._placed.items() if name.startswith(prefix)), HUBS)

    def route(self, log: str) -> Route:
        with self._lock:
            if log not in self._routes:
                self._routes[log] = Route(log, self.latest, self.latest)
            return self._routes[log]

    def answered(self, route: Route, station: Address) -> None:
        with self._lock:
            self.latest = station
            if route.station == station:
                route.searched = station
                route.home = station if route.at_site else None

    def leave(self, route: Route, station: Address) -> None:
        """Go to the next station, unless another thread has already given up on this one."""
        with self._lock:
            if route.station != station:
                return
            route.broke = False
            # At a site that is cut off, each station elsewhere takes seconds to fail. So every other try is at home.
            if route.home and route.home != station:
                route.station = route.home
                return
            place = self.all.index(route.searched) if route.searched in self.all else -1
            route.station = route.searched = self.all[(place + 1) % len(self.all)]

    def move_to(self, station: Address) -> None:
        with self._lock:
            if station not in self._given:
                self._given.append(station)
            if station not in self.all:
                self.all.append(station)
            self.latest = station
            self._routes.clear()

    def learn_siblings(self, station: Address, listed: str) -> None:
        """Put the other stations of a station's site right after it, since the site may be cut off from all else."""
        if self._target.scheme != "baton":  # behind a proxy, the stations' own addresses are of no use
            return
        try:
            site = list(dict.fromkeys([station, *map(self._target.address, listed.split(","))]))
        except InvalidURL:  # the answer itself is good
            return
        with self._lock:
            # An order that changed at each of the site's stations would never lead to any other.
            if set(site) != self._site:
                self._site = set(site)
                self.all = list(dict.fromkeys([*site, *self._given]))

    def learn_places(self, places: Any) -> None:
        """Take a station's table of placed prefixes, unless the client has a later one."""
        revision = int(places["revision"])
        with self._lock:
            if revision > self.revision:
                self.revision = revision
                self._placed = places["sites"]
