// Running jobs.

/** @import {Data} from './data.js' */
/** @import {Request, Transport} from './transport.js' */
import {either, fromBase64, randomHex, toBase64} from './data.js';
import {errorFrom} from './errors.js';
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
 */

/** @typedef {{id: string, state: string, exitCode: number, attempts: number, output: Uint8Array, files: Record<string, Uint8Array>}} Result */

/** @template From, To @param {Record<string, From>} files @param {(data: From) => To} convert */
const eachFile = (files, convert) => Object.fromEntries(Object.entries(files).map(([name, data]) => [name, convert(data)]));

/** @param {Transport} transport @param {Job} job */
export async function submit(transport, {module, input = '', files = {}, ...more}) {
  const body = {...more, module: module && toBase64(module), input_base64: toBase64(input), files: eachFile(files, toBase64)};
  /** @type {Request} */
  const request = {method: 'POST', path: path(['agents']), body, headers: {'Idempotency-Key': randomHex(16)}, timeout: LARGE_TIMEOUT};
  const {id} = await transport.retry(() => {
    // Only the station that may have taken the agent would know a repeat. Another would run it a second time.
    request.station = request.sentTo;
    return transport.send(request);
  }, deadlineIn(transport.patience));
  return new Agent(transport, id);
}

/** A job that has been submitted. */
export class Agent {
  #transport;

  /** @param {Transport} transport @param {string} id */
  constructor(transport, id) {
    this.id = id;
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

  /**
   * Returns the result. If the agent did not succeed, it throws an error that has it as its field result.
   * @param {{signal?: AbortSignal}} [options] the agent goes on if the wait is aborted
   * @returns {Promise<Result>}
   */
  async wait({signal} = {}) {
    const request = {method: 'GET', path: path(['agents', this.id, 'result'], {wait: 10}), timeout: LARGE_TIMEOUT, signal};
    for (;;) {
      const {id, state, exit_code: exitCode, attempts, failure, ...answer} = await this.#transport.call(request, Infinity);
      if (exitCode === undefined) continue;
      const result = {id, state, exitCode, attempts, output: either(answer.output, answer.output_base64), files: eachFile(answer.files ?? {}, fromBase64)};
      if (failure) throw Object.assign(errorFrom(failure), {result});
      return result;
    }
  }
}
