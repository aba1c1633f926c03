// The network as a browser has it. A page cannot choose whom to trust, so the browser must trust the stations itself.

/** @import {Network} from './transport.js' */
/** @import {Target} from './url.js' */
import {isLoopback} from './url.js';

/** @param {Target} target @returns {Network} */
export function fetchNetwork(target) {
  return {
    async send(station, {method, path, headers, body, signal, sending}) {
      // A station takes plain HTTP from its own machine, where the browser then needs no certificate.
      const plain = target.scheme === 'http' || target.scheme === 'baton' && isLoopback(station);
      sending();
      const options = /** @type {const} */ ({credentials: 'omit', redirect: 'error', cache: 'no-store'});
      const response = await fetch(`${plain ? 'http' : 'https'}://${station}${path}`, {method, headers, body, signal, ...options}).catch(() => {
        throw new Error('the browser does not say why; check that it trusts `baton ca`, and that the station has --allow-origin for this page');
      });
      return {status: response.status, header: (name) => response.headers.get(name) ?? '', body: pieces(response)};
    },
    close() {},
  };
}

/** @param {Response} response */
async function* pieces(response) {
  const reader = response.body?.getReader();
  for (let read = await reader?.read(); read && !read.done; read = await reader?.read()) yield read.value;
}
