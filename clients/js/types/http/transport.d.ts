/**
 * @typedef {object} Request
 * @property {string} method
 * @property {string} path
 * @property {object | string} [body]
 * @property {Record<string, string>} [headers]
 * @property {number} [timeout] how long a station may be silent
 * @property {AbortSignal} [signal]
 * @property {string} [station] the only one that may be asked
 * @property {string} [about] the lock or the group that it concerns, if its path does not say
 * @property {string} [sentTo] where the latest copy may have arrived
 * @property {number} [copies] how many may have arrived
 */
/**
 * What differs between Node and browsers.
 * @typedef {object} Network
 * @property {(station: string, request: Outgoing) => Promise<Incoming>} send
 * @property {() => void} close
 */
/**
 * @typedef {object} Outgoing
 * @property {string} method
 * @property {string} path
 * @property {Record<string, string>} headers
 * @property {string | undefined} body
 * @property {AbortSignal} signal
 * @property {() => void} sending is called once, before the request can arrive
 */
/**
 * @typedef {object} Incoming
 * @property {number} status
 * @property {(name: string) => string} header takes a name in lower case, and gives '' if there is none
 * @property {AsyncIterable<Uint8Array>} body
 */
/**
 * Returns a route's path, in which any text stays one part. Parameters that are undefined are left out.
 * @param {string[]} parts @param {Record<string, unknown>} [query]
 */
export function path(parts: string[], query?: Record<string, unknown>): string;
/** @param {object} body */
export function encode(body: object): string;
/** How long a client waits for the cluster to confirm that it has finished with something, in seconds. */
export const LAST_WORDS: 5;
/** Keeps each log's work at one station until that fails, and then goes on. */
export class Transport {
    /** @param {Target} target @param {Network} network @param {number} patience for how long a call goes on trying */
    constructor(target: Target, network: Network, patience: number);
    target: Target;
    patience: number;
    stations: Stations;
    /** Sends a request that is safe to repeat until it is answered, and returns its JSON. @param {Request} request @param {number} [deadline] */
    call(request: Request, deadline?: number): Promise<any>;
    /** @param {string[]} parts @param {Record<string, unknown>} [query] */
    get(parts: string[], query?: Record<string, unknown>): Promise<any>;
    /** @param {string[]} parts @param {object} [body] */
    post(parts: string[], body?: object): Promise<any>;
    /** Repeats an attempt until a station answers. @template T @param {() => Promise<T>} attempt @param {number} deadline @param {AbortSignal} [signal] */
    retry<T>(attempt: () => Promise<T>, deadline: number, signal?: AbortSignal): Promise<T>;
    /** Sends a request once, and returns its JSON. @param {Request} request @param {number} [deadline] @returns {Promise<any>} */
    send(request: Request, deadline?: number): Promise<any>;
    /** @param {Request} request @param {number} [deadline] */
    text(request: Request, deadline?: number): Promise<string>;
    /** Checks that a station takes the key, and learns from it which names are placed where. @param {string} station @param {number} timeout */
    greet(station: string, timeout: number): Promise<void>;
    /** Returns the log that a request needs. @param {string} requestPath @param {string} [about] */
    logOf(requestPath: string, about?: string): string;
    /** @param {Request} request */
    route(request: Request): Route;
    /** Sends a request once, and yields the pieces of an answer that is not an error. A failure moves its route on. @param {Request} request */
    exchange(request: Request, deadline?: number): AsyncGenerator<string, void, unknown>;
    /** Throws if a call should end. @param {AbortSignal} [signal] */
    check(signal?: AbortSignal): void;
    /**
     * Pauses before another try, and reports whether there is time for one. Each station gets its first at once.
     * @param {number} failures @param {number} deadline @param {AbortSignal} [signal]
     */
    rest(failures: number, deadline: number, signal?: AbortSignal): Promise<boolean>;
    /** Returns how many times each station has failed. @param {number} failures */
    rounds(failures: number): number;
    /** Sends a request in the background, for up to life seconds. What it ends would also end by itself. @param {Request} request @param {number} life */
    tidy(request: Request, life: number): void;
    /** Gives work in the background some seconds, and then ends every call. @param {number} seconds */
    close(seconds: number): Promise<void>;
    #private;
}
export type Request = {
    method: string;
    path: string;
    body?: string | object | undefined;
    headers?: Record<string, string> | undefined;
    /**
     * how long a station may be silent
     */
    timeout?: number | undefined;
    signal?: AbortSignal | undefined;
    /**
     * the only one that may be asked
     */
    station?: string | undefined;
    /**
     * the lock or the group that it concerns, if its path does not say
     */
    about?: string | undefined;
    /**
     * where the latest copy may have arrived
     */
    sentTo?: string | undefined;
    /**
     * how many may have arrived
     */
    copies?: number | undefined;
};
/**
 * What differs between Node and browsers.
 */
export type Network = {
    send: (station: string, request: Outgoing) => Promise<Incoming>;
    close: () => void;
};
export type Outgoing = {
    method: string;
    path: string;
    headers: Record<string, string>;
    body: string | undefined;
    signal: AbortSignal;
    /**
     * is called once, before the request can arrive
     */
    sending: () => void;
};
export type Incoming = {
    status: number;
    /**
     * takes a name in lower case, and gives '' if there is none
     */
    header: (name: string) => string;
    body: AsyncIterable<Uint8Array>;
};
import type { Target } from './url.js';
import { Stations } from './stations.js';
import type { Route } from './stations.js';
