// How the pages say things.

/** @import {Lot, Sale} from '../js/sale.js' */
/** @import {Tone} from './dom.js' */
/** @import {AuctionCheckout} from '../js/schema.js' */

/** The servers write their errors for a terminal too. This drops the advice on commands, and calls a guest by their paddle. @param {string} message */
export function forPeople(message) {
  const [cause, ...advice] = message.split('; ');
  const plain = [cause, ...advice.filter((clause) => !/`baton | --[a-z]/.test(clause))].join('; ');
  return plain.replace(/\bguest-[\da-z]+-(\d+)(-\d+)?/g, 'paddle $1');
}

/** Returns an error, or the server's words, as a sentence. @param {unknown} error */
export function sentence(error) {
  const text = error instanceof Error ? forPeople(error.message) : String(error);
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.!?…]$/.test(text) ? '' : '.');
}

/** @param {number | bigint} n @param {string} noun */
export const count = (n, noun) => `${n} ${noun}${Number(n) === 1 ? '' : 's'}`;

/** Returns what a lot's price is, and the price. @param {Sale} sale @param {Lot} lot @returns {[string, string]} */
export function price({money, terms}, {standing, start}) {
  const bids = count(standing.bids, 'bid');
  if (standing.pledge && standing.status !== 'withdrawn') return [`Raised · ${count(standing.bids, 'pledge')}`, money.format(standing.price)];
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
  if (sale.error) return ['This page has stopped.', 'bad'];
  if (!sale.live) return ['Offline: prices may be out of date. Reconnecting…', 'warn'];
  const {holdup} = sale.auction.client;
  return holdup ? [`Still trying. ${sentence(holdup)}`, 'warn'] : undefined;
}

/** Returns what has become of a lot, or nothing while it is open. @param {Lot} lot */
export function statusOf({standing}) {
  if (standing.pledge && (standing.status === 'sold' || standing.status === 'unsold')) return 'Closed';
  return {open: '', sold: 'Sold', unsold: 'Not sold', withdrawn: 'Withdrawn'}[standing.status];
}

/** Returns what the room is told of a lot that has closed, or nothing. @param {Sale} sale @param {Lot | undefined} lot */
export function result({money}, lot) {
  if (!lot) return '';
  const {status, pledge, leader} = lot.standing, amount = money.format(lot.standing.price);
  const sold = pledge ? `Lot ${lot.id} raised ${amount}` : `Lot ${lot.id} sold to paddle ${leader} for ${amount}`;
  return {open: '', sold, unsold: `Lot ${lot.id} was passed`, withdrawn: `Lot ${lot.id} was withdrawn`}[status];
}

/** @type {Record<string, string>} */
export const calls = {none: '', once: 'Going once', twice: 'Going twice', fair_warning: 'Fair warning', pass: 'About to pass'};

/**
 * Says why a bid was not taken. The hubs' own words may quote a price that has passed since, so these go by the lot as it stands.
 * @param {Sale} sale @param {Lot} lot @param {string | undefined} reason @param {string} message the hubs' words
 */
export function refusal(sale, lot, reason, message) {
  const {status, nextBid, pledge} = lot.standing, next = sale.money.format(nextBid);
  const canBid = sale.live && status === 'open' && !sale.isMine(lot);
  if (reason === 'too_low') return `The bid is too low.${canBid ? ` The next bid is ${next}.` : ''}`;
  if (reason === 'too_high' && !pledge) return `The offer is too high.${canBid ? ` The most is ${next}.` : ''}`;
  if (reason === 'not_offered') return `A pledge must be one of: ${lot.pledges.map((amount) => sale.money.format(amount)).join(' · ')}.`;
  if (reason === 'paused') return 'The sale was paused when it arrived.';
  if (reason === 'not_started') return 'The sale had not started when it arrived.';
  return sentence(forPeople(message));
}

/** @param {number} rate in millionths */
export const percent = (rate) => (rate / 1e6).toLocaleString(undefined, {style: 'percent', maximumFractionDigits: 4, numberingSystem: 'latn'});

/** Says what a buyer pays on top of their bid, or nothing. @param {AuctionCheckout | undefined} checkout */
export function charges(checkout) {
  const parts = [checkout?.premium && `${percent(checkout.premium)} buyer’s premium`, checkout?.tax && `${percent(checkout.tax)} tax`].filter(Boolean);
  return parts.length ? `Plus ${parts.join(' and ')}.` : '';
}
