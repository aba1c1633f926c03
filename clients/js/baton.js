// The JavaScript client of Baton. README.md, beside this file, says how to use it.

export {Agent} from './http/agents.js';
export {Bidding} from './http/bidding.js';
export {Connection, connect} from './http/connection.js';
export {Election} from './http/election.js';
export {
  Busy, Closed, Conflict, Damaged, Denied, Exists, Expired, Full, Invalid, InvalidURL, Lost, NotFound, TooLarge, Unauthenticated, Unavailable, Untrusted,
} from './http/errors.js';
export {Group, Inbox} from './http/groups.js';
export {Hold, KeptHold} from './http/locks.js';

/** @typedef {import('./http/read.js').Entry} Entry */

// These log in with a key that the browser makes, and sign each bid with it. docs/guides/auction-pages.md is their manual.
export {Auction, receiptFile} from './auction.js';
export {Client} from './client.js';
export {enrolWithLink, enrolWithToken, parseLink} from './enrol.js';
export {BatonError} from './error.js';
export {checkBrowser, savedCredentials} from './keys.js';
export {Money} from './money.js';
export {Sale} from './sale.js';
