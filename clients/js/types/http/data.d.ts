/** @typedef {string | Uint8Array} Data */
/** @param {Data} data @returns {Uint8Array} */
export function toBytes(data: Data): Uint8Array;
/** @param {Data} data */
export function toBase64(data: Data): string;
/** Reads either alphabet. @param {string} [text] */
export function fromBase64(text?: string): Uint8Array<ArrayBuffer>;
/** @param {number} bytes */
export function randomHex(bytes: number): string;
export function either(text: string | undefined, base64: string | undefined): Uint8Array<ArrayBufferLike>;
export function listOf(names: string | readonly string[]): string[];
export type Data = string | Uint8Array;
