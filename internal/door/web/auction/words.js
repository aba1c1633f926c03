// How both pages say things.

/** @import {Lot, Sale} from '../js/sale.js' */
/** @import {Tone} from './dom.js' */

/** Returns an error, or the server's words, as a sentence. @param {unknown} error */
export function sentence(error) {
  const text = error instanceof Error ? error.message : String(error);
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.!?…]$/.test(text) ? '' : '.');
}

/** @param {number | bigint} n @param {string} noun */
export const count = (n, noun) => `${n} ${noun}${Number(n) === 1 ? '' : 's'}`;

/** Returns what a lot's price is, and the price. @param {Sale} sale @param {Lot} lot @returns {[string, string]} */
export function price({money, terms}, {standing, start}) {
  const bids = count(standing.bids, 'bid');
  if (standing.status === 'sold') return ['Sold for', money.format(standing.price)];
  if (standing.status !== 'open') return ['No sale', '—'];
  if (standing.leader) return [`Current bid · ${bids}`, money.format(standing.price)];
  if (terms.kind === 'reverse') return ['At most', start ? money.format(start) : 'Any price'];
  return [terms.kind === 'english' ? 'Opening bid' : 'At least', money.format(standing.nextBid)];
}

/** @param {Sale} sale @param {Lot} lot */
export function estimate({money}, lot) {
  const ends = [...new Set([lot.lowEstimate, lot.highEstimate])].filter(Boolean);
  return ends.length ? `Estimate ${ends.map((amount) => money.format(amount)).join(' – ')}` : '';
}

/** Returns a lot's countdown. @param {Sale} sale @param {Lot} lot @returns {[string, Tone]} */
export function clock(sale, lot) {
  const left = sale.timeLeft(lot);
  if (left === undefined) return ['', ''];
  const seconds = Math.ceil(left / 1000), minutes = Math.floor(seconds / 60), hours = Math.floor(minutes / 60);
  if (hours >= 24) return [`${Math.floor(hours / 24)} d ${hours % 24} h left`, ''];
  if (hours) return [`${hours} h ${minutes % 60} min left`, ''];
  return [seconds ? `${minutes}:${String(seconds % 60).padStart(2, '0')} left` : 'Closing…', minutes ? '' : 'bad'];
}

/** Returns what is wrong with the link, if anything. @param {Sale} sale @returns {[string, Tone] | undefined} */
export function trouble(sale) {
  if (sale.error) return [`This page has stopped. ${sentence(sale.error)}`, 'bad'];
  if (!sale.live) return ['Offline: prices may be out of date. Reconnecting…', 'warn'];
  const {holdup} = sale.auction.client;
  return holdup ? [`Still trying. ${sentence(holdup)}`, 'warn'] : undefined;
}

export const statuses = {open: '', sold: 'Sold', unsold: 'Not sold', withdrawn: 'Withdrawn'};
