// Requests to whichever station answers.

/** @import {Route} from './stations.js' */
/** @import {Target} from './url.js' */
import {BatonError} from '../error.js';
import {Closed, Invalid, Unavailable, errorFrom, isOutage} from './errors.js';
import {AGENTS, HUBS, Stations, isAtSite} from './stations.js';
import {awake, deadlineIn, later, sleep, watch, within} from './time.js';

/** How long a client waits for the cluster to confirm that it has finished with something, in seconds. */
export const LAST_WORDS = 5;
/** A station gives up on the hubs after 12 s, and its reason says more than a timeout would. */
const ANSWER_TIMEOUT = 15;
const SELF = '/v1/self';

/**
 * @typedef {object} Request
 * @property {string} method
 * @property {string} path
 * @property {object | string} [body]
 * @property {Record<string, string>} [headers]
 * @property {number} [timeout] how long a station may be silent
 * @property {AbortSignal} [signal]
 * @property {string} [station] the only one that may be asked
 * @property {string} [about] the lock or the group that it concerns, if its path does not say
 * @property {string} [sentTo] where the latest copy may have arrived
 * @property {number} [copies] how many may have arrived
 */

/**
 * What differs between Node and browsers.
 * @typedef {object} Network
 * @property {(station: string, request: Outgoing) => Promise<Incoming>} send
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
 * @typedef {object} Incoming
 * @property {number} status
 * @property {(name: string) => string} header takes a name in lower case, and gives '' if there is none
 * @property {AsyncIterable<Uint8Array>} body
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

/** Keeps each log's work at one station until that fails, and then goes on. */
export class Transport {
  #network;
  #end = new AbortController();
  /** @type {Set<Promise<unknown>>} */ #chores = new Set();
  /** @type {Set<AbortController>} */ #underWay = new Set();

  /** @param {Target} target @param {Network} network @param {number} patience for how long a call goes on trying */
  constructor(target, network, patience) {
    this.target = target;
    this.patience = patience;
    this.stations = new Stations(target);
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
      this.stations.leave(this.route(request), request.sentTo);
      throw new Unavailable(`${request.sentTo} did not answer with JSON; check that it leads to a station`);
    }
  }

  /** @param {Request} request @param {number} [deadline] */
  async text(request, deadline) {
    let text = '';
    for await (const piece of this.exchange(request, deadline)) text += piece;
    return text;
  }

  /** Checks that a station takes the key, and learns from it which names are placed where. @param {string} station @param {number} timeout */
  async greet(station, timeout) {
    const {places} = await this.send({method: 'GET', path: SELF, timeout, station});
    if (places) this.stations.learnPlaces(places);
  }

  /** Returns the log that a request needs. @param {string} requestPath @param {string} [about] */
  logOf(requestPath, about) {
    const [kind, name] = requestPath.split('?')[0].split('/').slice(2);
    if (['agents', 'schedules'].includes(kind)) return AGENTS;
    if (['groups', 'elections'].includes(kind) && name) return this.stations.logOf(decodeURIComponent(name));
    return typeof about === 'string' ? this.stations.logOf(about) : HUBS;
  }

  /** @param {Request} request */
  route(request) {
    return this.stations.route(this.logOf(request.path, request.about));
  }

  /** Sends a request once, and yields the pieces of an answer that is not an error. A failure moves its route on. @param {Request} request */
  async* exchange(request, deadline = Infinity) {
    this.check(request.signal);
    const route = this.route(request);
    const station = request.station ?? route.station;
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
      if (answer.status < 300) {
        await this.#learn(station, request, answer);
        this.stations.answered(route, station);
      }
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
      route.broke = false;
    } catch (error) {
      this.check(request.signal);
      throw this.#failure(route, station, error, abort.signal.aborted);
    } finally {
      stopListening();
      unwatch();
      this.#underWay.delete(abort);
      if (!whole) abort.abort();
    }
  }

  /** @param {string} station @param {Request} request @param {Incoming} answer */
  async #learn(station, request, answer) {
    const siblings = answer.header('baton-siblings');
    if (siblings) this.stations.learnSiblings(station, siblings);
    const outdated = BigInt(answer.header('baton-places')) > this.stations.revision;
    // If this fails, the next answer has it ask again.
    if (outdated && request.path !== SELF) await this.greet(station, LAST_WORDS).catch(() => {});
  }

  /** @param {Route} route @param {string} station @param {unknown} error @param {boolean} silent */
  #failure(route, station, error, silent) {
    if (error instanceof BatonError) {
      if (isOutage(error)) this.stations.leave(route, station);
      return error;
    }
    // One broken connection says little about a station, which may also remember the request.
    if (silent || route.broke) this.stations.leave(route, station);
    else route.broke = true;
    const cause = silent ? 'timed out' : String(error);
    const whence = isAtSite(route) ? `${station}, for a name that is placed at the site ${route.log}` : station;
    return new Unavailable(`no answer came from ${whence} (${cause}); the request may still take effect`);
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
    return Math.floor(failures / this.stations.all.length);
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
