// Bytes, as JSON carries them.

import {Invalid} from './errors.js';

/** @typedef {string | Uint8Array} Data */

/** @param {Data} data @returns {Uint8Array} */
export function toBytes(data) {
  if (data instanceof Uint8Array) return data;
  if (typeof data !== 'string') throw new Invalid('data must be a string or a Uint8Array; encode it, as with JSON.stringify');
  // The encoder would put U+FFFD in its place.
  if (/\p{Surrogate}/u.test(data)) throw new Invalid('the text has a lone surrogate, which UTF-8 cannot hold; send it as a Uint8Array');
  return new TextEncoder().encode(data);
}

/** @param {Data} data */
export function toBase64(data) {
  const bytes = toBytes(data);
  let text = '';
  for (let at = 0; at < bytes.length; at += 8192) text += String.fromCharCode(...bytes.subarray(at, at + 8192));
  return btoa(text);
}

/** Reads either alphabet. @param {string} [text] */
export function fromBase64(text = '') {
  const binary = atob(text.replaceAll('-', '+').replaceAll('_', '/'));
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return bytes;
}

/** Returns bytes that came as text or as base64. @param {string | undefined} text @param {string | undefined} base64 */
export const either = (text, base64) => text === undefined ? fromBase64(base64) : toBytes(text);

/** @param {number} bytes */
export function randomHex(bytes) {
  return Array.from(crypto.getRandomValues(new Uint8Array(bytes)), (byte) => byte.toString(16).padStart(2, '0')).join('');
}

/** @param {string | readonly string[]} names */
export const listOf = (names) => typeof names === 'string' ? [names] : [...names];
