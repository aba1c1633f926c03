// Getting credentials, with a token or with an auction's link.

/** @import {Draft} from './codec.js' */
/** @import {AuctionLink, Frame} from './schema.js' */
import {fromBase64URL, toBase64URL} from './bytes.js';
import {decode} from './codec.js';
import {BatonError} from './error.js';
import {checkBrowser, enrolKey, keyFromSeed, sign} from './keys.js';
import {Link} from './link.js';

/** @param {string | URL | undefined} station @param {Draft<Frame>} frame */
async function spend(station, frame) {
  const link = new Link(station);
  try {
    return await link.greet(async () => frame);
  } finally {
    link.close();
  }
}

/**
 * @template {{pin: Uint8Array, secret: Uint8Array}} T
 * @param {string} what @param {() => T} read
 */
function parseSecret(what, read) {
  const mistyped = new BatonError('invalid', `the ${what} is cut short or mistyped; copy all of it again`);
  let parsed;
  try {
    parsed = read();
  } catch {
    throw mistyped;
  }
  if (parsed.pin.length !== 32 || parsed.secret.length !== 32) throw mistyped;
  return parsed;
}

/** Reads an auction's link, or the part after its #. It forgives the full stop or bracket that a message adds. @param {string} url */
export function parseLink(url) {
  return parseSecret('link', () => decode('AuctionLink', fromBase64URL(url.slice(url.indexOf('#') + 1).replace(/(%20|[^\w-])+$/, ''))));
}

/**
 * Makes a key and seats it in the link's auction. In one browser, a link gives the same credentials every time.
 * @param {AuctionLink} link
 * @param {{name?: string, contact?: string, station?: string | URL}} [guest]
 */
export async function enrolWithLink(link, {name = '', contact = '', station} = {}) {
  await checkBrowser();
  const {pin, auction} = link;
  const once = await keyFromSeed(link.secret);
  return enrolKey({id: toBase64URL(once.publicKey), pin, auction, staff: link.kind === 'desk'}, async ({publicKey: key}) => {
    const signature = await sign(once, 'baton auction link', pin, key, name, contact);
    return spend(station, {auction: {enrol: {linkKey: once.publicKey, key, name, contact, signature}}});
  });
}

/** @param {string} text */
export function parseToken(text) {
  // The last four bytes are a checksum. A token that is wrong in a way that still parses is refused by the hubs.
  return parseSecret('token', () => decode('Token', fromBase64URL(text.trim().replace(/^baton1_/, '')).slice(0, -4)));
}

/** Makes a key and spends a token from `baton token create` on it. @param {string} text @param {{station?: string | URL}} [options] */
export async function enrolWithToken(text, {station} = {}) {
  await checkBrowser();
  const {pin, secret} = parseToken(text);
  const once = await keyFromSeed(secret);
  return enrolKey({id: toBase64URL(once.publicKey), pin, auction: '', staff: false}, async ({publicKey: key}) =>
    spend(station, {identity: {enrol: {tokenKey: once.publicKey, key, signature: await sign(once, 'baton enrol', pin, key)}}}));
}
