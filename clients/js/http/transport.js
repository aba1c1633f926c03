// Requests to whichever station answers.

/** @import {Target} from './url.js' */
import {BatonError} from '../error.js';
import {Closed, Invalid, Unavailable, errorFrom, isOutage} from './errors.js';
import {awake, deadlineIn, later, sleep, watch, within} from './time.js';
import {isLoopback} from './url.js';

/** How long a client waits for the cluster to confirm that it has finished with something, in seconds. */
export const LAST_WORDS = 5;
/** A station gives up on the hubs after 12 s, and its reason says more than a timeout would. */
const ANSWER_TIMEOUT = 15;

/**
 * @typedef {object} Request
 * @property {string} method
 * @property {string} path
 * @property {object | string} [body]
 * @property {Record<string, string>} [headers]
 * @property {number} [timeout] how long a station may be silent
 * @property {AbortSignal} [signal]
 * @property {string} [station] the only one that may be asked
 * @property {string} [sentTo] where the latest copy may have arrived
 * @property {number} [copies] how many may have arrived
 */

/**
 * What differs between Node and browsers.
 * @typedef {object} Network
 * @property {(station: string, request: Outgoing) => Promise<{status: number, siblings: string, body: AsyncIterable<Uint8Array>}>} send
 * @property {() => void} close
 */

/**
 * @typedef {object} Outgoing
 * @property {string} method
 * @property {string} path
 * @property {Record<string, string>} headers
 * @property {string | undefined} body
 * @property {AbortSignal} signal
 * @property {() => void} sending is called once, before the request can arrive
 */

/**
 * Returns a route's path, in which any text stays one part. Parameters that are undefined are left out.
 * @param {string[]} parts @param {Record<string, unknown>} [query]
 */
export function path(parts, query = {}) {
  if (!parts.every((part) => typeof part === 'string' && !/^\.{0,2}$|\p{Surrogate}/u.test(part))) {
    throw new Invalid('a name must be a string of valid Unicode that is not empty, "." or ".."');
  }
  const pairs = Object.entries(query).flatMap(([name, value]) => [value ?? []].flat().map((each) => [name, String(each)]));
  return `/v1/${parts.map(encodeURIComponent).join('/')}${pairs.length ? `?${new URLSearchParams(pairs)}` : ''}`;
}

/** Keeps to one station until that fails, and then goes to the next. */
export class Transport {
  #network;
  #end = new AbortController();
  #broke = false;
  /** The stations that the caller has named. @type {Set<string>} */ #given;
  /** Those of the last site that had several. @type {Set<string>} */ #site = new Set();
  /** @type {Set<Promise<unknown>>} */ #chores = new Set();
  /** @type {Set<AbortController>} */ #underWay = new Set();

  /** @param {Target} target @param {Network} network @param {number} patience for how long a call goes on trying */
  constructor(target, network, patience) {
    this.target = target;
    this.patience = patience;
    this.stations = [...target.stations];
    this.station = this.stations[0];
    this.#given = new Set(target.stations);
    this.#network = network;
  }

  /** Sends a request that is safe to repeat until it is answered, and returns its JSON. @param {Request} request @param {number} [deadline] */
  call(request, deadline = deadlineIn(this.patience)) {
    return this.retry(() => this.send(request, deadline), deadline, request.signal);
  }

  /** @param {string[]} parts @param {Record<string, unknown>} [query] */
  get(parts, query) {
    return this.call({method: 'GET', path: path(parts, query)});
  }

  /** @param {string[]} parts @param {object} [body] */
  post(parts, body) {
    return this.call({method: 'POST', path: path(parts), body});
  }

  /** Repeats an attempt until a station answers. @template T @param {() => Promise<T>} attempt @param {number} deadline @param {AbortSignal} [signal] */
  async retry(attempt, deadline, signal) {
    for (let failures = 1; ; failures++) {
      try {
        return await attempt();
      } catch (error) {
        if (!isOutage(error) || !await this.rest(failures, deadline, signal)) throw error;
      }
    }
  }

  /** Sends a request once, and returns its JSON. @param {Request} request @param {number} [deadline] @returns {Promise<any>} */
  async send(request, deadline) {
    const text = await this.text(request, deadline);
    try {
      return JSON.parse(text);
    } catch {
      this.leave(request.sentTo);
      throw new Unavailable(`${request.sentTo} did not answer with JSON; check that it leads to a station`);
    }
  }

  /** @param {Request} request @param {number} [deadline] */
  async text(request, deadline) {
    let text = '';
    for await (const piece of this.exchange(request, deadline)) text += piece;
    return text;
  }

