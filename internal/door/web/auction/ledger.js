/** @import {Lot, Sale} from '../js/sale.js' */
/** @import {AuctionBidView} from '../js/schema.js' */
/** @import {Roster} from './roster.js' */
/** @import {Rulings} from './rulings.js' */
import {reporting} from './ask.js';
import {element, make, makeButton, show} from './dom.js';

/** The bids on the lot at the desk, newest first, each of which can be voided. */
export class Ledger {
  /** @type {Lot | undefined} */ #lot;
  #drawn = '';
  #sale;
  #roster;
  #rulings;
  #refresh = reporting('verdict', () => this.#load());

  /** @param {Sale} sale @param {Roster} roster @param {Rulings} rulings */
  constructor(sale, roster, rulings) {
    this.#sale = sale;
    this.#roster = roster;
    this.#rulings = rulings;
  }

  /** @param {Lot} lot */
  render(lot) {
    if (lot !== this.#lot) {
      element('history').replaceChildren(); // another lot's bids must not be there to void
      this.#drawn = '';
    }
    this.#lot = lot;
    if (this.#sale.live) void this.#refresh();
  }

  /** One request is under way at a time, however fast the bids come. */
  async #load() {
    for (let lot = this.#lot; lot; lot = this.#lot) {
      const key = `${lot.standing.version} ${lot.standing.bids} ${this.#roster.edition}`;
      if (key === this.#drawn) return;
      this.#drawn = key;
      const bids = await this.#sale.auction.bids(lot.id);
      await this.#roster.learn(bids.map((bid) => bid.paddle));
      if (lot !== this.#lot) continue;
      const focused = document.activeElement?.closest('#history li')?.id;
      element('history').replaceChildren(...bids.reverse().map((bid) => this.#row(bid)));
      if (focused) document.querySelector(`#${focused}`)?.querySelector('button')?.focus();
      show('no-bids', !bids.length);
    }
  }

  /** @param {AuctionBidView} bid */
  #row(bid) {
    const {money, terms} = this.#sale;
    // An online bidder's maximum is hidden from the desk too, until the lot closes.
    const amount = bid.hasAmount ? `${bid.exact || terms.kind !== 'english' || this.#lot?.standing.pledge ? '' : 'up to '}${money.format(bid.amount)}` : bid.price ? `price to ${money.format(bid.price)}` : 'sealed';
    const time = new Date(Number(bid.time / 1_000_000n)).toLocaleTimeString();
    const details = [bid.floor ? 'floor' : 'online', time, bid.why].filter(Boolean).join(' · ');
    const cancel = makeButton('Void', reporting('verdict', () => this.#rulings.void(bid)));
    cancel.ariaLabel = `Void the bid by paddle ${bid.paddle}, ${amount}`;
    const text = make('div', '', make('b', '', `${bid.paddle} ${this.#roster.name(bid.paddle)}`), make('span', '', amount), make('span', 'hint', details));
    const row = make('li', bid.voided ? 'voided' : '', text, bid.voided ? make('span', 'badge', 'Voided') : cancel);
    row.id = `bid-${bid.id}`;
    return row;
  }
}
