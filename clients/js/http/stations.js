// Which station to ask.
//
// A station may reach one log and not another, as when its uplink is down. So the work for each log has a route of its own,
// and a search for the hubs does not draw the holds and messages of a site away from there.

/** @import {Target} from './url.js' */
import {isLoopback} from './url.js';

export const HUBS = '';
/** It stands for a log here, since a station runs agents whichever logs it can reach. */
export const AGENTS = '/agents';

/**
 * Where the work for one log goes.
 * @typedef {object} Route
 * @property {string} log
 * @property {string} station
 * @property {string} searched how far through the list it has got
 * @property {string} [home] for a site's log, the station that last answered
 * @property {boolean} broke a connection has broken since the last whole answer
 */

/** @param {Route} route */
export const isAtSite = ({log}) => log !== HUBS && log !== AGENTS;

/** The stations that a client knows, and its routes. */
export class Stations {
  /** That of the placed prefixes, as this client knows them. */
  revision = 0n;
  #target;
  /** The stations that the caller has named. @type {Set<string>} */ #given;
  /** Those of the last site that had several. @type {Set<string>} */ #site = new Set();
  /** Each prefix, with its site. @type {[string, string][]} */ #placed = [];
  /** @type {Map<string, Route>} */ #routes = new Map();

  /** @param {Target} target */
  constructor(target) {
    this.all = [...target.stations];
    /** The one that last answered. */
    this.latest = this.all[0];
    this.#target = target;
    this.#given = new Set(target.stations);
  }

  /** Returns the site at which a lock or a group is placed, or HUBS. @param {string} name */
  logOf(name) {
    return this.#placed.find(([prefix]) => name.startsWith(prefix))?.[1] ?? HUBS;
  }

  /** @param {string} log */
  route(log) {
    const route = this.#routes.get(log) ?? {log, station: this.latest, searched: this.latest, broke: false};
    this.#routes.set(log, route);
    return route;
  }

  /** @param {Route} route @param {string} station */
  answered(route, station) {
    this.latest = station;
    if (route.station !== station) return;
    route.searched = station;
    route.home = isAtSite(route) ? station : undefined;
  }

  /** Goes to the next station, unless another call has already given up on this one. @param {Route} route @param {string | undefined} station */
  leave(route, station) {
    if (route.station !== station) return;
    route.broke = false;
    // At a site that is cut off, each station elsewhere takes seconds to fail. So every other try is at home.
    if (route.home && route.home !== station) {
      route.station = route.home;
      return;
    }
    route.searched = this.all[(this.all.indexOf(route.searched) + 1) % this.all.length];
    route.station = route.searched;
  }

  /** @param {string} station */
  moveTo(station) {
    this.#given.add(station);
    if (!this.all.includes(station)) this.all.push(station);
    this.latest = station;
    this.#routes.clear();
  }

  /**
   * Puts the other stations of a station's site right after it, since the site may be cut off from all else.
   * @param {string} station @param {string} listed
   */
  learnSiblings(station, listed) {
    if (this.#target.scheme !== 'baton') return; // behind a proxy, the stations' own addresses are of no use
    let siblings;
    try {
      siblings = listed.split(',').map((text) => this.#target.address(text));
    } catch { // the answer itself is good
      return;
    }
    // Another machine's loopback is not this one's, to which a browser would send the key in the clear.
    const site = new Set([station, ...siblings.filter((address) => isLoopback(station) || !isLoopback(address))]);
    // An order that changed at each of the site's stations would never lead to any other.
    if (site.size === this.#site.size && [...site].every((address) => this.#site.has(address))) return;
    this.#site = site;
    this.all = [...new Set([...site, ...this.#given])];
  }

  /** Takes a station's table of placed prefixes, unless the client has a later one. @param {{revision: string, sites: Record<string, string>}} places */
  learnPlaces({revision, sites}) {
    if (BigInt(revision) <= this.revision) return;
    this.revision = BigInt(revision);
    this.#placed = Object.entries(sites);
  }
}
