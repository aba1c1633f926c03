/** Returns a time that never goes back, and may run ahead: a step of the wall clock beyond the other is taken for a sleep. */
export function now(): number;
/** Calls back after a time, and returns what cancels that. @param {number} seconds @param {() => void} callback */
export function later(seconds: number, callback: () => void): () => void;
/** Waits for a time, or until a signal aborts. @param {number} seconds @param {...(AbortSignal | undefined)} signals @returns {Promise<void>} */
export function sleep(seconds: number, ...signals: (AbortSignal | undefined)[]): Promise<void>;
/**
 * Calls back when any of some signals aborts, and returns what stops watching.
 * AbortSignal.any would keep something for each request for as long as the client lives.
 * @param {(AbortSignal | undefined)[]} signals @param {(reason: unknown) => void} callback
 */
export function watch(signals: (AbortSignal | undefined)[], callback: (reason: unknown) => void): () => void;
/** Waits for a promise, but no longer than some seconds. @param {Promise<unknown>} promise @param {number} seconds */
export function within(promise: Promise<unknown>, seconds: number): Promise<void>;
export function awake(): number;
export function deadlineIn(seconds: number | undefined): number;
