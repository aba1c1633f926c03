/** @param {Transport} transport @param {Job} job */
export function submit(transport: Transport, job: Job): Promise<Agent>;
/** @param {Transport} transport @param {string} name @param {string} cron @param {Job & Timing} job @returns {Promise<Record<string, any>>} */
export function addSchedule(transport: Transport, name: string, cron: string, { zone, overlap, skipMissed, ...job }: Job & Timing): Promise<Record<string, any>>;
/** A job or a batch that has been submitted. */
export class Agent {
    /** @param {Transport} transport @param {string} id @param {string[]} [outOfReach] */
    constructor(transport: Transport, id: string, outOfReach?: string[]);
    id: string;
    /** The sites that did not answer when a batch at every site was submitted. It waits for them. */
    outOfReach: string[];
    /** @returns {Promise<Record<string, any>>} */
    status(): Promise<Record<string, any>>;
    /** Returns what the agent has written to its standard error so far. */
    log(): Promise<string>;
    cancel(): Promise<void>;
    /** @param {number} urgency */
    setUrgency(urgency: number): Promise<void>;
    /** Runs again what did not succeed, under the same id, and returns how many agents that is. @returns {Promise<number>} */
    retry(): Promise<number>;
    /**
     * Yields the result of each agent of a batch, in order, as they end. A failure throws nothing.
     * @param {{signal?: AbortSignal}} [options] @returns {AsyncGenerator<MemberResult, void, void>}
     */
    results({ signal }?: {
        signal?: AbortSignal;
    }): AsyncGenerator<MemberResult, void, void>;
    /**
     * Returns the result. If the agent did not succeed, it throws an error that has it as its field result.
     * @param {{signal?: AbortSignal}} [options] the agent goes on if the wait is aborted
     * @returns {Promise<Result>}
     */
    wait({ signal }?: {
        signal?: AbortSignal;
    }): Promise<Result>;
    #private;
}
/**
 * It has a service or a module. Times are in seconds.
 */
export type Job = {
    /**
     * a native command that a worker's operator has listed
     */
    service?: string | undefined;
    /**
     * a WebAssembly command
     */
    module?: Uint8Array<ArrayBufferLike> | undefined;
    args?: string[] | undefined;
    input?: Data | undefined;
    files?: Record<string, Data> | undefined;
    env?: Record<string, string> | undefined;
    name?: string | undefined;
    site?: string | undefined;
    labels?: string[] | undefined;
    dirs?: string[] | undefined;
    locks?: string[] | undefined;
    urgency?: number | undefined;
    cost?: number | undefined;
    timeout?: number | undefined;
    memory?: number | undefined;
    retries?: number | undefined;
    once?: boolean | undefined;
    /**
     * makes a batch, with an agent for each line
     */
    each?: Iterable<string | number> | undefined;
    /**
     * makes a batch, with an agent at each site
     */
    everySite?: boolean | undefined;
    /**
     * how many agents of a batch may run at a time
     */
    atOnce?: number | undefined;
    /**
     * the agents that must succeed first, or in a schedule other schedules
     */
    after?: string | Agent | readonly (string | Agent)[] | undefined;
    /**
     * takes no input from those
     */
    ignoreResults?: boolean | undefined;
};
export type Result = {
    id: string;
    /**
     * done, failed, timed_out, cancelled or lost
     */
    state: string;
    exitCode: number;
    attempts: number;
    output: Uint8Array;
    /**
     * what it left in /out. A batch has its agents' files in directories
     */
    files: Record<string, Uint8Array>;
    /**
     * for a batch, how many agents it has in all and in each state
     */
    tally?: Record<string, number> | undefined;
};
/**
 * The result of one agent of a batch: with its place from 1, the line or the site that it was made for, and why it did not succeed.
 */
export type MemberResult = Result & {
    number: number;
    line: string;
    error?: BatonError;
};
export type Timing = {
    /**
     * of the cron line, by default UTC
     */
    zone?: string | undefined;
    /**
     * starts a run even if the last has not ended
     */
    overlap?: boolean | undefined;
    /**
     * does not make up for a time that passed while the station was down
     */
    skipMissed?: boolean | undefined;
};
import type { Transport } from './transport.js';
import type { Data } from './data.js';
import type { BatonError } from '../error.js';
