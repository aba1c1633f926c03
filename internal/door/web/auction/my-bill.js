/** @import {Sale} from '../js/sale.js' */
/** @import {AuctionBill} from '../js/schema.js' */
import {billNotes, billTable, paymentLink} from './bill.js';
import {element, fingerprint, make, makeText} from './dom.js';
import {sentence} from './words.js';

/** No event tells of a payment, which is nobody else's business. So a bill that is in view is read again this often, in milliseconds. */
const EVERY = 3000;

/** The bidder's own bill, and how to pay it. */
export class MyBill {
  #readAt = -Infinity;
  #drawn = '';
  #sale;

  /** @param {Sale} sale */
  constructor(sale) {
    this.#sale = sale;
  }

  /** @param {boolean} inView */
  render(inView) {
    element('bill').hidden = !inView;
    if (!inView) this.#readAt = -Infinity;
    else if (this.#sale.live && performance.now() - this.#readAt > EVERY) void this.#read();
  }

  async #read() {
    this.#readAt = Infinity;
    try {
      const bill = await this.#sale.auction.bill();
      if (fingerprint(bill) !== this.#drawn) element('bill').replaceChildren(...this.#parts(bill));
      this.#drawn = fingerprint(bill);
    } catch (error) {
      element('bill').replaceChildren(make('p', 'verdict', sentence(error)));
      this.#drawn = '';
    }
    this.#readAt = performance.now();
  }

  /** @param {AuctionBill} bill */
  #parts(bill) {
    const {money, seat} = this.#sale;
    if (!bill.items.length && !bill.payments.length) return [make('p', 'empty', 'You have nothing to pay. Lots that you win, and your pledges, will be here.')];
    const parts = [make('h2', '', `Your bill, paddle ${seat.paddle}`), billTable(money, bill), billNotes(money, bill)];
    if (bill.due <= 0n) return [...parts, make('p', 'total', bill.due ? 'Ask at the desk for your refund.' : 'Paid in full. Thank you.')];

    const link = paymentLink(bill.checkout), instructions = bill.checkout?.instructions ?? '';
    const pay = link && Object.assign(make('a', 'pay', `Pay at ${link.hostname}`), {id: 'pay-link', href: link.href, target: '_blank', rel: 'noopener noreferrer'});
    return [
      ...parts,
      make('h3', '', 'How to pay'),
      makeText('p', 'lines', instructions || (link ? '' : 'Pay at the desk.')),
      ...pay ? [pay] : [],
      make('p', 'hint', 'A payment shows here once the desk has noted it.'),
    ];
  }
}
