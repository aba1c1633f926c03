/** @import {Client} from './client.js' */
/** @import {Draft} from './codec.js' */
/** @import {AuctionAct, AuctionChoices, AuctionFrame, AuctionFrameLook, AuctionLinkKind, AuctionLot, AuctionPicture, AuctionProof, Bytes, WireBlob} from './schema.js' */
import {concat, random, sha256, toBase64, toBase64URL} from './bytes.js';
import {encode} from './codec.js';
import {BatonError, required} from './error.js';
import {keyFromSeed, sign} from './keys.js';

const CHUNK = 256 << 10, INLINE = 16 << 10, MAX_BLOB = 64 << 20;

/** Returns a receipt as the file that `baton auction verify --receipt` reads. @param {AuctionProof} receipt */
export function receiptFile(receipt) {
  return new Blob([JSON.stringify({receipt: toBase64(encode('AuctionProof', receipt))}), '\n'], {type: 'application/json'});
}

/** One auction. Every method waits out any outage, and takes effect once. */
export class Auction {
  /** Set by the first look, so that nothing meant for this auction reaches a later one of the same name. */
  incarnation = 0n;

  /** @param {Client} client @param {string} name */
  constructor(client, name) {
    this.client = client;
    this.name = name;
  }

  /** @param {Draft<AuctionFrame>} body @param {{storing?: boolean}} [options] */
  async #call(body, options) {
    return required((await this.client.call({auction: {auction: this.name, incarnation: this.incarnation, ...body}}, options)).auction);
  }

  /** Returns the auction, the caller's seat and a page of lots. @param {Draft<AuctionFrameLook>} [look] */
  async look(look = {}) {
    const snapshot = required((await this.#call({look})).snapshot);
    this.incarnation ||= required(snapshot.info).incarnation;
    return snapshot;
  }

  /** Signs an act, such as {start: {}} or {close: {lot: '7'}}, and sends those same bytes until they have an answer. @param {Draft<AuctionAct>} body */
  async act(body) {
    if (!this.incarnation && !body.create) await this.look({noLots: true});
    const {name: signer, pin, key} = this.client.credentials;
    const payload = encode('AuctionAct', {auction: this.name, incarnation: this.incarnation, nonce: random(16), ...body});
    const signature = await sign(key, 'baton auction', pin, signer, payload);
    const storing = Boolean(body.create ?? body.add ?? body.edit);
    return required((await this.#call({act: {signer, payload, signature}}, {storing})).outcome);
  }

  /** Returns what voiding a bid would make of its lot, and changes nothing. For staff. @param {bigint} bid */
  async ifVoided(bid) {
    return required((await this.#call({ifVoided: bid})).forecast);
  }

  /**
   * A refusal is a verdict, not an error.
   * @param {string} lot @param {bigint} amount in minor units @param {{exact?: boolean, bidder?: string}} [options] bidder is for staff
   */
  async bid(lot, amount, options = {}) {
    const outcome = await this.act({bid: {lot, amount, ...options}});
    return {...outcome, verdict: required(outcome.verdict)};
  }

  /** Makes a link, and returns its path, its public key, and where the station says that browsers reach it. @param {AuctionLinkKind} kind @param {bigint} [paddle] for rekey */
  async link(kind = 'guests', paddle) {
    const secret = random(32);
    const {publicKey: key} = await keyFromSeed(secret);
    const {baseUrl} = await this.act({link: {key, kind, paddle}});
    const text = toBase64URL(encode('AuctionLink', {auction: this.name, pin: this.client.credentials.pin, secret, kind, paddle}));
    return {base: baseUrl, path: `/auction/${kind === 'desk' ? 'desk' : ''}#${text}`, key};
  }

  /** Whether a link has not been revoked. For staff. @param {Bytes} key */
  async linkWorks(key) {
    return (await this.look({noLots: true, link: key})).linkWorks;
  }

  /** @template {{next: bigint}} P @param {(from: bigint) => Draft<AuctionFrame>} ask @param {(answer: AuctionFrame) => P | undefined} pick */
  async #pages(ask, pick) {
    const pages = [];
    let from = 0n;
    do {
      const page = required(pick(await this.#call(ask(from))));
      pages.push(page);
      from = page.next;
    } while (from);
    return pages;
  }

  /** Returns a lot's accepted bids, oldest first. @param {string} lot */
  async bids(lot) {
    return (await this.#pages((from) => ({bids: {lot, from}}), (a) => a.bidPage)).flatMap((page) => page.bids);
  }

  /** Returns everyone who has a paddle. For staff. */
  async seats() {
    return (await this.#pages((from) => ({seats: {from}}), (a) => a.seatPage)).flatMap((page) => page.seats);
  }

  /** For staff. @param {bigint} paddle */
  async seat(paddle) {
    return (await this.#call({seats: {from: paddle, limit: 1}})).seatPage?.seats.find((seat) => seat.paddle === paddle);
  }

  /** Returns the results as a CSV file. */
  async results() {
    const pages = await this.#pages((results) => ({results}), (a) => a.sheet);
    return new Blob(pages.map((page) => page.csv), {type: 'text/csv'});
  }

  /** Returns the caller's own bill or, to staff, any paddle's. @param {bigint} [paddle] */
  async bill(paddle) {
    const pages = await this.#pages((from) => ({askBill: {paddle, from}}), (a) => a.bill);
    return {...required(pages.at(-1)), items: pages.flatMap((page) => page.items)};
  }

  /** Returns every bill that has anything on it, without its items and payments. For staff. */
  async bills() {
    return (await this.#pages((bills) => ({bills}), (a) => a.billPage)).flatMap((page) => page.bills);
  }

  /** Returns the bills as a CSV file. For staff. */
  async invoices() {
    const pages = await this.#pages((invoices) => ({invoices}), (a) => a.sheet);
    return new Blob(pages.map((page) => page.csv), {type: 'text/csv'});
  }

  /** Reads a spreadsheet, and changes nothing. For staff. @param {Bytes} data */
  async parse(data) {
    const file = await this.#pack(data);
    return (await this.#pages((from) => ({parse: {file, from}}), (a) => a.catalogue)).flatMap((page) => page.lots);
  }

  /** Reads a spreadsheet, and changes nothing. If it is refused, there are no lots and the reading says why. For staff. @param {Bytes} data @param {Draft<AuctionChoices>} [choices] */
  async readSheet(data, choices = {}) {
    const file = await this.#pack(data);
    const pages = await this.#pages((from) => ({parse: {file, from, choices}}), (a) => a.catalogue);
    return {lots: pages.flatMap((page) => page.lots), reading: pages[0].reading};
  }

  /**
   * Adds all of the lots or none. For staff.
   * @param {Draft<AuctionLot>[]} lots @param {{update?: boolean}} [options] update replaces those that the auction has already
   */
  async add(lots, {update = false} = {}) {
    const needsUpgrade = update || lots.some((lot) => lot.pledges?.length);
    if (needsUpgrade && !(await this.look({noLots: true})).confirms) {
      throw new BatonError('conflict', 'pledges and corrected lots need every hub to be upgraded, so nothing was done; try again once they are');
    }
    const data = encode('AuctionCatalogue', {lots});
    const given = data.length <= INLINE ? {lots} : {catalogue: await this.upload(data)};
    return this.act({add: {...given, update}});
  }

  /** @param {Bytes} data @returns {Promise<Draft<WireBlob>>} */
  async #pack(data) {
    return data.length <= INLINE ? {hash: await sha256(data), size: BigInt(data.length), data} : this.upload(data);
  }

  /** Stores a picture or another large value, and returns its name. For staff. @param {Bytes} data */
  async upload(data) {
    if (data.length > MAX_BLOB) throw new BatonError('too_large', `the file has ${data.length} bytes; the limit is ${MAX_BLOB >> 20} MiB`);
    const blob = {hash: await sha256(data), size: BigInt(data.length)};
    for (let offset = blob.size; ;) {
      const chunk = data.subarray(Number(offset), Number(offset) + CHUNK);
      const answer = await this.#call({blob: chunk.length ? {put: {blob, offset, data: chunk}} : {seal: blob}}, {storing: chunk.length > 0});
      const progress = required(answer.blob?.progress);
      if (progress.stored) return blob;
      offset = progress.received;
    }
  }

  /** @param {AuctionPicture} picture */
  async picture(picture) {
    const blob = required(picture.blob);
    const chunks = [];
    for (let offset = 0n; offset < blob.size; offset += BigInt(CHUNK)) {
      chunks.push(required((await this.#call({blob: {get: {blob, offset}}})).blob?.data));
    }
    return new Blob([concat(chunks)], {type: picture.type});
  }
}
