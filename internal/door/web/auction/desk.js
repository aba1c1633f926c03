// The auctioneer's page: the sale's controls, and the lot at the desk.

/** @import {Lot, Sale} from '../js/sale.js' */
/** @import {Tone} from './dom.js' */
import {renderQuestion, reporting} from './ask.js';
import {Checkout} from './checkout.js';
import {button, dialog, downloadSheet, element, keepRendered, show, write, writePrice} from './dom.js';
import {enter} from './door.js';
import {Editor} from './editor.js';
import {Floor} from './floor.js';
import {offerBidders} from './guests.js';
import {Invite} from './invite.js';
import {Ledger} from './ledger.js';
import {printLots} from './lot-sheets.js';
import {LotList, nextOpen} from './lots.js';
import {Pictures} from './pictures.js';
import {Roster} from './roster.js';
import {Rostrum} from './rostrum.js';
import {Rulings} from './rulings.js';
import {offerUpload} from './upload.js';
import {clock, count, estimate, price, statusOf, trouble} from './words.js';

/** @type {Record<string, {badge: [string, Tone], button: string, act?: 'start' | 'pause' | 'resume'}>} */
const states = {
  ready: {badge: ['Not started', ''], button: 'Start sale', act: 'start'},
  running: {badge: ['Running', 'good'], button: 'Pause', act: 'pause'},
  paused: {badge: ['Paused', 'warn'], button: 'Resume', act: 'resume'},
  closed: {badge: ['Over', ''], button: ''},
};

/** @param {Lot} lot @returns {[string, Tone]} */
function badge(lot) {
  const {status, belowReserve, bids, pledge} = lot.standing;
  if (status !== 'open') return [statusOf(lot), status === 'sold' ? 'good' : ''];
  return belowReserve && bids ? ['Below reserve', 'warn'] : [pledge ? 'Pledges' : '', ''];
}

/** @param {Sale} sale */
function tally({lots, money}) {
  const all = [...lots.values()].map((lot) => lot.standing);
  const forSale = all.filter((standing) => !standing.pledge), sold = forSale.filter((standing) => standing.status === 'sold');
  const appeals = all.filter((standing) => standing.pledge && standing.status !== 'withdrawn');
  /** @param {typeof all} some */
  const total = (some) => money.format(some.reduce((sum, standing) => sum + standing.price, 0n));
  return `${sold.length} of ${forSale.length} sold · ${total(sold)}${appeals.length ? `\n${total(appeals)} pledged` : ''}`;
}

