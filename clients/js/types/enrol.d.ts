/** Reads an auction's link, or the part after its #. It forgives the full stop or bracket that a message adds. @param {string} url */
export function parseLink(url: string): AuctionLink;
/**
 * Makes a key and seats it in the link's auction. In one browser, a link gives the same credentials every time.
 * @param {AuctionLink} link
 * @param {{name?: string, contact?: string, station?: string | URL}} [guest]
 */
export function enrolWithLink(link: AuctionLink, { name, contact, station }?: {
    name?: string;
    contact?: string;
    station?: string | URL;
}): Promise<import("./keys.js").Credentials>;
/** @param {string} text */
export function parseToken(text: string): import("./schema.js").Token;
/** Makes a key and spends a token from `baton token create` on it. @param {string} text @param {{station?: string | URL}} [options] */
export function enrolWithToken(text: string, { station }?: {
    station?: string | URL;
}): Promise<import("./keys.js").Credentials>;
import type { AuctionLink } from './schema.js';
