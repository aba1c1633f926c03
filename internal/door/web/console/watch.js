/** @import {Client} from '../js/client.js' */
/** @import {Draft} from '../js/codec.js' */
/** @import {Scene} from './scene.js' */
/** @import {ConsoleDemo, ConsoleLook, ConsoleView} from '../js/schema.js' */
import {hasCode, required} from '../js/error.js';
import {News} from './news.js';
import {explain} from './parts.js';
import {blindSceneOf, sceneOf} from './scene.js';

const PACE = 400;
/** After this long with no answer from the hubs, the page asks its own station what that knows. */
const OVERDUE = 4000;
/** After this long with no answer from either, what it shows is stale. */
const STALE = 6000;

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
  /** What to ask for. @type {Draft<ConsoleLook>} */ #look = {};
  /** The latest answer, and its question. @type {{view: ConsoleView, look: Draft<ConsoleLook>, at: Date} | undefined} */ latest;
  /** @type {Scene | undefined} */ scene;
  news = new News();
  /** Set if this is `baton demo`. @type {ConsoleDemo | undefined} */ demo;
  #failure = '';
  #fresh = performance.now();
  /** When the hubs were first asked in vain on this link. It is in the future if they have answered. */
  #asked = Infinity;
  #answersOfHubs = 0;
  #hubsPoll = new Poll(() => this.#askHubs());
  #alonePoll = new Poll(() => this.#askStation());
  #demoPoll = new Poll(() => this.flip().catch((error) => void (hasCode(error, 'not_found') && this.#demoPoll.stop())));

  /** @param {Client} client */
  constructor(client) {
    super();
    this.client = client;
    client.addEventListener('status', () => {
      if (client.error) for (const poll of [this.#hubsPoll, this.#alonePoll, this.#demoPoll]) poll.stop();
      this.#asked = Infinity;
      this.#changed();
    });
    document.addEventListener('visibilitychange', () => {
      this.#asked = Infinity; // nobody was asked while the page was hidden
      this.hurry();
    });
    setInterval(() => this.#checkAge(), 500);
  }

  /** @param {Draft<ConsoleLook>} look */
  lookAt(look) {
    this.#look = look;
    this.hurry();
  }

  hurry() {
    this.#hubsPoll.hurry();
    this.#alonePoll.hurry();
  }

  /** Whether the latest view answers the latest question. */
  get answered() {
    return this.latest?.look === this.#look;
  }

  get #overdue() {
    return performance.now() - this.#asked > OVERDUE;
  }

  /** Says why what is shown may be wrong. @returns {{state: 'Live' | 'Cut off' | 'Connecting' | 'Offline' | 'Stale', why: string}} */
  get health() {
    const age = performance.now() - this.#fresh;
    if (!this.client.online && age > OVERDUE) return {state: 'Offline', why: 'The server that this page came from cannot be reached.'};
    if (age > STALE && this.#overdue) return {state: 'Stale', why: this.#failure || 'Neither the hubs nor the server that this page came from are answering.'};
    if (age > STALE || !this.client.online || !this.latest) return {state: 'Connecting', why: ''};
    return {state: this.latest.view.alone ? 'Cut off' : 'Live', why: ''};
  }

  /** Breaks or repairs a node of the demo. With none, it only asks how they stand. */
  async flip(node = '', broken = false) {
    this.demo = (await this.client.call({console: {flip: {node, broken}}})).console?.demo;
    if (node) this.#changed();
  }

  async #askHubs() {
    try {
      const link = await this.client.link(), look = this.#look;
      this.#asked = Math.min(this.#asked, performance.now());
      const view = required((await link.call({console: {look}})).console?.view);
      this.#asked = Infinity;
      this.#answersOfHubs++;
      this.#take(view, look);
    } catch (error) {
      this.#failure = hasCode(error, 'unavailable') ? '' : explain(error); // how a link broke helps nobody here
    }
  }

  /** Goes on beside the question to the hubs, which waits for them, so that the page has their answer as soon as there is one. */
  async #askStation() {
    if (this.#failure || !(this.#overdue || this.latest?.view.alone)) return;
    const answers = this.#answersOfHubs;
    try {
      const link = await this.client.link(), look = this.#look;
      const view = required((await link.call({console: {look: {...look, alone: true}}})).console?.view);
      if (answers === this.#answersOfHubs) this.#take(view, look);
    } catch {
      // The page then goes stale, and says so.
    }
  }

  /** @param {ConsoleView} view @param {Draft<ConsoleLook>} look */
  #take(view, look) {
    this.latest = {view, look, at: new Date()};
    this.#failure = '';
    this.#fresh = performance.now();
    this.#show(sceneOf(view, this.scene));
  }

  /** Time alone can make the scene doubtful. */
  #checkAge() {
    const {state, why} = this.health;
    if (why && this.scene && this.scene.source !== 'nobody') this.#show(blindSceneOf(this.scene));
    else if (why || state === 'Connecting') this.#changed();
  }

  /** @param {Scene} scene */
  #show(scene) {
    this.scene = scene;
    this.news.take(scene);
    this.#changed();
  }

  #changed() {
    this.dispatchEvent(new Event('change'));
  }
}
