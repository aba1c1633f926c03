/** Returns the error that a station has described. @param {{code: string, message: string}} cause @returns {BatonError} */
export function errorFrom({ code, message }: {
    code: string;
    message: string;
}): BatonError;
declare const Invalid_base: new (message: string) => BatonError & {
    code: "invalid";
};
/** Bad input. */
export class Invalid extends Invalid_base {
}
/** The connection string is missing, cut short or mistyped. */
export class InvalidURL extends Invalid {
}
declare const TooLarge_base: new (message: string) => BatonError & {
    code: "too_large";
};
/** Input past a stated limit. */
export class TooLarge extends TooLarge_base {
}
declare const NotFound_base: new (message: string) => BatonError & {
    code: "not_found";
};
/** The named thing does not exist. */
export class NotFound extends NotFound_base {
}
declare const Exists_base: new (message: string) => BatonError & {
    code: "exists";
};
/** The name is taken. */
export class Exists extends Exists_base {
}
declare const Conflict_base: new (message: string) => BatonError & {
    code: "conflict";
};
/** The request is at odds with the current state. */
export class Conflict extends Conflict_base {
}
declare const Busy_base: new (message: string) => BatonError & {
    code: "busy";
};
/** A lock was not granted in time, or a state directory is in use. */
export class Busy extends Busy_base {
}
declare const Full_base: new (message: string) => BatonError & {
    code: "full";
};
/** A bounded queue, or a disk, has no room. */
export class Full extends Full_base {
}
declare const Unavailable_base: new (message: string) => BatonError & {
    code: "unavailable";
};
/** No station, or no majority of hubs, answered in time. The request may still take effect. */
export class Unavailable extends Unavailable_base {
}
declare const Lost_base: new (message: string) => BatonError & {
    code: "lost";
};
/** A hold ended without being released, so work under it may have overlapped another's. */
export class Lost extends Lost_base {
}
declare const Expired_base: new (message: string) => BatonError & {
    code: "expired";
};
/** A message was not ordered before its expiry. */
export class Expired extends Expired_base {
}
declare const Unauthenticated_base: new (message: string) => BatonError & {
    code: "unauthenticated";
};
/** The cluster does not accept the key. */
export class Unauthenticated extends Unauthenticated_base {
}
declare const Denied_base: new (message: string) => BatonError & {
    code: "denied";
};
/** The key lacks a right, or its identity is not a member. */
export class Denied extends Denied_base {
}
declare const Untrusted_base: new (message: string) => BatonError & {
    code: "wrong_cluster";
};
/** A server's certificate is not from the authority that the client trusts. The key was not sent to it. */
export class Untrusted extends Untrusted_base {
}
declare const Damaged_base: new (message: string) => BatonError & {
    code: "damaged";
};
/** A state directory cannot be read. */
export class Damaged extends Damaged_base {
}
declare const Closed_base: new (message: string) => BatonError & {
    code: "closed";
};
/** The client has been closed. */
export class Closed extends Closed_base {
}
export function isOutage(error: unknown): error is Unavailable | Untrusted;
import { BatonError } from '../error.js';
export {};
