/** @param {Transport} transport @param {string[]} where @param {ReadOptions} options @returns {AsyncGenerator<Entry, void>} */
export function read(transport: Transport, where: string[], { start, follow, count, cursor, topics, retained, signal }: ReadOptions): AsyncGenerator<Entry, void>;
/**
 * One place in a group's order.
 */
export type Entry = {
    seq: number;
    /**
     * the same as seq, except in a gap
     */
    last: number;
    /**
     * message, joined, left or gap; in an inbox also invitation or refused. Pass over any other
     */
    kind: string;
    sender: string;
    data: Uint8Array;
    /**
     * the same, if it is UTF-8
     */
    text: string | undefined;
    /**
     * when it was ordered
     */
    time: Date | undefined;
    /**
     * when it was handed in, if it had to wait
     */
    sent: Date | undefined;
    expires: Date | undefined;
    topic: string;
    retain: boolean;
    /**
     * it is a retained message from before the read's start
     */
    initial: boolean;
    properties: Uint8Array;
    about: string;
    aboutKind: string;
    reason: string;
};
export type ReadOptions = {
    /**
     * the first entry. By default a group's read starts at the next, and an inbox's at the first
     */
    start?: number | undefined;
    /**
     * whether to wait for more, as it does by default
     */
    follow?: boolean | undefined;
    /**
     * stop after this many messages
     */
    count?: number | undefined;
    /**
     * resume where this identity's last read under that name stopped. An entry counts as read when the
     * loop goes on to the next, so after a break it comes again. Then start only says where a new cursor starts
     */
    cursor?: string | undefined;
    /**
     * filters, with + for one level and # for all that follow
     */
    topics?: string | readonly string[] | undefined;
    /**
     * first yield each topic's retained message
     */
    retained?: boolean | undefined;
    signal?: AbortSignal | undefined;
};
import type { Transport } from './transport.js';
