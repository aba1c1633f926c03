// The way in to each page: from a link, or with a key that this browser already holds.

/** @import {Credentials} from '../js/keys.js' */
/** @import {AuctionLink} from '../js/schema.js' */
import {Client} from '../js/client.js';
import {enrolWithLink, parseLink} from '../js/enrol.js';
import {BatonError, hasCode} from '../js/error.js';
import {checkBrowser, forget, savedCredentials} from '../js/keys.js';
import {Sale} from '../js/sale.js';
import {show, write} from './dom.js';
import {askAtDoor, askIfNew, askName, wantsToSwap} from './join.js';
import {rememberLink, showStop, watchForStop, whereItWent} from './stopped.js';

/** @typedef {'bidder' | 'desk' | 'screen'} Page */

/** The auction that has just refused a key of this browser, if any. */
let refusedBy = '';

/** Opens the sale and shows the page, or says why it cannot. @param {Page} page @param {(sale: Sale, lot: string | null) => void} start gets the lot that the link names */
export async function enter(page, start) {
  // Another link in the same tab differs only after the #, so the browser would not load it.
  addEventListener('hashchange', () => location.reload());
  try {
    await checkBrowser();
    const sale = await admit(page);
    const lot = new URLSearchParams(location.search).get('lot');
    // The secret has done its work, and should not stay on a screen or in a bookmark.
    history.replaceState(history.state, '', `${location.pathname}#@${encodeURIComponent(sale.auction.name)}`);
    document.title = sale.auction.name;
    write('name', sale.auction.name);
    show('door', false);
    show('app', true);
    watchForStop(sale);
    start(sale, lot);
  } catch (error) {
    showStop(error, refusedBy);
  }
}

/** @param {Page} page */
async function admit(page) {
  const staff = page === 'desk';
  // The room's screen shows only what every member may see, so any key will do.
  const saved = (await savedCredentials()).filter((c) => c.auction && (c.staff === staff || page === 'screen'));
  const fragment = location.hash.slice(1);
  if (!fragment || fragment.startsWith('@')) {
    const wanted = decodeURIComponent(fragment.slice(1));
    return open(await choose(saved.filter((c) => !wanted || c.auction === wanted), page));
  }
  const link = parseLink(fragment);
  if ((link.kind === 'desk') !== staff) throw new BatonError('invalid', 'this link is for the other auction page; open it just as it was given');
  write('door-title', link.auction);
  if (link.kind === 'guests') rememberLink(link.auction, fragment);
  const current = await resume(saved.find((c) => c.auction === link.auction && c.pin.join() === link.pin.join()));
  // One who scans another of the auction's codes keeps their paddle.
  if (link.kind !== 'rekey') return current ?? join(link, page);
  if (current && !await wantsToSwap(current.seat, link)) return current;
  const credentials = await enrolWithLink(link).finally(() => current?.auction.client.close());
  return open(credentials);
}

/** Opens the sale with a key that this browser holds, if that still works. @param {Credentials | undefined} known */
async function resume(known) {
  try {
    return known && await open(known);
  } catch (error) {
    // That key may be for an earlier auction of the same name.
    if (!hasCode(error, 'unauthenticated', 'denied', 'not_found')) throw error;
    refusedBy = '';
    return undefined;
  }
}

/** @param {Credentials[]} saved newest first @param {Page} page */
async function choose(saved, page) {
  const newest = saved.filter((c) => c === saved.find((other) => other.auction === c.auction));
  if (newest.length === 1) return newest[0];
  if (!newest.length) {
    throw new BatonError('not_found', {
      bidder: 'to join, scan the auction’s QR code, or open the link that the auctioneer gave you',
      desk: 'open the link to the desk that the auction’s owner gave you, or use the browser that opened it first',
      screen: 'press Screen at the desk, and open the link that it shows',
    }[page]);
  }
  const answer = await askAtDoor('Which auction?', newest.map((c) => [`door-${c.id}`, c.auction]));
  return newest.find((c) => `door-${c.id}` === answer) ?? newest[0];
}

/** @param {AuctionLink} link @param {Page} page */
async function join(link, page) {
  let guest = {name: 'Room screen', contact: ''};
  /** @param {typeof guest} given */
  const enrol = (given) => {
    guest = given;
    return enrolWithLink(link, guest);
  };
  if (page === 'bidder') await askIfNew();
  const credentials = page === 'screen' ? await enrol(guest) : await askName(page === 'desk', enrol);
  try {
    return await open(credentials);
  } catch (error) {
    if (!whereItWent(error)) throw error;
  }
  // In one browser a link always gives the same key, and that key's paddle has gone elsewhere.
  await forget(credentials);
  refusedBy = '';
  return open(await enrol(guest));
}

/** @param {Credentials} credentials */
async function open(credentials) {
  write('door-text', 'Connecting…');
  const slow = setTimeout(() => write('door-text', 'Still connecting. Check the network; this page keeps trying.'), 5000);
  const client = new Client(credentials);
  try {
    return await Sale.open(client.auction());
  } catch (error) {
    client.close();
    refusedBy = credentials.auction;
    throw error;
  } finally {
    clearTimeout(slow);
  }
}
