/** A failure with one of the codes that the Go client has, such as "invalid" or "denied". */
export class BatonError extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.name = 'BatonError';
    this.code = code;
  }
}

/** @param {unknown} error @param {...string} codes */
export function hasCode(error, ...codes) {
  return error instanceof BatonError && codes.includes(error.code);
}

/** Whether the same request may fare better later. @param {unknown} error */
export function isPassing(error) {
  return hasCode(error, 'unavailable', 'full');
}

/** Returns a part that an answer must have. @template T @param {T | undefined} part @returns {T} */
export function required(part) {
  if (part === undefined) throw new BatonError('protocol', 'the station sent an incomplete answer; reload the page');
  return part;
}
