// Running jobs.

/** @import {BatonError} from '../error.js' */
/** @import {Data} from './data.js' */
/** @import {Request, Transport} from './transport.js' */
import {either, fromBase64, randomHex, toBase64} from './data.js';
import {Invalid, errorFrom} from './errors.js';
import {deadlineIn} from './time.js';
import {path} from './transport.js';

/** A station may need this long to write a large agent to its disk, or to fetch a large result, in seconds. */
const LARGE_TIMEOUT = 65;

/**
 * It has a service or a module. Times are in seconds.
 * @typedef {object} Job
 * @property {string} [service] a native command that a worker's operator has listed
 * @property {Uint8Array} [module] a WebAssembly command
 * @property {string[]} [args]
 * @property {Data} [input]
 * @property {Record<string, Data>} [files]
 * @property {Record<string, string>} [env]
 * @property {string} [name]
 * @property {string} [site]
 * @property {string[]} [labels]
 * @property {string[]} [dirs]
 * @property {string[]} [locks]
 * @property {number} [urgency]
 * @property {number} [cost]
 * @property {number} [timeout]
 * @property {number} [memory]
 * @property {number} [retries]
 * @property {boolean} [once]
 * @property {Iterable<string | number>} [each] makes a batch, with an agent for each line
 * @property {boolean} [everySite] makes a batch, with an agent at each site
 * @property {number} [atOnce] how many agents of a batch may run at a time
 * @property {string | Agent | readonly (string | Agent)[]} [after] the agents that must succeed first, or in a schedule other schedules
 * @property {boolean} [ignoreResults] takes no input from those
 */

/**
 * @typedef {object} Result
 * @property {string} id
 * @property {string} state done, failed, timed_out, cancelled or lost
 * @property {number} exitCode
 * @property {number} attempts
 * @property {Uint8Array} output
 * @property {Record<string, Uint8Array>} files what it left in /out. A batch has its agents' files in directories
 * @property {Record<string, number>} [tally] for a batch, how many agents it has in all and in each state
 */

/**
 * The result of one agent of a batch: with its place from 1, the line or the site that it was made for, and why it did not succeed.
 * @typedef {Result & {number: number, line: string, error?: BatonError}} MemberResult
 */

/**
 * @typedef {object} Timing
 * @property {string} [zone] of the cron line, by default UTC
 * @property {boolean} [overlap] starts a run even if the last has not ended
 * @property {boolean} [skipMissed] does not make up for a time that passed while the station was down
 */

/** @template From, To @param {Record<string, From>} files @param {(data: From) => To} convert */
const eachFile = (files, convert) => Object.fromEntries(Object.entries(files).map(([name, data]) => [name, convert(data)]));

/**
 * Refuses text that has a lone surrogate, which UTF-8 cannot hold. It would arrive as U+FFFD, so two names could become one.
 * @param {string} option @param {unknown} value
 */
function checkText(option, value) {
  if (typeof value === 'string' && /\p{Surrogate}/u.test(value)) {
    throw new Invalid(`${JSON.stringify(value.slice(0, 100))} in ${option} is not valid Unicode; it has a lone surrogate`);
  }
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return;
  for (const item of Array.isArray(value) ? value : Object.entries(value)) checkText(option, item);
}

/** @param {unknown} line */
function lineOf(line) {
  if (line instanceof Uint8Array) throw new Invalid('a line of each must be text, not bytes; decode it first');
  return String(line);
}

/** Returns an agent as the HTTP API takes it. @param {Job} job */
function describe({module, input = '', files = {}, each, everySite, atOnce, after, ignoreResults, ...more}) {
  if (each !== undefined && (typeof each !== 'object' || !each?.[Symbol.iterator] || each instanceof Uint8Array)) {
    throw new Invalid('each must be a list of lines; split a text into its lines first');
  }
  const lines = each && Array.from(each, lineOf);
  for (const [option, value] of Object.entries({...more, input, files, each: lines})) checkText(option, value);
  return {
    every_site: everySite, at_once: atOnce, ignore_results: ignoreResults, ...more,
    module: module && toBase64(module), input_base64: toBase64(input), files: eachFile(files, toBase64),
    each: lines,
    after: after && [after].flat().map((earlier) => earlier instanceof Agent ? earlier.id : earlier),
  };
}

