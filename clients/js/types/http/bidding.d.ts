/**
 * The answer to a bid. Written as JSON, it is a line for the file that `baton auction verify --receipt` reads.
 * @typedef {object} Verdict
 * @property {number} [id]
 * @property {string} lot
 * @property {'leading' | 'outbid' | 'accepted' | 'refused'} outcome
 * @property {string} [reason] why it was refused, such as too_low or closed
 * @property {string} message
 * @property {string} amount
 * @property {string} [price]
 * @property {string} [receipt]
 */
export class Bidding {
    /** @param {Transport} transport @param {string} name the auction's */
    constructor(transport: Transport, name: string);
    name: string;
    /** @returns {Promise<Record<string, any>>} */
    info(): Promise<Record<string, any>>;
    /** Returns this identity's paddle, which it is given if it has none. @returns {Promise<number>} */
    join(): Promise<number>;
    /** @returns {Promise<Record<string, any>[]>} */
    lots(): Promise<Record<string, any>[]>;
    /** @param {string} lot @returns {Promise<Record<string, any>>} */
    lot(lot: string): Promise<Record<string, any>>;
    /** @returns {Promise<Record<string, any>[]>} */
    results(): Promise<Record<string, any>[]>;
    /**
     * Bids, once, however often the request must be sent. A refusal is a verdict, and throws nothing.
     * In an English auction the amount is a maximum, unless it is exact. The same bid under the same key counts once.
     * @param {string} lot @param {string} amount such as "177.50" @param {{exact?: boolean, key?: string}} [options] @returns {Promise<Verdict>}
     */
    bid(lot: string, amount: string, { exact, key }?: {
        exact?: boolean;
        key?: string;
    }): Promise<Verdict>;
    /**
     * Yields what happens in the auction, each once, through any outage, until it closes.
     * @param {{start?: number, follow?: boolean, signal?: AbortSignal}} [options] @returns {AsyncGenerator<Record<string, any>, void>}
     */
    events({ start, follow, signal }?: {
        start?: number;
        follow?: boolean;
        signal?: AbortSignal;
    }): AsyncGenerator<Record<string, any>, void>;
    #private;
}
/**
 * The answer to a bid. Written as JSON, it is a line for the file that `baton auction verify --receipt` reads.
 */
export type Verdict = {
    id?: number | undefined;
    lot: string;
    outcome: "leading" | "outbid" | "accepted" | "refused";
    /**
     * why it was refused, such as too_low or closed
     */
    reason?: string | undefined;
    message: string;
    amount: string;
    price?: string | undefined;
    receipt?: string | undefined;
};
import type { Transport } from './transport.js';
