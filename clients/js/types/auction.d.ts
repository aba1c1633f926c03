/** Returns a receipt as the file that `baton auction verify --receipt` reads. @param {AuctionProof} receipt */
export function receiptFile(receipt: AuctionProof): Blob;
/** One auction. Every method waits out any outage, and takes effect once. */
export class Auction {
    /** @param {Client} client @param {string} name */
    constructor(client: Client, name: string);
    /** Set by the first look, so that nothing meant for this auction reaches a later one of the same name. */
    incarnation: bigint;
    client: Client;
    name: string;
    /** Returns the auction, the caller's seat and a page of lots. @param {Draft<AuctionFrameLook>} [look] */
    look(look?: Draft<AuctionFrameLook>): Promise<import("./schema.js").AuctionSnapshot>;
    /** Signs an act, such as {start: {}} or {close: {lot: '7'}}, and sends those same bytes until they have an answer. @param {Draft<AuctionAct>} body */
    act(body: Draft<AuctionAct>): Promise<import("./schema.js").AuctionOutcome>;
    /** Returns what voiding a bid would make of its lot, and changes nothing. For staff. @param {bigint} bid */
    ifVoided(bid: bigint): Promise<import("./schema.js").AuctionForecast>;
    /**
     * A refusal is a verdict, not an error.
     * @param {string} lot @param {bigint} amount in minor units @param {{exact?: boolean, bidder?: string}} [options] bidder is for staff
     */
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
        standing?: import("./schema.js").AuctionStanding;
        receipt?: AuctionProof;
        baseUrl: string;
        payment: bigint;
    }>;
    /** Makes a link, and returns its path, its public key, and where the station says that browsers reach it. @param {AuctionLinkKind} kind @param {bigint} [paddle] for rekey */
    link(kind?: AuctionLinkKind, paddle?: bigint): Promise<{
        base: string;
        path: string;
        key: Bytes;
    }>;
    /** Whether a link has not been revoked. For staff. @param {Bytes} key */
    linkWorks(key: Bytes): Promise<boolean>;
    /** Returns a lot's accepted bids, oldest first. @param {string} lot */
    bids(lot: string): Promise<import("./schema.js").AuctionBidView[]>;
    /** Returns everyone who has a paddle. For staff. */
    seats(): Promise<import("./schema.js").AuctionSeat[]>;
    /** For staff. @param {bigint} paddle */
    seat(paddle: bigint): Promise<import("./schema.js").AuctionSeat | undefined>;
    /** Returns the results as a CSV file. */
    results(): Promise<Blob>;
    /** Returns the caller's own bill or, to staff, any paddle's. @param {bigint} [paddle] */
    bill(paddle?: bigint): Promise<{
        items: import("./schema.js").AuctionBillItem[];
        seat?: import("./schema.js").AuctionSeat;
        checkout?: import("./schema.js").AuctionCheckout;
        next: bigint;
        payments: import("./schema.js").AuctionPayment[];
        lots: string[];
        itemCount: bigint;
        uncollected: bigint;
        leading: bigint;
        hammer: bigint;
        pledged: bigint;
        premium: bigint;
        tax: bigint;
        total: bigint;
        paid: bigint;
        due: bigint;
    }>;
    /** Returns every bill that has anything on it, without its items and payments. For staff. */
    bills(): Promise<import("./schema.js").AuctionBill[]>;
    /** Returns the bills as a CSV file. For staff. */
    invoices(): Promise<Blob>;
    /** Reads a spreadsheet, and changes nothing. For staff. @param {Bytes} data */
    parse(data: Bytes): Promise<AuctionLot[]>;
    /** Reads a spreadsheet, and changes nothing. If it is refused, there are no lots and the reading says why. For staff. @param {Bytes} data @param {Draft<AuctionChoices>} [choices] */
    readSheet(data: Bytes, choices?: Draft<AuctionChoices>): Promise<{
        lots: AuctionLot[];
        reading: import("./schema.js").AuctionReading | undefined;
    }>;
    /**
     * Adds all of the lots or none. For staff.
     * @param {Draft<AuctionLot>[]} lots @param {{update?: boolean}} [options] update replaces those that the auction has already
     */
    add(lots: Draft<AuctionLot>[], { update }?: {
        update?: boolean;
    }): Promise<import("./schema.js").AuctionOutcome>;
    /** Stores a picture or another large value, and returns its name. For staff. @param {Bytes} data */
    upload(data: Bytes): Promise<{
        hash: Uint8Array<ArrayBuffer>;
        size: bigint;
    }>;
    /** @param {AuctionPicture} picture */
    picture(picture: AuctionPicture): Promise<Blob>;
    #private;
}
import type { AuctionProof } from './schema.js';
import type { Client } from './client.js';
import type { AuctionFrameLook } from './schema.js';
import type { Draft } from './codec.js';
import type { AuctionAct } from './schema.js';
import type { AuctionLinkKind } from './schema.js';
import type { Bytes } from './schema.js';
import type { AuctionLot } from './schema.js';
import type { AuctionChoices } from './schema.js';
import type { AuctionPicture } from './schema.js';
