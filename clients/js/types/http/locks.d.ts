/**
 * Waits for some locks. The wait is a series of polls under one Idempotency-Key, so it keeps its place at any station.
 * @param {Transport} transport @param {Terms} terms @param {Patience} patience
 */
export function acquire(transport: Transport, terms: Terms, { wait, signal }: Patience): Promise<Grant>;
/** @param {Transport} transport @param {string} owner @param {string[]} names */
export function unlock(transport: Transport, owner: string, names: string[]): Promise<void>;
/** A turn on a lock, or on a set of them. It renews itself, at any station, until it is released or lost. */
export class Hold {
    /** @param {Transport} transport @param {Grant} grant @param {Set<(why: string) => void>} abandons has what ends this hold, while it lasts */
    constructor(transport: Transport, grant: Grant, abandons: Set<(why: string) => void>);
    /** Higher than that of every earlier hold of the lock. Give it to whatever the lock guards. */
    fence: bigint;
    /** @type {string[]} */
    names: string[];
    /** The lock, or the first of a set. After lockAny, it is the one that was granted. */
    name: string;
    /** Aborts, with a Lost error, once the hold can no longer be trusted. Reading it reads the clock, so it is right even after a sleep. */
    get lost(): AbortSignal;
    /** Returns for how many seconds nobody else can get the lock, unless an admin forces it. It is 0 once the hold ends. */
    remaining(): number;
    /**
     * Ends the hold. It is harmless to repeat, and throws Lost if the hold had been lost.
     * If no station confirms it within a few seconds, it returns, and the client goes on trying.
     */
    release(): Promise<void>;
    /** Does some work, and then releases the hold. @template T @param {(hold: Hold) => T | Promise<T>} work @returns {Promise<T>} */
    during<T>(work: (hold: Hold) => T | Promise<T>): Promise<T>;
    #private;
}
/** A hold that never expires. It belongs to its owner, and outlives this process. */
export class KeptHold {
    /** @param {Transport} transport @param {Grant} grant */
    constructor(transport: Transport, { answer }: Grant);
    fence: bigint;
    /** @type {string[]} */
    names: string[];
    name: string;
    owner: string;
    /** Unlocks it. After Unavailable it may still be held, so call this again. */
    release(): Promise<void>;
    #private;
}
export type Terms = {
    names?: string[];
    any?: string[];
    ttl: number;
    shared?: boolean;
    limit?: number;
    priority?: number;
    owner?: string;
    value?: string;
};
export type Patience = {
    wait?: number;
    signal?: AbortSignal;
};
/**
 * A station's answer, and when the request that it answers was sent.
 */
export type Grant = {
    answer: any;
    sent: number;
};
import type { Transport } from './transport.js';
