// Taking locks, and knowing for how long a hold can be trusted.

/** @import {Request, Transport} from './transport.js' */
import {BatonError, hasCode} from '../error.js';
import {randomHex} from './data.js';
import {Closed, Invalid, Lost, Unavailable, isOutage} from './errors.js';
import {awake, deadlineIn, later, now} from './time.js';
import {LAST_WORDS, path} from './transport.js';

/** No timer can be trusted to fire on time after a sleep, so the clock is read at least this often. */
const LOOK_EVERY = 0.1;

/** @typedef {{names?: string[], any?: string[], ttl: number, shared?: boolean, limit?: number, priority?: number, owner?: string, value?: string}} Terms */
/** @typedef {{wait?: number, signal?: AbortSignal}} Patience */
/** A station's answer, and when the request that it answers was sent. @typedef {{answer: any, sent: number}} Grant */

/** Returns how long a station may leave a holder unanswered. It grows, so that a slow link is used in the end. @param {number} ttl @param {number} rounds */
const timeoutFor = (ttl, rounds) => Math.min(Math.max(ttl / 5, 0.5), 3) * 2 ** Math.min(rounds, 2);

/**
 * Waits for some locks. The wait is a series of polls under one Idempotency-Key, so it keeps its place at any station.
 * @param {Transport} transport @param {Terms} terms @param {Patience} patience
 */
export async function acquire(transport, terms, {wait, signal}) {
  if (![terms.ttl, wait ?? 0].every((seconds) => Number.isFinite(seconds) && seconds >= 0)) {
    throw new Invalid('ttl and wait must be numbers of seconds, and not negative; for no limit, leave wait out');
  }
  const [about] = terms.names ?? terms.any ?? []; // all the locks of a request are in one log
  /** @type {Request} */
  const request = {method: 'POST', path: path(['holds']), headers: {'Idempotency-Key': randomHex(16)}, about, signal};
  try {
    return await poll(transport, request, terms, wait);
  } catch (error) {
    const refused = error instanceof BatonError && !isOutage(error) && !(error instanceof Closed) && !signal?.aborted;
    if (request.copies && !refused && !terms.owner) {
      const timeout = timeoutFor(terms.ttl, 2);
      transport.tidy({method: 'POST', path: path(['holds', 'withdraw']), body: terms, headers: request.headers, timeout, about}, terms.ttl);
    }
    throw error;
  }
}

/** @param {Transport} transport @param {Request} request @param {Terms} terms @param {number | undefined} wait @returns {Promise<Grant>} */
async function poll(transport, request, terms, wait) {
  const began = awake();
  const deadline = deadlineIn(wait === 0 ? transport.patience : wait);
  for (let failures = 0; ;) {
    const seconds = Math.min(Math.max(terms.ttl / 3, 1), 5) * 2 ** Math.min(transport.rounds(failures), 2);
    request.body = {...terms, wait: wait && Math.max(deadline - awake(), 0.001), poll: seconds, waited: awake() - began};
    request.timeout = seconds + 2 + (terms.owner ? LAST_WORDS : 0);
    const sent = now();
    let answer;
    try {
      answer = await transport.send(request);
    } catch (error) {
      if (isOutage(error) && await transport.rest(++failures, deadline, request.signal)) continue;
      throw error;
    }
    if (answer.waiting) failures = 0;
    else if (terms.owner || sent + answer.valid_for - now() >= terms.ttl / 3) return {answer, sent};
    else if (awake() > deadline + transport.patience) throw new Unavailable('each grant came too late to be of use; give a longer ttl');
    // Otherwise too little of it is left. Asking again renews it, or queues again if it has lapsed.
  }
}

/** A turn on a lock, or on a set of them. It renews itself, at any station, until it is released or lost. */
export class Hold {
  #transport;
  #id;
  #ttl;
  #loss = new AbortController();
  #released = false;
  #trustedUntil = 0;
  #renewAt = 0;
  #stopWatching = () => {};
  #forget;

  /** @param {Transport} transport @param {Grant} grant @param {Set<(why: string) => void>} abandons has what ends this hold, while it lasts */
  constructor(transport, grant, abandons) {
    /** Higher than that of every earlier hold of the lock. Give it to whatever the lock guards. */
    this.fence = BigInt(grant.answer.fence);
    /** @type {string[]} */
    this.names = grant.answer.names;
    /** The lock, or the first of a set. After lockAny, it is the one that was granted. */
    this.name = this.names[0];
    this.#transport = transport;
    this.#id = String(grant.answer.id);
    this.#ttl = Number(grant.answer.ttl);
    /** @param {string} why */
    const abandon = (why) => {
      this.#lose(why);
      this.release().catch(() => {}); // its holder is told by lost
    };
    abandons.add(abandon);
    this.#forget = () => abandons.delete(abandon);
    this.#trust(grant);
    this.#watch();
  }

