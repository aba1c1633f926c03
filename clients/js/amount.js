// Reading a typed amount. The servers have the same reader, in internal/rules/catalogue/amount.go.
// Both are held to internal/rules/catalogue/testdata/amounts.json.

import {BatonError} from './error.js';

/** A currency as one user writes it. @typedef {{code: string, decimals: number, sign: string, mark: string}} Custom */

const LARGEST = 10n ** 15n;

/** These are in daily use, but not in Unicode's tables. @type {Record<string, string>} */
const OTHER_SIGNS = {
  USD: 'US$ $US dollar dollars', CAD: 'C$ $CA dollar dollars', AUD: 'AU$ dollar dollars', NZD: 'dollar dollars', SGD: 'S$ dollar dollars',
  EUR: 'euro euros', GBP: 'pound pounds', CHF: 'Fr SFr franc francs Franken', INR: 'Rs rupees', JPY: '円 yen', CNY: '元 RMB yuan', KRW: '원 won',
};

/** 12,- is a whole amount, as are Sweden's 12:- and India's 12/-. */
const NO_CENTS = /^(\D*)(\d[\d .,]*)[.,:/](?:--|-|–|—)(\D*)$/;
/** In 120€50 the sign stands for the decimal mark. */
const SIGN_INSIDE = /^(\d[\d .,]*?) ?([^\d .,]+) ?(\d+)$/;
/** In .50 the point is a figure, and in Fr.50 it is not. In 80. it is passed over. */
const PARTS = /^(\D*?)((?:(?<!\p{L})[.,])?\d(?:.*\d)?)[.,]?(\D*)$/u;
const TWO_WAYS = /^[1-9]\d{0,2}[.,]\d{3}$/;
/** 1200,000 has three decimals, or lacks a comma. */
const HALF_GROUPED = /^[1-9]\d{3,}[.,]\d{3}$/;
/** Thousands, or India's lakhs and crores. */
const GROUPED = /^(\d*|[1-9]\d{0,2}( \d{3})+|[1-9]\d?( \d{2})+ \d{3})$/;

/** Writes digits, spaces and signs in one way, whichever keyboard they came from. @param {string} text */
function plainFigures(text) {
  return text
    .replace(/[\uFF01-\uFFE6]/g, (wide) => wide.normalize('NFKC')) // of the whole text, NFKC would make 122 of 12²
    .replace(/[\u0660-\u0669\u06F0-\u06F9]/g, (arabic) => String(arabic.charCodeAt(0) % 16))
    .replace(/[\p{Bidi_Control}\u200B]/gu, '')
    .replace(/[\s'’\u066C]/g, ' ') // these only ever separate thousands
    .replaceAll('\u066B', '.')
    .replaceAll('\u2212', '-')
    .trim();
}

/** @param {string} whole */
const spaced = (whole) => whole.replace(/[.,]/g, ' ');

/** Whether unit is the currency's code or one of its signs. @param {Custom} custom @param {string} unit */
function isCalled({code, sign}, unit) {
  const symbols = /** @type {const} */ (['symbol', 'narrowSymbol']).map((currencyDisplay) => {
    const parts = new Intl.NumberFormat('en', {style: 'currency', currency: code, currencyDisplay}).formatToParts(0);
    return parts.find((part) => part.type === 'currency')?.value ?? code;
  });
  /** @param {string} text */
  const fold = (text) => plainFigures(text).toLowerCase().replace(/\.$/, '');
  return [code, sign, ...symbols, ...OTHER_SIGNS[code]?.split(' ') ?? []].map(fold).includes(fold(unit));
}

/** @param {string} word */
const isCurrency = (word) => /\p{Sc}/u.test(word) || Intl.supportedValuesOf('currency').includes(word.toUpperCase());

/** Returns the decimal mark of figures that can be read only one way. @param {string} figures */
function markOf(figures) {
  const last = figures.match(/[.,]/g)?.at(-1) ?? '.';
  const separatesThousands = figures.indexOf(last) < figures.lastIndexOf(last);
  if (!separatesThousands) return last;
  return last === '.' ? ',' : '.';
}

/** Returns an amount in minor units, or throws an error that says what to type. @param {string} text @param {Custom} custom */
export function readAmount(text, custom) {
  const {code, decimals} = custom;
  const example = decimals ? `1250${custom.mark}${'0'.repeat(decimals)}` : '1250';
  /** @param {string} why */
  const refusal = (why) => new BatonError('invalid', `“${text.trim()}” ${why}`);
  const notAnAmount = refusal(`is not an amount; type one like ${example}`);

  let plain = plainFigures(text).replace(NO_CENTS, (_, before, whole, after) => before + spaced(whole) + after);
  if (!plain) throw new BatonError('invalid', `the amount is empty; type one like ${example}`);
  const inside = SIGN_INSIDE.exec(plain);
  if (inside && isCalled(custom, inside[2])) {
    if (inside[3].length !== decimals) throw refusal(`is ambiguous; type an amount like ${example}`);
    plain = `${spaced(inside[1])}.${inside[3]}000`; // the added zeros keep the decimals from looking like thousands
  }

  const parts = PARTS.exec(plain);
  if (!parts) throw notAnAmount;
  const [before, figures, after] = parts.slice(1).map((part) => part.trim());
  if (/[-(]/.test(before) || after === '-') throw refusal('is negative; an amount must be zero or more');
  for (const unit of [before.replace(/^\+/, ''), after]) {
    if (!unit || isCalled(custom, unit)) continue; // some signs have a space in them
    const foreign = unit.split(/ +/).find((word) => !isCalled(custom, word));
    if (foreign) throw isCurrency(foreign) ? refusal(`is not in ${code}, the auction’s currency`) : notAnAmount;
  }

  const mark = TWO_WAYS.test(figures) ? custom.mark : markOf(figures);
  const digits = figures.replace(/\D/g, '');
  if (decimals < 3 && TWO_WAYS.test(figures) && figures.includes(mark)) {
    throw refusal(`is ambiguous: it has too many decimals for ${code}, unless it means ${digits}; type that, or at most ${decimals} decimals`);
  }
  if (decimals < 3 && HALF_GROUPED.test(figures) && mark !== custom.mark) {
    throw refusal(`is ambiguous; type ${digits}, or at most ${decimals} decimals`);
  }
  const [whole, written = ''] = figures.split(mark);
  if (figures.split(mark).length > 2 || !GROUPED.test(spaced(whole)) || /\D/.test(written)) throw notAnAmount;
  const fraction = written.replace(/0+$/, '');
  if (fraction.length > decimals) throw refusal(`has too many decimals; ${code} has ${decimals || 'none'}`);
  const amount = BigInt(whole.replace(/\D/g, '') + fraction.padEnd(decimals, '0'));
  if (amount > LARGEST) throw refusal('is too large for an amount');
  return amount;
}
