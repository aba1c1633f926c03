/** Keeps a link to a station, making another whenever it breaks. It fires "status" when online or error changes. */
export class Client extends EventTarget {
    /** @param {Credentials} credentials @param {{station?: string | URL}} [options] */
    constructor(credentials: Credentials, { station }?: {
        station?: string | URL;
    });
    online: boolean;
    /** Why the client has stopped for good: it was closed, or the cluster refuses its key. @type {unknown} */
    error: unknown;
    credentials: Credentials;
    /** @param {string} name */
    auction(name?: string): Auction;
    /** Why a call is still waiting although the link works, such as a full disk or hubs that are out of reach. */
    get holdup(): unknown;
    close(): void;
    /** Waits for a link that works. */
    link(): Promise<Link>;
    /**
     * Runs work on a link, and again, on that link or the next, until it has a definite end.
     * @template T @param {(link: Link) => Promise<T>} work must be safe to repeat
     * @param {(error: unknown) => boolean} [passes] whether an error is worth another try
     */
    retry<T>(work: (link: Link) => Promise<T>, passes?: (error: unknown) => boolean): Promise<T>;
    /**
     * @param {Draft<Frame>} frame must be safe to repeat
     * @param {{storing?: boolean}} [options] for a call that stores much, "full" is final: it is then the disk, which may stay full
     */
    call(frame: Draft<Frame>, { storing }?: {
        storing?: boolean;
    }): Promise<Frame>;
    #private;
}
import type { Credentials } from './keys.js';
import { Auction } from './auction.js';
import { Link } from './link.js';
import type { Frame } from './schema.js';
import type { Draft } from './codec.js';
