/** @import {Client} from '../js/client.js' */
/** @import {ConsoleDemo, ConsoleLook, ConsoleView} from '../js/schema.js' */
import {hasCode, required} from '../js/error.js';
import {explain} from './parts.js';

const PACE = 400;
const STALE = 4000;

/**
 * Asks one question again and again, never two at once, and not while the tab is hidden.
 * It rests for twice as long as an answer took, up to two seconds, so a busy cluster is asked less.
 */
export class Poll {
  #wake = () => {};
  #hurried = false;
  #stopped = false;

  /** @param {() => Promise<void>} ask must not throw */
  constructor(ask) {
    queueMicrotask(async () => {
      while (!this.#stopped) {
        const start = performance.now();
        this.#hurried = false;
        if (!document.hidden) await ask();
        if (this.#hurried) continue;
        await new Promise((resolve) => {
          this.#wake = () => resolve(undefined);
          setTimeout(resolve, Math.min(Math.max(PACE, 2 * (performance.now() - start)), 2000));
        });
      }
    });
  }

  hurry() {
    this.#hurried = true;
    this.#wake();
  }

  stop() {
    this.#stopped = true;
  }
}

/** The cluster as it was last seen. It fires "change". */
export class Watch extends EventTarget {
  /** What to ask for. @type {ConsoleLook} */ #look = {};
  /** The latest answer, and its question. @type {{view: ConsoleView, look: ConsoleLook, at: Date} | undefined} */ latest;
  /** Set if this is `baton demo`. @type {ConsoleDemo | undefined} */ demo;
  #failure = '';
  #fresh = performance.now();
  #poll = new Poll(() => this.#ask());
  #demoPoll = new Poll(() => this.flip().catch((error) => void (hasCode(error, 'not_found') && this.#demoPoll.stop())));

  /** @param {Client} client */
  constructor(client) {
    super();
    this.client = client;
    client.addEventListener('status', () => {
      if (client.error) for (const poll of [this.#poll, this.#demoPoll]) poll.stop();
      this.#changed();
    });
    document.addEventListener('visibilitychange', () => this.hurry());
  }

  /** @param {ConsoleLook} look */
  lookAt(look) {
    this.#look = look;
    this.hurry();
  }

  hurry() {
    this.#poll.hurry();
  }

  /** The view, unless it answers an earlier question. */
  get view() {
    return this.latest?.look === this.#look ? this.latest.view : undefined;
  }

  /** Says why what is shown may be wrong. @returns {{state: 'Live' | 'Connecting' | 'Offline' | 'Stale', why: string}} */
  get health() {
    const overdue = performance.now() - this.#fresh > STALE;
    if (!this.client.online && overdue) return {state: 'Offline', why: 'The server that this page came from cannot be reached.'};
    if (this.#failure && this.client.online && overdue) return {state: 'Stale', why: this.#failure};
    if (overdue) return {state: 'Stale', why: 'The hubs are not answering, and may have lost their majority.'};
    return {state: this.client.online && this.latest ? 'Live' : 'Connecting', why: ''};
  }

  /** Breaks or repairs a node of the demo. With none, it only asks how they stand. */
  async flip(node = '', broken = false) {
    this.demo = (await this.client.call({console: {flip: {node, broken}}})).console?.demo;
    if (node) this.#changed();
  }

  async #ask() {
    try {
      const link = await this.client.link(), look = this.#look;
      this.latest = {view: required((await link.call({console: {look}})).console?.view), look, at: new Date()};
      this.#failure = '';
      this.#fresh = performance.now();
    } catch (error) {
      this.#failure = hasCode(error, 'unavailable') ? '' : explain(error); // how a link broke helps nobody here
    }
    this.#changed();
  }

  #changed() {
    this.dispatchEvent(new Event('change'));
  }
}
