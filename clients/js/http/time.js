// Time, in seconds.

/** How far apart two clocks that were read together may seem to have moved. */
const JITTER = 0.05;
/** A timer that is set for longer than this fires at once. */
const LONGEST_TIMER = 2 ** 31 - 1;

/** Returns a time that stands still while the machine sleeps. */
export const awake = () => performance.now() / 1000;

let slept = 0;
let lead = Date.now() / 1000 - awake();

/** Returns a time that never goes back, and may run ahead: a step of the wall clock beyond the other is taken for a sleep. */
export function now() {
  for (;;) {
    const before = awake();
    const wall = Date.now() / 1000;
    const after = awake();
    if (after - before >= JITTER / 2) continue; // the process was paused between the readings
    if (wall - after - lead > JITTER) slept += wall - after - lead;
    lead = wall - after;
    return after + slept;
  }
}

/** Returns the time, by awake, that is some seconds away, or never. @param {number | undefined} seconds */
export const deadlineIn = (seconds) => awake() + (seconds ?? Infinity);

/** Calls back after a time, and returns what cancels that. @param {number} seconds @param {() => void} callback */
export function later(seconds, callback) {
  const timer = setTimeout(callback, Math.min(Math.max(seconds * 1000, 0), LONGEST_TIMER));
  return () => clearTimeout(timer);
}

/** Waits for a time, or until a signal aborts. @param {number} seconds @param {...(AbortSignal | undefined)} signals @returns {Promise<void>} */
export function sleep(seconds, ...signals) {
  return new Promise((resolve) => {
    const end = () => {
      cancel();
      unwatch();
      resolve();
    };
    const cancel = later(seconds, end);
    const unwatch = watch(signals, () => queueMicrotask(end));
  });
}

/**
 * Calls back when any of some signals aborts, and returns what stops watching.
 * AbortSignal.any would keep something for each request for as long as the client lives.
 * @param {(AbortSignal | undefined)[]} signals @param {(reason: unknown) => void} callback
 */
export function watch(signals, callback) {
  const notice = () => callback(signals.find((signal) => signal?.aborted)?.reason);
  for (const signal of signals) signal?.addEventListener('abort', notice);
  if (signals.some((signal) => signal?.aborted)) notice();
  return () => signals.forEach((signal) => signal?.removeEventListener('abort', notice));
}

/** Waits for a promise, but no longer than some seconds. @param {Promise<unknown>} promise @param {number} seconds */
export async function within(promise, seconds) {
  const done = new AbortController();
  await Promise.race([promise, sleep(seconds, done.signal)]).finally(() => done.abort());
}
