import {readAmount} from './amount.js';

/** Writes and reads amounts, which are BigInt counts of a currency's minor unit. None passes through a float. */
export class Money {
  #format;
  #fullFormat;
  #mark;

  /** @param {string} code as in USD @param {number} decimals @param {string} [locale] by default, the browser's */
  constructor(code, decimals, locale) {
    this.code = code;
    this.decimals = decimals;
    /** @type {Intl.NumberFormatOptions} */
    const options = {style: 'currency', currency: code, minimumFractionDigits: decimals, maximumFractionDigits: decimals, numberingSystem: 'latn'};
    this.#format = new Intl.NumberFormat(locale, {...options, trailingZeroDisplay: 'stripIfInteger'});
    this.#fullFormat = new Intl.NumberFormat(locale, options);
    this.#mark = (0.5).toLocaleString(locale, {numberingSystem: 'latn'}).includes(',') ? ',' : '.';
    this.sign = this.#format.formatToParts(0).find((part) => part.type === 'currency')?.value ?? code;
  }

  /** Returns an amount as the user would type it: 1200 or 177.50. @param {bigint} amount @returns {string} */
  plain(amount, mark = this.#mark) {
    if (amount < 0n) return `-${this.plain(-amount, mark)}`;
    const unit = 10n ** BigInt(this.decimals);
    return amount % unit ? `${amount / unit}${mark}${String(amount % unit).padStart(this.decimals, '0')}` : String(amount / unit);
  }

  /** Returns an amount with its sign: $1,200 or $177.50. @param {bigint} amount */
  format(amount) {
    return this.#format.format(/** @type {`${number}`} */ (this.plain(amount, '.')));
  }

  /** Is format with every decimal, for a column of amounts: $1,200.00. @param {bigint} amount */
  inFull(amount) {
    return this.#fullFormat.format(/** @type {`${number}`} */ (this.plain(amount, '.')));
  }

  /** Reads a typed amount, or throws. The locale decides a form like 1,200. It never rounds. @param {string} text */
  parse(text) {
    return readAmount(text, {code: this.code, decimals: this.decimals, sign: this.sign, mark: this.#mark});
  }
}
