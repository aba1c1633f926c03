// Getting each message ordered once, in the order in which it was handed in.

/** @import {Data} from './data.js' */
/** @import {Transport} from './transport.js' */
import {BatonError} from '../error.js';
import {randomHex, toBase64, toBytes} from './data.js';
import {Closed, Conflict, Full, TooLarge, Unauthenticated, errorFrom, isOutage} from './errors.js';
import {now, sleep} from './time.js';
import {encode} from './transport.js';

const MAX_MESSAGE = 1 << 20;
/** For each log, an outbox has up to this many messages that are not yet ordered, or this much of their encoded form. */
const MAX_MESSAGES = 65_000;
const MAX_BYTES = 64 << 20;
/** A batch of several messages keeps to these, and so to a station's limit on topics and properties too. */
const BATCH_MESSAGES = 1024;
const BATCH_BYTES = 512 << 10;
const BATCH_OPTIONS = 32 << 10;
/** Stored messages, for which nobody is waiting, are sent for their numbers after a quiet of this many seconds. */
const QUIET = 0.5;
/** The hubs forget a stream that has been idle for 30 days, so one is not used again after this long. */
const STREAM_IDLE = 86_400;
const DATA_FIELD = '"base64":"';

/**
 * @typedef {object} SendOptions
 * @property {string} [topic] by which readers can choose it
 * @property {boolean} [retain] have the group keep it as that topic's latest
 * @property {number} [expires] for how many seconds it is worth delivering
 * @property {Uint8Array} [properties]
 * @property {boolean} [stored] answer with 0 once the station has it on disk, even while the hubs are out of reach
 * @property {number} [expect] append only if this is the newest entry, or with retain the topic's retained one
 * @property {string} [key] make it happen once, whichever client of this identity sends it within 24 hours
 */

/** What an earlier client left for one group. @typedef {{stream: string, confirmed: number, messages: any[]}} Queue */

/**
 * A file that keeps messages until they are ordered.
 * @typedef {object} Journal
 * @property {() => Map<string, Queue>} load
 * @property {(record: object) => void} write
 * @property {() => Promise<void>} sync
 * @property {() => boolean} isBloated
 * @property {(records: object[]) => void} rewrite
 * @property {() => void} close
 */

/**
 * @typedef {object} Message
 * @property {string} fields its JSON object, without the braces
 * @property {number} born
 * @property {boolean} store it asks to be stored, and has not been
 * @property {boolean} alone it must have a batch to itself
 * @property {boolean} answered
 * @property {(seq: number) => void} resolve
 * @property {(error: unknown) => void} reject
 */

/** The messages for one log. @typedef {{count: number, bytes: number}} Load */

/** A client's messages that have no outcome yet. */
export class Outbox {
  /** @type {BatonError | undefined} */ ended;
  /** @type {Map<string, Lane>} */ #lanes = new Map();
  /** Each log has its own, so that one which is out of reach leaves room for the others. @type {Map<string, Load>} */ #loads = new Map();
  /** @type {(() => void)[]} */ #flushes = [];

