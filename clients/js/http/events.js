// Streams of server-sent events that go on at another station.

/** @import {Request, Transport} from './transport.js' */
import {Unavailable, errorFrom, isOutage} from './errors.js';
import {deadlineIn} from './time.js';

/** A station says something every 5 s. */
const SILENCE = 15;

/** @typedef {{name: string, id: string, data: any}} ServerEvent */

/**
 * Yields a stream's events up to its end. After a break it resumes behind the last that had an id, and first yields one named resumed.
 * Unless it is patient, it gives up once it has had no event for the client's timeout.
 * @param {Transport} transport @param {string} path
 * @param {{after?: string, patient?: boolean, signal?: AbortSignal}} options
 * @returns {AsyncGenerator<ServerEvent, void>}
 */
export async function* followEvents(transport, path, {after = '', patient = true, signal}) {
  let failures = 0;
  let deadline = Infinity;
  for (;;) {
    /** @type {Request} */
    const request = {method: 'GET', path, headers: after ? {'Last-Event-ID': after} : {}, timeout: SILENCE, signal};
    try {
      for await (const event of parse(transport.exchange(request))) {
        if (event.name === 'end') return;
        if (event.name === 'error') throw errorFrom(event.data.error);
        if (event.name === 'pause') {
          if (transport.route(request).station !== request.sentTo) break; // other work has found it cut off
          continue;
        }
        after = event.id || after;
        failures = 0;
        yield event;
        transport.check(signal);
      }
      throw new Unavailable(`the stream from ${request.sentTo} broke off`);
    } catch (error) {
      if (!isOutage(error)) throw error;
      if (failures === 0 && !patient) deadline = deadlineIn(transport.patience);
      if (!await transport.rest(++failures, deadline, signal)) throw error;
    }
    yield {name: 'resumed', id: '', data: undefined};
  }
}

/** Yields each whole event, and one named pause for each comment. @param {AsyncIterable<string>} pieces @returns {AsyncGenerator<ServerEvent>} */
async function* parse(pieces) {
  let rest = '';
  for await (const piece of pieces) {
    const blocks = (rest + piece).split('\n\n');
    rest = blocks.pop() ?? '';
    for (const block of blocks) {
      const {event = '', id = '', data} = Object.fromEntries(block.split('\n').map((line) => {
        const colon = line.indexOf(':');
        return [line.slice(0, colon), line.slice(colon + 2)];
      }));
      yield data ? {name: event, id, data: JSON.parse(data)} : {name: 'pause', id: '', data: undefined};
    }
  }
}