/** Posts a new agent or schedule, and returns the answer. @param {Transport} transport @param {string} kind @param {object} body */
function create(transport, kind, body) {
  /** @type {Request} */
  const request = {method: 'POST', path: path([kind]), body, headers: {'Idempotency-Key': randomHex(16)}, timeout: LARGE_TIMEOUT};
  return transport.retry(() => {
    // Only the station that may have taken it would know a repeat. Another would run it a second time.
    request.station = request.sentTo;
    return transport.send(request);
  }, deadlineIn(transport.patience));
}

/** @param {Transport} transport @param {Job} job */
export async function submit(transport, job) {
  const {id, out_of_reach: outOfReach} = await create(transport, 'agents', describe(job));
  return new Agent(transport, id, outOfReach);
}

/** @param {Transport} transport @param {string} name @param {string} cron @param {Job & Timing} job @returns {Promise<Record<string, any>>} */
export async function addSchedule(transport, name, cron, {zone = 'UTC', overlap, skipMissed, ...job}) {
  return create(transport, 'schedules', {name, cron, zone, overlap, skip_missed: skipMissed, agent: describe(job)});
}

/** @param {Record<string, any>} answer @returns {Result} */
function resultOf({id, state, exit_code: exitCode, attempts, output, output_base64: base64, files = {}, tally}) {
  return {id, state, exitCode, attempts, output: either(output, base64), files: eachFile(files, fromBase64), ...tally && {tally}};
}

/** A job or a batch that has been submitted. */
export class Agent {
  #transport;

  /** @param {Transport} transport @param {string} id @param {string[]} [outOfReach] */
  constructor(transport, id, outOfReach = []) {
    this.id = id;
    /** The sites that did not answer when a batch at every site was submitted. It waits for them. */
    this.outOfReach = outOfReach;
    this.#transport = transport;
  }

  /** @returns {Promise<Record<string, any>>} */
  status() {
    return this.#transport.get(['agents', this.id]);
  }

  /** Returns what the agent has written to its standard error so far. */
  log() {
    const transport = this.#transport;
    return transport.retry(() => transport.text({method: 'GET', path: path(['agents', this.id, 'logs'])}), deadlineIn(transport.patience));
  }

  async cancel() {
    await this.#transport.post(['agents', this.id, 'cancel']);
  }

  /** @param {number} urgency */
  async setUrgency(urgency) {
    await this.#transport.post(['agents', this.id, 'urgency'], {urgency});
  }

  /** Runs again what did not succeed, under the same id, and returns how many agents that is. @returns {Promise<number>} */
  async retry() {
    await this.status(); // finds a station that answers, since a retry that is sent twice could run an agent twice
    return (await this.#transport.send({method: 'POST', path: path(['agents', this.id, 'retry'])})).retried;
  }

  /**
   * Yields the result of each agent of a batch, in order, as they end. A failure throws nothing.
   * @param {{signal?: AbortSignal}} [options] @returns {AsyncGenerator<MemberResult, void, void>}
   */
  async* results({signal} = {}) {
    for (let had = 0, total = 1; had < total;) {
      const request = {method: 'GET', path: path(['agents', this.id, 'results'], {from: had + 1, wait: 10}), timeout: LARGE_TIMEOUT, signal};
      const page = await this.#transport.call(request, Infinity);
      for (const {number, line, site, failure, ...answer} of page.results) {
        yield {...resultOf(answer), number, line: line ?? site ?? '', ...failure && {error: errorFrom(failure)}};
      }
      had += page.results.length;
      total = page.total;
    }
  }

  /**
   * Returns the result. If the agent did not succeed, it throws an error that has it as its field result.
   * @param {{signal?: AbortSignal}} [options] the agent goes on if the wait is aborted
   * @returns {Promise<Result>}
   */
  async wait({signal} = {}) {
    const request = {method: 'GET', path: path(['agents', this.id, 'result'], {wait: 10}), timeout: LARGE_TIMEOUT, signal};
    for (;;) {
      const answer = await this.#transport.call(request, Infinity);
      if (answer.exit_code === undefined) continue;
      const result = resultOf(answer);
      if (answer.failure) throw Object.assign(errorFrom(answer.failure), {result});
      return result;
    }
  }
}
