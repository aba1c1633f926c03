/** @import {Auction} from '../js/auction.js' */
/** @import {AuctionSeat} from '../js/schema.js' */
import {fingerprint} from './dom.js';
import {paddleIn} from './paddle.js';
import {fold, hasWords} from './search.js';

/** Returns a bidder's name, or nothing. That of a guest's identity means nothing to people. @param {AuctionSeat} seat */
export function nameOf(seat) {
  const unnamed = seat.kind === 'guest' || paddleIn(seat.name) === seat.paddle;
  return seat.guestName || (unnamed ? '' : seat.name);
}

/** @param {AuctionSeat} seat */
export const labelOf = (seat) => [`Paddle ${seat.paddle}`, nameOf(seat)].filter(Boolean).join(', ');

/** Whether a search is for this bidder: by the whole of a paddle, or by words of their name or contact. @param {AuctionSeat} seat @param {string} typed */
export function isSought(seat, typed) {
  const paddle = paddleIn(typed);
  if (paddle === undefined) return hasWords(fold(`${nameOf(seat)} ${seat.contact}`), fold(typed));
  const likeTelephone = String(paddle).length > 5;
  return seat.paddle === paddle || seat.merged.includes(paddle) || (likeTelephone && seat.contact.replace(/\D/g, '').includes(String(paddle)));
}

/** Who has a paddle, as the desk last heard. */
export class Roster {
  /** Rises whenever a refresh finds a change. */
  edition = 0;
  /** @type {Map<bigint, AuctionSeat>} */ #seats = new Map();
  #auction;

  /** @param {Auction} auction */
  constructor(auction) {
    this.#auction = auction;
  }

  /** Everybody but the staff, and the paddles that have been merged into others. */
  get bidders() {
    return [...this.#seats.values()].filter((seat) => !seat.staff && !seat.mergedInto);
  }

  /** Returns the bidder who has a paddle, or has taken it in. @param {bigint} paddle */
  seat(paddle) {
    const seat = this.#seats.get(paddle);
    return this.#seats.get(seat?.mergedInto ?? 0n) ?? seat;
  }

  /** @param {bigint} paddle */
  name(paddle) {
    const seat = this.seat(paddle);
    return seat ? nameOf(seat) : '';
  }

  async refresh() {
    const seats = await this.#auction.seats();
    if (fingerprint(seats) === fingerprint([...this.#seats.values()])) return;
    this.#seats = new Map(seats.map((seat) => [seat.paddle, seat]));
    this.edition++;
  }

  /** Fetches those of some paddles that are new. @param {bigint[]} paddles */
  async learn(paddles) {
    for (const paddle of paddles) {
      const seat = this.#seats.has(paddle) ? undefined : await this.#auction.seat(paddle);
      if (seat) this.#seats.set(paddle, seat);
    }
  }
}
