// A link is one WebSocket. Its messages are packets: frames, each behind its length.

/** @import {Draft} from './codec.js' */
/** @import {Frame, GroupFramePage, IdentityFrameChallenge} from './schema.js' */
import {decode, encode, sized, unpack} from './codec.js';
import {BatonError, required} from './error.js';

const PULSE = 3000; // each end speaks at least every other pulse
const SILENCE = 15000;
const MAX_FRAME = 2 << 20;

/** Frames that wait for their one reader. What the reader has asked for bounds them. @template T */
export class Mailbox {
  /** @type {T[]} */ #items = [];
  #wake = () => {};
  #ended;

  /** @param {AbortSignal} ended */
  constructor(ended) {
    this.#ended = ended;
  }

  /** @param {T} item */
  put(item) {
    this.#items.push(item);
    this.#wake();
  }

  async take() {
    while (!this.#items.length) {
      this.#ended.throwIfAborted();
      await new Promise((resolve) => {
        this.#wake = () => resolve(undefined);
        this.#ended.addEventListener('abort', this.#wake);
      });
      this.#ended.removeEventListener('abort', this.#wake);
    }
    return /** @type {T} */ (this.#items.shift());
  }
}

export class Link {
  #end = new AbortController();
  /** Aborts when the link ends, with the reason. */
  ended = this.#end.signal;
  /** The subscriptions, by id. @type {Map<bigint, Mailbox<GroupFramePage>>} */
  readers = new Map();
  /** @type {Map<bigint, Mailbox<Frame>>} */ #calls = new Map();
  /** @type {Mailbox<Frame>} */ #greetings = new Mailbox(this.ended);
  #lastId = 0n;
  #heard = Date.now();
  #spoke = Date.now();
  #socket;
  #timer;

  /** @param {string | URL} [station] where the station is; by default, where this module came from */
  constructor(station = new URL('..', import.meta.url)) {
    const url = new URL(`${String(station).replace(/\/$/, '')}/v1/link/client`.replace(/^http/, 'ws'));
    this.#socket = new WebSocket(url, 'baton.v1');
    this.#socket.binaryType = 'arraybuffer';
    this.#socket.onmessage = (message) => this.#receive(new Uint8Array(message.data));
    this.#socket.onclose = () => this.close(new BatonError('unavailable', 'the station cannot be reached; check the network'));
    this.#timer = setInterval(() => this.#pulse(), 1000);
  }

  /**
   * Answers the station's challenge, and returns the name by which the station knows the caller.
   * @param {(challenge: IdentityFrameChallenge) => Promise<Draft<Frame>>} answer
   */
  async greet(answer) {
    this.send(await answer(required((await this.#greetings.take()).identity?.challenge)));
    return required((await this.#greetings.take()).identity?.identity).name;
  }

  nextId() {
    return ++this.#lastId;
  }

  /** If the link has ended the frame is dropped, as it might be by the network. @param {Draft<Frame>} frame */
  send(frame) {
    const data = encode('Frame', frame);
    if (data.length > MAX_FRAME) throw new BatonError('too_large', `the request has ${data.length} bytes; the limit is ${MAX_FRAME}`);
    if (this.#socket.readyState !== WebSocket.OPEN) return;
    this.#socket.send(sized(data));
    this.#spoke = Date.now();
  }

  /** If it fails because the link ended, the station may still have acted. @param {Draft<Frame>} frame */
  async call(frame) {
    const id = this.nextId();
    /** @type {Mailbox<Frame>} */
    const mailbox = new Mailbox(this.ended);
    this.#calls.set(id, mailbox);
    try {
      this.send({...frame, id});
      const reply = await mailbox.take();
      if (reply.error) throw new BatonError(reply.error.code, reply.error.message);
      return reply;
    } finally {
      this.#calls.delete(id);
    }
  }

  /** @param {unknown} reason */
  close(reason = new BatonError('unavailable', 'the link was closed')) {
    clearInterval(this.#timer);
    this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
    this.#end.abort(reason);
  }

  /** @param {Uint8Array<ArrayBuffer>} packet */
  #receive(packet) {
    this.#heard = Date.now();
    try {
      for (const data of unpack(packet)) {
        const frame = decode('Frame', data);
        if (frame.replyTo) this.#calls.get(frame.replyTo)?.put(frame);
        else if (frame.error) throw new BatonError(frame.error.code, frame.error.message);
        else if (frame.identity) this.#greetings.put(frame);
        else if (frame.group?.page) this.readers.get(frame.group.page.id)?.put(frame.group.page);
      }
      this.#pulse(); // a hidden tab's timers may fire only once a minute, but its messages still come
    } catch (error) {
      this.close(error);
    }
  }

  #pulse() {
    const now = Date.now();
    if (now - this.#heard > SILENCE) this.close(new BatonError('unavailable', 'the station has stopped answering; check the network'));
    else if (Math.abs(now - this.#spoke) >= PULSE) this.send({});
  }
}
