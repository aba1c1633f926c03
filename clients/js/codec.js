// Protocol buffers, by the table in schema.js. Every 64-bit integer is a BigInt, and an enum is its name.

/** @import {Bytes, Roots} from './schema.js' */
import {concat, utf8} from './bytes.js';
import {BatonError} from './error.js';
import {enums, messages} from './schema.js';

/**
 * A message to be sent, which may leave out any field.
 * @template T
 * @typedef {T extends Uint8Array | bigint | string ? T : T extends (infer E)[] ? Draft<E>[] : {[K in keyof T]?: Draft<T[K]>}} Draft
 */

const VARINT = 0, FIXED64 = 1, SIZED = 2, FIXED32 = 5;
const text = new TextDecoder('utf-8', {ignoreBOM: true});
/** @type {Record<string, unknown>} */
const zeros = {string: '', bytes: new Uint8Array(), bool: false, uint32: 0, uint64: 0n, int64: 0n};

/** @param {bigint | number} value */
function varint(value) {
  const bytes = [];
  let rest = BigInt.asUintN(64, BigInt(value));
  for (; rest > 127n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return Uint8Array.of(...bytes, Number(rest));
}

/** Puts data behind its length. @param {Bytes} data */
export const sized = (data) => concat([varint(data.length), data]);

class Reader {
  /** @param {Bytes} data */
  constructor(data) {
    this.data = data;
    this.at = 0;
  }

  get more() {
    return this.at < this.data.length;
  }

  varint() {
    let value = 0n;
    for (let shift = 0n; shift < 70n && this.more; shift += 7n) {
      const byte = this.data[this.at++];
      value |= BigInt(byte & 127) << shift;
      if (byte < 128) return value;
    }
    throw new BatonError('protocol', 'malformed message: a number is cut short');
  }

  take(length = Number(this.varint())) {
    if (length > this.data.length - this.at) throw new BatonError('protocol', 'malformed message: a field is cut short');
    return this.data.subarray(this.at, (this.at += length));
  }

  /** @param {number} wire */
  value(wire) {
    if (wire === VARINT) return this.varint();
    if (wire === SIZED) return this.take();
    if (wire === FIXED64 || wire === FIXED32) return this.take(wire === FIXED64 ? 8 : 4);
    throw new BatonError('protocol', `malformed message: wire type ${wire}`);
  }
}

/** Yields the parts of data, each of which is behind its length. @param {Bytes} data */
export function* unpack(data) {
  for (const reader = new Reader(data); reader.more;) yield reader.take();
}

/** @param {string} name @param {string} kind @param {any} value @returns {Bytes | bigint} */
function toWire(name, kind, value) {
  if (kind in messages) return encodeAny(kind, value);
  if (kind in enums) {
    const number = Object.entries(enums[kind]).find(([, word]) => word === value)?.[0];
    if (number === undefined) throw new TypeError(`${name} cannot be ${value}`);
    return BigInt(number);
  }
  if (typeof value !== typeof zeros[kind]) throw new TypeError(`${name} must be a ${typeof zeros[kind]}`);
  if (kind === 'string') return utf8(value);
  if (kind === 'bytes') return value;
  const number = BigInt(value);
  if (number !== (kind === 'int64' ? BigInt.asIntN(64, number) : BigInt.asUintN(64, number))) throw new RangeError(`${name} is out of range`);
  return number;
}

/** @param {string} type @param {object} message @returns {Bytes} */
function encodeAny(type, message) {
  const parts = [];
  for (const [name, value] of Object.entries(message)) {
    if (value === undefined) continue;
    if (!(name in messages[type])) throw new TypeError(`${type} has no field ${name}`);
    const [number, kind, label] = messages[type][name];
    for (const item of label === 'repeated' ? value : [value]) {
      const wire = toWire(name, kind, item);
      if (typeof wire === 'bigint') {
        if (wire || label) parts.push(varint(number * 8 + VARINT), varint(wire));
      } else if (wire.length || label) {
        parts.push(varint(number * 8 + SIZED), varint(wire.length), wire);
      }
    }
  }
  return concat(parts);
}

/** @param {string} kind @param {Bytes | bigint} wire */
function fromWire(kind, wire) {
  if (typeof wire !== 'bigint') {
    if (kind in messages) return decodeAny(kind, wire);
    if (kind === 'string') return text.decode(wire);
    if (kind === 'bytes') return wire.slice(); // a view would keep the whole packet alive
  } else {
    if (kind in enums) return enums[kind][Number(wire)] ?? String(wire);
    if (kind === 'bool') return wire !== 0n;
    if (kind === 'uint32') return Number(wire);
    if (kind === 'uint64') return wire;
    if (kind === 'int64') return BigInt.asIntN(64, wire);
  }
  throw new BatonError('protocol', `malformed message: a ${kind} has the wrong wire type`);
}

/** @param {string} type @param {Bytes} data @returns {any} */
function decodeAny(type, data) {
  const fields = Object.entries(messages[type]);
  /** @type {Record<string, any>} */
  const message = {};
  for (const [name, [, kind, label]] of fields) {
    if (label !== 'optional') message[name] = label ? [] : zeros[kind] ?? enums[kind][0];
  }
  for (const reader = new Reader(data); reader.more;) {
    const tag = Number(reader.varint());
    const wire = reader.value(tag & 7);
    const field = fields.find(([, [number]]) => number === tag >>> 3);
    if (!field) continue; // a later version's
    const [name, [, kind, label]] = field;
    if (label === 'repeated') message[name].push(fromWire(kind, wire));
    else message[name] = fromWire(kind, wire);
  }
  return message;
}

/** @type {<N extends keyof Roots>(type: N, message: Draft<Roots[N]> & object) => Bytes} */
export const encode = encodeAny;

/** @type {<N extends keyof Roots>(type: N, data: Bytes) => Roots[N]} */
export const decode = decodeAny;
