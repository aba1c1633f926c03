/** Yields the parts of data, each of which is behind its length. @param {Bytes} data */
export function unpack(data: Bytes): Generator<Uint8Array<ArrayBuffer>, void, unknown>;
export function sized(data: Bytes): Uint8Array<ArrayBuffer>;
/** @type {<N extends keyof Roots>(type: N, message: Draft<Roots[N]> & object) => Bytes} */
export const encode: <N extends keyof Roots>(type: N, message: Draft<Roots[N]> & object) => Bytes;
/** @type {<N extends keyof Roots>(type: N, data: Bytes) => Roots[N]} */
export const decode: <N extends keyof Roots>(type: N, data: Bytes) => Roots[N];
/**
 * A message to be sent, which may leave out any field.
 */
export type Draft<T> = T extends Uint8Array | bigint | string ? T : T extends (infer E)[] ? Draft<E>[] : { [K in keyof T]?: Draft<T[K]>; };
import type { Bytes } from './schema.js';
import type { Roots } from './schema.js';