/** @param {Sale} sale */
function start(sale) {
  const {auction, money} = sale, english = sale.terms.kind === 'english';
  const pictures = new Pictures(auction), roster = new Roster(auction), invite = new Invite(sale), rulings = new Rulings(sale, render);
  const floor = new Floor(sale, roster), rostrum = new Rostrum(sale), editor = new Editor(sale, pictures), checkout = new Checkout(sale);
  const ledger = new Ledger(sale, roster, rulings);
  const list = new LotList(sale, {choose, badge, render});
  offerBidders(sale, roster, invite);
  /** The lot at this desk. The browser's history keeps it through a reload. */
  let lot = sale.lots.get(history.state?.lot) ?? sale.lots.get(rostrum.lotId);
  /** The lot that was on the block when the desk was last drawn. */
  let onBlock = rostrum.lotId;

  /** @param {Lot | undefined} chosen */
  function choose(chosen) {
    if (!chosen) return;
    lot = chosen;
    history.replaceState({lot: chosen.id}, '');
    write('verdict', '');
    render();
    const row = list.button(chosen), pane = row?.closest('.scroll');
    // Not scrollIntoView, which on a narrow screen would move the page away from the hammer.
    if (row && pane) pane.scrollBy(0, overhang(row.getBoundingClientRect(), pane.getBoundingClientRect()));
  }

  /** Goes on to another lot, with the room. To pick one from the list is only to look at it. @param {Lot | undefined} next */
  function advance(next) {
    if (lot && next) rostrum.advance(lot, next);
    choose(next);
  }

  /** A second desk that was with the room goes along with it, unless its clerk is in the middle of something. */
  function followBlock() {
    const before = onBlock;
    onBlock = rostrum.lotId;
    const wasWithRoom = onBlock !== before && lot?.id === before;
    if (wasWithRoom && !floor.busy && !document.querySelector('dialog[open]')) choose(sale.lots.get(onBlock));
  }

  /** @param {Lot} which */
  function renderBoard(which) {
    const {standing} = which, open = standing.status === 'open';
    write('lot-number', `Lot ${which.id}`);
    write('lot-title', which.title);
    element('lot-title').title = which.title; // a long one is cut short
    const facts = [
      estimate(sale, which), which.reserve && `Reserve ${money.format(which.reserve)}`, which.buyNow && `Buy now ${money.format(which.buyNow)}`,
      ...which.pledges.map((amount) => money.format(amount)),
    ];
    write('lot-facts', facts.filter(Boolean).join(' · '));
    pictures.fill(element('lot-pictures'), which.pictures.slice(0, 1), '');
    const [label, amount] = price(sale, which);
    write('lot-label', label);
    writePrice('lot-price', amount);
    const led = standing.leader && (open || standing.status === 'sold');
    write('lot-leader', led ? `Paddle ${standing.leader}` : count(standing.bids, standing.pledge ? 'pledge' : 'bid'));
    write('lot-who', led ? roster.name(standing.leader) : '');
    write('lot-badge', ...badge(which));
    write('lot-next', open && english && !standing.pledge ? `Asking ${money.format(standing.nextBid)}` : '');
    write('lot-clock', ...clock(sale, which));
  }

  /** @param {Lot} which */
  function renderControls(which) {
    const {standing} = which, open = standing.status === 'open', over = sale.info.state === 'closed';
    const sells = standing.leader && !standing.belowReserve, selling = sells ? `Hammer at ${money.format(standing.price)}` : 'Pass';
    write('hammer-text', statusOf(which) || (english && !standing.pledge ? selling : 'Close lot'));
    button('hammer').disabled = !sale.live || !open || sale.info.state === 'ready';
    const reopens = sale.confirms && !open && !over;
    show('withdraw', !reopens);
    show('reopen', reopens);
    write('reopen', standing.status === 'withdrawn' ? 'Put this lot back' : 'Reopen this lot');
    button('withdraw').disabled = button('edit').disabled = !sale.live || !open;
    button('reopen').disabled = !sale.live;
  }

  function render() {
    const state = states[sale.info.state], lots = [...sale.lots.values()];
    lot ??= nextOpen(sale) ?? lots.at(0);
    followBlock();
    write('status', ...rulings.status(trouble(sale)));
    element('app').classList.toggle('stale', !sale.live);
    write('state', ...state.badge);
    write('run', state.button);
    button('run').classList.toggle('primary', state.act !== 'pause');
    for (const id of ['run', 'open-catalogue', 'print-lots', 'open-invite', 'open-screen', 'end']) {
      show(id, state.act);
      button(id).disabled = !sale.live;
    }
    button('print-lots').disabled ||= !lot;
    show('open-checkout', sale.confirms && sale.terms.kind !== 'reverse');
    button('open-checkout').classList.toggle('primary', !state.act);
    write('tally', tally(sale));
    list.render(lots, lot, '');
    show('bare', !lot);
    show('stage', lot);
    show('ledger', lot);
    if (lot) {
      renderBoard(lot);
      renderControls(lot);
      for (const part of [floor, rostrum, ledger]) part.render(lot);
    }
    checkout.render();
    renderQuestion();
  }

  /** @param {string} id @param {() => Promise<unknown>} work */
  function onPress(id, work) {
    button(id).onclick = reporting('verdict', work);
  }

  onPress('run', async () => {
    const {act} = states[sale.info.state];
    if (act) await auction.act({[act]: {}});
    if (act === 'start' && lot && !sale.terms.closes?.at && !sale.terms.closes?.after) rostrum.begin(lot);
  });
  onPress('end', () => rulings.end());
  onPress('results', async () => downloadSheet(`${auction.name}-results.csv`, await auction.results()));
  onPress('print-lots', async () => lot && printLots(sale, invite, lot));
  onPress('hammer', async () => {
    const which = lot;
    const result = which && await rulings.hammer(which);
    if (!result) return;
    if (lot === which) advance(nextOpen(sale, which));
    write('verdict', ...result);
  });
  onPress('withdraw', async () => lot && rulings.withdraw(lot));
  onPress('reopen', async () => lot && rulings.reopen(lot));
  button('edit').onclick = () => editor.open(lot);
  button('catalogue-type').onclick = () => {
    dialog('catalogue').close();
    editor.open();
  };
  for (const [id, by] of /** @type {const} */ ([['previous', -1], ['next', 1]])) {
    button(id).onclick = () => {
      const lots = [...sale.lots.values()];
      if (lot) advance(lots[lots.indexOf(lot) + by]);
    };
  }
  addEventListener('keydown', shortcut);
  offerUpload(sale);
  keepRendered(sale, render);
  choose(lot);
}

/** Returns how far a row lies outside its pane, with room for its neighbour. @param {DOMRect} row @param {DOMRect} pane */
function overhang(row, pane) {
  return Math.min(0, row.top - row.height - pane.top) || Math.max(0, row.bottom + row.height - pane.bottom);
}

/** @param {KeyboardEvent} event */
function shortcut(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector('dialog[open]')) return;
  if (event.target instanceof HTMLInputElement) {
    if (event.key === 'Escape') event.target.blur();
    return;
  }
  const target = document.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key.toUpperCase())}"]`);
  if (!(target instanceof HTMLElement)) return;
  event.preventDefault();
  if (target instanceof HTMLInputElement) target.focus();
  else target.click();
}

void enter('desk', start);