  /** Aborts, with a Lost error, once the hold can no longer be trusted. Reading it reads the clock, so it is right even after a sleep. */
  get lost() {
    this.remaining();
    return this.#loss.signal;
  }

  /** Returns for how many seconds nobody else can get the lock, unless an admin forces it. It is 0 once the hold ends. */
  remaining() {
    if (this.#released || this.#loss.signal.aborted) return 0;
    // Trust that has run out ends the hold for good, before any answer could renew it.
    const left = this.#trustedUntil - now();
    if (left <= 0) this.#lose('no station renewed it in time');
    return Math.max(left, 0);
  }

  /**
   * Ends the hold. It is harmless to repeat, and throws Lost if the hold had been lost.
   * If no station confirms it within a few seconds, it returns, and the client goes on trying.
   */
  async release() {
    const trusted = this.remaining() > 0;
    if (!this.#released) {
      this.#released = true;
      this.#stopWatching();
      this.#forget();
      const request = {method: 'DELETE', path: path(['holds', this.#id]), timeout: timeoutFor(this.#ttl, 1), about: this.name};
      if (trusted) await this.#confirm(request);
      else this.#transport.tidy(request, this.#ttl);
    }
    this.#loss.signal.throwIfAborted();
  }

  /** Does some work, and then releases the hold. @template T @param {(hold: Hold) => T | Promise<T>} work @returns {Promise<T>} */
  async during(work) {
    let result;
    try {
      result = await work(this);
    } catch (error) {
      await this.release().catch(() => {}); // the work's own error says more
      throw error;
    }
    await this.release();
    return result;
  }

  /** @param {Request} request */
  async #confirm(request) {
    try {
      const {released} = await this.#transport.call(request, deadlineIn(Math.min(this.#ttl, LAST_WORDS)));
      // If there was an earlier copy, that may have released it.
      if (!released && request.copies === 1) this.#lose('it had been forced before it was released');
    } catch { // the hold lasted as long as the work did, and lapses by itself
      this.#transport.tidy(request, this.#ttl);
    }
  }

  /** @param {Grant} grant */
  #trust({answer, sent}) {
    this.#trustedUntil = sent + answer.valid_for;
    this.#renewAt = sent + Math.min(this.#ttl / 4, 5);
  }

  /** @param {string} why */
  #lose(why) {
    this.#loss.abort(new Lost(`the hold on ${this.names.join(',')} was lost: ${why}`));
  }

  #watch() {
    const left = this.remaining();
    if (!left) return;
    if (now() >= this.#renewAt) {
      this.#renewAt = Infinity;
      void this.#renew();
    }
    this.#stopWatching = later(Math.min(left, LOOK_EVERY), () => this.#watch());
  }

  async #renew() {
    const transport = this.#transport;
    for (let failures = 0; this.remaining(); await transport.rest(++failures, Infinity)) {
      const sent = now();
      try {
        const timeout = timeoutFor(this.#ttl, transport.rounds(failures));
        const answer = await transport.send({method: 'POST', path: path(['holds', this.#id, 'renew']), timeout, about: this.name});
        if (this.remaining()) this.#trust({answer, sent});
        return;
      } catch (error) {
        const final = hasCode(error, 'lost', 'unauthenticated', 'denied', 'closed');
        if (final && this.remaining()) this.#lose(/** @type {Error} */ (error).message);
      }
    }
  }
}

/** A hold that never expires. It belongs to its owner, and outlives this process. */
export class KeptHold {
  #transport;

  /** @param {Transport} transport @param {Grant} grant */
  constructor(transport, {answer}) {
    this.fence = BigInt(answer.fence);
    /** @type {string[]} */
    this.names = answer.names;
    this.name = this.names[0];
    this.owner = String(answer.owner);
    this.#transport = transport;
  }

  /** Unlocks it. After Unavailable it may still be held, so call this again. */
  release() {
    return unlock(this.#transport, this.owner, this.names);
  }
}

/** @param {Transport} transport @param {string} owner @param {string[]} names */
export async function unlock(transport, owner, names) {
  /** @param {object} more */
  const send = (more) => transport.send({method: 'POST', path: path(['unlock']), body: {owner, names, ...more}, timeout: LAST_WORDS, about: names[0]});
  // It is dated first, so that a copy which arrives late cannot end a hold that the owner has taken since.
  await transport.retry(async () => send(await send({prepare: true})), deadlineIn(transport.patience));
}
