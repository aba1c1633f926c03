// The JavaScript client of Baton. docs/guides/auction-pages.md is its manual.

export {Auction, receiptFile} from './auction.js';
export {Client} from './client.js';
export {enrolWithLink, enrolWithToken, parseLink} from './enrol.js';
export {BatonError} from './error.js';
export {checkBrowser, savedCredentials} from './keys.js';
export {Money} from './money.js';
export {Sale} from './sale.js';
