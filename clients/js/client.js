/** @import {Draft} from './codec.js' */
/** @import {Credentials} from './keys.js' */
/** @import {Frame} from './schema.js' */
import {Auction} from './auction.js';
import {BatonError, hasCode, isPassing} from './error.js';
import {sign} from './keys.js';
import {Link} from './link.js';

/** Waits for the first of some events, or for a time. @param {[EventTarget, string][]} events @param {number} [milliseconds] */
async function first(events, milliseconds) {
  const done = new AbortController();
  await new Promise((resolve) => {
    if (milliseconds !== undefined) done.signal.addEventListener('abort', clearTimeout.bind(null, setTimeout(resolve, milliseconds)));
    for (const [target, type] of events) target.addEventListener(type, resolve, {signal: done.signal});
  });
  done.abort();
}

/** Keeps a link to a station, making another whenever it breaks. It fires "status" when online or error changes. */
export class Client extends EventTarget {
  online = false;
  /** Why the client has stopped for good: it was closed, or the cluster refuses its key. @type {unknown} */
  error;
  /** @type {Link | undefined} */ #link;
  /** Why the station is turning away each piece of work that is being tried again. @type {Map<unknown, unknown>} */
  #holdups = new Map();

  /** @param {Credentials} credentials @param {{station?: string | URL}} [options] */
  constructor(credentials, {station} = {}) {
    super();
    this.credentials = credentials;
    void this.#keepLinked(station);
  }

  /** @param {string} name */
  auction(name = this.credentials.auction) {
    return new Auction(this, name);
  }

  /** Why a call is still waiting although the link works, such as a full disk or hubs that are out of reach. */
  get holdup() {
    return [...this.#holdups.values()].at(0);
  }

  close() {
    this.#stop(new BatonError('closed', 'the client has been closed'));
  }

  /** Waits for a link that works. */
  async link() {
    for (;;) {
      if (this.error) throw this.error;
      if (this.online && this.#link && !this.#link.ended.aborted) return this.#link;
      await first([[this, 'status']]);
    }
  }

  /**
   * Runs work on a link, and again, on that link or the next, until it has a definite end.
   * @template T @param {(link: Link) => Promise<T>} work must be safe to repeat
   * @param {(error: unknown) => boolean} [passes] whether an error is worth another try
   */
  async retry(work, passes = isPassing) {
    for (let failures = 0; ; failures++) {
      const link = await this.link();
      try {
        return await work(link);
      } catch (error) {
        if (!passes(error)) throw error;
      }
      if (!link.ended.aborted) await this.#rest(failures);
    }
  }

  /**
   * @param {Draft<Frame>} frame must be safe to repeat
   * @param {{storing?: boolean}} [options] for a call that stores much, "full" is final: it is then the disk, which may stay full
   */
  async call(frame, {storing = false} = {}) {
    /** @param {unknown} error */
    const passes = (error) => {
      this.#holdups.set(frame, error);
      return storing ? hasCode(error, 'unavailable') : isPassing(error);
    };
    try {
      return await this.retry((link) => link.call(frame), passes);
    } finally {
      this.#holdups.delete(frame);
    }
  }

  /** Waits for a random time, so that a hall of phones does not come back at once. @param {number} failures */
  #rest(failures) {
    const longest = Math.min(200 * 2 ** failures, 3000);
    return first([[this, 'status'], [globalThis, 'online']], longest * (1 + Math.random()) / 2);
  }

  /** @param {unknown} error */
  #stop(error) {
    this.error ??= error;
    this.#link?.close(this.error);
    this.#setOnline(false);
  }

  /** @param {boolean} online */
  #setOnline(online) {
    this.online = online;
    this.dispatchEvent(new Event('status'));
  }

  /** @param {string | URL | undefined} station */
  async #keepLinked(station) {
    const {name, pin, key} = this.credentials;
    for (let failures = 0; !this.error; failures++) {
      try {
        const link = this.#link = new Link(station);
        // The browser knows of a lost network long before the silence shows it.
        addEventListener('offline', () => link.close(), {signal: link.ended});
        await link.greet(async (challenge) => ({
          identity: {login: {name, signature: await sign(key, 'baton login', pin, name, challenge.station, challenge.nonce)}},
        }));
        link.ended.throwIfAborted();
        failures = 0;
        this.#setOnline(true);
        await first([[link.ended, 'abort']]);
        link.ended.throwIfAborted();
      } catch (error) {
        if (!isPassing(error)) return this.#stop(error);
      }
      if (this.online) this.#setOnline(false);
      await this.#rest(failures);
    }
  }
}
