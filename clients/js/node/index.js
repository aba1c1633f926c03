// The package as Node imports it. It differs from ../baton.js only in connect.

/** @import {ConnectOptions} from '../http/connection.js' */
import process from 'node:process';
import {connectOn} from '../http/connection.js';
import {openJournal} from './journal.js';
import {nodeNetwork} from './network.js';

export * from '../baton.js';

/**
 * Connects to the first station that answers. After that, the client finds another by itself.
 * @param {string} [url] a connection string from `baton key create --url`. The default is BATON_URL, and then BATON_STATION can name other stations
 * @param {ConnectOptions} [options]
 */
export function connect(url, options = {}) {
  const stations = options.stations ?? (url === undefined ? process.env.BATON_STATION : undefined);
  return connectOn({network: nodeNetwork, journal: openJournal}, url ?? process.env.BATON_URL, {...options, stations});
}
