// The client of the HTTP API.

/** @import {Job, Timing} from './agents.js' */
/** @import {Data} from './data.js' */
/** @import {Patience, Terms} from './locks.js' */
/** @import {Journal, SendOptions} from './outbox.js' */
/** @import {Network} from './transport.js' */
import {Agent, addSchedule, submit} from './agents.js';
import {Bidding} from './bidding.js';
import {listOf} from './data.js';
import {Election} from './election.js';
import {Closed, Invalid, InvalidURL, Unavailable, Untrusted, isOutage} from './errors.js';
import {fetchNetwork} from './fetch.js';
import {Group, Inbox} from './groups.js';
import {Hold, KeptHold, acquire, unlock} from './locks.js';
import {Outbox} from './outbox.js';
import {watch, within} from './time.js';
import {LAST_WORDS, Transport, path} from './transport.js';
import {Target} from './url.js';

/**
 * @typedef {object} ConnectOptions
 * @property {string | readonly string[]} [stations] HOST:PORT addresses to use in place of the connection string's
 * @property {string} [stateDir] in Node, where messages are kept until they are ordered, so that the next client sends what this one could not
 * @property {number} [timeout] for how many seconds a call goes on trying, by default 30. Waits for locks, sends and reads go on for ever
 * @property {boolean} [offline] succeed even if no station answers, and queue messages meanwhile
 */

/**
 * @typedef {object} LockOptions
 * @property {number} [ttl] for how many seconds the hold outlasts this client's silence, from 2 to 3600, by default 15
 * @property {number} [wait] throw Busy after this many seconds, or with 0 at once. By default it waits through any outage
 * @property {boolean} [shared] overlap other shared holds
 * @property {number} [limit] let up to this many hold the lock at once
 * @property {number} [priority] queue as if after this many seconds of waiting, up to 600
 * @property {AbortSignal} [signal] withdraws the request
 */

/** @typedef {{network: (target: Target) => Network, journal: (directory: string, identity: string) => Promise<Journal>}} Platform */

/** @type {Platform} */
const browser = {
  network: fetchNetwork,
  journal: () => Promise.reject(new Invalid('a page has no state directory; send with stored, so that the station keeps each message')),
};

/**
 * Connects to the first station that answers. After that, the client finds another by itself.
 * @param {string} url a connection string from `baton key create --url` @param {ConnectOptions} [options]
 */
export const connect = (url, options = {}) => connectOn(browser, url, options);

/** @param {Platform} platform @param {string | undefined} url @param {ConnectOptions} options */
export async function connectOn(platform, url, {stations = [], stateDir, timeout = 30, offline = false}) {
  if (typeof url !== 'string' || !url.trim()) {
    throw new InvalidURL('there is no connection string; give one from `baton key create --url`, or in Node set BATON_URL to it');
  }
  const target = new Target(url, stations);
  const transport = new Transport(target, platform.network(target), timeout);
  const journal = stateDir === undefined ? undefined : await platform.journal(stateDir, target.identity);
  try {
    const outbox = new Outbox(transport, journal);
    await greet(transport, offline);
    outbox.start();
    return new Connection(transport, outbox);
  } catch (error) {
    journal?.close();
    await transport.close(0);
    throw error;
  }
}

/** @param {Transport} transport @param {boolean} offline */
async function greet(transport, offline) {
  /** @type {Error[]} */
  const failures = [];
  for (const station of transport.stations.all) {
    try {
      await transport.greet(station, LAST_WORDS);
      return transport.stations.moveTo(station);
    } catch (error) {
      if (!isOutage(error)) throw error;
      failures.push(error);
    }
  }
  const untrusted = failures.find((error) => error instanceof Untrusted);
  if (untrusted || !offline) throw untrusted ?? new Unavailable(`no station answered: ${failures.map(({message}) => message).join('; ')}`);
}

/** A connection to a cluster. Make one with connect. */
export class Connection {
  #transport;
  #outbox;
  /** What ends each hold. @type {Set<(why: string) => void>} */ #abandons = new Set();
  /** @type {Map<AbortController, Promise<Hold>>} */ #waits = new Map();
  /** @type {Promise<void> | undefined} */ #closing;

  /** @param {Transport} transport @param {Outbox} outbox */
  constructor(transport, outbox) {
    /** The identity that the key speaks for. */
    this.name = transport.target.identity;
    this.#transport = transport;
    this.#outbox = outbox;
  }

  /** The address of the station that last answered. */
  get station() {
    return this.#transport.stations.latest;
  }

  /** Goes to another station, with all holds, waits and messages. If it does not answer, the client stays. @param {string} address */
  async moveTo(address) {
    const station = this.#transport.target.address(address);
    await this.#transport.greet(station, 3);
    this.#transport.stations.moveTo(station);
  }

  /** Waits for a lock, or for all of several. Locks are not re-entrant. @param {string | readonly string[]} name @param {LockOptions} [options] */
  lock(name, {ttl = 15, shared, limit, priority, ...patience} = {}) {
    return this.#hold({names: listOf(name), ttl, shared, limit, priority}, patience);
  }

  /** Waits for one of some locks: the first that is free, or else the first to become so. @param {readonly string[]} names @param {LockOptions} [options] */
  lockAny(names, {ttl = 15, shared, limit, priority, ...patience} = {}) {
    return this.#hold({any: listOf(names), ttl, shared, limit, priority}, patience);
  }

