// A bill, as the phone, the desk and the printer all show it.

/** @import {Money} from '../js/money.js' */
/** @import {AuctionBill, AuctionBillItem, AuctionCheckout, AuctionPayment} from '../js/schema.js' */
/** @import {Tone} from './dom.js' */
import {make, makeText} from './dom.js';
import {count, percent} from './words.js';

/** What the desk adds to a row. @typedef {{item?: (item: AuctionBillItem) => Node | string, payment?: (payment: AuctionPayment) => Node | string}} Controls */

/** @param {Money} money @param {AuctionBill} bill @returns {[string, Tone]} */
export function balance(money, {due}) {
  if (due < 0n) return [`Refund ${money.inFull(-due)}`, 'bad'];
  return due ? [`Owes ${money.inFull(due)}`, 'warn'] : ['Paid', 'good'];
}

/** @param {AuctionPayment} payment */
function paymentWords({amount, method, time, clerk, voided, why}) {
  const when = new Date(Number(time / 1_000_000n)).toLocaleString(undefined, {dateStyle: 'medium', timeStyle: 'short'});
  const title = [amount < 0n ? 'Refund' : 'Payment', method].filter(Boolean).join(', ');
  return {title, note: [when, clerk, voided && `voided: ${why}`].filter(Boolean).join(' · ')};
}

/** @param {Money} money @param {AuctionBill} bill @param {Controls} [controls] */
export function billTable(money, bill, controls = {}) {
  /** @param {string} className @param {string} title @param {bigint} amount */
  const row = (className, title, amount, note = '', /** @type {Node | string} */ control = '') => make('tr', className,
    Object.assign(make('th', '', makeText('span', '', title), make('span', 'hint', note)), {scope: 'row'}),
    make('td', 'control', control), make('td', 'amount', money.inFull(amount)));

  const {premium = 0, tax = 0} = bill.checkout ?? {};
  const rows = bill.items.map((item) => {
    const note = item.pledge ? 'Pledge' : item.collected && !controls.item ? 'Collected' : '';
    return row('', `Lot ${item.lot}${item.title && ` · ${item.title}`}`, item.amount, note, controls.item?.(item));
  });
  if (premium && bill.hammer) rows.push(row('', `Buyer’s premium, ${percent(premium)}`, bill.premium, `on ${money.inFull(bill.hammer)}`));
  if (tax && bill.hammer) rows.push(row('', `Tax, ${percent(tax)}`, bill.tax, `on ${money.inFull(bill.hammer + bill.premium)}`));
  rows.push(row('sum', 'Total', bill.total));
  for (const payment of bill.payments) {
    const {title, note} = paymentWords(payment);
    rows.push(row(payment.voided ? 'struck' : '', title, -payment.amount, note, controls.payment?.(payment)));
  }
  rows.push(bill.due < 0n ? row('sum due', 'Refund due', -bill.due) : row('sum due', 'Due', bill.due));
  return make('table', 'bill', make('tbody', '', ...rows));
}

/** Returns the small print: how the sums were rounded, and what may still be added. @param {Money} money @param {AuctionBill} bill */
export function billNotes(money, bill) {
  const notes = [
    bill.leading && `This paddle leads on ${count(bill.leading, 'open lot')}, which may yet be added.`,
    (bill.premium || bill.tax) && `Percentages are rounded once for the whole bill, to the nearest ${money.inFull(1n)}; a half rounds up.`,
  ];
  return make('p', 'hint', notes.filter(Boolean).join(' '));
}

/** Returns the organiser's page for paying. The hubs allow only HTTPS, and so does this, since a link can run a script. @param {AuctionCheckout | undefined} checkout */
export function paymentLink(checkout) {
  const link = checkout?.link ?? '';
  return /^https:/i.test(link) && URL.canParse(link) ? new URL(link) : undefined;
}
