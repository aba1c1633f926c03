// The way in to either page: from a link, or with a key that this browser already holds.

/** @import {Credentials} from '../js/keys.js' */
/** @import {AuctionLink, AuctionSeat} from '../js/schema.js' */
import {BatonError, Client, Sale, checkBrowser, enrolWithLink, parseLink, savedCredentials} from '../js/baton.js';
import {hasCode} from '../js/error.js';
import {button, element, input, makeButton, onSubmit, show, write} from './dom.js';
import {sentence} from './words.js';

/** Opens the sale and shows the page, or says why it cannot. @param {boolean} staff @param {(sale: Sale) => void} start */
export async function enter(staff, start) {
  // Another link in the same tab differs only after the #, so the browser would not load it.
  addEventListener('hashchange', () => location.reload());
  try {
    await checkBrowser();
    const sale = await admit(staff);
    // The secret has done its work, and should not stay on a screen or in a bookmark.
    history.replaceState(history.state, '', `#@${encodeURIComponent(sale.auction.name)}`);
    document.title = sale.auction.name;
    write('name', sale.auction.name);
    show('door', false);
    show('app', true);
    start(sale);
  } catch (error) {
    show('join', false);
    show('door-choices', false);
    write('door-text', sentence(error) + (hasCode(error, 'insecure') ? ' Ask the organiser for a link that starts with https://.' : ''));
  }
}

/** @param {boolean} staff */
async function admit(staff) {
  const saved = (await savedCredentials()).filter((c) => c.auction && c.staff === staff);
  const fragment = location.hash.slice(1);
  if (!fragment || fragment.startsWith('@')) {
    const wanted = decodeURIComponent(fragment.slice(1));
    return open(await choose(saved.filter((c) => !wanted || c.auction === wanted), staff));
  }
  const link = parseLink(fragment);
  if ((link.kind === 'desk') !== staff) throw new BatonError('invalid', 'this link is for the other auction page; open it just as it was given');
  write('door-title', link.auction);
  const current = await resume(saved.find((c) => c.auction === link.auction && c.pin.join() === link.pin.join()));
  // One who scans another of the auction's codes keeps their paddle.
  if (link.kind !== 'rekey') return current ?? open(await join(link, staff));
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
    if (hasCode(error, 'unauthenticated', 'denied', 'not_found')) return undefined;
    throw error;
  }
}

/** Asks before a link for a new phone is spent in a browser that has a paddle already. @param {AuctionSeat} seat @param {AuctionLink} link @returns {Promise<boolean>} */
async function wantsToSwap(seat, link) {
  if (link.paddle === seat.paddle) return false;
  const other = link.paddle ? `paddle ${link.paddle}` : 'another paddle'; // an older link does not say
  write('door-text', `This phone is paddle ${seat.paddle}, ${seat.guestName}. The link is meant for the new phone of ${other}. `
    + `If you use it here, this phone can no longer bid as paddle ${seat.paddle}, and the phone that has ${other} now stops.`);
  show('door-choices', true);
  return new Promise((resolve) => {
    const keep = Object.assign(makeButton(`Keep paddle ${seat.paddle}`, () => resolve(false)), {id: 'door-keep', className: 'primary big'});
    const swap = Object.assign(makeButton(`Change to ${other}`, () => resolve(true)), {id: 'door-swap', className: 'big'});
    element('door-choices').replaceChildren(keep, swap);
  });
}

/** @param {Credentials[]} saved newest first @param {boolean} staff @returns {Promise<Credentials>} */
async function choose(saved, staff) {
  const newest = saved.filter((c) => c === saved.find((other) => other.auction === c.auction));
  if (newest.length === 1) return newest[0];
  if (!newest.length) {
    throw new BatonError('not_found', staff
      ? 'open the link that `baton auction desk NAME` prints'
      : 'to join, scan the auction’s QR code, or open the link that the auctioneer gave you');
  }
  write('door-text', 'Which auction?');
  return new Promise((resolve) => element('door-choices').append(...newest.map((c) => makeButton(c.auction, () => resolve(c)))));
}

/** @param {AuctionLink} link @param {boolean} staff @returns {Promise<Credentials>} */
function join(link, staff) {
  write('door-text', staff ? 'The auctioneer’s desk.' : 'You are invited to bid.');
  show('join', true);
  input('join-name').focus();
  return new Promise((resolve) => onSubmit('join', async () => {
    button('join-send').disabled = true;
    try {
      resolve(await enrolWithLink(link, {name: input('join-name').value.trim(), contact: staff ? '' : input('join-contact').value.trim()}));
    } catch (error) {
      write('door-text', sentence(error));
      button('join-send').disabled = false;
    }
  }));
}

/** @param {Credentials} credentials */
async function open(credentials) {
  show('join', false);
  show('door-choices', false);
  write('door-text', 'Connecting…');
  const slow = setTimeout(() => write('door-text', 'Still connecting. Check the network; this page keeps trying.'), 5000);
  const client = new Client(credentials);
  try {
    return await Sale.open(client.auction());
  } catch (error) {
    client.close();
    throw error;
  } finally {
    clearTimeout(slow);
  }
}
