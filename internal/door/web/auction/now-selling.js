/** @import {Lot, Sale} from '../js/sale.js' */
import {button, element, show, write} from './dom.js';
import {calls, price, result, statusOf} from './words.js';

/** The strip on a phone that shows the auctioneer's lot and calls. It is always as high, so that nothing moves under a finger. */
export class NowSelling {
  #lastCall = '';
  #sale;

  /** @param {Sale} sale @param {(lot: Lot) => void} choose */
  constructor(sale, choose) {
    this.#sale = sale;
    button('block').onclick = () => {
      if (this.#lot) choose(this.#lot);
    };
  }

  get #lot() {
    return this.#sale.info.state === 'closed' ? undefined : this.#sale.lots.get(this.#sale.block?.lot ?? '');
  }

  render() {
    const sale = this.#sale, lot = this.#lot;
    show('block', lot);
    if (!lot) return;
    const call = sale.live ? calls[sale.callOn(lot)] : '';
    const previous = sale.lots.get(sale.block?.previous ?? '');
    write('block-lot', `${statusOf(lot) || 'Now'}: lot ${lot.id} · ${lot.title}`);
    write('block-price', price(sale, lot)[1]);
    write('block-call', call || result(sale, lot) || result(sale, previous) || 'Tap to see it');
    element('block').classList.toggle('calling', Boolean(call));
    // Only those who are about to lose the lot are nudged.
    const behind = lot.myAmount !== undefined && !sale.isMine(lot);
    if (call && call !== this.#lastCall && behind && navigator.userActivation?.hasBeenActive) navigator.vibrate?.(100);
    this.#lastCall = call;
  }
}