  /** @param {Terms} terms @param {Patience} patience */
  async #hold(terms, {wait, signal}) {
    if (this.#closing) throw new Closed('the client has been closed');
    const abort = new AbortController();
    const unwatch = watch([signal], (reason) => abort.abort(reason));
    const hold = acquire(this.#transport, terms, {wait, signal: abort.signal}).then((grant) => new Hold(this.#transport, grant, this.#abandons));
    this.#waits.set(abort, hold);
    return hold.finally(() => {
      unwatch();
      this.#waits.delete(abort);
    });
  }

  /**
   * Waits for a hold that never expires. Asking again as the same owner gives the same fence, or place in line.
   * With any, it is on one of the locks. After Unavailable, an abort or a crash, the owner may hold it: ask again, or unlock.
   * @param {string | readonly string[]} name @param {{owner: string, any?: boolean} & Omit<LockOptions, 'ttl'>} options
   */
  async lockKept(name, {owner, any, shared, limit, priority, ...patience}) {
    if (!owner) throw new Invalid("a kept hold needs an owner: a name, such as the robot's, by which to ask again or unlock");
    const terms = {[any ? 'any' : 'names']: listOf(name), owner, ttl: 15, shared, limit, priority};
    return new KeptHold(this.#transport, await acquire(this.#transport, terms, patience));
  }

  /** Ends an owner's kept holds on some locks, and its waits for them. @param {string | readonly string[]} name @param {{owner: string}} options */
  unlock(name, {owner}) {
    return unlock(this.#transport, owner, listOf(name));
  }

  /** Lists the locks that are in use, with their holders and waiters. @returns {Promise<Record<string, any>[]>} */
  async locks(prefix = '') {
    return (await this.#transport.call({method: 'GET', path: path(['locks'], {prefix}), about: prefix})).locks;
  }

  /** @param {string} name */
  election(name) {
    return new Election(this.#transport, name, (terms, patience) => this.#hold(terms, patience));
  }

  /** Returns the group of that name. It asks nothing of the cluster, so the group need not exist yet. @param {string} name */
  group(name) {
    return new Group(this.#outbox, name);
  }

  /** Lists the groups that this identity is in, is invited to, or could join. @returns {Promise<Record<string, any>[]>} */
  async groups() {
    return (await this.#transport.get(['groups'])).groups;
  }

  /** Returns an identity's inbox, by default this one's. */
  inbox(who = this.name) {
    return new Inbox(this.#outbox, who);
  }

  /** Sends a direct message, and returns its number in the inbox. @param {string} who @param {Data} data @param {SendOptions} [options] */
  async send(who, data, options) {
    return new Inbox(this.#outbox, who).publish(data, options);
  }

  /** Waits until every message has had an answer, even those that earlier clients left in the state directory. */
  async flush() {
    await this.#outbox.flush();
    if (this.#outbox.waiting) throw this.#outbox.ended;
  }

  /** @param {string} name */
  auction(name) {
    return new Bidding(this.#transport, name);
  }

  /** @returns {Promise<Record<string, any>[]>} */
  async auctions() {
    return (await this.#transport.get(['auctions'])).auctions;
  }

  /** Submits an agent, and returns once a station has it. @param {Job} job */
  submit(job) {
    return submit(this.#transport, job);
  }

  /** Submits an agent, and waits for its result. @param {Job} job @param {{signal?: AbortSignal}} [options] aborting cancels the agent */
  async run(job, {signal} = {}) {
    const agent = await this.submit(job);
    return agent.wait({signal}).finally(() => {
      if (signal?.aborted) this.#transport.tidy({method: 'POST', path: path(['agents', agent.id, 'cancel'])}, LAST_WORDS);
    });
  }

  /** @param {string} id */
  agent(id) {
    return new Agent(this.#transport, id);
  }

  /**
   * Lists this identity's agents: those that run, those that wait, and then those that have ended.
   * @param {{site?: string, state?: string, batch?: string, limit?: number}} [options] @returns {Promise<Record<string, any>[]>}
   */
  async agents({site, state, batch, limit} = {}) {
    return (await this.#transport.get(['agents'], {site, state, batch, limit})).agents;
  }

  /**
   * Has a station run an agent at each time of a cron line. It stops when this client's key expires or is revoked.
   * @param {string} name @param {string} cron @param {Job & Timing} job
   */
  addSchedule(name, cron, job) {
    return addSchedule(this.#transport, name, cron, job);
  }

  /** Lists this identity's schedules, each with its next time and its latest runs. @param {{site?: string}} [options] @returns {Promise<Record<string, any>[]>} */
  async schedules({site} = {}) {
    return (await this.#transport.get(['schedules'], {site})).schedules;
  }

  /** @param {string} name @param {{site?: string, owner?: string}} [options] */
  async removeSchedule(name, {site, owner} = {}) {
    await this.#transport.call({method: 'DELETE', path: path(['schedules', name], {site, owner})});
  }

  /**
   * Waits a few seconds for what has been sent, releases the holds, and disconnects.
   * Each message that still has no answer then fails with Closed.
   */
  close() {
    return this.#closing ??= this.#close();
  }

  async #close() {
    // Messages come first: one that was sent under a hold must be ordered before the next holder's.
    await within(this.#outbox.flush(), LAST_WORDS);
    try {
      await this.#outbox.close();
    } finally {
      for (const abort of this.#waits.keys()) abort.abort(new Closed('the client has been closed'));
      await Promise.allSettled(this.#waits.values()); // each withdraws its request as it ends
      for (const abandon of [...this.#abandons]) abandon('its client was closed');
      await this.#transport.close(LAST_WORDS / 2);
    }
  }
}
