/** @param {Bytes[]} parts */
export function concat(parts: Bytes[]): Uint8Array<ArrayBuffer>;
export function utf8(text: string): Uint8Array<ArrayBuffer>;
export function random(length: number): Uint8Array<ArrayBuffer>;
export function sha256(data: Bytes): Promise<Uint8Array<ArrayBuffer>>;
export function toBase64(data: Bytes): string;
export function toBase64URL(data: Bytes): string;
export function fromBase64URL(text: string): Uint8Array<ArrayBuffer>;
import type { Bytes } from './schema.js';