  /** @param {Transport} transport @param {Journal | undefined} journal */
  constructor(transport, journal) {
    this.transport = transport;
    this.journal = journal;
    for (const [to, queue] of journal?.load() ?? []) this.#lanes.set(to, new Lane(this, to, queue));
    journal?.rewrite(this.#records());
  }

  /** Begins to send what earlier clients left. */
  start() {
    for (const lane of this.#lanes.values()) lane.wake();
  }

  /** How many messages have had no answer. */
  get waiting() {
    return [...this.#lanes.values()].reduce((sum, lane) => sum + lane.waiting, 0);
  }

  /** Queues a message at once, and returns its answer. @param {string} to @param {Data} data @param {SendOptions} options @returns {Promise<number>} */
  add(to, data, {stored = false, properties, topic, retain, expires, expect, key}) {
    return new Promise((resolve, reject) => {
      if (this.ended) throw this.ended;
      const bytes = toBytes(data);
      if (bytes.length > MAX_MESSAGE) throw new TooLarge(`the message has ${bytes.length} bytes, and the limit is 1 MiB; send it in parts`);
      const fields = encode({base64: toBase64(bytes), topic, retain, expires, expect, key, properties: properties && toBase64(properties)}).slice(1, -1);
      const lane = this.#lanes.get(to) ?? new Lane(this, to, {stream: '', confirmed: 0, messages: []});
      this.#lanes.set(to, lane);
      lane.add({fields, born: now(), store: stored, alone: expect !== undefined || key !== undefined, answered: false, resolve, reject});
    });
  }

  /** Returns the load of the log that has a group now. @param {string} to */
  loadFor(to) {
    const log = this.transport.logOf(to);
    const load = this.#loads.get(log) ?? {count: 0, bytes: 0};
    this.#loads.set(log, load);
    return load;
  }

  /** Makes the file as the hubs will know it: a later client must give each number to the same message. */
  async sync() {
    if (this.journal?.isBloated()) this.journal.rewrite(this.#records());
    await this.journal?.sync();
  }

  #records() {
    return [...this.#lanes.values()].flatMap((lane) => lane.records());
  }

  /** Waits until every message has had an answer, or the outbox has ended. @returns {Promise<void>} */
  flush() {
    return new Promise((resolve) => {
      this.#flushes.push(resolve);
      this.progressed();
    });
  }

  progressed() {
    if (this.#flushes.length && (this.ended || !this.waiting)) this.#flushes.splice(0).forEach((resolve) => resolve());
  }

  /** Fails every message, and leaves the file as it is for the next client. @param {BatonError} reason */
  end(reason) {
    if (this.ended) return;
    this.ended = reason;
    const fate = this.journal ? 'stays in the state directory' : 'may or may not have been ordered';
    const error = errorFrom({code: reason.code, message: `${reason.message}; the message ${fate}`});
    for (const lane of this.#lanes.values()) lane.abandon(error);
    this.progressed();
  }

  async close() {
    this.end(new Closed('the client has been closed'));
    await this.journal?.sync().finally(() => this.journal?.close());
  }
}

/**
 * The messages for one group, which are sent one batch at a time.
 *
 * They are numbered within a stream: messages[i] has the number confirmed + 1 + i. The hubs take each number once, so a batch
 * can be sent again at any station. Once a message may have been sent, its number must never go to another.
 */
class Lane {
  /** How many have had no answer. */
  waiting = 0;
  #outbox;
  #to;
  #stream;
  #confirmed;
  #load;
  #used = now();
  #running = false;
  /** @type {Message[]} */ #messages = [];
  /** How many wait to be stored. */
  #unstored = 0;
  /** How many go in a batch. It falls while the lane looks for one that is refused. */
  #most = BATCH_MESSAGES;
  /** The wait, or the request, that a new message cuts short. @type {AbortController | undefined} */ #tidying;
  /** The spool that has some, and whether their results can be expected soon. */
  #spool = {name: '', linked: false};
  /** Some have been sent before, and are not in that spool. */
  #backlog = false;

  // Each of these counts messages from the first.
  /** They were left by an earlier client. */ #inherited;
  /** They may have been sent. */ #exposed;
  /** They are in the spool. */ #spooled = 0;

  /** @param {Outbox} outbox @param {string} to @param {Queue} left */
  constructor(outbox, to, left) {
    this.#outbox = outbox;
    this.#to = to;
    this.#stream = left.stream;
    this.#confirmed = left.confirmed;
    this.#load = outbox.loadFor(to);
    this.#inherited = this.#exposed = left.messages.length;
    for (const {fields, alone, born} of left.messages) {
      this.#append({fields, alone, born: now() - Math.max(Date.now() / 1000 - born, 0), store: false, answered: false, resolve() {}, reject() {}});
    }
  }

  records() {
    return [this.#standing(0, 0), ...this.#messages.map((message) => this.#record(message))];
  }

  /** @param {number} at @param {number} drop */
  #standing(at, drop) {
    return {to: this.#to, stream: this.#stream, confirmed: this.#confirmed, at, drop};
  }

  /** @param {Message} message */
  #record({fields, alone, born}) {
    return {to: this.#to, fields, alone, born: Date.now() / 1000 - (now() - born)};
  }

  /** @param {Message} message */
  add(message) {
    if (!this.#messages.length) this.#load = this.#outbox.loadFor(this.#to);
    if (this.#load.count >= MAX_MESSAGES || this.#load.bytes >= MAX_BYTES) {
      throw new Full(`the outbox is full, with ${this.#load.count} messages that are not ordered; await some of them first`);
    }
    try {
      if (!this.#messages.length && (!this.#stream || message.born - this.#used > STREAM_IDLE)) this.#drop(0, 0, true);
      this.#outbox.journal?.write(this.#record(message));
    } catch (error) {
      if (!this.#messages.length) this.#stream = '';
      throw new Full(`the state directory cannot take the message (${error}); free some room there`);
    }
    this.#used = message.born;
    this.#append(message);
    this.#tidying?.abort();
    this.wake();
  }

  /** @param {Message} message */
  #append(message) {
    this.#messages.push(message);
    this.waiting++;
    this.#unstored += Number(message.store);
    this.#load.count++;
    this.#load.bytes += message.fields.length;
  }

  /** @param {unknown} error */
  abandon(error) {
    this.#tidying?.abort();
    for (const message of this.#messages) message.reject(error);
  }

  wake() {
    if (this.#running) return;
    this.#running = true;
    // It starts once the caller has yielded, so that the messages of one loop go together.
    Promise.resolve().then(() => this.#run()).catch((error) => {
      this.#outbox.end(error instanceof BatonError ? error : new BatonError('internal', `the outbox cannot go on: ${error}`));
    });
  }

  async #run() {
    const outbox = this.#outbox;
    for (let failures = 0; this.#messages.length && !outbox.ended;) {
      this.#tidying = this.waiting || this.#overdue() ? undefined : new AbortController();
      const signal = this.#tidying?.signal;
      if (signal) await sleep(QUIET, signal);
      if (signal?.aborted) continue;
      failures = await this.#sendBatch(failures, signal) ? 0 : failures + 1;
      outbox.progressed();
      if (failures) await outbox.transport.rest(failures, Infinity, signal);
    }
    this.#running = false;
  }

  /**
   * Reports whether earlier messages should be ordered before any more are stored.
   * Storing starts afresh at each station, so a client that keeps moving might never get past a backlog that way.
   */
  #overdue() {
    return this.#spool.linked && (this.#backlog || this.#spooled >= BATCH_MESSAGES);
  }

  /** Sends one batch, and reports whether a station answered. @param {number} failures @param {AbortSignal | undefined} signal */
  async #sendBatch(failures, signal) {
    const outbox = this.#outbox;
    // A message is stored together with all before it, which would otherwise hold it up or be overtaken.
    const store = this.#unstored > 0 && !this.#overdue();
    const start = store ? this.#spooled : 0;
    const batch = this.#batch(start);
    const exposed = this.#exposed;
    if (store && start < exposed) batch.splice(exposed - start); // a spool takes no room for a batch that has only repeats
    this.#exposed = Math.max(exposed, start + batch.length);
    await outbox.sync();
    if (outbox.ended) return true;
    const body = this.#body(start, batch, store);
    const timeout = (3 + body.length / 65_536) * 2 ** Math.min(outbox.transport.rounds(failures), 2);
    const answer = await outbox.transport.send({method: 'POST', path: `${this.#to}/batches`, body, timeout, signal}).catch((error) => error);
    if (outbox.ended || signal?.aborted) return true;
    if (answer instanceof Unauthenticated || answer instanceof Closed) throw answer;
    if (isOutage(answer) || answer instanceof Full && !store) {
      this.#spool.linked = false;
      if (store) this.#spooled = 0; // the next station may have none of them
      return false;
    }
    if (answer instanceof Error) {
      this.#exposed = exposed;
      this.#refused(answer, start, batch.length, store);
      return true;
    }
    this.#most = Math.min(2 * this.#most, BATCH_MESSAGES);
    if (answer.spool) {
      this.#spool = {name: answer.spool, linked: Boolean(answer.linked)};
      this.#spooled = start + batch.length;
      this.#backlog = this.#spooled < this.#exposed;
      for (const message of batch) if (message.store) this.#answer(message, 0);
    } else {
      this.#ordered(answer.results);
    }
    return true;
  }

  /** @param {number} start */
  #batch(start) {
    const batch = this.#messages.slice(start, start + this.#most);
    let size = 0;
    let options = 0;
    const end = batch.findIndex(({fields, alone}, i) => {
      size += fields.length;
      options += fields.length - fields.indexOf('"', DATA_FIELD.length);
      return i > 0 && (alone || batch[0].alone || size > BATCH_BYTES || options > BATCH_OPTIONS);
    });
    return end < 0 ? batch : batch.slice(0, end);
  }

  /** @param {number} start @param {Message[]} batch @param {boolean} stored */
  #body(start, batch, stored) {
    const time = now();
    const head = JSON.stringify({
      stream: this.#stream,
      first: this.#confirmed + 1 + start,
      confirmed: this.#confirmed,
      stored,
      spool: this.#spool.name,
      // Nobody here would hear of a refusal, so it is to go to this identity's inbox.
      report: start < this.#inherited || batch[0].answered,
    });
    const messages = batch.map(({fields, born}) => `{${fields},"waited":${(time - born).toFixed(3)}}`);
    return `${head.slice(0, -1)},"messages":[${messages.join(',')}]}`;
  }

  /** @param {{seq?: number, error?: {code: string, message: string}}[]} results */
  #ordered(results) {
    const count = results.length;
    results.forEach(({seq = 0, error}, i) => this.#answer(this.#messages[i], error ? errorFrom(error) : seq));
    this.#confirmed += count;
    // After a conflict the group may have been made again, which only a new stream can reach.
    // A stream that was inherited may also be in use by a copy of the state directory.
    const spent = results[count - 1].error?.code === 'conflict' || this.#inherited > 0 && this.#inherited <= count;
    this.#drop(0, count, spent && this.#exposed <= count);
  }

  /** Handles a batch of which nothing was taken. @param {Error} error @param {number} start @param {number} count @param {boolean} store */
  #refused(error, start, count, store) {
    if (error instanceof Conflict && !store) { // the stream cannot go on
      this.#fail(0, Math.max(this.#exposed, count), error);
    } else if (count > 1 && !(error instanceof Full)) { // one bad message must not take the others with it
      this.#most = count >> 1;
    } else if (store && (error instanceof Full || start < this.#exposed)) {
      this.#giveUpStoring(error);
    } else {
      this.#fail(start, Math.max(this.#exposed - start, 1), error);
    }
  }

  /** Refuses the messages that wait to be stored. Those that may have been sent already go on to be ordered. @param {Error} error */
  #giveUpStoring(error) {
    for (let i = this.#messages.length - 1; i >= this.#exposed; i--) {
      if (this.#messages[i].store) this.#fail(i, 1, error);
    }
    for (const message of this.#messages) message.store = false;
    this.#unstored = 0;
  }

  /** @param {number} start @param {number} count @param {Error} error */
  #fail(start, count, error) {
    for (const message of this.#messages.slice(start, start + count)) this.#answer(message, error);
    this.#drop(start, count, start === 0);
  }

  /** Gives a message its answer, unless it has had one. @param {Message} message @param {number | Error} answer */
  #answer(message, answer) {
    if (message.answered) return;
    this.waiting--;
    this.#unstored -= Number(message.store);
    message.answered = true;
    message.store = false;
    if (typeof answer === 'number') message.resolve(answer);
    else message.reject(answer);
  }

  /**
   * Forgets some messages. With restart, none of the others has been sent, and they go in a new stream.
   * @param {number} start @param {number} count @param {boolean} restart
   */
  #drop(start, count, restart) {
    for (const {fields} of this.#messages.splice(start, count)) {
      this.#load.count--;
      this.#load.bytes -= fields.length;
    }
    /** @param {number} n */
    const left = (n) => n - Math.min(Math.max(n - start, 0), count);
    this.#inherited = left(this.#inherited);
    this.#exposed = left(this.#exposed);
    this.#spooled = left(this.#spooled);
    this.#backlog &&= this.#exposed > 0;
    if (restart) {
      this.#stream = `${Math.floor(Date.now() / 1000)}-${randomHex(8)}`;
      this.#confirmed = 0;
    }
    this.#outbox.journal?.write(this.#standing(start, count));
  }
}
