/** @param {unknown} error @param {...string} codes */
export function hasCode(error: unknown, ...codes: string[]): boolean;
/** Whether the same request may fare better later. @param {unknown} error */
export function isPassing(error: unknown): boolean;
/** Returns a part that an answer must have. @template T @param {T | undefined} part @returns {T} */
export function required<T>(part: T | undefined): T;
/** A failure with one of the codes that the Go client has, such as "invalid" or "denied". */
export class BatonError extends Error {
    /** @param {string} code @param {string} message */
    constructor(code: string, message: string);
    code: string;
}
