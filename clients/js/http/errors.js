// One class for each of the cluster's stable codes. Each is a BatonError, whose code is the same in every client.

import {BatonError} from '../error.js';

/** A message can quote a key that was given in the wrong place, such as for a name. */
const SECRET = /(baton(?:key)?1_)[\w-]{16,}/g;

/** @type {Map<string, new (message: string) => BatonError>} */
const byCode = new Map();

/** @template {string} Code @param {Code} code @returns {new (message: string) => BatonError & {code: Code}} */
function coded(code) {
  return class extends BatonError {
    code = code;

    /** @param {string} message */
    constructor(message) {
      super(code, message.replace(SECRET, '$1HIDDEN'));
    }
  };
}

/** Bad input. */
export class Invalid extends coded('invalid') {}
/** The connection string is missing, cut short or mistyped. */
export class InvalidURL extends Invalid {}
/** Input past a stated limit. */
export class TooLarge extends coded('too_large') {}
/** The named thing does not exist. */
export class NotFound extends coded('not_found') {}
/** The name is taken. */
export class Exists extends coded('exists') {}
/** The request is at odds with the current state. */
export class Conflict extends coded('conflict') {}
/** A lock was not granted in time, or a state directory is in use. */
export class Busy extends coded('busy') {}
/** A bounded queue, or a disk, has no room. */
export class Full extends coded('full') {}
/** No station, or no majority of hubs, answered in time. The request may still take effect. */
export class Unavailable extends coded('unavailable') {}
/** A hold ended without being released, so work under it may have overlapped another's. */
export class Lost extends coded('lost') {}
/** A message was not ordered before its expiry. */
export class Expired extends coded('expired') {}
/** The cluster does not accept the key. */
export class Unauthenticated extends coded('unauthenticated') {}
/** The key lacks a right, or its identity is not a member. */
export class Denied extends coded('denied') {}
/** A server's certificate is not from the authority that the client trusts. The key was not sent to it. */
export class Untrusted extends coded('wrong_cluster') {}
/** A state directory cannot be read. */
export class Damaged extends coded('damaged') {}
/** The client has been closed. */
export class Closed extends coded('closed') {}

for (const kind of [Invalid, TooLarge, NotFound, Exists, Conflict, Busy, Full, Unavailable, Lost, Expired, Unauthenticated, Denied, Damaged, Closed]) {
  byCode.set(new kind('').code, kind);
}

/** Returns the error that a station has described. @param {{code: string, message: string}} cause @returns {BatonError} */
export function errorFrom({code, message}) {
  return new (byCode.get(code) ?? coded(code))(message);
}

/** Whether another try, or another station, may fare better. @param {unknown} error */
export const isOutage = (error) => error instanceof Unavailable || error instanceof Untrusted;
