/** A durable log of messages for one identity. Anyone with the right sends to it, and only that identity reads it. */
export class Inbox {
    /** @param {Outbox} outbox @param {string} name */
    constructor(outbox: Outbox, name: string, kind?: string);
    name: string;
    /**
     * Appends a message, and returns its sequence number. It waits out outages.
     * One client's messages to a group are appended in the order of the calls, each once, so there is no need to await each.
     * @param {Data} data @param {SendOptions} [options]
     */
    publish(data: Data, options?: SendOptions): Promise<number>;
    /** Yields the entries in order, each once, through any outage or move. @param {ReadOptions} [options] */
    entries(options?: ReadOptions): AsyncGenerator<import("./read.js").Entry, void, any>;
    /** Drops a named cursor, if there is one. @param {string} name */
    resetCursor(name: string): Promise<void>;
    #private;
}
/** A closed, durable log. Its members all see the same entries, numbered 1, 2, 3 and so on. */
export class Group extends Inbox {
    /** @param {Outbox} outbox @param {string} name */
    constructor(outbox: Outbox, name: string);
    /**
     * Makes the group, with this identity as its owner and first member.
     * Anyone may join one that is open. With history, members read the entries from before they joined.
     * @param {{open?: boolean, history?: boolean, existOk?: boolean} & Retention} [terms]
     */
    create({ open, history, existOk, ...retention }?: {
        open?: boolean;
        history?: boolean;
        existOk?: boolean;
    } & Retention): Promise<void>;
    delete(): Promise<void>;
    /** @returns {Promise<Record<string, any>>} */
    info(): Promise<Record<string, any>>;
    /** @param {...string} who */
    invite(...who: string[]): Promise<void>;
    join(): Promise<void>;
    leave(): Promise<void>;
    /** @param {string} who */
    remove(who: string): Promise<void>;
    /** @returns {Promise<Member[]>} */
    members(): Promise<Member[]>;
    /**
     * Yields each member, and then each again when it connects, moves, disconnects or goes, through any outage.
     * @param {{signal?: AbortSignal}} [options]
     */
    presence({ signal }?: {
        signal?: AbortSignal;
    }): AsyncGenerator<Member, void, unknown>;
    /** Returns a topic's retained message. Give its seq as expect, to replace it only if nobody else has. @param {string} topic */
    latest(topic: string): Promise<import("./read.js").Entry | undefined>;
    /** Changes what the group keeps. A bound that is left out stays as it is. @param {Retention} retention */
    setRetention(retention: Retention): Promise<void>;
    /** @param {number} before */
    trim(before: number): Promise<void>;
    #private;
}
/**
 * Its status is owner, member or invited; or, from presence, left.
 */
export type Member = {
    name: string;
    status: string;
    connected: boolean;
    stations: string[];
    joined: number;
};
/**
 * A bound of 0 is none. The age is in seconds, and the size in bytes.
 */
export type Retention = {
    maxAge?: number;
    maxCount?: number;
    maxSize?: number;
};
import type { Data } from './data.js';
import type { SendOptions } from './outbox.js';
import type { ReadOptions } from './read.js';
import type { Outbox } from './outbox.js';
