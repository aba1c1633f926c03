export const HUBS: "";
/** It stands for a log here, since a station runs agents whichever logs it can reach. */
export const AGENTS: "/agents";
export function isAtSite({ log }: Route): boolean;
/** The stations that a client knows, and its routes. */
export class Stations {
    /** @param {Target} target */
    constructor(target: Target);
    /** That of the placed prefixes, as this client knows them. */
    revision: bigint;
    all: string[];
    /** The one that last answered. */
    latest: string;
    /** Returns the site at which a lock or a group is placed, or HUBS. @param {string} name */
    logOf(name: string): string;
    /** @param {string} log */
    route(log: string): Route;
    /** @param {Route} route @param {string} station */
    answered(route: Route, station: string): void;
    /** Goes to the next station, unless another call has already given up on this one. @param {Route} route @param {string | undefined} station */
    leave(route: Route, station: string | undefined): void;
    /** @param {string} station */
    moveTo(station: string): void;
    /**
     * Puts the other stations of a station's site right after it, since the site may be cut off from all else.
     * @param {string} station @param {string} listed
     */
    learnSiblings(station: string, listed: string): void;
    /** Takes a station's table of placed prefixes, unless the client has a later one. @param {{revision: string, sites: Record<string, string>}} places */
    learnPlaces({ revision, sites }: {
        revision: string;
        sites: Record<string, string>;
    }): void;
    #private;
}
/**
 * Where the work for one log goes.
 */
export type Route = {
    log: string;
    station: string;
    /**
     * how far through the list it has got
     */
    searched: string;
    /**
     * for a site's log, the station that last answered
     */
    home?: string | undefined;
    /**
     * a connection has broken since the last whole answer
     */
    broke: boolean;
};
import type { Target } from './url.js';
