/**
 * @typedef {object} SendOptions
 * @property {string} [topic] by which readers can choose it
 * @property {boolean} [retain] have the group keep it as that topic's latest
 * @property {number} [expires] for how many seconds it is worth delivering
 * @property {Uint8Array} [properties]
 * @property {boolean} [stored] answer with 0 once the station has it on disk, even while the hubs are out of reach
 * @property {number} [expect] append only if this is the newest entry, or with retain the topic's retained one
 * @property {string} [key] make it happen once, whichever client of this identity sends it within 24 hours
 */
/** What an earlier client left for one group. @typedef {{stream: string, confirmed: number, messages: any[]}} Queue */
/**
 * A file that keeps messages until they are ordered.
 * @typedef {object} Journal
 * @property {() => Map<string, Queue>} load
 * @property {(record: object) => void} write
 * @property {() => Promise<void>} sync
 * @property {() => boolean} isBloated
 * @property {(records: object[]) => void} rewrite
 * @property {() => void} close
 */
/**
 * @typedef {object} Message
 * @property {string} fields its JSON object, without the braces
 * @property {number} born
 * @property {boolean} store it asks to be stored, and has not been
 * @property {boolean} alone it must have a batch to itself
 * @property {boolean} answered
 * @property {(seq: number) => void} resolve
 * @property {(error: unknown) => void} reject
 */
/** The messages for one log. @typedef {{count: number, bytes: number}} Load */
/** A client's messages that have no outcome yet. */
export class Outbox {
    /** @param {Transport} transport @param {Journal | undefined} journal */
    constructor(transport: Transport, journal: Journal | undefined);
    /** @type {BatonError | undefined} */ ended: BatonError | undefined;
    transport: Transport;
    journal: Journal | undefined;
    /** Begins to send what earlier clients left. */
    start(): void;
    /** How many messages have had no answer. */
    get waiting(): number;
    /** Queues a message at once, and returns its answer. @param {string} to @param {Data} data @param {SendOptions} options @returns {Promise<number>} */
    add(to: string, data: Data, { stored, properties, topic, retain, expires, expect, key }: SendOptions): Promise<number>;
    /** Returns the load of the log that has a group now. @param {string} to */
    loadFor(to: string): Load;
    /** Makes the file as the hubs will know it: a later client must give each number to the same message. */
    sync(): Promise<void>;
    /** Waits until every message has had an answer, or the outbox has ended. @returns {Promise<void>} */
    flush(): Promise<void>;
    progressed(): void;
    /** Fails every message, and leaves the file as it is for the next client. @param {BatonError} reason */
    end(reason: BatonError): void;
    close(): Promise<void>;
    #private;
}
export type SendOptions = {
    /**
     * by which readers can choose it
     */
    topic?: string | undefined;
    /**
     * have the group keep it as that topic's latest
     */
    retain?: boolean | undefined;
    /**
     * for how many seconds it is worth delivering
     */
    expires?: number | undefined;
    properties?: Uint8Array<ArrayBufferLike> | undefined;
    /**
     * answer with 0 once the station has it on disk, even while the hubs are out of reach
     */
    stored?: boolean | undefined;
    /**
     * append only if this is the newest entry, or with retain the topic's retained one
     */
    expect?: number | undefined;
    /**
     * make it happen once, whichever client of this identity sends it within 24 hours
     */
    key?: string | undefined;
};
/**
 * What an earlier client left for one group.
 */
export type Queue = {
    stream: string;
    confirmed: number;
    messages: any[];
};
/**
 * A file that keeps messages until they are ordered.
 */
export type Journal = {
    load: () => Map<string, Queue>;
    write: (record: object) => void;
    sync: () => Promise<void>;
    isBloated: () => boolean;
    rewrite: (records: object[]) => void;
    close: () => void;
};
export type Message = {
    /**
     * its JSON object, without the braces
     */
    fields: string;
    born: number;
    /**
     * it asks to be stored, and has not been
     */
    store: boolean;
    /**
     * it must have a batch to itself
     */
    alone: boolean;
    answered: boolean;
    resolve: (seq: number) => void;
    reject: (error: unknown) => void;
};
/**
 * The messages for one log.
 */
export type Load = {
    count: number;
    bytes: number;
};
import { BatonError } from '../error.js';
import type { Transport } from './transport.js';
import type { Data } from './data.js';
