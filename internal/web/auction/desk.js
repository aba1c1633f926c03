// The auctioneer's page: the sale's controls, and the lot on the block.

/** @import {Lot, Sale} from '../js/sale.js' */
/** @import {Tone} from './dom.js' */
import {ask, reporting} from './ask.js';
import {button, download, element, input, keepRendered, onSubmit, show, write} from './dom.js';
import {enter} from './door.js';
import {Guests} from './guests.js';
import {Ledger} from './ledger.js';
import {LotList, nextOpen} from './lots.js';
import {Pictures} from './pictures.js';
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
  /** The lot whose hammer is being confirmed. @type {Lot | undefined} */ let hammering;
  const pictures = new Pictures(auction), guests = new Guests(sale), ledger = new Ledger(sale, guests);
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

  /** What the hammer would do now. @param {Lot} which */
  function ruling({id, standing}) {
    if (!english) return `Close lot ${id} and open its ${count(standing.bids, 'bid')}`;
    return standing.leader && !standing.belowReserve ? `Sell lot ${id} to paddle ${standing.leader} for ${money.format(standing.price)}` : `Pass lot ${id} unsold`;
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
    button('withdraw').disabled = !sale.live || !open;
    input('floor-amount').placeholder = open && english ? money.plain(standing.nextBid) : '';
    ledger.render(which);
  }

  function render() {
    const state = states[sale.info.state], lots = [...sale.lots.values()], sold = lots.filter((each) => each.standing.status === 'sold');
    lot ??= nextOpen(sale) ?? lots.at(0);
    write('status', ...trouble(sale) ?? ['', '']);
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
    if (hammering) write('ask-title', `${ruling(hammering)}?`); // a bid may come while the question is up
  }

  /** @param {string} id @param {() => Promise<unknown>} work */
  function onPress(id, work) {
    button(id).onclick = reporting('verdict', work);
  }

  onPress('run', async () => {
    const {act} = states[sale.info.state];
    if (act) await auction.act({[act]: {}});
  });
  onPress('end', async () => {
    const open = [...sale.lots.values()].filter((each) => each.standing.status === 'open').length;
    const question = {title: 'End the sale?', text: `This closes the ${count(open, 'open lot')} as they stand. The sale cannot be started again.`, yes: 'End the sale'};
    if (await ask(question) !== undefined) await auction.act({close: {}});
  });
  onPress('results', async () => download(`${auction.name}-results.csv`, await auction.results()));
  onPress('hammer', async () => {
    const which = hammering = lot;
    if (!which) return;
    const answer = await ask({title: `${ruling(which)}?`, text: 'Bids are taken until the hammer falls.', yes: 'Hammer'});
    hammering = undefined;
    if (answer === undefined) return;
    await auction.act({close: {lot: which.id}});
    const standing = (await auction.look({lot: which.id, brief: true})).lots.at(0)?.standing;
    if (lot === which) choose(nextOpen(sale, which));
    if (standing?.status === 'sold') write('verdict', `Lot ${which.id} sold to paddle ${standing.leader} for ${money.format(standing.price)}.`, 'good');
    else write('verdict', `Lot ${which.id} was not sold.`);
  });
  onPress('withdraw', async () => {
    const id = lot?.id;
    if (await ask({title: `Withdraw lot ${id}?`, text: 'Nobody wins it, and it takes no more bids.', yes: 'Withdraw'}) !== undefined) await auction.act({withdraw: id});
  });
  for (const [id, by] of /** @type {const} */ ([['previous', -1], ['next', 1]])) {
    button(id).onclick = () => {
      const lots = [...sale.lots.values()];
      if (lot) choose(lots[lots.indexOf(lot) + by]);
    };
  }
  onSubmit('floor', reporting('verdict', async () => {
    if (!lot) return;
    const field = input('floor-amount'), bidder = input('floor-bidder').value.trim(), maximum = input('floor-maximum');
    const amount = money.parse(field.value);
    write('verdict', 'Sending…');
    const {verdict, message} = await sale.bid(lot.id, amount, {bidder, exact: english && !maximum.checked});
    if (verdict.outcome === 'refused') return write('verdict', sentence(message), 'bad');
    const beaten = verdict.outcome === 'outbid';
    write('verdict', `Paddle ${verdict.paddle} bid ${money.format(amount)}${beaten ? ', and an earlier maximum beats it' : ''}.`, beaten ? 'warn' : 'good');
    field.value = input('floor-bidder').value = '';
    maximum.checked = false;
    element('lot-title').focus({preventScroll: true}); // left in the field, H and Enter would bid for a bidder called h
  }));
  // The amount is fixed when the clerk starts to type, so that a bid from a phone cannot raise what this bidder offered.
  input('floor-bidder').oninput = () => {
    input('floor-amount').value ||= input('floor-amount').placeholder;
  };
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
