// What the auctioneer tells the room: which lot is on the block, and the calls before the hammer.

/** @import {Draft} from '../js/codec.js' */
/** @import {Lot, Sale} from '../js/sale.js' */
/** @import {AuctionActCall} from '../js/schema.js' */
import {button, show, write} from './dom.js';
import {sentence} from './words.js';

const CALLS = /** @type {const} */ (['once', 'twice', 'fair_warning', 'pass']);
/** How many milliseconds the news of a call may lag behind its answer. */
const LAG = 2000;

export class Rostrum {
  /** @type {Lot | undefined} */ #lot;
  /** Only the latest call waits its turn, so the room never sees an old one after a new. @type {Draft<AuctionActCall> | undefined} */
  #waiting;
  #sending = false;
  /** The lot that this desk last asked for, and until when that counts for more than the hubs' word. */
  #asked = {lot: '', until: 0};
  #sale;

  /** @param {Sale} sale */
  constructor(sale) {
    this.#sale = sale;
    button('block').onclick = () => this.#send({lot: this.#lot?.id === this.lotId ? '' : this.#lot?.id});
    for (const call of CALLS) {
      button(`call-${call}`).onclick = () => {
        const lot = this.#lot;
        if (lot) void this.#send({lot: lot.id, call: sale.callOn(lot) === call ? 'none' : call, version: lot.standing.version});
      };
    }
  }

  /** The lot on the block, or nothing. */
  get lotId() {
    return performance.now() < this.#asked.until ? this.#asked.lot : this.#sale.block?.lot ?? '';
  }

  /** Shows the first lot of a sale, unless one is shown already. @param {Lot} lot */
  begin(lot) {
    if (this.#sale.confirms && !this.lotId) void this.#send({lot: lot.id});
  }

  /**
   * Takes the room along as the desk goes on from one lot to another, if the room was with it.
   * A sale by the hammer needs no first step; in a timed one, the desk may only be browsing.
   * @param {Lot} from @param {Lot} to
   */
  advance(from, to) {
    const {block, confirms, info, live} = this.#sale;
    const begins = !block && !this.lotId && info.state === 'running' && !from.standing.closes;
    if (confirms && live && info.state !== 'closed' && (begins || this.lotId === from.id)) void this.#send({lot: to.id});
  }

  /** @param {Lot} lot */
  render(lot) {
    const sale = this.#sale, {status, leader, belowReserve, bids} = lot.standing;
    this.#lot = lot;
    // Once the hubs' word agrees, another desk's move counts again.
    if (!this.#sending && sale.block?.lot === this.#asked.lot) this.#asked.until = 0;
    show('calls', sale.confirms && sale.info.state !== 'closed');
    const shown = sale.block?.lot === lot.id;
    write('block-text', shown ? 'On the block' : 'Show the room');
    Object.assign(button('block'), {disabled: !sale.live, ariaPressed: String(shown)});
    const wouldPass = !bids || (leader && belowReserve);
    for (const call of CALLS) {
      const possible = sale.live && sale.info.state === 'running' && status === 'open' && (call !== 'pass' || wouldPass);
      Object.assign(button(`call-${call}`), {disabled: !possible, ariaPressed: String(sale.callOn(lot) === call)});
    }
  }

  /** @param {Draft<AuctionActCall>} latest */
  async #send(latest) {
    this.#waiting = latest;
    this.#asked = {lot: latest.lot ?? '', until: Infinity};
    if (this.#sending) return;
    this.#sending = true;
    while (this.#waiting) {
      const call = this.#waiting;
      this.#waiting = undefined;
      await this.#sale.auction.act({call}).catch((error) => write('verdict', sentence(error), 'warn'));
    }
    this.#sending = false;
    this.#asked.until = performance.now() + LAG;
  }
}
