// What a spreadsheet and some photos would do to the catalogue.

/** @import {Lot, Sale} from '../js/sale.js' */
/** @import {AuctionLot, AuctionReading} from '../js/schema.js' */
/** @import {Key, Value} from './lot-fields.js' */
/** @import {Photos} from './photos.js' */
import {FIELDS, shownForm} from './lot-fields.js';
import {foldName} from './photos.js';
import {count} from './words.js';

/**
 * What would become of one lot.
 * @typedef {object} Change
 * @property {'new' | 'changed' | 'same'} kind
 * @property {AuctionLot} lot as it would be, but for the files
 * @property {File[]} files which replace its pictures, if there are any
 * @property {string[]} differences in words
 * @property {string[]} refused the differences that cannot be made, in words
 */

/** Whether a change would be unfair to a lot's bidders. The hubs have the same rule. @param {Sale} sale @param {Lot} lot @param {Key} key @param {AuctionLot} row */
function isFixed(sale, lot, key, row) {
  if (!lot.standing.bids) return false;
  if (key === 'pledges') return !lot.pledges.length || !row.pledges.length;
  if (key !== 'reserve') return key === 'start' || key === 'buyNow';
  if (sale.terms.kind !== 'reverse') return row.reserve > lot.reserve;
  return row.reserve !== 0n && (lot.reserve === 0n || row.reserve < lot.reserve); // there it is a ceiling
}

/** Returns a lot's entry in the catalogue, without its bidding. @param {AuctionLot} lot @returns {AuctionLot} */
function entryOf({id, title, description, lowEstimate, highEstimate, start, reserve, buyNow, pledges, pictures}) {
  return {id, title, description, lowEstimate, highEstimate, start, reserve, buyNow, pledges, pictures, pictureFiles: []};
}

/** @param {Sale} sale @param {Lot} lot @param {AuctionLot} row @param {typeof FIELDS} fields those that the spreadsheet has @param {File[]} files @returns {Change} */
function compare(sale, lot, row, fields, files) {
  /** @type {Change} */
  const change = {kind: 'same', lot: entryOf(lot), files: [], differences: [], refused: []};
  const closed = lot.standing.status !== 'open';
  /** @param {Value} value */
  const shown = (value) => shownForm(sale.money, value);
  for (const {key, label} of fields) {
    if (String(lot[key]) === String(row[key])) continue;
    if (closed || isFixed(sale, lot, key, row)) {
      change.refused.push(`${label} stays ${shown(lot[key])}, not ${shown(row[key])}: the lot ${closed ? 'is not open' : 'has bids'}`);
      continue;
    }
    change.differences.push(`${label}: ${shown(lot[key])} → ${shown(row[key])}`);
    Object.assign(change.lot, {[key]: row[key]});
  }
  if (files.length && closed) {
    change.refused.push(`Left out, as the lot is not open: ${files.map((file) => file.name).join(', ')}`);
  } else if (files.length) {
    change.files = files;
    change.differences.push(`Pictures: ${lot.pictures.length ? count(lot.pictures.length, 'picture') : 'none'} → ${files.map((file) => file.name).join(', ')}`);
  }
  if (change.differences.length) change.kind = 'changed';
  return change;
}

/**
 * Returns a change for each row, and for each other lot that a photo is named after. A column that the spreadsheet lacks changes nothing.
 * @param {Sale} sale @param {AuctionLot[]} rows @param {AuctionReading | undefined} reading @param {Photos} photos @returns {Change[]}
 */
export function planChanges(sale, rows, reading, photos) {
  const meanings = reading?.columns.flatMap((column) => column.meaning.split(', ')) ?? [];
  const fields = FIELDS.filter((field) => meanings.includes(field.meaning));
  const alike = new Map([...sale.lots.values()].map((lot) => [foldName(lot.id), lot]));
  const others = new Set(sale.lots.values());
  /** @type {Change[]} */
  const changes = rows.map((row) => {
    const lot = sale.lots.get(row.id) ?? alike.get(foldName(row.id)); // 27a and 27A sound the same in a sale room
    const files = photos.claim(row.id, row.pictureFiles);
    if (!lot) return {kind: 'new', lot: entryOf(row), files, differences: [], refused: []};
    others.delete(lot);
    return compare(sale, lot, row, fields, files);
  });
  for (const lot of others) {
    const files = photos.claim(lot.id, []);
    if (files.length) changes.push(compare(sale, lot, lot, [], files));
  }
  return changes;
}
