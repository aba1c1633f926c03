/**
 * Connects to the first station that answers. After that, the client finds another by itself.
 * @param {string} [url] a connection string from `baton key create --url`. The default is BATON_URL, and then BATON_STATION can name other stations
 * @param {ConnectOptions} [options]
 */
export function connect(url?: string, options?: ConnectOptions): Promise<import("../baton.js").Connection>;
export * from "../baton.js";
import type { ConnectOptions } from '../http/connection.js';
