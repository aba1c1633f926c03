/** Its fence numbers the term. @typedef {{identity: string, value: string, fence: bigint}} Leader */
/** It is the lock of the same name, and needs the right to that. */
export class Election {
    /** @param {Transport} transport @param {string} name @param {(terms: Terms, patience: Patience) => Promise<Hold>} hold */
    constructor(transport: Transport, name: string, hold: (terms: Terms, patience: Patience) => Promise<Hold>);
    name: string;
    /** Waits until this client leads, and returns its term. @param {string} [value] what observers see @param {{ttl?: number} & Patience} [options] */
    campaign(value?: string, { ttl, ...patience }?: {
        ttl?: number;
    } & Patience): Promise<Hold>;
    leader(): Promise<Leader | undefined>;
    /** Yields the leader, and then each change, through any outage. @param {{signal?: AbortSignal}} [options] */
    observe({ signal }?: {
        signal?: AbortSignal;
    }): AsyncGenerator<Leader | undefined, void, unknown>;
    #private;
}
/**
 * Its fence numbers the term.
 */
export type Leader = {
    identity: string;
    value: string;
    fence: bigint;
};
import type { Patience } from './locks.js';
import type { Hold } from './locks.js';
import type { Transport } from './transport.js';
import type { Terms } from './locks.js';
