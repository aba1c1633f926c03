// Reading a group in order.

/** @import {Transport} from './transport.js' */
import {either, fromBase64, listOf} from './data.js';
import {followEvents} from './events.js';
import {deadlineIn, sleep} from './time.js';
import {LAST_WORDS, path} from './transport.js';

/** This spaces out a reader's writes to the hubs, in seconds. */
const SAVE_PAUSE = 0.1;

/**
 * One place in a group's order.
 * @typedef {object} Entry
 * @property {number} seq
 * @property {number} last the same as seq, except in a gap
 * @property {string} kind message, joined, left or gap; in an inbox also invitation or refused. Pass over any other
 * @property {string} sender
 * @property {Uint8Array} data
 * @property {string | undefined} text the same, if it is UTF-8
 * @property {Date | undefined} time when it was ordered
 * @property {Date | undefined} sent when it was handed in, if it had to wait
 * @property {Date | undefined} expires
 * @property {string} topic
 * @property {boolean} retain
 * @property {boolean} initial it is a retained message from before the read's start
 * @property {Uint8Array} properties
 * @property {string} about
 * @property {string} aboutKind
 * @property {string} reason
 */

/**
 * @typedef {object} ReadOptions
 * @property {number} [start] the first entry. By default a group's read starts at the next, and an inbox's at the first
 * @property {boolean} [follow] whether to wait for more, as it does by default
 * @property {number} [count] stop after this many messages
 * @property {string} [cursor] resume where this identity's last read under that name stopped. An entry counts as read when the
 *   loop goes on to the next, so after a break it comes again. Then start only says where a new cursor starts
 * @property {string | readonly string[]} [topics] filters, with + for one level and # for all that follow
 * @property {boolean} [retained] first yield each topic's retained message
 * @property {AbortSignal} [signal]
 */

/** @param {string | undefined} text */
const dateOf = (text) => text === undefined ? undefined : new Date(text);

/** @param {any} fields @returns {Entry} */
function entryFrom({seq, last = seq, kind, sender = '', text, base64, topic = '', retain = false, initial = false, about = '', reason = '', ...more}) {
  return {
    seq, last, kind, sender, text, topic, retain, initial, about, reason,
    data: either(text, base64),
    time: dateOf(more.time),
    sent: dateOf(more.sent),
    expires: dateOf(more.expires),
    properties: fromBase64(more.properties),
    aboutKind: more.about_kind ?? '',
  };
}

/** @param {Transport} transport @param {string[]} where @param {ReadOptions} options @returns {AsyncGenerator<Entry, void>} */
export async function* read(transport, where, {start, follow = true, count = Infinity, cursor, topics = [], retained = false, signal}) {
  const mark = cursor === undefined ? undefined : await Cursor.open(transport, path([...where, 'cursors', cursor]), start, follow, signal);
  const route = path([...where, 'entries'], {from: mark?.next ?? start, follow, topic: listOf(topics), retained});
  const after = retained ? '' : mark?.after; // a read that resumes gets no retained messages
  const initial = new Set(); // a stream that breaks among its retained messages gives them all again
  try {
    for await (const {name, id, data} of count > 0 ? followEvents(transport, route, {after, patient: follow, signal}) : []) {
      if (name || data.initial && initial.has(data.topic)) continue;
      if (data.initial) initial.add(data.topic);
      yield entryFrom(data);
      if (id) mark?.advance(id);
      if (('text' in data || 'base64' in data) && --count <= 0) break;
    }
    await mark?.end();
  } finally {
    await mark?.end().catch(() => {}); // the loop's own reason to end says more
  }
}

/** Keeps a named cursor at the hubs close behind a read. */
class Cursor {
  #transport;
  #route;
  #generation;
  #saved;
  #stop = new AbortController();
  /** @type {unknown} */ #refusal;

  /** @param {Transport} transport @param {string} route @param {number | undefined} from @param {boolean} patient @param {AbortSignal} [signal] */
  static async open(transport, route, from, patient, signal) {
    return new Cursor(transport, route, await transport.call({method: 'POST', path: route, body: {from}, signal}, patient ? Infinity : undefined));
  }

  /** @param {Transport} transport @param {string} route @param {{after: string, next: number, generation: string}} opened */
  constructor(transport, route, {after, next, generation}) {
    this.after = this.#saved = after;
    this.next = next;
    this.#transport = transport;
    this.#route = route;
    this.#generation = generation;
    this.#follow().catch((error) => this.#refusal = error);
  }

  /** @param {string} after */
  advance(after) {
    if (this.#refusal) throw this.#refusal;
    this.after = after;
  }

  /** Saves the last place, once. */
  async end() {
    if (this.#stop.signal.aborted) return;
    this.#stop.abort();
    await this.#save(deadlineIn(LAST_WORDS));
  }

  /** @param {number} deadline @param {AbortSignal} [signal] */
  async #save(deadline, signal) {
    const {after} = this;
    if (after === this.#saved) return;
    await this.#transport.call({method: 'POST', path: this.#route, body: {after, generation: this.#generation}, timeout: 3, signal}, deadline);
    this.#saved = after;
  }

  async #follow() {
    const {signal} = this.#stop;
    for (;;) {
      await sleep(SAVE_PAUSE, signal);
      this.#transport.check(signal);
      await this.#save(Infinity, signal);
    }
  }
}
