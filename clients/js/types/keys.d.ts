/** @typedef {{privateKey: CryptoKey, publicKey: Bytes}} Key */
/**
 * @typedef {object} Credentials
 * @property {string} id where they are saved
 * @property {string} name the identity; empty until the cluster has accepted the key
 * @property {Bytes} pin the cluster's
 * @property {Key} key
 * @property {string} auction the one that they are good for, if they came from a link
 * @property {boolean} staff whether that was a link to the desk
 * @property {number} saved when, in Unix milliseconds
 */
/** Throws an error that says what to do if this browser cannot sign. */
export function checkBrowser(): Promise<void>;
/** Returns the key of a token or a link. @param {Bytes} seed @returns {Promise<Key>} */
export function keyFromSeed(seed: Bytes): Promise<Key>;
/** Signs a purpose, a pin and what follows them. @param {Key} key @param {...(string | Bytes)} parts */
export function sign(key: Key, ...parts: (string | Bytes)[]): Promise<Uint8Array<ArrayBuffer>>;
/** Returns the credentials that this browser holds for this site, newest first. */
export function savedCredentials(): Promise<Credentials[]>;
/**
 * Enrols a key once. It is on disk before the cluster hears of it, and another try, in any tab, uses the same one.
 * @param {Pick<Credentials, 'id' | 'pin' | 'auction' | 'staff'>} about
 * @param {(key: Key) => Promise<string>} enrol returns the identity's name
 * @returns {Promise<Credentials>}
 */
export function enrolKey(about: Pick<Credentials, "id" | "pin" | "auction" | "staff">, enrol: (key: Key) => Promise<string>): Promise<Credentials>;
export function forget(credentials: Credentials): Promise<undefined>;
export type Key = {
    privateKey: CryptoKey;
    publicKey: Bytes;
};
export type Credentials = {
    /**
     * where they are saved
     */
    id: string;
    /**
     * the identity; empty until the cluster has accepted the key
     */
    name: string;
    /**
     * the cluster's
     */
    pin: Bytes;
    key: Key;
    /**
     * the one that they are good for, if they came from a link
     */
    auction: string;
    /**
     * whether that was a link to the desk
     */
    staff: boolean;
    /**
     * when, in Unix milliseconds
     */
    saved: number;
};
import type { Bytes } from './schema.js';
