// The checkout: finding a buyer, and the totals for the evening.

/** @import {Sale} from '../js/sale.js' */
/** @import {AuctionBill} from '../js/schema.js' */
import {required} from '../js/error.js';
import {Account} from './account.js';
import {reporting} from './ask.js';
import {balance} from './bill.js';
import {offerCharges} from './charges.js';
import {button, dialog, downloadSheet, element, fingerprint, input, make, makeText, onSubmit, show, write} from './dom.js';
import {isSought, nameOf} from './roster.js';
import {count, trouble} from './words.js';

/** No event tells of a payment, so while the checkout is open its bills are read again this often, in milliseconds. */
const EVERY = 3000;
const MOST_SHOWN = 500;

const TOTALS = /** @type {const} */ ([['hammer', 'Hammer'], ['pledged', 'Pledges'], ['premium', 'Premium'], ['tax', 'Tax'], ['total', 'Total'], ['paid', 'Paid']]);

export class Checkout {
  /** @type {AuctionBill[]} */ #bills = [];
  #sale;
  #account;
  #refresh = reporting('account-note', () => this.#read());

  /** @param {Sale} sale */
  constructor(sale) {
    this.#sale = sale;
    this.#account = new Account(sale, () => this.#read());
    offerCharges(sale, this.#refresh);
    button('open-checkout').onclick = () => {
      dialog('checkout').showModal();
      input('checkout-search').select();
      this.#draw();
      void this.#refresh();
    };
    button('checkout-close').onclick = () => dialog('checkout').close();
    button('invoices').onclick = reporting('account-note', async () => downloadSheet(`${sale.auction.name}-invoices.csv`, await sale.auction.invoices()));
    input('checkout-search').oninput = () => this.#drawList();
    onSubmit('checkout-find', () => this.#sought.length === 1 && this.#choose(this.#sought[0]));
    setInterval(() => dialog('checkout').open && sale.live && this.#refresh(), EVERY);
  }

  /** The dialog covers the page's own status line. */
  render() {
    write('checkout-status', ...trouble(this.#sale) ?? ['', '']);
  }

  get #sought() {
    return this.#bills.filter((bill) => isSought(required(bill.seat), input('checkout-search').value));
  }

  async #read() {
    const [bills] = await Promise.all([this.#sale.auction.bills(), this.#account.read()]);
    if (fingerprint(bills) === fingerprint(this.#bills)) return;
    this.#bills = bills;
    this.#draw();
  }

  /** @param {AuctionBill} bill */
  #choose(bill) {
    this.#account.choose(required(bill.seat).paddle);
    this.#drawList();
    void reporting('account-note', () => this.#account.read())();
  }

  #draw() {
    const {money} = this.#sale, bills = this.#bills;
    /** @param {(bill: AuctionBill) => bigint} pick */
    const sum = (pick) => bills.reduce((total, bill) => total + pick(bill), 0n);
    // One buyer's refund does not pay another's bill, so the two are added up apart.
    const refunds = sum((bill) => bill.due < 0n ? -bill.due : 0n), owing = bills.filter((bill) => bill.due > 0n).length;
    const figures = [
      ...TOTALS.map(([key, label]) => [label, money.inFull(sum((bill) => bill[key]))]),
      [`Due from ${count(owing, 'buyer')}`, money.inFull(sum((bill) => bill.due) + refunds)],
      ...refunds ? [['To refund', money.inFull(refunds)]] : [],
      ['To collect', count(sum((bill) => bill.uncollected), 'lot')],
    ];
    element('checkout-totals').replaceChildren(...figures.map(([label, figure]) => make('div', '', make('dt', 'hint', label), make('dd', '', figure))));
    this.#drawList();
  }

  #drawList() {
    const sought = this.#sought, focused = document.activeElement?.closest('#buyers button')?.id;
    element('buyers').replaceChildren(...sought.slice(0, MOST_SHOWN).map((bill) => this.#row(bill)));
    if (focused) document.getElementById(focused)?.focus();
    const none = this.#bills.length ? 'Nobody with a bill matches that.' : 'Nobody owes anything yet.';
    write('buyers-more', sought.length > MOST_SHOWN ? `And ${sought.length - MOST_SHOWN} more. Search for them.` : sought.length ? '' : none);
    show('account-none', !this.#account.paddle);
  }

  /** @param {AuctionBill} bill */
  #row(bill) {
    const seat = required(bill.seat), badge = make('span', 'badge');
    write(badge, ...balance(this.#sale.money, bill));
    const items = [count(bill.itemCount, 'item'), bill.uncollected && `${bill.uncollected} to collect`].filter(Boolean).join(' · ');
    const press = make('button', 'lot', make('span', 'lot-text',
      makeText('span', 'lot-title', `${seat.paddle} ${nameOf(seat)}`), make('span', 'lot-line', make('span', 'hint', items), badge)));
    Object.assign(press, {id: `buyer-${seat.paddle}`, ariaCurrent: String(seat.paddle === this.#account.paddle), onclick: () => this.#choose(bill)});
    return make('li', '', press);
  }
}
