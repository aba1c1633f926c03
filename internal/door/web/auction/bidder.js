// The bidder's page: the list, the alerts, and moving between the list and a lot.

/** @import {Lot, Sale} from '../js/sale.js' */
/** @import {Tone} from './dom.js' */
import {button, element, keepRendered, show, write} from './dom.js';
import {enter} from './door.js';
import {LotList, nextOpen} from './lots.js';
import {MyBill} from './my-bill.js';
import {News} from './news.js';
import {NowSelling} from './now-selling.js';
import {Offer} from './offer.js';
import {Pictures} from './pictures.js';
import {clock, count, estimate, price, statusOf, trouble} from './words.js';

/** @type {Record<string, [string, Tone]>} */
const states = {
  ready: ['Bidding has not started yet.', ''], running: ['', ''], paused: ['The sale is paused.', 'warn'], closed: ['The sale is over.', ''],
};

/** @param {Sale} sale @param {string | null} scanned the lot whose printed code led here */
function start(sale, scanned) {
  /** The search is for the catalogue. It never hides what is the bidder's own. @type {Record<string, {name: string, has: (lot: Lot) => boolean, empty: string, searched?: boolean}>} */
  const tabs = {
    open: {name: 'Open', has: (lot) => lot.standing.status === 'open', empty: 'No lots are open.', searched: true},
    mine: {name: 'My bids', has: (lot) => lot.myAmount !== undefined || Boolean(lot.myVoided), empty: 'You have not bid yet.'},
    won: {name: 'Won', has: (lot) => lot.standing.status === 'sold' && sale.isMine(lot), empty: 'You have not won a lot.'},
    all: {name: 'All', has: () => true, empty: 'The catalogue is not in yet.', searched: true},
  };
  let tab = sale.info.state === 'closed' ? 'won' : 'open';
  const pictures = new Pictures(sale.auction);
  const list = new LotList(sale, {choose, badge, render, pictures, shortcut: {text: bidAgainText, press: bidAgain}});
  const bill = new MyBill(sale), nowSelling = new NowSelling(sale, choose);
  const offer = new Offer(sale, render);
  const news = new News(sale, (id) => offer.lot?.id === id && !document.hidden);

  /** @param {Lot} lot @returns {[string, Tone]} */
  function badge(lot) {
    const {status, belowReserve} = lot.standing;
    if (status === 'sold' && sale.isMine(lot)) return ['You won', 'good'];
    if (lot.standing.pledge && lot.myAmount && status !== 'withdrawn') return [`You pledged ${sale.money.format(lot.myAmount)}`, 'good'];
    if (status !== 'open') return [statusOf(lot), ''];
    if (lot.standing.pledge) return ['Pledge', ''];
    if (sale.isMine(lot)) return belowReserve ? ['Leading, below reserve', 'warn'] : ['You’re leading', 'good'];
    if (lot.myAmount === undefined) return lot.myVoided ? ['Bid voided', 'warn'] : ['', ''];
    return sale.terms.kind === 'english' ? ['Outbid', 'bad'] : ['Bid placed', 'good'];
  }

  /** Returns the words on the button by which an outbid bidder bids again, or nothing if they cannot. @param {Lot} lot */
  function bidAgainText(lot) {
    const {status, leader, nextBid} = lot.standing;
    const outbid = status === 'open' && leader && lot.myAmount !== undefined && !sale.isMine(lot);
    return outbid && sale.info.state === 'running' ? `Bid ${sale.money.format(nextBid)}` : '';
  }

  /** @param {Lot} lot */
  function bidAgain(lot) {
    choose(lot);
    if (bidAgainText(lot)) offer.propose(lot.standing.nextBid);
  }

  /** A lot is a step in the history, so that the phone's own Back returns to the list. @param {Lot} lot */
  function choose(lot) {
    history[offer.lot ? 'replaceState' : 'pushState']({lot: lot.id}, '');
    followHistory();
  }

  function followHistory() {
    const before = offer.lot;
    offer.choose(sale.lots.get(history.state?.lot));
    render();
    element('lot-scroll').scrollTop = 0;
    (offer.lot ? element('lot-title') : before && list.button(before))?.focus();
  }

  function renderNews() {
    const all = news.unread(), item = all.at(-1);
    show('alert', item);
    document.title = (all.some((each) => each.kind === 'outbid') ? 'Outbid! ' : '') + sale.auction.name;
    if (!item) return write('alert-text', '');
    element('alert').dataset.tone = item.tone;
    write('alert-text', item.text + (all.length > 1 ? ` (${all.length - 1} more)` : ''));
    write('alert-go', bidAgainText(item.lot) || 'View');
    show('alert-go', item.lot !== offer.lot);
    button('alert-go').onclick = () => {
      item.dismiss();
      bidAgain(item.lot);
    };
    button('alert-close').onclick = () => {
      item.dismiss();
      render();
    };
  }

  /** @param {Lot} lot */
  function renderLot(lot) {
    write('lot-number', `Lot ${lot.id}`);
    write('lot-title', lot.title);
    write('lot-estimate', estimate(sale, lot));
    write('lot-description', lot.description);
    pictures.fill(element('lot-pictures'), lot.pictures, `Picture of lot ${lot.id}`);
    const [label, amount] = price(sale, lot);
    write('lot-label', label);
    write('lot-price', amount);
    write('lot-clock', ...clock(sale, lot));
    write('lot-badge', ...badge(lot));
    show('onward', lot.standing.status !== 'open' && !offer.sending);
    button('next').disabled = !nextOpen(sale, lot);
    offer.render(lot);
  }

  function render() {
    write('status', ...trouble(sale) ?? states[sale.info.state]);
    element('app').classList.toggle('stale', !sale.live);
    const lots = [...sale.lots.values()];
    for (const [key, {name, has}] of Object.entries(tabs)) {
      write(`tab-${key}`, `${name} (${lots.filter(has).length})`);
      button(`tab-${key}`).ariaPressed = String(key === tab);
    }
    show('tab-bill', sale.confirms && sale.terms.kind !== 'reverse');
    button('tab-bill').ariaPressed = String(tab === 'bill');
    bill.render(tab === 'bill');
    const {has, empty, searched} = tabs[tab] ?? {has: () => false, empty: ''}, shown = lots.filter(has);
    show('search', searched);
    list.render(shown, offer.lot, empty);
    show('total', tab === 'won' && shown.length);
    write('total', `You won ${count(shown.length, 'lot')} for ${sale.money.format(shown.reduce((sum, lot) => sum + lot.standing.price, 0n))}`);
    element('panes').classList.toggle('chosen', Boolean(offer.lot));
    if (offer.lot) renderLot(offer.lot);
    nowSelling.render();
    renderNews();
  }

  for (const key of [...Object.keys(tabs), 'bill']) {
    button(`tab-${key}`).onclick = () => {
      tab = key;
      render();
      element('browse-scroll').scrollTop = 0;
    };
  }
  for (const id of ['back', 'leave', 'pledge-back']) button(id).onclick = () => history.back();
  button('next').onclick = () => {
    const lot = nextOpen(sale, offer.lot);
    if (lot) choose(lot);
  };
  addEventListener('popstate', followHistory);
  write('paddle', String(sale.seat.paddle));
  keepRendered(sale, render);
  followHistory();
  const wanted = sale.lots.get(scanned ?? '');
  if (wanted) choose(wanted);
}

void enter('bidder', start);
