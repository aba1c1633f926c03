// Connection strings: baton://KEY@HOST:PORT,HOST:PORT?ca=CERTIFICATE, or https://KEY@HOST behind a proxy.

import {fromBase64, listOf} from './data.js';
import {InvalidURL} from './errors.js';

const FORM = /^(baton|https|http):\/\/([^@/]*)@([^/?#]*)(\/[^?#]*)?(?:\?ca=([\w-]*))?$/i;
const ADDRESS = /^(\[[\w:.]+\]|[\w.-]+)(?::(\d{1,5}))?$/;
/** What copying adds to a word: spaces, line breaks, quotes and invisible marks. */
const COPIED = /[\s"'`\p{Cf}\p{Pi}\p{Pf}]/gu;
const KEY_PREFIX = 'batonkey1_';
const SEED_BYTES = 32;
/** @type {Record<string, number>} */
const PORTS = {baton: 7400, https: 443, http: 80};

/** Where to connect, and as whom. */
export class Target {
  #key;

  /**
   * No error quotes the string.
   * @param {string} url @param {string | readonly string[]} stations if there are any, they replace its own
   */
  constructor(url, stations) {
    const [, scheme, key, own, prefix = '', authority = ''] = FORM.exec(url.replace(COPIED, '')) ?? [];
    if (!scheme) {
      throw new InvalidURL('that is not a connection string, which reads baton://KEY@HOST:PORT?ca=...; make one with `baton key create --url`');
    }
    this.scheme = scheme.toLowerCase();
    this.prefix = this.scheme === 'baton' ? '' : prefix.replace(/\/+$/, '');
    const listed = listOf(stations).join(',').trim() || own;
    this.stations = listed.split(',').filter((text) => text.trim()).map((text) => this.address(text));
    if (!this.stations.length) throw new InvalidURL('the connection string names no station; copy all of it again');
    this.identity = identityIn(key);
    this.#key = key;
    /** The only authority to trust, in DER, or nothing for the system's. */
    this.authority = this.scheme === 'baton' || authority ? certificateIn(authority) : undefined;
  }

  /** The value of the header Authorization. It is a method so that no log of this object shows it. */
  authorization() {
    return `Bearer ${this.#key}`;
  }

  /** Returns text as HOST:PORT. @param {string} text */
  address(text) {
    const [, host, port = PORTS[this.scheme]] = ADDRESS.exec(text.trim()) ?? [];
    if (!host || !URL.canParse(`http://${host}:${port}`)) {
      throw new InvalidURL(`"${text}" is not a station's address; write HOST:PORT, as in 127.0.0.1:7400`);
    }
    if (this.scheme === 'http' && !isLoopback(`${host}:${port}`)) {
      throw new InvalidURL(`http:// would send the key to ${host} in the clear; use baton:// or https://`);
    }
    return `${host}:${port}`;
  }
}

/** @param {string} address */
export const isLoopback = (address) => /^(localhost|127\.\d+\.\d+\.\d+|\[::1\]):\d+$/i.test(address);

/** @param {string} text */
function decoded(text) {
  try {
    return fromBase64(text);
  } catch {
    return new Uint8Array();
  }
}

/** Returns the name in a key, which holds a seed, that name and a CRC-32. @param {string} key */
function identityIn(key) {
  const raw = decoded(key.slice(KEY_PREFIX.length));
  const body = raw.subarray(0, -4);
  let crc = ~0;
  for (const byte of body) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = crc >>> 1 ^ (crc & 1) * 0xedb88320;
  }
  if (!key.startsWith(KEY_PREFIX) || body.length <= SEED_BYTES || new DataView(raw.buffer).getInt32(body.length) !== ~crc) {
    throw new InvalidURL('the key in the connection string is cut short or mistyped; copy all of it again');
  }
  return new TextDecoder().decode(body.subarray(SEED_BYTES));
}

/** @param {string} text */
function certificateIn(text) {
  const der = decoded(text);
  // A certificate starts with a tag, and then says in two bytes how much follows.
  if (der.length < 4 || der.length !== 4 + (der[2] << 8 | der[3])) {
    throw new InvalidURL('the certificate at the end of the connection string is missing or cut short; copy all of it again');
  }
  return der;
}
