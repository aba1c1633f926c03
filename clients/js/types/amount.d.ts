/** Returns an amount in minor units, or throws an error that says what to type. @param {string} text @param {Custom} custom */
export function readAmount(text: string, custom: Custom): bigint;
/**
 * A currency as one user writes it.
 */
export type Custom = {
    code: string;
    decimals: number;
    sign: string;
    mark: string;
};
