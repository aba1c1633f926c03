import {BatonError} from './error.js';

/** Writes and reads amounts, which are BigInt counts of a currency's minor unit. None passes through a float. */
export class Money {
  #format;
  #mark;

  /** @param {string} code as in USD @param {number} decimals @param {string} [locale] by default, the browser's */
  constructor(code, decimals, locale) {
    this.code = code;
    this.decimals = decimals;
    this.#format = new Intl.NumberFormat(locale, {
      style: 'currency', currency: code, minimumFractionDigits: decimals, maximumFractionDigits: decimals,
      trailingZeroDisplay: 'stripIfInteger', numberingSystem: 'latn',
    });
    this.#mark = (0.5).toLocaleString(locale, {numberingSystem: 'latn'}).includes(',') ? ',' : '.';
    this.sign = this.#format.formatToParts(0).find((part) => part.type === 'currency')?.value ?? code;
  }

  /** Returns an amount as the user would type it: 1200 or 177.50. @param {bigint} amount */
  plain(amount, mark = this.#mark) {
    const unit = 10n ** BigInt(this.decimals);
    return amount % unit ? `${amount / unit}${mark}${String(amount % unit).padStart(this.decimals, '0')}` : String(amount / unit);
  }

  /** Returns an amount with its sign: $1,200 or $177.50. @param {bigint} amount */
  format(amount) {
    return this.#format.format(/** @type {`${number}`} */ (this.plain(amount, '.')));
  }

  /** Reads a typed amount, with either decimal mark. The locale decides a form like 1,200. It never rounds. @param {string} text */
  parse(text) {
    const figures = text.normalize('NFKC').replace(this.sign.normalize('NFKC'), '').replace(this.code, '').trim();
    for (const mark of this.#mark === '.' ? '.,' : ',.') {
      const match = new RegExp(`^(\\d*|[1-9]\\d{0,2}(?:[ '’${mark === '.' ? ',' : '.'}]\\d{3})+)(?:[${mark}](\\d*))?$`).exec(figures);
      if (!match || !/\d/.test(figures)) continue;
      const [, whole, fraction = ''] = match;
      if (fraction.length > this.decimals) {
        throw new BatonError('invalid', `${text.trim()} has too many decimals; ${this.code} has ${this.decimals || 'none'}`);
      }
      const amount = BigInt(whole.replace(/\D/g, '') + fraction.padEnd(this.decimals, '0'));
      if (amount > 10n ** 15n) throw new BatonError('invalid', `${text.trim()} is too large`);
      return amount;
    }
    throw new BatonError('invalid', `type the amount in figures, like ${this.plain(12550n)}`);
  }
}
