// Making a bid: choosing the amount, confirming it, and hearing the answer.

/** @import {Lot, Sale} from '../js/sale.js' */
/** @import {AuctionProof} from '../js/schema.js' */
/** @import {Tone} from './dom.js' */
import {receiptFile} from '../js/auction.js';
import {selectOnEntry} from './amount-field.js';
import {button, download, element, input, makeButton, onSubmit, show, write} from './dom.js';
import {charges, refusal, sentence} from './words.js';

/** How many milliseconds Confirm stays dead when it may have appeared under the finger that led to it. */
const DOUBLE_TAP = 500;

const prompts = {
  english: 'Set a maximum. We bid only as high as needed.',
  sealed: 'Your sealed bid: the highest wins',
  vickrey: 'Your sealed bid: the highest wins, at the second’s price',
  reverse: 'Your sealed offer: the lowest wins',
};

export class Offer {
  /** @type {Lot | undefined} */ lot;
  /** The amount being confirmed. It does not follow the price: what is signed is what was read. @type {bigint | undefined} */
  #checking;
  /** Whether the bidder has entered the field or set the amount. Until then it follows the next bid. */
  #touched = false;
  /** The timer that keeps Confirm dead, or 0. */
  #guard = 0;
  /** @type {Map<Lot, bigint>} */ #unanswered = new Map();
  /** The last answer for each lot, and the standing that it speaks of. @type {Map<Lot, {text: () => string, tone: Tone, version?: bigint}>} */
  #answers = new Map();
  /** @type {Map<Lot, AuctionProof>} */ #receipts = new Map();
  #sale;
  #changed;

