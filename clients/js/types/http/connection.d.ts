/** @param {Platform} platform @param {string | undefined} url @param {ConnectOptions} options */
export function connectOn(platform: Platform, url: string | undefined, { stations, stateDir, timeout, offline }: ConnectOptions): Promise<Connection>;
export function connect(url: string, options?: ConnectOptions): Promise<Connection>;
/** A connection to a cluster. Make one with connect. */
export class Connection {
    /** @param {Transport} transport @param {Outbox} outbox */
    constructor(transport: Transport, outbox: Outbox);
    /** The identity that the key speaks for. */
    name: string;
    /** The address of the station that last answered. */
    get station(): string;
    /** Goes to another station, with all holds, waits and messages. If it does not answer, the client stays. @param {string} address */
    moveTo(address: string): Promise<void>;
    /** Waits for a lock, or for all of several. Locks are not re-entrant. @param {string | readonly string[]} name @param {LockOptions} [options] */
    lock(name: string | readonly string[], { ttl, shared, limit, priority, ...patience }?: LockOptions): Promise<Hold>;
    /** Waits for one of some locks: the first that is free, or else the first to become so. @param {readonly string[]} names @param {LockOptions} [options] */
    lockAny(names: readonly string[], { ttl, shared, limit, priority, ...patience }?: LockOptions): Promise<Hold>;
    /**
     * Waits for a hold that never expires. Asking again as the same owner gives the same fence, or place in line.
     * With any, it is on one of the locks. After Unavailable, an abort or a crash, the owner may hold it: ask again, or unlock.
     * @param {string | readonly string[]} name @param {{owner: string, any?: boolean} & Omit<LockOptions, 'ttl'>} options
     */
    lockKept(name: string | readonly string[], { owner, any, shared, limit, priority, ...patience }: {
        owner: string;
        any?: boolean;
    } & Omit<LockOptions, "ttl">): Promise<KeptHold>;
    /** Ends an owner's kept holds on some locks, and its waits for them. @param {string | readonly string[]} name @param {{owner: string}} options */
    unlock(name: string | readonly string[], { owner }: {
        owner: string;
    }): Promise<void>;
    /** Lists the locks that are in use, with their holders and waiters. @returns {Promise<Record<string, any>[]>} */
    locks(prefix?: string): Promise<Record<string, any>[]>;
    /** @param {string} name */
    election(name: string): Election;
    /** Returns the group of that name. It asks nothing of the cluster, so the group need not exist yet. @param {string} name */
    group(name: string): Group;
    /** Lists the groups that this identity is in, is invited to, or could join. @returns {Promise<Record<string, any>[]>} */
    groups(): Promise<Record<string, any>[]>;
    /** Returns an identity's inbox, by default this one's. */
    inbox(who?: string): Inbox;
    /** Sends a direct message, and returns its number in the inbox. @param {string} who @param {Data} data @param {SendOptions} [options] */
    send(who: string, data: Data, options?: SendOptions): Promise<number>;
    /** Waits until every message has had an answer, even those that earlier clients left in the state directory. */
    flush(): Promise<void>;
    /** @param {string} name */
    auction(name: string): Bidding;
    /** @returns {Promise<Record<string, any>[]>} */
    auctions(): Promise<Record<string, any>[]>;
    /** Submits an agent, and returns once a station has it. @param {Job} job */
    submit(job: Job): Promise<Agent>;
    /** Submits an agent, and waits for its result. @param {Job} job @param {{signal?: AbortSignal}} [options] aborting cancels the agent */
    run(job: Job, { signal }?: {
        signal?: AbortSignal;
    }): Promise<import("./agents.js").Result>;
    /** @param {string} id */
    agent(id: string): Agent;
    /**
     * Lists this identity's agents: those that run, those that wait, and then those that have ended.
     * @param {{site?: string, state?: string, batch?: string, limit?: number}} [options] @returns {Promise<Record<string, any>[]>}
     */
    agents({ site, state, batch, limit }?: {
        site?: string;
        state?: string;
        batch?: string;
        limit?: number;
    }): Promise<Record<string, any>[]>;
    /**
     * Has a station run an agent at each time of a cron line. It stops when this client's key expires or is revoked.
     * @param {string} name @param {string} cron @param {Job & Timing} job
     */
    addSchedule(name: string, cron: string, job: Job & Timing): Promise<Record<string, any>>;
    /** Lists this identity's schedules, each with its next time and its latest runs. @param {{site?: string}} [options] @returns {Promise<Record<string, any>[]>} */
    schedules({ site }?: {
        site?: string;
    }): Promise<Record<string, any>[]>;
    /** @param {string} name @param {{site?: string, owner?: string}} [options] */
    removeSchedule(name: string, { site, owner }?: {
        site?: string;
        owner?: string;
    }): Promise<void>;
    /**
     * Waits a few seconds for what has been sent, releases the holds, and disconnects.
     * Each message that still has no answer then fails with Closed.
     */
    close(): Promise<void>;
    #private;
}
export type ConnectOptions = {
    /**
     * HOST:PORT addresses to use in place of the connection string's
     */
    stations?: string | readonly string[] | undefined;
    /**
     * in Node, where messages are kept until they are ordered, so that the next client sends what this one could not
     */
    stateDir?: string | undefined;
    /**
     * for how many seconds a call goes on trying, by default 30. Waits for locks, sends and reads go on for ever
     */
    timeout?: number | undefined;
    /**
     * succeed even if no station answers, and queue messages meanwhile
     */
    offline?: boolean | undefined;
};
export type LockOptions = {
    /**
     * for how many seconds the hold outlasts this client's silence, from 2 to 3600, by default 15
     */
    ttl?: number | undefined;
    /**
     * throw Busy after this many seconds, or with 0 at once. By default it waits through any outage
     */
    wait?: number | undefined;
    /**
     * overlap other shared holds
     */
    shared?: boolean | undefined;
    /**
     * let up to this many hold the lock at once
     */
    limit?: number | undefined;
    /**
     * queue as if after this many seconds of waiting, up to 600
     */
    priority?: number | undefined;
    /**
     * withdraws the request
     */
    signal?: AbortSignal | undefined;
};
export type Platform = {
    network: (target: Target) => Network;
    journal: (directory: string, identity: string) => Promise<Journal>;
};
import { Hold } from './locks.js';
import { KeptHold } from './locks.js';
import { Election } from './election.js';
import { Group } from './groups.js';
import { Inbox } from './groups.js';
import type { Data } from './data.js';
import type { SendOptions } from './outbox.js';
import { Bidding } from './bidding.js';
import type { Job } from './agents.js';
import { Agent } from './agents.js';
import type { Timing } from './agents.js';
import { Transport } from './transport.js';
import { Outbox } from './outbox.js';
import { Target } from './url.js';
import type { Network } from './transport.js';
import type { Journal } from './outbox.js';
