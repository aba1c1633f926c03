// A printed sheet for each lot, with a code that opens it on a phone. The code also lets a newcomer join.

/** @import {Lot, Sale} from '../js/sale.js' */
/** @import {Invite} from './invite.js' */
import {ask, choiceField} from './ask.js';
import {make, makeText, write} from './dom.js';
import {localWarning} from './invite.js';
import {imageOf, printSheets, qrCode} from './paper.js';
import {charges, count, estimate} from './words.js';

/** Returns what a guest may know of a lot's prices, and what will not change. @param {Sale} sale @param {Lot} lot */
function terms(sale, lot) {
  const {money} = sale;
  if (lot.standing.pledge) return [`Give ${lot.pledges.map((amount) => money.format(amount)).join(' · ')}`];
  const start = lot.start && `${sale.terms.kind === 'reverse' ? 'At most' : 'Bids from'} ${money.format(lot.start)}`;
  return [start, estimate(sale, lot), lot.buyNow && `Buy now for ${money.format(lot.buyNow)}`, charges(sale.info.checkout)].filter(Boolean).map(String);
}

/** @param {Sale} sale @param {Lot} lot @param {string} invitation */
async function sheetOf(sale, lot, invitation) {
  const url = new URL(invitation);
  url.searchParams.set('lot', lot.id);
  const [picture] = lot.pictures;
  const photo = picture ? [await imageOf(await sale.auction.picture(picture), 'photo', '')] : [];
  const facts = make('div', '', make('b', '', lot.standing.pledge ? 'Scan to give' : 'Scan to bid'), ...terms(sale, lot).map((line) => make('p', '', line)));
  return make('section', 'sheet lot-sheet',
    make('p', 'hint', sale.auction.name), make('h1', 'eyebrow', `Lot ${lot.id}`), makeText('h2', '', lot.title),
    ...photo, makeText('p', 'lines', lot.description), make('div', 'scan', await qrCode(url.href), facts));
}

/** @param {Sale} sale @param {Invite} invite @param {Lot} current */
export async function printLots(sale, invite, current) {
  const open = [...sale.lots.values()].filter((lot) => lot.standing.status === 'open');
  const {url} = await invite.forGuests();
  const choice = choiceField([`Every open lot: ${count(open.length, 'page')}`, `Lot ${current.id} alone`]);
  const question = {title: 'Print the lots’ sheets?', text: 'Each has a code that opens its lot on a phone, until the links are revoked.', yes: 'Print'};
  if (await ask({...question, fields: choice.labels, warning: () => localWarning(url)}) === undefined) return;

  const lots = choice.chosen() ? [current] : open, sheets = [];
  for (const lot of lots) {
    write('verdict', `Making sheet ${sheets.length + 1} of ${lots.length}…`);
    sheets.push(await sheetOf(sale, lot, url));
  }
  write('verdict', '');
  if (sheets.length) printSheets(sheets);
}
