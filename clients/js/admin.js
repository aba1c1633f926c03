// An admin's orders. Each is signed once, so the hubs carry it out once however often it is sent.

/** @import {Client} from './client.js' */
/** @import {Draft} from './codec.js' */
/** @import {Bytes, Order, Role} from './schema.js' */
import {concat, random, toBase64URL} from './bytes.js';
import {encode} from './codec.js';
import {hasCode, isPassing} from './error.js';
import {keyFromSeed, sign} from './keys.js';

/** @param {Client} client @param {Draft<Order>} body */
async function seal(client, body) {
  const {name, pin, key} = client.credentials;
  const payload = encode('Order', {...body, id: random(16), made: BigInt(Date.now()) * 1_000_000n});
  return {cluster: {order: {signer: name, payload, signature: await sign(key, 'baton order', pin, name, payload)}}};
}

/** @param {Client} client @param {Draft<Order>} body */
async function order(client, body) {
  await client.call(await seal(client, body));
}

/** Returns the IEEE CRC-32 of data, high byte first. @param {Bytes} data */
function checksum(data) {
  let crc = ~0;
  for (const byte of data) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = crc >>> 1 ^ (crc & 1) * 0xedb88320;
  }
  return Uint8Array.from([24, 16, 8, 0], (shift) => ~crc >>> shift);
}

/**
 * Returns a token like those of `baton token create`. Its secret never leaves this browser.
 * @param {Client} client
 * @param {{name: string, role: Role, rights: string[], seconds: number, addresses: string[], uses?: number}} terms with uses it is a fleet token, and name is a pattern
 */
export async function createToken(client, {name, role, rights, seconds, addresses, uses = 0}) {
  const secret = random(32);
  const tokenKey = (await keyFromSeed(secret)).publicKey;
  const voucher = {name, role, rights, tokenKey, uses, lifetime: BigInt(seconds) * 1_000_000_000n};
  await order(client, uses ? {createFleetToken: voucher} : {createToken: voucher});
  const body = encode('Token', {name, role, addresses, pin: client.credentials.pin, secret, fleet: uses > 0});
  return `baton1_${toBase64URL(concat([body, checksum(body)]))}`;
}

/** Makes a token that has not been used useless. @param {Client} client @param {Bytes} tokenKey */
export const withdrawToken = (client, tokenKey) => order(client, {withdrawToken: tokenKey});

/**
 * Ends the hold that has this fence, and records why. It fails with "conflict" if that hold is over.
 * It keeps trying through an outage, and tells waiting why, until the signal aborts.
 * @param {Client} client @param {{name: string, fence: bigint, why: string}} hold
 * @param {{signal?: AbortSignal, waiting?: (why: unknown) => void}} [options]
 */
export async function force(client, {name, fence, why}, {signal, waiting} = {}) {
  const frame = await seal(client, {force: {name, fence, why}});
  await client.retry((link) => {
    signal?.throwIfAborted();
    return link.call(frame);
  }, (error) => {
    if (isPassing(error)) waiting?.(error);
    return isPassing(error);
  });
}

/** Shuts an identity out. @param {Client} client @param {string} name */
export async function revoke(client, name) {
  for (;;) {
    try {
      return await order(client, {amend: {name, revoke: true}});
    } catch (error) {
      if (!hasCode(error, 'busy')) throw error; // busy says that a hub or station is still handing over
    }
  }
}
