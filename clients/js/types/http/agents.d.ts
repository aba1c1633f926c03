/** @param {Transport} transport @param {Job} job */
export function submit(transport: Transport, { module, input, files, ...more }: Job): Promise<Agent>;
/** A job that has been submitted. */
export class Agent {
    /** @param {Transport} transport @param {string} id */
    constructor(transport: Transport, id: string);
    id: string;
    /** @returns {Promise<Record<string, any>>} */
    status(): Promise<Record<string, any>>;
    /** Returns what the agent has written to its standard error so far. */
    log(): Promise<string>;
    cancel(): Promise<void>;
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
};
export type Result = {
    id: string;
    state: string;
    exitCode: number;
    attempts: number;
    output: Uint8Array;
    files: Record<string, Uint8Array>;
};
import type { Transport } from './transport.js';
import type { Data } from './data.js';
