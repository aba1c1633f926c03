// Groups and inboxes.

/** @import {Data} from './data.js' */
/** @import {Outbox, SendOptions} from './outbox.js' */
/** @import {ReadOptions} from './read.js' */
/** @import {Request} from './transport.js' */
import {Exists, Invalid, NotFound} from './errors.js';
import {followEvents} from './events.js';
import {read} from './read.js';
import {path} from './transport.js';

/** Its status is owner, member or invited; or, from presence, left. @typedef {{name: string, status: string, connected: boolean, stations: string[], joined: number}} Member */
/** A bound of 0 is none. The age is in seconds, and the size in bytes. @typedef {{maxAge?: number, maxCount?: number, maxSize?: number}} Retention */

/** @param {any} fields @returns {Member} */
const memberFrom = ({name, status, stations = [], joined = 0}) => ({name, status, connected: stations.length > 0, stations, joined});

/** @param {Retention} retention */
const bounds = ({maxAge, maxCount, maxSize}) => ({max_age: maxAge, max_count: maxCount, max_size: maxSize});

/** A durable log of messages for one identity. Anyone with the right sends to it, and only that identity reads it. */
export class Inbox {
  #outbox;
  #where;
  #route;

  /** @param {Outbox} outbox @param {string} name */
  constructor(outbox, name, kind = 'inboxes') {
    this.name = name;
    this.#outbox = outbox;
    this.#where = [kind, name];
    this.#route = path(this.#where);
  }

  /**
   * Appends a message, and returns its sequence number. It waits out outages.
   * One client's messages to a group are appended in the order of the calls, each once, so there is no need to await each.
   * @param {Data} data @param {SendOptions} [options]
   */
  publish(data, options = {}) {
    return this.#outbox.add(this.#route, data, options);
  }

  /** Yields the entries in order, each once, through any outage or move. @param {ReadOptions} [options] */
  entries(options = {}) {
    const start = options.start ?? (this.#where[0] === 'inboxes' ? 1 : undefined);
    return read(this.#outbox.transport, this.#where, {...options, start});
  }

  /** Drops a named cursor, if there is one. @param {string} name */
  async resetCursor(name) {
    await this.#outbox.transport.call({method: 'DELETE', path: path([...this.#where, 'cursors', name])});
  }
}

/** A closed, durable log. Its members all see the same entries, numbered 1, 2, 3 and so on. */
export class Group extends Inbox {
  #transport;

  /** @param {Outbox} outbox @param {string} name */
  constructor(outbox, name) {
    super(outbox, name, 'groups');
    this.#transport = outbox.transport;
  }

  /**
   * Makes the group, with this identity as its owner and first member.
   * Anyone may join one that is open. With history, members read the entries from before they joined.
   * @param {{open?: boolean, history?: boolean, existOk?: boolean} & Retention} [terms]
   */
  async create({open, history, existOk, ...retention} = {}) {
    /** @type {Request} */
    const request = {method: 'POST', path: path(['groups']), body: {name: this.name, open, history, ...bounds(retention)}, about: this.name};
    try {
      await this.#transport.call(request);
    } catch (error) {
      if (!(error instanceof Exists)) throw error;
      // An earlier copy of the request may have made it.
      if (!existOk && (request.copies === 1 || (await this.info()).owner !== this.#transport.target.identity)) throw error;
    }
  }

  async delete() {
    /** @type {Request} */
    const request = {method: 'DELETE', path: path(['groups', this.name])};
    await this.#transport.call(request).catch((error) => {
      if (!(error instanceof NotFound) || request.copies === 1) throw error;
    });
  }

  /** @returns {Promise<Record<string, any>>} */
  info() {
    return this.#transport.get(['groups', this.name]);
  }

  /** @param {...string} who */
  invite(...who) {
    return this.#post('invite', {who});
  }

  join() {
    return this.#post('join');
  }

  leave() {
    return this.#post('leave');
  }

  /** @param {string} who */
  async remove(who) {
    await this.#transport.call({method: 'DELETE', path: path(['groups', this.name, 'members', who])});
  }

  /** @returns {Promise<Member[]>} */
  async members() {
    return (await this.#transport.get(['groups', this.name, 'members'])).members.map(memberFrom);
  }

  /**
   * Yields each member, and then each again when it connects, moves, disconnects or goes, through any outage.
   * @param {{signal?: AbortSignal}} [options]
   */
  async* presence({signal} = {}) {
    /** @type {Map<string, string>} */
    const known = new Map();
    for await (const event of followEvents(this.#transport, path(['groups', this.name, 'presence']), {signal})) {
      const changes = event.name ? await this.#gone([...known.keys()], signal) : [memberFrom(event.data)];
      for (const member of changes) {
        const state = JSON.stringify(member);
        if (known.get(member.name) !== state) yield member;
        known.set(member.name, state);
      }
    }
  }

  /** A new stream says nothing of those who left during the break. @param {string[]} known @param {AbortSignal} [signal] */
  async #gone(known, signal) {
    /** @type {{members: Member[]}} */
    const {members} = await this.#transport.call({method: 'GET', path: path(['groups', this.name, 'members']), signal}, Infinity);
    const listed = new Set(members.map(({name}) => name));
    return known.filter((name) => !listed.has(name)).map((name) => memberFrom({name, status: 'left'}));
  }

  /** Returns a topic's retained message. Give its seq as expect, to replace it only if nobody else has. @param {string} topic */
  async latest(topic) {
    if (/[+#]/.test(topic)) throw new Invalid(`"${topic}" is a filter; name one topic, or read with retained`);
    for await (const entry of this.entries({topics: topic, retained: true, follow: false})) return entry;
    return undefined;
  }

  /** Changes what the group keeps. A bound that is left out stays as it is. @param {Retention} retention */
  setRetention(retention) {
    return this.#post('retention', bounds(retention));
  }

  /** @param {number} before */
  trim(before) {
    return this.#post('trim', {before});
  }

  /** @param {string} action @param {object} [body] */
  async #post(action, body) {
    await this.#transport.post(['groups', this.name, action], body);
  }
}
