/** @typedef {{name: string, id: string, data: any}} ServerEvent */
/**
 * Yields a stream's events up to its end. After a break it resumes behind the last that had an id, and first yields one named resumed.
 * Unless it is patient, it gives up once it has had no event for the client's timeout.
 * @param {Transport} transport @param {string} path
 * @param {{after?: string, patient?: boolean, signal?: AbortSignal}} options
 * @returns {AsyncGenerator<ServerEvent, void>}
 */
export function followEvents(transport: Transport, path: string, { after, patient, signal }: {
    after?: string;
    patient?: boolean;
    signal?: AbortSignal;
}): AsyncGenerator<ServerEvent, void>;
export type ServerEvent = {
    name: string;
    id: string;
    data: any;
};
import type { Transport } from './transport.js';
