/** @import {Draft} from '../js/codec.js' */
/** @import {Sale} from '../js/sale.js' */
/** @import {AuctionAct, AuctionBill, AuctionBillItem, AuctionPayment} from '../js/schema.js' */
import {required} from '../js/error.js';
import {selectOnEntry} from './amount-field.js';
import {ask, reporting} from './ask.js';
import {printBill} from './bill-sheet.js';
import {balance, billNotes, billTable} from './bill.js';
import {button, element, fingerprint, input, make, makeButton, onSubmit, show, write} from './dom.js';
import {labelOf} from './roster.js';

/** One buyer at the checkout: their bill, their payments, and the lots that they take away. */
export class Account {
  /** Whose it is, or 0. */
  paddle = 0n;
  /** @type {AuctionBill | undefined} */ #bill;
  /** What was due when the clerk began to type an amount. The hubs refuse the payment if that has changed. @type {bigint | undefined} */
  #dueWhenTyped;
  #sale;
  #changed;

  /** @param {Sale} sale @param {() => Promise<void>} changed reads the bills again, this one too */
  constructor(sale, changed) {
    this.#sale = sale;
    this.#changed = changed;
    selectOnEntry(input('pay-amount'));
    input('pay-amount').oninput = () => {
      this.#dueWhenTyped ??= this.#bill?.due;
    };
    onSubmit('pay', reporting('account-note', () => this.#pay()));
    button('pay-send').onclick = (event) => {
      if (event.detail > 1) event.preventDefault(); // after a part payment, the rest of a double click would pay the rest
    };
    button('collect-all').onclick = reporting('account-note', () => this.#collect(this.#bill?.items ?? [], true));
    button('print-bill').onclick = reporting('account-note', () => this.#print('Bill'));
    button('print-receipt').onclick = reporting('account-note', () => this.#print('Receipt'));
  }

  /** @param {bigint} paddle */
  choose(paddle) {
    this.paddle = paddle;
    this.#bill = this.#dueWhenTyped = undefined;
    input('pay-method').value = '';
    write('account-note', '');
    show('account', false); // until its bill is in, so that no payment goes by another's
  }

  async read() {
    const {paddle} = this;
    const bill = paddle ? await this.#sale.auction.bill(paddle) : undefined;
    if (bill && paddle === this.paddle && fingerprint(bill) !== fingerprint(this.#bill)) this.#draw(bill);
  }

  /** @param {AuctionBill} bill */
  #draw(bill) {
    const {money} = this.#sale, seat = required(bill.seat), focused = document.activeElement?.id;
    this.#bill = bill;
    write('account-name', labelOf(seat));
    write('account-contact', [seat.contact, seat.merged.length && `also paddle ${seat.merged.join(', ')}`].filter(Boolean).join(' · '));
    write('account-balance', ...balance(money, bill));
    const controls = {item: this.#tick.bind(this), payment: this.#voidButton.bind(this)};
    element('account-bill').replaceChildren(billTable(money, bill, controls), billNotes(money, bill));
    if (focused) document.getElementById(focused)?.focus(); // it may have been made afresh
    show('pay', bill.due);
    write('pay-send', bill.due < 0n ? 'Note refund' : 'Note payment');
    if (this.#dueWhenTyped === undefined) input('pay-amount').value = money.plain(bill.due < 0n ? -bill.due : bill.due);
    button('collect-all').disabled = !bill.uncollected;
    button('print-receipt').disabled = bill.paid <= 0n;
    show('account', true);
  }

  /** @param {AuctionBillItem} item */
  #tick(item) {
    if (item.pledge) return '';
    const box = Object.assign(make('input', ''), {type: 'checkbox', checked: item.collected, id: `collected-${item.lot}`});
    const note = reporting('account-note', () => this.#collect([item], !item.collected));
    box.onclick = (event) => {
      event.preventDefault(); // the tick comes with the hubs' answer
      void note();
    };
    return make('label', 'tick', box, 'Collected');
  }

  /** @param {AuctionPayment} payment */
  #voidButton(payment) {
    if (payment.voided) return '';
    const sum = this.#sale.money.inFull(payment.amount < 0n ? -payment.amount : payment.amount), what = payment.amount < 0n ? 'refund' : 'payment';
    const {paddle} = this;
    return Object.assign(makeButton('Void', reporting('account-note', async () => {
      const why = await ask({title: `Void this ${what} of ${sum}?`, text: 'It stays on the bill, struck out. Then note the right one.', yes: 'Void it', reason: 'Reason, for the bill'});
      if (why !== undefined) await this.#send({voidPayment: {paddle, payment: payment.id, why}}, `The ${what} of ${sum} is void.`);
    })), {id: `void-${payment.id}`, ariaLabel: `Void the ${what} of ${sum}`});
  }

  async #pay() {
    const {money} = this.#sale, {paddle} = this, due = this.#dueWhenTyped ?? this.#bill?.due;
    if (due === undefined) return;
    const amount = money.parse(input('pay-amount').value), refund = due < 0n;
    if (refund && amount > -due) throw new Error(`the refund that is due is ${money.inFull(-due)}; check the amount`);
    this.#dueWhenTyped = undefined;
    await this.#send({pay: {paddle, amount, refund, due, method: input('pay-method').value.trim()}},
      `Noted: ${money.inFull(amount)} ${refund ? 'back to' : 'from'} paddle ${paddle}.`);
    element('account-bill').scrollTop = element('account-bill').scrollHeight;
    // The field now holds the rest of the bill, which a second Enter must not pay.
    element('account-name').focus();
  }

  /** @param {AuctionBillItem[]} items @param {boolean} collected */
  async #collect(items, collected) {
    const {paddle} = this, due = this.#bill?.due ?? 0n, lots = items.filter((item) => !item.pledge).map((item) => item.lot);
    const question = {title: `Paddle ${paddle} still owes ${this.#sale.money.inFull(due)}`, text: 'Hand over before they have paid?', yes: 'Hand over'};
    if (collected && due > 0n && await ask(question) === undefined) return;
    await this.#send({collect: {paddle, lots, undo: !collected}}, '');
  }

  /** @param {Draft<AuctionAct>} act @param {string} done */
  async #send(act, done) {
    if (!this.#sale.live) throw new Error('the desk is offline, so nothing was noted; wait for the link');
    write('account-note', 'Noting… Keep this page open; it counts once.');
    element('checkout-panes').inert = true;
    try {
      await this.#sale.auction.act(act);
      write('account-note', done, 'good');
    } finally {
      await this.#changed().finally(() => {
        element('checkout-panes').inert = false;
      });
    }
  }

  /** @param {'Bill' | 'Receipt'} kind */
  async #print(kind) {
    await this.read();
    if (this.#bill) await printBill(this.#sale, this.#bill, kind);
  }
}
