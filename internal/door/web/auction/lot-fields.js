// The parts of a lot that can be typed, and how each is written and read.

/** @import {Money} from '../js/money.js' */

/** @typedef {'title' | 'description' | 'start' | 'reserve' | 'buyNow' | 'lowEstimate' | 'highEstimate' | 'pledges'} Key */
/** @typedef {string | bigint | bigint[]} Value */

/** Meaning is what the hubs call its column in a spreadsheet. @type {{key: Key, label: string, meaning: string}[]} */
export const FIELDS = [
  {key: 'title', label: 'Title', meaning: 'title'},
  {key: 'start', label: 'Start price', meaning: 'start'},
  {key: 'reserve', label: 'Reserve', meaning: 'reserve'},
  {key: 'buyNow', label: 'Buy now', meaning: 'buy-now'},
  {key: 'description', label: 'Description', meaning: 'description'},
  {key: 'lowEstimate', label: 'Low estimate', meaning: 'low-estimate'},
  {key: 'highEstimate', label: 'High estimate', meaning: 'high-estimate'},
  {key: 'pledges', label: 'Pledges', meaning: 'pledges'},
];

/** Returns a value as it would be typed. @param {Money} money @param {Value} value @returns {string} */
export function typedForm(money, value) {
  if (typeof value === 'string') return value;
  if (typeof value === 'bigint') return value ? money.plain(value) : '';
  // The semicolon after a lone amount such as 12,50 shows that it is not two.
  return value.map((amount) => typedForm(money, amount)).join('; ') + (value.length === 1 ? ';' : '');
}

/** Returns a value as it is shown. @param {Money} money @param {Value} value */
export function shownForm(money, value) {
  if (typeof value === 'string') return value ? `“${value}”` : 'none';
  return [value].flat().filter(Boolean).map((amount) => money.format(amount)).join('; ') || 'none';
}

/** @param {Money} money @param {Key} key @param {string} text @returns {Value} */
export function readField(money, key, text) {
  if (key === 'title' || key === 'description') return text.trim();
  if (key === 'pledges') return readPledges(money, text);
  return text.trim() ? money.parse(text) : 0n;
}

/** The servers have the same reader, in internal/rules/catalogue/pledges.go. @param {Money} money @param {string} text */
function readPledges(money, text) {
  const parts = text.trim().split(/[;|/\n；、]|,\s/);
  if (parts.length === 1 && /\d[,\s]\d/.test(text.normalize('NFKC'))) {
    throw new Error(`“${text.trim()}” could be one amount or several; put a semicolon after each, as in 50; 100; 250`);
  }
  return parts.filter((part) => part.trim()).map((part) => money.parse(part));
}
