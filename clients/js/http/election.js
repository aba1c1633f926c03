// Choosing one leader.

/** @import {Hold, Patience, Terms} from './locks.js' */
/** @import {Transport} from './transport.js' */
import {path} from './transport.js';

/** Its fence numbers the term. @typedef {{identity: string, value: string, fence: bigint}} Leader */

/** It is the lock of the same name, and needs the right to that. */
export class Election {
  #transport;
  #hold;

  /** @param {Transport} transport @param {string} name @param {(terms: Terms, patience: Patience) => Promise<Hold>} hold */
  constructor(transport, name, hold) {
    this.name = name;
    this.#transport = transport;
    this.#hold = hold;
  }

  /** Waits until this client leads, and returns its term. @param {string} [value] what observers see @param {{ttl?: number} & Patience} [options] */
  campaign(value, {ttl = 15, ...patience} = {}) {
    return this.#hold({names: [this.name], ttl, value: value || this.#transport.target.identity}, patience);
  }

  async leader() {
    return leaderFrom(await this.#transport.get(['elections', this.name]));
  }

  /** Yields the leader, and then each change, through any outage. @param {{signal?: AbortSignal}} [options] */
  async* observe({signal} = {}) {
    /** @type {string | undefined} */
    let known;
    for (;;) {
      const answer = await this.#transport.call({method: 'GET', path: path(['elections', this.name], {known, wait: 5}), signal}, Infinity);
      if (answer.fence !== known) yield leaderFrom(answer);
      known = answer.fence;
    }
  }
}

/** @param {any} answer @returns {Leader | undefined} */
const leaderFrom = ({identity, value = '', fence}) => fence === '0' ? undefined : {identity, value, fence: BigInt(fence)};
