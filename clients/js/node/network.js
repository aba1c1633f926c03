// The network as Node has it. Unlike fetch, its own HTTP client can be told which authority to trust.

/** @import {Network, Outgoing} from '../http/transport.js' */
/** @import {Target} from '../http/url.js' */
import {X509Certificate} from 'node:crypto';
import http from 'node:http';
import https from 'node:https';
import {InvalidURL, Unavailable, Untrusted} from '../http/errors.js';

/** Every station's certificate has this name, so it is recognised at whatever address leads to it. */
const STATION_NAME = 'web.baton.invalid';
/** A station closes a connection that has been idle for a minute. */
const IDLE_MILLISECONDS = 30_000;

/** @param {Target} target @returns {Network} */
export function nodeNetwork(target) {
  const options = {keepAlive: true, noDelay: true, timeout: IDLE_MILLISECONDS, maxFreeSockets: 64};
  const servername = target.scheme === 'baton' ? STATION_NAME : undefined;
  const agent = target.scheme === 'http' ?
    new http.Agent(options) :
    new https.Agent({...options, ...servername && {servername}, ca: inPEM(target.authority), rejectUnauthorized: true});
  return {send: (station, request) => send(agent, station, request), close: () => agent.destroy()};
}

/** @param {Uint8Array | undefined} der */
function inPEM(der) {
  try {
    return der && new X509Certificate(der).toString();
  } catch {
    throw new InvalidURL('the certificate at the end of the connection string is mistyped; copy all of it again');
  }
}

/** @param {http.Agent} agent @param {string} station @param {Outgoing} outgoing @returns {ReturnType<Network['send']>} */
function send(agent, station, {method, path, headers, body, signal, sending}) {
  return new Promise((resolve, reject) => {
    const secure = agent instanceof https.Agent;
    const request = (secure ? https : http).request(`${secure ? 'https' : 'http'}://${station}`, {agent, method, path, headers, signal});
    let connected = false;
    const onConnect = () => {
      connected = true;
      sending();
    };
    request.on('socket', (socket) => request.reusedSocket ? onConnect() : socket.once(secure ? 'secureConnect' : 'connect', onConnect));
    request.on('response', (response) => resolve({status: response.statusCode ?? 0, header: (name) => String(response.headers[name] ?? ''), body: response}));
    request.on('error', (error) => reject(connected ? error : notConnected(station, error, request.socket)));
    request.end(body);
  });
}

/** @param {string} station @param {Error} cause @param {object | null} socket */
function notConnected(station, cause, socket) {
  if (socket && 'authorizationError' in socket && socket.authorizationError) {
    return new Untrusted(`the certificate of ${station} is not trusted (${cause.message}); check the address and this machine's clock, ` +
      'or make a new connection string with `baton key create --url`');
  }
  return new Unavailable(`cannot reach the station ${station} (${cause.message}); check that it is running`);
}
