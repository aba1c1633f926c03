/** @import {Auction} from './auction.js' */
/** @import {Link} from './link.js' */
/** @import {AuctionBidView, AuctionBlock, AuctionEvent, AuctionLot, AuctionLotView, AuctionSnapshot, AuctionStanding} from './schema.js' */
import {decode} from './codec.js';
import {readMessages} from './entries.js';
import {required} from './error.js';
import {HubClock} from './hub-clock.js';
import {Money} from './money.js';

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
  /** In catalogue order. @type {Map<string, Lot>} */
  lots = new Map();
  /** Why it has stopped for good. @type {unknown} */
  error;
  /** The lot that the auctioneer is selling now, once one has been shown. @type {AuctionBlock | undefined} */
  block;
  /** Whether the hubs take what needs version 2 of their rules. They do not until all of them have been upgraded. */
  confirms = false;
  /** The link on which the lots were last read whole. @type {Link | undefined} */ #link;
  #clock = new HubClock();
  #askingTime = false;

  /** Returns once the lots are in. Closing the client stops it. @param {Auction} auction */
  static async open(auction) {
    let snapshot = await auction.look({noLots: true});
    if (!snapshot.seat) {
      await auction.act({join: {}});
      snapshot = await auction.look({noLots: true});
    }
    const sale = new Sale(auction, snapshot);
    await new Promise((resolve, reject) => {
      sale.addEventListener('change', () => sale.error ? reject(sale.error) : sale.live && resolve(undefined));
    });
    return sale;
  }

  /** @param {Auction} auction @param {AuctionSnapshot} snapshot */
  constructor(auction, snapshot) {
    super();
    this.auction = auction;
    this.info = required(snapshot.info);
    this.seat = required(snapshot.seat);
    this.terms = required(this.info.terms);
    this.money = new Money(this.terms.currency, this.terms.decimals);
    auction.client.addEventListener('status', () => this.#tell('change'));
    auction.client.retry((link) => this.#follow(link)).catch((error) => {
      this.error = error;
      this.#tell('change');
    });
  }

  /** Whether what it holds is current. While it is not, prices may be out of date. */
  get live() {
    return !this.error && this.#link?.ended.aborted === false;
  }

  /** The hubs' clock, in Unix milliseconds. */
  get now() {
    return this.#clock.now;
  }

  /** Returns the milliseconds that a lot has left by the hubs' clock, if it closes by time. @param {Lot} lot */
  timeLeft({standing}) {
    if (standing.status !== 'open' || !standing.closes) return undefined;
    if (this.#clock.doubtful) void this.#askTime();
    const now = this.info.state === 'paused' ? Number(this.info.pausedAt / 1_000_000n) : this.now;
    return Math.max(0, Number(standing.closes / 1_000_000n) - now);
  }

  async #askTime() {
    if (this.#askingTime) return;
    this.#askingTime = true;
    await this.reread().catch(() => {}); // what stops this stops the sale too, which says so
    this.#askingTime = false;
  }

  /** Returns what the auctioneer is calling on a lot. A bid cancels a call. @param {Lot} lot */
  callOn({id, standing}) {
    const holds = this.block?.lot === id && this.block.version === standing.version && this.info.state === 'running';
    return holds ? required(this.block).call : 'none';
  }

  /** Whether this bidder leads the lot, or has won it. @param {Lot} lot */
  isMine(lot) {
    const {leader, status} = lot.standing;
    const mine = leader === this.seat.paddle || this.seat.merged.includes(leader);
    return mine && (status === 'open' || status === 'sold');
  }

  /** Returns the increment at an amount. @param {bigint} amount */
  step(amount) {
    return (this.terms.increments.findLast((row) => row.from <= amount) ?? this.terms.increments[0])?.step ?? 1n;
  }

  /** Like Auction.bid, and the lot reflects the bid by the time that it returns. @type {Auction['bid']} */
  async bid(id, amount, options = {}) {
    const sent = {lot: id, amount};
    this.#tell('sending', sent);
    try {
      const outcome = await this.#bid(id, amount, options);
      const {reason} = outcome.verdict;
      this.#tell('answered', reason ? {...sent, refusal: outcome.message, reason} : sent);
      return outcome;
    } catch (error) {
      this.#tell('answered', {...sent, refusal: error instanceof Error ? error.message : String(error)});
      throw error;
    }
  }

  /** @type {Auction['bid']} */
  async #bid(id, amount, options) {
    const outcome = await this.auction.bid(id, amount, options);
    const lot = this.lots.get(id);
    const {verdict, standing} = outcome;
    if (!lot || !standing) return outcome;
    const taken = verdict.outcome !== 'refused' && verdict.paddle === this.seat.paddle;
    const mayBeVoided = outcome.duplicate || standing.version < lot.standing.version;
    if (taken && (mayBeVoided || standing.pledge)) await this.reread(id); // pledges add up
    else if (taken) lot.myAmount = amount;
    if (standing.version > lot.standing.version) this.#stand(lot, standing);
    // The lead was taken and lost while the link was down, so no change of standing shows it.
    if (taken && outcome.duplicate && verdict.outcome === 'leading' && lot.standing.leader && !this.isMine(lot)) this.#tell('outbid', lot);
    this.#tell('change');
    return outcome;
  }

  /** @param {string} type @param {Lot | Sent} [detail] */
  #tell(type, detail) {
    this.dispatchEvent(new CustomEvent(type, {detail}));
  }

  /** Reads the lots afresh, rather than replaying what was missed, so that no old price is ever shown as new. @param {Link} link */
  async #follow(link) {
    for (;;) {
      const cursor = await this.#load();
      this.#link = link;
      this.#tell('change');
      for await (const data of readMessages(link, cursor)) {
        const event = decode('AuctionEvent', data);
        if (this.#changesAll(event)) break;
        await this.#apply(event);
        this.#tell('change');
      }
    }
  }

  /** Whether an event may change any lot, so that all must be read again. @param {AuctionEvent} event */
  #changesAll({kind, paddle}) {
    if (kind === 'merged') return paddle === this.seat.paddle;
    return kind === 'started' || kind === 'resumed' || kind === 'catalogue';
  }

  /** Returns a cursor at the first entry that the lots may not reflect. */
  async #load() {
    const first = await this.auction.look();
    this.#noteHubs(first);
    this.seat = first.seat ?? this.seat;
    for (let page = first; ; page = await this.auction.look({from: page.nextLot})) {
      for (const view of page.lots) this.#take(view);
      if (!page.nextLot) break;
    }
    this.info = required(first.info);
    this.block = first.block;
    return {realm: 'auction', group: this.auction.name, incarnation: first.groupIncarnation, next: first.nextSeq};
  }

  /** @param {AuctionEvent} event */
  async #apply({kind, info, standing, lot: entry, paddle, block}) {
    this.info = info ?? this.info;
    this.block = block ?? this.block;
    if (!standing) return;
    const lot = this.lots.get(standing.lot);
    // An event has nothing private: not a reserve, nor what a bid made elsewhere or a void leaves as this bidder's maximum.
    const mayBeMine = paddle === this.seat.paddle || (kind === 'voided' && lot?.myAmount !== undefined);
    if (mayBeMine || (entry && this.seat.staff)) {
      await this.reread(standing.lot);
    } else if (entry) {
      if (lot) Object.assign(lot, entry);
      else this.lots.set(entry.id, {...entry, standing});
    }
    if (lot) this.#stand(lot, standing);
  }

  /** Reads one lot and the hubs' clock afresh, or with no lot only the clock. @param {string} [lot] */
  async reread(lot) {
    const snapshot = await this.auction.look({lot, noLots: !lot});
    this.#noteHubs(snapshot);
    for (const view of snapshot.lots) this.#take(view);
  }

  /** @param {AuctionSnapshot} snapshot */
  #noteHubs({now, confirms}) {
    this.#clock.set(now);
    this.confirms = confirms;
  }

  /** @param {AuctionLotView} view */
  #take(view) {
    const entry = required(view.lot), standing = required(view.standing);
    const lot = this.lots.get(entry.id) ?? {...entry, standing};
    this.lots.set(entry.id, Object.assign(lot, entry));
    if (standing.version >= lot.standing.version) {
      lot.myAmount = view.hasBid ? view.myAmount : undefined;
      lot.myVoided = view.myVoided;
    }
    this.#stand(lot, standing);
  }

  /** @param {Lot} lot @param {AuctionStanding} standing */
  #stand(lot, standing) {
    if (standing.version < lot.standing.version) return;
    const wasMine = this.isMine(lot), hadWon = wasMine && lot.standing.status === 'sold';
    lot.standing = standing;
    if (this.isMine(lot)) {
      if (standing.status === 'sold' && !hadWon) this.#tell('won', lot);
    } else if (wasMine && lot.myAmount !== undefined && standing.leader && standing.leader !== this.seat.paddle) {
      this.#tell('outbid', lot);
    }
  }
}
