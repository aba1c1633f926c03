// The file in a state directory that keeps messages until they are ordered.
//
// Each line is a JSON object. The first names the identity. Each other changes the queue of one group: it adds a message,
// or drops some and says how the stream stands then. The Python client writes the same.

/** @import {Journal, Queue} from '../http/outbox.js' */
import {createHash} from 'node:crypto';
import {once} from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import os from 'node:os';
import {join} from 'node:path';
import process from 'node:process';
import {Busy, Conflict, Damaged, Invalid} from '../http/errors.js';

const FORMAT = 1;
/** The file is written afresh when it has grown by this much, and to twice what it was. */
const SLACK = 1 << 20;

/** @param {string} directory @param {string} identity @returns {Promise<Journal>} */
export async function openJournal(directory, identity) {
  try {
    fs.mkdirSync(directory, {recursive: true, mode: 0o700});
    fs.accessSync(directory, fs.constants.W_OK);
  } catch (error) {
    throw new Invalid(`cannot use the state directory (${error}); give one that this user can write`);
  }
  return new File(directory, identity, await guard(directory));
}

/**
 * Returns what keeps other clients out of a directory. Node cannot lock a file, but only one process can listen on a
 * local socket, and the system frees that however the process ends.
 * @param {string} directory
 */
async function guard(directory) {
  const {dev, ino} = fs.statSync(directory, {bigint: true});
  const name = `baton-${createHash('sha256').update(`${dev} ${ino}`).digest('hex').slice(0, 24)}`;
  const nameless = {linux: `\0${name}`, win32: `\\\\.\\pipe\\${name}`}[/** @type {string} */ (process.platform)];
  const address = nameless ?? join(os.tmpdir(), name);
  if (!nameless) { // a socket in the file system outlasts its process
    const probe = net.connect(address);
    await once(probe, 'connect').then(() => probe.destroy(), () => fs.rmSync(address, {force: true}));
  }
  const server = net.createServer((socket) => socket.destroy()).listen(address).unref();
  await once(server, 'listening').catch(() => {
    throw new Busy(`another client is using the state directory ${directory}; give each its own`);
  });
  return server;
}

/** @param {object} record */
const lineOf = (record) => `${JSON.stringify(record)}\n`;

/** @param {string} line */
function parsed(line) {
  try {
    const record = JSON.parse(line);
    return typeof record === 'object' ? record : null;
  } catch {
    return null;
  }
}

/** @implements {Journal} */
class File {
  #directory;
  #path;
  #head;
  #guard;
  /** @type {number | undefined} */ #descriptor;
  #size = 0;
  #rewritten = 0;
  #synced = true;

  /** @param {string} directory @param {string} identity @param {net.Server} server */
  constructor(directory, identity, server) {
    this.#directory = directory;
    this.#path = join(directory, 'outbox.jsonl');
    this.#head = {format: FORMAT, identity};
    this.#guard = server;
  }

  /** Returns the queues that have messages, by the path of their group. */
  load() {
    const [head = this.#head, ...records] = this.#records();
    if (head.format !== FORMAT || head.identity !== this.#head.identity) {
      throw new Conflict(`${this.#path} is another identity's, or a newer client's; give this one its own stateDir`);
    }
    /** @type {Map<string, Queue>} */
    const queues = new Map();
    for (const record of records) {
      const queue = queues.get(record.to) ?? {stream: '', confirmed: 0, messages: /** @type {any[]} */ ([])};
      queues.set(record.to, queue);
      if ('fields' in record) {
        queue.messages.push(record);
      } else {
        queue.messages.splice(record.at, record.drop);
        Object.assign(queue, {stream: record.stream, confirmed: record.confirmed});
      }
    }
    return new Map([...queues].filter(([, queue]) => queue.messages.length));
  }

  #records() {
    const records = fs.existsSync(this.#path) ? fs.readFileSync(this.#path, 'utf8').split('\n').map(parsed) : [];
    while (records.at(-1) === null) records.pop(); // a crash cut these short, so nothing was sent on their word
    if (records.includes(null)) throw new Damaged(`line ${records.indexOf(null) + 1} of ${this.#path} is damaged; move the file away to go on`);
    return records;
  }

  /** Adds a record, which then outlasts this process, but not yet the machine. @param {object} record */
  write(record) {
    const descriptor = /** @type {number} */ (this.#descriptor);
    const line = new TextEncoder().encode(lineOf(record));
    try {
      fs.appendFileSync(descriptor, line);
    } catch (error) {
      fs.ftruncateSync(descriptor, this.#size);
      throw error;
    }
    this.#size += line.length;
    this.#synced = false;
  }

  /** It syncs through a descriptor of its own, since the file may be replaced or closed meanwhile. */
  async sync() {
    if (this.#synced) return;
    const size = this.#size;
    const descriptor = this.#descriptor;
    const file = await fs.promises.open(this.#path, 'r+');
    await file.sync().finally(() => file.close());
    this.#synced ||= size === this.#size && descriptor === this.#descriptor;
  }

  isBloated() {
    return this.#size > 2 * this.#rewritten + SLACK;
  }

  /** Replaces the file with one that has only these records. @param {object[]} records */
  rewrite(records) {
    const fresh = join(this.#directory, 'outbox.new');
    const text = new TextEncoder().encode([this.#head, ...records].map(lineOf).join(''));
    fs.writeFileSync(fresh, text, {mode: 0o600, flush: true});
    this.#closeFile();
    fs.renameSync(fresh, this.#path);
    if (process.platform !== 'win32') {
      const directory = fs.openSync(this.#directory, 'r');
      fs.fsyncSync(directory);
      fs.closeSync(directory);
    }
    this.#descriptor = fs.openSync(this.#path, 'a');
    this.#size = this.#rewritten = text.length;
    this.#synced = true;
  }

  #closeFile() {
    if (this.#descriptor !== undefined) fs.closeSync(this.#descriptor);
    this.#descriptor = undefined;
  }

  close() {
    this.#closeFile();
    this.#guard.close();
  }
}