  /** Sends a request once, and yields the pieces of an answer that is not an error. A failure moves the client on. @param {Request} request */
  async* exchange(request, deadline = Infinity) {
    this.check(request.signal);
    const station = request.station ?? this.station;
    const {method, timeout: most = ANSWER_TIMEOUT} = request;
    const timeout = Math.max(Math.min(most, deadline - awake()), Math.min(most, 1));
    const body = typeof request.body === 'object' ? encode(request.body) : request.body;
    const headers = {Authorization: this.target.authorization(), ...body && {'Content-Type': 'application/json'}, ...request.headers};
    const sending = () => Object.assign(request, {sentTo: station, copies: (request.copies ?? 0) + 1});

    const abort = new AbortController();
    const unwatch = watch([request.signal], () => abort.abort());
    const listen = () => later(timeout, () => abort.abort());
    let stopListening = listen();
    let whole = false;
    this.#underWay.add(abort);
    try {
      const answer = await this.#network.send(station, {method, path: this.target.prefix + request.path, headers, body, signal: abort.signal, sending});
      if (answer.siblings && answer.status < 300) this.#learn(station, answer.siblings);
      const decoder = new TextDecoder('utf-8', {ignoreBOM: true});
      let refusal = '';
      for await (const bytes of answer.body) {
        stopListening(); // the time that the caller takes is no silence of the station's
        const piece = decoder.decode(bytes, {stream: true});
        if (answer.status < 300) yield piece;
        else refusal += piece;
        stopListening = listen();
      }
      whole = true;
      if (answer.status >= 300) throw refusalFrom(station, answer.status, refusal);
      this.#broke = false;
    } catch (error) {
      this.check(request.signal);
      throw this.#failure(station, error, abort.signal.aborted);
    } finally {
      stopListening();
      unwatch();
      this.#underWay.delete(abort);
      if (!whole) abort.abort();
    }
  }

  /** @param {string} station @param {unknown} error @param {boolean} silent */
  #failure(station, error, silent) {
    if (error instanceof BatonError) {
      if (isOutage(error)) this.leave(station);
      return error;
    }
    // One broken connection says little about a station, which may also remember the request.
    if (silent || this.#broke) this.leave(station);
    else this.#broke = true;
    const cause = silent ? 'timed out' : String(error);
    return new Unavailable(`no answer came from ${station} (${cause}); the request may still take effect`);
  }

  /** Throws if a call should end. @param {AbortSignal} [signal] */
  check(signal) {
    this.#end.signal.throwIfAborted();
    signal?.throwIfAborted();
  }

  /**
   * Pauses before another try, and reports whether there is time for one. Each station gets its first at once.
   * @param {number} failures @param {number} deadline @param {AbortSignal} [signal]
   */
  async rest(failures, deadline, signal) {
    const rounds = this.rounds(failures);
    const pause = rounds && Math.min(0.025 * 2 ** rounds, 1) * (1 + Math.random()) / 2;
    await sleep(Math.min(pause, deadline - awake()), signal);
    return awake() < deadline;
  }

  /** Returns how many times each station has failed. @param {number} failures */
  rounds(failures) {
    return Math.floor(failures / this.stations.length);
  }

  /** Goes to the next station, unless another call has already given up on this one. @param {string | undefined} station */
  leave(station) {
    if (station !== this.station) return;
    this.station = this.stations[(this.stations.indexOf(station) + 1) % this.stations.length];
    this.#broke = false;
  }

  /** @param {string} station */
  moveTo(station) {
    this.#given.add(station);
    if (!this.stations.includes(station)) this.stations.push(station);
    this.station = station;
  }

  /**
   * Puts the other stations of a station's site right after it, since the site may be cut off from all else.
   * @param {string} station @param {string} listed
   */
  #learn(station, listed) {
    if (this.target.scheme !== 'baton') return; // behind a proxy, the stations' own addresses are of no use
    let siblings;
    try {
      siblings = listed.split(',').map((text) => this.target.address(text));
    } catch { // the answer itself is good
      return;
    }
    // Another machine's loopback is not this one's, to which a browser would send the key in the clear.
    const site = new Set([station, ...siblings.filter((address) => isLoopback(station) || !isLoopback(address))]);
    // An order that changed at each of the site's stations would never lead to any other.
    if (site.size === this.#site.size && [...site].every((address) => this.#site.has(address))) return;
    this.#site = site;
    this.stations = [...new Set([...site, this.station, ...this.#given])];
  }

  /** Sends a request in the background, for up to life seconds. What it ends would also end by itself. @param {Request} request @param {number} life */
  tidy(request, life) {
    const chore = this.call(request, deadlineIn(life)).catch(() => {}).finally(() => this.#chores.delete(chore));
    this.#chores.add(chore);
  }

  /** Gives work in the background some seconds, and then ends every call. @param {number} seconds */
  async close(seconds) {
    await within(Promise.all(this.#chores), seconds);
    this.#end.abort(new Closed('the client has been closed'));
    for (const abort of this.#underWay) abort.abort();
    this.#network.close();
  }
}

/** @param {object} body */
export function encode(body) {
  return JSON.stringify(body, (name, value) => {
    if (typeof value === 'number' && !Number.isFinite(value)) throw new Invalid(`${name} must be a finite number; for no limit, leave it out`);
    return typeof value === 'bigint' ? Number(value) : value;
  });
}

/** @param {string} station @param {number} status @param {string} text */
function refusalFrom(station, status, text) {
  try {
    return errorFrom(JSON.parse(text).error);
  } catch { // a proxy has answered, or a server of another kind
    return new Unavailable(`${station} answered with the status ${status}; check that it leads to a station`);
  }
}
