/** Where to connect, and as whom. */
export class Target {
    /**
     * No error quotes the string.
     * @param {string} url @param {string | readonly string[]} stations if there are any, they replace its own
     */
    constructor(url: string, stations: string | readonly string[]);
    scheme: string;
    prefix: string;
    stations: string[];
    identity: string;
    /** The only authority to trust, in DER, or nothing for the system's. */
    authority: Uint8Array<ArrayBuffer> | undefined;
    /** The value of the header Authorization. It is a method so that no log of this object shows it. */
    authorization(): string;
    /** Returns text as HOST:PORT. @param {string} text */
    address(text: string): string;
    #private;
}
export function isLoopback(address: string): boolean;
