/**
 * A lot as this bidder sees it. myAmount is their own maximum, sealed bid or total of pledges, and myVoided the last of their bids to have been voided.
 * @typedef {AuctionLot & {standing: AuctionStanding, myAmount?: bigint, myVoided?: AuctionBidView}} Lot
 */
/**
 * A bid that this page has made. If it was not taken it has a refusal, in words, and any reason that the referee gave.
 * @typedef {{lot: string, amount: bigint, refusal?: string, reason?: string}} Sent
 */
/**
 * An auction as it stands, kept current through any outage.
 * It fires "change" after anything changes, and "outbid" and "won" with the lot as their detail.
 * Around each bid it fires "sending" and "answered", with a Sent as their detail.
 */
export class Sale extends EventTarget {
    /** Returns once the lots are in. Closing the client stops it. @param {Auction} auction */
    static open(auction: Auction): Promise<Sale>;
    /** @param {Auction} auction @param {AuctionSnapshot} snapshot */
    constructor(auction: Auction, snapshot: AuctionSnapshot);
    /** In catalogue order. @type {Map<string, Lot>} */
    lots: Map<string, Lot>;
    /** Why it has stopped for good. @type {unknown} */
    error: unknown;
    /** The lot that the auctioneer is selling now, once one has been shown. @type {AuctionBlock | undefined} */
    block: AuctionBlock | undefined;
    /** Whether the hubs take what needs version 2 of their rules. They do not until all of them have been upgraded. */
    confirms: boolean;
    auction: Auction;
    info: import("./schema.js").AuctionInfo;
    seat: import("./schema.js").AuctionSeat;
    terms: import("./schema.js").AuctionTerms;
    money: Money;
    /** Whether what it holds is current. While it is not, prices may be out of date. */
    get live(): boolean;
    /** The hubs' clock, in Unix milliseconds. */
    get now(): number;
    /** Returns the milliseconds that a lot has left by the hubs' clock, if it closes by time. @param {Lot} lot */
    timeLeft({ standing }: Lot): number | undefined;
    /** Returns what the auctioneer is calling on a lot. A bid cancels a call. @param {Lot} lot */
    callOn({ id, standing }: Lot): import("./schema.js").AuctionBlockCall;
    /** Whether this bidder leads the lot, or has won it. @param {Lot} lot */
    isMine(lot: Lot): boolean;
    /** Returns the increment at an amount. @param {bigint} amount */
    step(amount: bigint): bigint;
    bid(lot: string, amount: bigint, options?: {
        exact?: boolean;
        bidder?: string;
    }): Promise<{
        verdict: import("./schema.js").AuctionVerdict;
        error?: import("./schema.js").WireError;
        duplicate: boolean;
        incarnation: bigint;
        step: bigint;
        message: string;
        standing?: AuctionStanding;
        receipt?: import("./schema.js").AuctionProof;
        baseUrl: string;
        payment: bigint;
    }>;
    /** Reads one lot and the hubs' clock afresh, or with no lot only the clock. @param {string} [lot] */
    reread(lot?: string): Promise<void>;
    #private;
}
/**
 * A lot as this bidder sees it. myAmount is their own maximum, sealed bid or total of pledges, and myVoided the last of their bids to have been voided.
 */
export type Lot = AuctionLot & {
    standing: AuctionStanding;
    myAmount?: bigint;
    myVoided?: AuctionBidView;
};
/**
 * A bid that this page has made. If it was not taken it has a refusal, in words, and any reason that the referee gave.
 */
export type Sent = {
    lot: string;
    amount: bigint;
    refusal?: string;
    reason?: string;
};
import type { AuctionBlock } from './schema.js';
import type { Auction } from './auction.js';
import { Money } from './money.js';
import type { AuctionStanding } from './schema.js';
import type { AuctionSnapshot } from './schema.js';
import type { AuctionLot } from './schema.js';
import type { AuctionBidView } from './schema.js';
