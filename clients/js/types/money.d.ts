/** Writes and reads amounts, which are BigInt counts of a currency's minor unit. None passes through a float. */
export class Money {
    /** @param {string} code as in USD @param {number} decimals @param {string} [locale] by default, the browser's */
    constructor(code: string, decimals: number, locale?: string);
    code: string;
    decimals: number;
    sign: string;
    /** Returns an amount as the user would type it: 1200 or 177.50. @param {bigint} amount @returns {string} */
    plain(amount: bigint, mark?: string): string;
    /** Returns an amount with its sign: $1,200 or $177.50. @param {bigint} amount */
    format(amount: bigint): string;
    /** Is format with every decimal, for a column of amounts: $1,200.00. @param {bigint} amount */
    inFull(amount: bigint): string;
    /** Reads a typed amount, or throws. The locale decides a form like 1,200. It never rounds. @param {string} text */
    parse(text: string): bigint;
    #private;
}