  /** @param {Sale} sale @param {() => void} changed */
  constructor(sale, changed) {
    this.#sale = sale;
    this.#changed = changed;
    input('amount').oninput = () => {
      this.#touched = true;
      changed();
    };
    // Rewriting the field would drop its selection, and what is typed next would be added to the new amount.
    input('amount').onfocus = () => {
      this.#touched = true;
    };
    selectOnEntry(input('amount'));
    button('less').onclick = () => this.#nudge(false);
    button('raise').onclick = () => this.#nudge(true);
    button('buy').onclick = () => this.#check(this.lot?.buyNow);
    onSubmit('offer', () => this.#review());
    button('confirm').onclick = () => this.#send();
    button('cancel').onclick = () => this.#check(undefined);
    element('check').onkeydown = (event) => {
      if (event.key === 'Escape') this.#check(undefined);
    };
    button('receipt').onclick = () => {
      const receipt = this.lot && this.#receipts.get(this.lot);
      if (receipt) download(`receipt-lot-${this.lot?.id}.json`, receiptFile(receipt));
    };
    addEventListener('beforeunload', (event) => {
      if (this.#unanswered.size) event.preventDefault();
    });
  }

  get sending() {
    return this.lot !== undefined && this.#unanswered.has(this.lot);
  }

  /** @param {Lot | undefined} lot */
  choose(lot) {
    this.lot = lot;
    this.#checking = undefined;
    this.#touched = false;
  }

  /** Goes straight to the question, for one who has pressed an amount. @param {bigint} amount */
  propose(amount) {
    if (!this.lot || this.sending) return;
    clearTimeout(this.#guard);
    this.#guard = setTimeout(() => {
      this.#guard = 0;
      this.#changed();
    }, DOUBLE_TAP);
    this.#answers.delete(this.lot);
    this.#check(amount);
  }

  /** @param {Lot} lot */
  render(lot) {
    const {money, terms, live, info} = this.#sale;
    const open = lot.standing.status === 'open', ready = live && info.state === 'running', english = terms.kind === 'english';
    const {pledge} = lot.standing;
    if (!open) this.#checking = undefined;
    const notes = [
      lot.myAmount !== undefined && `${pledge ? 'You have pledged' : english ? 'Your maximum' : 'Your bid'}: ${money.format(lot.myAmount)}`,
      open && english && lot.standing.leader && !this.#sale.isMine(lot) && `Next bid: ${money.format(lot.standing.nextBid)}`,
      open && lot.standing.belowReserve && 'Reserve not met',
    ];
    write('lot-note', notes.filter(Boolean).join(' · '));
    write('verdict', ...this.#verdict(lot));
    show('receipt', this.#receipts.has(lot));

    const choosing = (open || this.sending) && this.#checking === undefined;
    show('offer', choosing && !pledge);
    show('pledge', choosing && pledge);
    this.#renderPledges(lot, ready && !this.sending);
    write('amount-label', prompts[terms.kind]);
    const suggested = this.#suggestion(lot), text = suggested ? money.plain(suggested) : '';
    if (!this.#touched && input('amount').value !== text) input('amount').value = text;
    const amount = this.#typed();
    write('bid', amount === undefined ? 'Bid' : `${this.#sale.isMine(lot) ? 'Raise to' : 'Bid'} ${money.format(amount)}`);
    button('less').disabled = button('raise').disabled = !this.#stepFrom(lot);
    show('buy', lot.buyNow > lot.standing.price);
    write('buy', `Buy now for ${money.format(lot.buyNow)}`);
    for (const id of ['bid', 'buy']) button(id).disabled = !ready || this.sending;
    button('confirm').disabled = !ready || this.sending || this.#guard !== 0;

    show('check', this.#checking !== undefined);
    if (this.#checking === undefined) return;
    const buying = lot.buyNow > 0n && this.#checking >= lot.buyNow, sum = money.format(buying ? lot.buyNow : this.#checking);
    write('check-text', this.#question(lot, sum, buying));
    write('confirm', `Confirm ${sum}`);
  }

  /** @param {Lot} lot @param {string} sum @param {boolean} buying */
  #question(lot, sum, buying) {
    const {terms, info} = this.#sale;
    if (lot.standing.pledge) return `Pledge ${lot.myAmount ? 'another ' : ''}${sum} to lot ${lot.id}? It is binding.`;
    const deed = buying ? `Buy lot ${lot.id} now for ${sum}` : `Bid ${terms.kind === 'english' ? 'up to ' : ''}${sum} on lot ${lot.id}`;
    return `${deed}? It is binding. ${charges(info.checkout)}`.trim();
  }

  /** @param {Lot} lot @param {boolean} enabled */
  #renderPledges({pledges}, enabled) {
    const box = element('pledge-amounts');
    if (box.dataset.amounts !== pledges.join()) {
      box.dataset.amounts = pledges.join();
      box.replaceChildren(...pledges.map((amount) => Object.assign(makeButton(this.#sale.money.format(amount), () => this.propose(amount)), {className: 'primary big'})));
    }
    for (const each of box.querySelectorAll('button')) each.disabled = !enabled;
  }

  /** @param {Lot} lot @returns {[string, Tone]} */
  #verdict(lot) {
    const waiting = this.#unanswered.get(lot), answer = this.#answers.get(lot);
    if (waiting !== undefined) {
      const sum = this.#sale.money.format(waiting);
      return this.#sale.live ? [`Sending your bid of ${sum}…`, ''] : [`Your bid of ${sum} is not confirmed yet. Keep this page open: it is sent again, and counts once.`, 'warn'];
    }
    // Good news is out of date as soon as the lot moves on. A refusal stays true.
    return answer && (answer.version === undefined || answer.version === lot.standing.version) ? [answer.text(), answer.tone] : ['', ''];
  }

  /** @param {Lot} lot */
  #suggestion(lot) {
    const {nextBid} = lot.standing;
    if (this.#sale.terms.kind !== 'english') return lot.myAmount ?? nextBid;
    const raised = this.#sale.isMine(lot) && lot.myAmount !== undefined ? lot.myAmount + this.#sale.step(lot.myAmount) : 0n;
    return raised > nextBid ? raised : nextBid;
  }

  #typed() {
    try {
      return this.#sale.money.parse(input('amount').value);
    } catch {
      return undefined; // half typed; #review says what is wrong
    }
  }

  /** Returns the amount that plus and minus start from. It is zero in a reverse lot with no ceiling, until something is typed. @param {Lot} lot */
  #stepFrom(lot) {
    return this.#typed() ?? this.#suggestion(lot);
  }

  /** @param {boolean} up */
  #nudge(up) {
    if (!this.lot) return;
    const sale = this.#sale, from = this.#stepFrom(this.lot);
    const floor = {english: this.#suggestion(this.lot), reverse: 0n}[String(sale.terms.kind)] ?? this.lot.standing.nextBid;
    const stepped = up ? from + sale.step(from) : from - sale.step(from - 1n);
    const to = stepped > floor ? stepped : floor;
    if (to === 0n) return; // an offer to work for nothing has to be typed
    input('amount').value = sale.money.plain(to);
    this.#touched = true;
    this.#changed();
  }

  #review() {
    if (!this.lot) return;
    try {
      const amount = this.#sale.money.parse(input('amount').value);
      this.#answers.delete(this.lot);
      this.#check(amount);
    } catch (error) {
      this.#answers.set(this.lot, {text: () => sentence(error), tone: 'bad'});
      this.#changed();
    }
  }

  /** Confirm appears where no button that leads to it was, and focus goes to the question, so that a double tap or a held key confirms nothing. @param {bigint | undefined} amount */
  #check(amount) {
    this.#checking = amount;
    this.#changed();
    element(amount === undefined ? 'bid' : 'check-text').focus();
  }

  async #send() {
    const lot = this.lot, amount = this.#checking;
    if (!lot || amount === undefined) return;
    this.#unanswered.set(lot, amount);
    this.choose(lot);
    this.#changed();
    try {
      const {verdict, message, receipt, standing, duplicate} = await this.#sale.bid(lot.id, amount);
      const sum = this.#sale.money.format(amount), version = standing?.version;
      if (verdict.outcome === 'refused') {
        this.#answers.set(lot, {text: () => `Your bid of ${sum} was not taken. ${refusal(this.#sale, lot, verdict.reason, message)}`, tone: 'bad'});
      } else if (lot.standing.pledge) {
        if (receipt) this.#receipts.set(lot, receipt);
        this.#answers.set(lot, {text: () => `Your pledge of ${sum} was counted. Thank you.`, tone: 'good'});
      } else {
        if (receipt) this.#receipts.set(lot, receipt);
        this.#answers.set(lot, verdict.outcome === 'outbid'
          ? {text: () => `Not enough: another bidder had already offered ${sum} or more.`, tone: 'bad', version}
          : {text: () => `Your bid of ${sum} ${duplicate ? 'was counted' : 'is in'}.`, tone: duplicate ? '' : 'good', version});
      }
    } catch (error) {
      this.#answers.set(lot, {text: () => sentence(error), tone: 'bad'});
    }
    this.#unanswered.delete(lot);
    this.#changed();
    if (lot === this.lot && document.activeElement === document.body) button('bid').focus({preventScroll: true});
  }
}
