// The room's screen: the lot on the block, and the auctioneer's calls.
// It may run on the desk's key, so it must show nothing that a bidder may not see: no name, and no reserve.

/** @import {Lot, Sale} from '../js/sale.js' */
/** @import {Tone} from './dom.js' */
import {element, keepRendered, show, write, writePrice} from './dom.js';
import {enter} from './door.js';
import {Pictures} from './pictures.js';
import {calls, clock, price, result, statusOf, trouble} from './words.js';

const idle = {ready: 'Bidding opens soon', running: 'Bidding is open', paused: 'The sale is paused', closed: 'The sale is over. Thank you!'};

/** @param {Sale} sale */
function start(sale) {
  const pictures = new Pictures(sale.auction);

  /** @param {Lot} lot */
  function note({standing, pledges}) {
    if (standing.status !== 'open') return '';
    if (standing.pledge) return `Give ${pledges.map((amount) => sale.money.format(amount)).join(' · ')}`;
    const parts = [standing.leader && `Paddle ${standing.leader}`, standing.leader && `Asking ${sale.money.format(standing.nextBid)}`];
    return [...parts, standing.leader && standing.belowReserve && 'Reserve not met'].filter(Boolean).join(' · ');
  }

  /** @param {Lot} lot @returns {[string, Tone]} */
  function call(lot) {
    const {status, pledge, leader} = lot.standing;
    if (status === 'sold') return [pledge ? 'Thank you!' : `Sold to paddle ${leader}`, 'good'];
    if (status !== 'open') return [status === 'unsold' ? 'Passed' : statusOf(lot), ''];
    if (sale.info.state === 'paused') return ['Paused', ''];
    const words = sale.live ? calls[sale.callOn(lot)] : '';
    return [words, words ? 'warn' : ''];
  }

  function render() {
    const lot = sale.info.state === 'closed' ? undefined : sale.lots.get(sale.block?.lot ?? '');
    write('status', ...trouble(sale) ?? ['', '']);
    element('app').classList.toggle('stale', !sale.live);
    write('idle', idle[sale.info.state]);
    write('previous', lot ? result(sale, sale.lots.get(sale.block?.previous ?? '')) : '');
    show('idle', !lot);
    show('stage', lot);
    show('call', lot);
    if (!lot) return;
    const [label, amount] = price(sale, lot);
    pictures.fill(element('lot-pictures'), lot.pictures.slice(0, 1), '');
    write('lot-number', `Lot ${lot.id}`);
    write('lot-title', lot.title);
    write('lot-label', label);
    writePrice('lot-price', amount);
    write('lot-note', note(lot));
    write('lot-clock', ...clock(sale, lot));
    write('call', ...call(lot));
  }

  keepRendered(sale, render);
}

void enter('screen', start);
