// Bidding with a bearer key. The class Auction, in ../auction.js, signs each bid with a key of the browser's own instead.

/** @import {Transport} from './transport.js' */
import {randomHex} from './data.js';
import {Invalid} from './errors.js';
import {followEvents} from './events.js';
import {path} from './transport.js';

/**
 * The answer to a bid. Written as JSON, it is a line for the file that `baton auction verify --receipt` reads.
 * @typedef {object} Verdict
 * @property {number} [id]
 * @property {string} lot
 * @property {'leading' | 'outbid' | 'accepted' | 'refused'} outcome
 * @property {string} [reason] why it was refused, such as too_low or closed
 * @property {string} message
 * @property {string} amount
 * @property {string} [price]
 * @property {string} [receipt]
 */

export class Bidding {
  #transport;

  /** @param {Transport} transport @param {string} name the auction's */
  constructor(transport, name) {
    this.name = name;
    this.#transport = transport;
  }

  /** @returns {Promise<Record<string, any>>} */
  info() {
    return this.#transport.get(['auctions', this.name]);
  }

  /** Returns this identity's paddle, which it is given if it has none. @returns {Promise<number>} */
  async join() {
    return (await this.#transport.post(['auctions', this.name, 'join'])).paddle;
  }

  /** @returns {Promise<Record<string, any>[]>} */
  async lots() {
    return (await this.#transport.get(['auctions', this.name, 'lots'])).lots;
  }

  /** @param {string} lot @returns {Promise<Record<string, any>>} */
  lot(lot) {
    return this.#transport.get(['auctions', this.name, 'lots', lot]);
  }

  /** @returns {Promise<Record<string, any>[]>} */
  async results() {
    return (await this.#transport.get(['auctions', this.name, 'results'])).results;
  }

  /**
   * Bids, once, however often the request must be sent. A refusal is a verdict, and throws nothing.
   * In an English auction the amount is a maximum, unless it is exact. The same bid under the same key counts once.
   * @param {string} lot @param {string} amount such as "177.50" @param {{exact?: boolean, key?: string}} [options] @returns {Promise<Verdict>}
   */
  async bid(lot, amount, {exact = false, key = randomHex(16)} = {}) {
    if (typeof amount !== 'string') throw new Invalid('a number cannot hold every amount exactly; give a string such as "177.50"');
    if (!/^[ -~]+$/.test(key)) throw new Invalid("a bid's key must be one line of ASCII; a random UUID will do");
    return this.#transport.call({method: 'POST', path: path(['auctions', this.name, 'bids']), body: {lot, amount, exact}, headers: {'Idempotency-Key': key}});
  }

  /**
   * Yields what happens in the auction, each once, through any outage, until it closes.
   * @param {{start?: number, follow?: boolean, signal?: AbortSignal}} [options] @returns {AsyncGenerator<Record<string, any>, void>}
   */
  async* events({start, follow = true, signal} = {}) {
    const route = path(['auctions', this.name, 'events'], {from: start, follow});
    for await (const {name, data} of followEvents(this.#transport, route, {patient: follow, signal})) {
      if (!name) yield data;
    }
  }
}
