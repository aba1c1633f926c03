// The auctioneer's page: the sale's controls, and the lot on the block.

/** @import {Lot, Sale} from '../js/sale.js' */
/** @import {Tone} from './dom.js' */
import {selectOnEntry} from './amount-field.js';
import {renderQuestion, reporting} from './ask.js';
import {button, download, element, input, keepRendered, onSubmit, show, write} from './dom.js';
import {enter} from './door.js';
import {Guests} from './guests.js';
import {Ledger} from './ledger.js';
import {LotList, nextOpen} from './lots.js';
import {Pictures} from './pictures.js';
import {Rulings} from './rulings.js';
import {offerUpload} from './upload.js';
import {clock, count, estimate, price, sentence, statuses, trouble} from './words.js';

/** @type {Record<string, {badge: [string, Tone], button: string, act?: 'start' | 'pause' | 'resume'}>} */
const states = {
  ready: {badge: ['Not started', ''], button: 'Start sale', act: 'start'},
  running: {badge: ['Running', 'good'], button: 'Pause', act: 'pause'},
  paused: {badge: ['Paused', 'warn'], button: 'Resume', act: 'resume'},
  closed: {badge: ['Over', ''], button: ''},
};

/** @param {Lot} lot @returns {[string, Tone]} */
function badge({standing}) {
  if (standing.status !== 'open') return [statuses[standing.status], standing.status === 'sold' ? 'good' : ''];
  return standing.belowReserve && standing.bids ? ['Below reserve', 'warn'] : ['', ''];
}

/** @param {Sale} sale */
function start(sale) {
  const {auction, money} = sale, english = sale.terms.kind === 'english';
  /** The lot on the block. @type {Lot | undefined} */ let lot;
  const pictures = new Pictures(auction), guests = new Guests(sale), rulings = new Rulings(sale);
  const ledger = new Ledger(sale, guests, rulings);
  const list = new LotList(sale, {choose, badge, render});

  /** @param {Lot | undefined} chosen */
  function choose(chosen) {
    if (!chosen) return;
    lot = chosen;
    input('floor-amount').value = '';
    write('verdict', '');
    render();
    const row = list.button(chosen), pane = row?.closest('.scroll');
    // Not scrollIntoView, which on a narrow screen would move the page away from the hammer.
    if (row && pane) pane.scrollBy(0, overhang(row.getBoundingClientRect(), pane.getBoundingClientRect()));
  }

  /** @param {Lot} which */
  function renderLot(which) {
    const {standing} = which, open = standing.status === 'open';
    write('lot-number', `Lot ${which.id}`);
    write('lot-title', which.title);
    const facts = [estimate(sale, which), which.reserve && `Reserve ${money.format(which.reserve)}`, which.buyNow && `Buy now ${money.format(which.buyNow)}`];
    write('lot-facts', facts.filter(Boolean).join(' · '));
    pictures.fill(element('lot-pictures'), which.pictures.slice(0, 1), '');
    const [label, amount] = price(sale, which);
    write('lot-label', label);
    write('lot-price', amount);
    const led = standing.leader && (open || standing.status === 'sold');
    write('lot-leader', led ? `Paddle ${standing.leader}` : count(standing.bids, 'bid'));
    write('lot-who', led ? guests.name(standing.leader) : '');
    write('lot-badge', ...badge(which));
    write('lot-next', open && english ? `Asking ${money.format(standing.nextBid)}` : '');
    write('lot-clock', ...clock(sale, which));
    const sells = standing.leader && !standing.belowReserve;
    write('hammer-text', !open ? statuses[standing.status] : !english ? 'Close lot' : sells ? `Hammer at ${amount}` : 'Pass');
    button('hammer').disabled = !sale.live || !open || sale.info.state === 'ready';
    button('floor-send').disabled = !sale.live || !open || sale.info.state !== 'running';
    const reopens = sale.confirms && (standing.status === 'sold' || standing.status === 'unsold') && sale.info.state !== 'closed';
    show('withdraw', !reopens);
    show('reopen', reopens);
    button('withdraw').disabled = !sale.live || !open;
    button('reopen').disabled = !sale.live;
    input('floor-amount').placeholder = open && english ? money.plain(standing.nextBid) : '';
    ledger.render(which);
  }

  function render() {
    const state = states[sale.info.state], lots = [...sale.lots.values()], sold = lots.filter((each) => each.standing.status === 'sold');
    lot ??= nextOpen(sale) ?? lots.at(0);
    write('status', ...rulings.status(trouble(sale)));
    element('app').classList.toggle('stale', !sale.live);
    write('state', ...state.badge);
    write('run', state.button);
    button('run').classList.toggle('primary', state.act !== 'pause');
    for (const id of ['run', 'open-catalogue', 'open-invite', 'end']) {
      show(id, state.act);
      button(id).disabled = !sale.live;
    }
    write('tally', `${sold.length} of ${lots.length} sold · ${money.format(sold.reduce((sum, each) => sum + each.standing.price, 0n))}`);
    list.render(lots, lot, '');
    show('bare', !lot);
    show('stage', lot);
    show('ledger', lot);
    if (lot) renderLot(lot);
    renderQuestion();
  }

  /** @param {string} id @param {() => Promise<unknown>} work */
  function onPress(id, work) {
    button(id).onclick = reporting('verdict', work);
  }

  onPress('run', async () => {
    const {act} = states[sale.info.state];
    if (act) await auction.act({[act]: {}});
  });
  onPress('end', () => rulings.end());
  onPress('results', async () => download(`${auction.name}-results.csv`, await auction.results()));
  onPress('hammer', async () => {
    const which = lot;
    const result = which && await rulings.hammer(which);
    if (!result) return;
    if (lot === which) choose(nextOpen(sale, which));
    write('verdict', ...result);
  });
  onPress('withdraw', async () => lot && rulings.withdraw(lot));
  onPress('reopen', async () => lot && rulings.reopen(lot));
  for (const [id, by] of /** @type {const} */ ([['previous', -1], ['next', 1]])) {
    button(id).onclick = () => {
      const lots = [...sale.lots.values()];
      if (lot) choose(lots[lots.indexOf(lot) + by]);
    };
  }
  onSubmit('floor', reporting('verdict', async () => {
    if (!lot) return;
    const field = input('floor-amount'), bidder = input('floor-bidder').value.trim(), maximum = input('floor-maximum');
    const amount = money.parse(field.value), {id} = lot;
    write('verdict', 'Sending…');
    const {verdict, message} = await sale.bid(id, amount, {bidder, exact: english && !maximum.checked});
    if (verdict.outcome === 'refused') return write('verdict', `The bid on lot ${id} was not taken. ${sentence(message)}`, 'bad');
    const beaten = verdict.outcome === 'outbid';
    write('verdict', `Paddle ${verdict.paddle} bid ${money.format(amount)} on lot ${id}${beaten ? ', and an earlier maximum beats it' : ''}.`, beaten ? 'warn' : 'good');
    field.value = input('floor-bidder').value = '';
    maximum.checked = false;
    element('lot-title').focus({preventScroll: true}); // left in the field, H and Enter would bid for a bidder called h
  }));
  // The amount is fixed when the clerk starts to type, so that a bid from a phone cannot raise what this bidder offered.
  input('floor-bidder').oninput = () => {
    input('floor-amount').value ||= input('floor-amount').placeholder;
  };
  selectOnEntry(input('floor-amount'));
  show('floor-kind', english);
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

void enter(true, start);
