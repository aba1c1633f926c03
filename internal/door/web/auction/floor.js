/** @import {Lot, Sale} from '../js/sale.js' */
/** @import {Roster} from './roster.js' */
import {selectOnEntry} from './amount-field.js';
import {reporting} from './ask.js';
import {findBuyer, guessBuyer} from './buyer.js';
import {button, element, input, onSubmit, show, write} from './dom.js';
import {refusal} from './words.js';

/** The form in which the clerk enters bids from the room. */
export class Floor {
  /** @type {Lot | undefined} */ #lot;
  /** Whether the amount is the asking price that this form put there. */
  #suggested = false;
  /** The refusal that is showing. Its words follow the price. @type {{words: () => string, shown: string} | undefined} */
  #refusal;
  #sale;
  #roster;

  /** @param {Sale} sale @param {Roster} roster */
  constructor(sale, roster) {
    this.#sale = sale;
    this.#roster = roster;
    onSubmit('floor', reporting('verdict', () => this.#send()));
    input('floor-bidder').onfocus = reporting('verdict', () => roster.refresh());
    input('floor-bidder').oninput = () => this.#bidderTyped();
    input('floor-amount').oninput = () => {
      this.#suggested = false;
    };
    selectOnEntry(input('floor-amount'));
  }

  /** Whether the clerk is in the middle of a bid. */
  get busy() {
    return Boolean(input('floor-bidder').value);
  }

  /** @param {Lot} lot */
  render(lot) {
    if (lot !== this.#lot) this.#clear(); // nothing that was typed for one lot may be sent for another
    this.#lot = lot;
    const {live, info, money} = this.#sale, open = lot.standing.status === 'open';
    button('floor-send').disabled = !live || !open || info.state !== 'running';
    write('floor-send', lot.standing.pledge ? 'Enter pledge' : 'Enter bid');
    show('floor-kind', this.#ascends(lot));
    input('floor-amount').placeholder = open && this.#ascends(lot) ? money.plain(lot.standing.nextBid) : '';
    write('floor-guess', guessBuyer(this.#roster, input('floor-bidder').value.trim()));
    if (this.#refusal?.shown === element('verdict').textContent) this.#refuse(this.#refusal.words);
  }

  /** @param {Lot} lot */
  #ascends(lot) {
    return this.#sale.terms.kind === 'english' && !lot.standing.pledge;
  }

  /** The amount is fixed when the clerk starts to type, so that a bid from a phone cannot raise what this bidder offered. */
  #bidderTyped() {
    const amount = input('floor-amount');
    if (this.#suggested && !this.busy) amount.value = '';
    if (!amount.value && this.busy) {
      amount.value = amount.placeholder;
      this.#suggested = true;
    }
    if (this.#lot) this.render(this.#lot);
  }

  #clear() {
    input('floor-bidder').value = input('floor-amount').value = '';
    input('floor-maximum').checked = false;
  }

  /** @param {() => string} words */
  #refuse(words) {
    this.#refusal = {words, shown: words()};
    write('verdict', this.#refusal.shown, 'bad');
  }

  async #send() {
    const sale = this.#sale, lot = this.#lot, typed = input('floor-bidder').value.trim();
    if (!lot) return;
    if (!typed) throw new Error('type a paddle or a name');
    const amount = sale.money.parse(input('floor-amount').value), sum = sale.money.format(amount);
    const exact = this.#ascends(lot) && !input('floor-maximum').checked;
    const buyer = await findBuyer(this.#roster, typed, {bid: `This enters ${sum} on lot ${lot.id}.`, canName: sale.confirms});
    if (!buyer) return;

    if (!lot.standing.pledge) return this.#enter(lot, amount, exact, buyer);
    // The auctioneer reads out paddle after paddle at one amount, so the next can be typed while this one is on its way.
    input('floor-bidder').value = '';
    input('floor-bidder').focus();
    void reporting('verdict', () => this.#enter(lot, amount, exact, buyer))();
  }

  /** @param {Lot} lot @param {bigint} amount @param {boolean} exact @param {{bidder: string, name?: string}} buyer */
  async #enter(lot, amount, exact, {bidder, name}) {
    const sale = this.#sale, {pledge} = lot.standing;
    write('verdict', 'Sending…');
    const {verdict, message} = await sale.bid(lot.id, amount, {bidder, exact});
    if (verdict.outcome === 'refused') {
      const what = pledge ? `The pledge by ${bidder}` : 'The bid';
      return this.#refuse(() => `${what} on lot ${lot.id} was not taken. ${refusal(sale, lot, verdict.reason, message)}`);
    }
    const beaten = verdict.outcome === 'outbid' ? ', and an earlier maximum beats it' : '';
    write('verdict', `Paddle ${verdict.paddle} ${pledge ? 'pledged' : 'bid'} ${sale.money.format(amount)} on lot ${lot.id}${beaten}.`, beaten ? 'warn' : 'good');
    if (lot === this.#lot && !pledge) {
      this.#clear();
      element('lot-title').focus({preventScroll: true}); // left in the field, H and Enter would bid for a bidder called h
    }
    if (name) void reporting('verdict', () => this.#name(verdict.paddle, name))();
  }

  /** @param {bigint} paddle @param {string} name */
  async #name(paddle, name) {
    await this.#sale.auction.act({describe: {paddle, name}});
    await this.#roster.refresh();
  }
}
