// Keys are made by the browser, cannot be read out of it, and are kept in IndexedDB.

/** @import {Bytes} from './schema.js' */
import {concat, fromBase64URL, utf8} from './bytes.js';
import {BatonError, required} from './error.js';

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
export async function checkBrowser() {
  if (!isSecureContext) {
    throw new BatonError('insecure', 'this page is not on HTTPS. Browsers make the key that signs for you only on HTTPS or on localhost');
  }
  await newKey().catch(() => {
    throw new BatonError('unsupported', 'this browser cannot make an Ed25519 signing key; update it, or open the link in another');
  });
}

/** @returns {Promise<Key>} */
async function newKey() {
  const {privateKey, publicKey} = await crypto.subtle.generateKey('Ed25519', false, ['sign', 'verify']);
  return {privateKey, publicKey: new Uint8Array(await crypto.subtle.exportKey('raw', publicKey))};
}

/** Returns the key of a token or a link. @param {Bytes} seed @returns {Promise<Key>} */
export async function keyFromSeed(seed) {
  // WebCrypto takes a seed only as PKCS #8 (RFC 8410), and tells the public half only in a JWK.
  const header = Uint8Array.of(0x30, 0x2e, 2, 1, 0, 0x30, 5, 6, 3, 0x2b, 0x65, 0x70, 4, 0x22, 4, 0x20);
  const privateKey = await crypto.subtle.importKey('pkcs8', concat([header, seed]), 'Ed25519', true, ['sign']);
  return {privateKey, publicKey: fromBase64URL(required((await crypto.subtle.exportKey('jwk', privateKey)).x))};
}

/** Signs a purpose, a pin and what follows them. @param {Key} key @param {...(string | Bytes)} parts */
export async function sign(key, ...parts) {
  const statement = concat(parts.flatMap((part) => {
    const data = typeof part === 'string' ? utf8(part) : part;
    const length = new Uint8Array(4);
    new DataView(length.buffer).setUint32(0, data.length);
    return [length, data];
  }));
  return new Uint8Array(await crypto.subtle.sign('Ed25519', key.privateKey, statement));
}

/** Makes one request, and waits until it is on disk. @template T @param {(store: IDBObjectStore) => IDBRequest<T>} ask @returns {Promise<T>} */
function stored(ask) {
  return new Promise((resolve, reject) => {
    const fail = () => reject(new BatonError('unsupported', 'this browser will not store a key; allow site data, or open the link in another'));
    const opening = indexedDB.open('baton', 1);
    opening.onerror = fail;
    opening.onupgradeneeded = () => opening.result.createObjectStore('credentials', {keyPath: 'id'});
    opening.onsuccess = () => {
      try {
        const transaction = opening.result.transaction('credentials', 'readwrite', {durability: 'strict'});
        const request = ask(transaction.objectStore('credentials'));
        transaction.oncomplete = () => resolve(request.result);
        transaction.onabort = fail;
      } catch {
        fail();
      }
      opening.result.close();
    };
  });
}

/** Returns the credentials that this browser holds for this site, newest first. */
export async function savedCredentials() {
  /** @type {Credentials[]} */
  const all = await stored((store) => store.getAll());
  return all.filter((c) => c.name).sort((a, b) => b.saved - a.saved);
}

/** Destroys a key. @param {Credentials} credentials */
export const forget = (credentials) => stored((store) => store.delete(credentials.id));

/**
 * Enrols a key once. It is on disk before the cluster hears of it, and another try, in any tab, uses the same one.
 * @param {Pick<Credentials, 'id' | 'pin' | 'auction' | 'staff'>} about
 * @param {(key: Key) => Promise<string>} enrol returns the identity's name
 * @returns {Promise<Credentials>}
 */
export async function enrolKey(about, enrol) {
  await checkBrowser();
  return navigator.locks.request(`baton ${about.id}`, async () => {
    /** @type {Credentials} */
    const credentials = await stored((store) => store.get(about.id)) ?? {...about, name: '', key: await newKey()};
    credentials.saved = Date.now();
    await stored((store) => store.put(credentials));
    credentials.name ||= await enrol(credentials.key);
    await stored((store) => store.put(credentials));
    return credentials;
  });
}
