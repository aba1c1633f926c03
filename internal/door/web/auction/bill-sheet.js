// A bill or a receipt, on paper.

/** @import {Sale} from '../js/sale.js' */
/** @import {AuctionBill} from '../js/schema.js' */
import {required} from '../js/error.js';
import {billNotes, billTable, paymentLink} from './bill.js';
import {make, makeText} from './dom.js';
import {printSheets, qrCode} from './paper.js';
import {labelOf} from './roster.js';

/** @param {AuctionBill} bill */
async function howToPay({checkout, due}) {
  const link = paymentLink(checkout), instructions = checkout?.instructions ?? '';
  if (due <= 0n || (!link && !instructions)) return [];
  const scan = link ? [make('div', 'scan', await qrCode(checkout?.link ?? ''), make('p', '', link.href))] : [];
  return [make('h3', '', 'How to pay'), makeText('p', 'lines', instructions), ...scan];
}

/** @param {Sale} sale @param {AuctionBill} bill @param {'Bill' | 'Receipt'} kind */
export async function printBill(sale, bill, kind) {
  const {money} = sale, seat = required(bill.seat);
  const today = new Date(sale.now).toLocaleString(undefined, {dateStyle: 'long', timeStyle: 'short'});
  // The buyer's copy does not say who noted each payment.
  const copy = {...bill, payments: bill.payments.map((payment) => ({...payment, clerk: ''}))};
  const thanks = make('h3', '', `Received with thanks: ${money.inFull(bill.paid)}${bill.due > 0n ? ', in part payment' : ''}.`);
  printSheets([make('section', 'sheet bill-sheet',
    make('h1', '', `${kind} · ${sale.auction.name}`),
    make('p', 'hint', `${today} · amounts in ${money.code}`),
    make('h2', '', labelOf(seat)),
    make('p', 'lines', seat.contact),
    billTable(money, copy),
    billNotes(money, bill),
    ...kind === 'Receipt' ? [thanks] : await howToPay(bill))]);
}
