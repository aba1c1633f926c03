// What a bidder must be told. It is worked out from how their lots stand, and not from events, so that it also covers
// what happened while the page was closed. What they have dismissed is kept in the browser.

/** @import {Lot, Sale, Sent} from '../js/sale.js' */
/** @import {Tone} from './dom.js' */
import {refusal as refusalWords, sentence} from './words.js';

/** @typedef {'leading' | 'placed' | 'outbid' | 'regained' | 'reopened' | 'won' | 'lost' | 'unsold' | 'withdrawn'} StandingKind */
/** @typedef {StandingKind | 'voided' | 'sending' | 'refused'} Kind */
/**
 * The latest on one subject: a lot's standing, a void on it, or a bid that was sent for it.
 * @typedef {object} Note
 * @property {string} lot
 * @property {Kind} kind
 * @property {string} state what it was made from; when that changes, there is a new note
 * @property {string} [amount] of a bid that was sent, in minor units
 * @property {string} [refusal]
 * @property {string} [reason] the referee's, for a refusal
 * @property {string} [before] what the bidder had pledged when a pledge was sent
 * @property {boolean} [read]
 */

/** @type {Record<Kind, Tone>} */
const tones = {
  leading: '', placed: '', lost: '', unsold: '', withdrawn: '', reopened: '',
  won: 'good', regained: 'good', outbid: 'bad', voided: 'bad', sending: 'bad', refused: 'bad',
};

/** @type {Kind[]} */
const results = ['won', 'lost', 'unsold'];

export class News {
  /** By subject, oldest first. @type {Map<string, Note>} */ #notes;
  /** The lots on which this page awaits an answer. @type {Set<string>} */ #sending = new Set();
  #place;
  #sale;

  /** @param {Sale} sale @param {(lot: string) => boolean} inView whether the bidder is looking at a lot, where its answer is shown */
  constructor(sale, inView) {
    this.#sale = sale;
    this.#place = `baton news ${sale.auction.incarnation} ${sale.seat.paddle}`;
    this.#notes = new Map(JSON.parse(localStorage.getItem(this.#place) ?? '[]'));
    sale.addEventListener('sending', (event) => {
      const {lot, amount} = /** @type {CustomEvent<Sent>} */ (event).detail;
      this.#sending.add(lot);
      this.#put(`bid ${lot}`, {lot, kind: 'sending', state: '', amount: String(amount), before: String(sale.lots.get(lot)?.myAmount ?? 0)});
    });
    sale.addEventListener('answered', (event) => {
      const {lot, amount, refusal, reason} = /** @type {CustomEvent<Sent>} */ (event).detail;
      this.#sending.delete(lot);
      this.#put(`bid ${lot}`, refusal && !inView(lot) ? {lot, kind: 'refused', state: '', amount: String(amount), refusal, reason} : undefined);
    });
  }

  /** Returns what is true and has not been dismissed, oldest first. */
  unread() {
    const sale = this.#sale;
    for (const lot of sale.live ? sale.lots.values() : []) {
      this.#noteStanding(lot);
      this.#noteVoid(lot);
      this.#noteArrival(lot);
    }
    return [...this.#notes.values()].flatMap((note) => {
      const lot = sale.lots.get(note.lot);
      if (!lot || note.read || (note.kind === 'sending' && this.#sending.has(note.lot))) return [];
      const dismiss = () => {
        note.read = true;
        this.#save();
      };
      return [{lot, kind: note.kind, text: this.#words(note, lot), tone: tones[note.kind], dismiss}];
    });
  }

  /** @param {Lot} lot */
  #noteStanding(lot) {
    const subject = `standing ${lot.id}`, before = this.#notes.get(subject);
    const pledgeStands = lot.standing.pledge && lot.standing.status !== 'withdrawn'; // it is neither won nor lost
    if (lot.myAmount === undefined || pledgeStands) {
      if (before) this.#put(subject, undefined);
      return;
    }
    let kind = this.#situation(lot);
    const state = `${kind} ${lot.myAmount} ${kind === 'won' ? lot.standing.price : ''}`;
    if (state === before?.state) return;
    if (before && [...results, 'withdrawn'].includes(before.kind) && lot.standing.status === 'open') kind = 'reopened';
    else if (kind === 'leading' && before?.state.startsWith(`outbid ${lot.myAmount} `)) kind = 'regained'; // with no new bid, so by a void
    this.#put(subject, {lot: lot.id, kind, state, read: kind === 'leading' || kind === 'placed'});
  }

  /** @param {Lot} lot one on which this bidder has a bid @returns {StandingKind} */
  #situation(lot) {
    const {status} = lot.standing, mine = this.#sale.isMine(lot);
    if (status === 'sold') return mine ? 'won' : 'lost';
    if (status !== 'open') return status;
    if (this.#sale.terms.kind !== 'english') return 'placed';
    return mine ? 'leading' : 'outbid';
  }

  /** @param {Lot} lot */
  #noteVoid({id, myVoided}) {
    if (!myVoided) return;
    const subject = `void ${id}`, state = String(myVoided.id);
    if (state !== this.#notes.get(subject)?.state) this.#put(subject, {lot: id, kind: 'voided', state});
  }

  /** Forgets a bid that was on its way when the page closed, if it turns out to have been taken. @param {Lot} lot */
  #noteArrival({id, myAmount, myVoided, standing}) {
    const note = this.#notes.get(`bid ${id}`);
    if (note?.kind !== 'sending' || this.#sending.has(id)) return;
    const added = (myAmount ?? 0n) - BigInt(note.before ?? 0);
    if (note.amount === String(standing.pledge ? added : myAmount) || note.amount === String(myVoided?.amount)) this.#put(`bid ${id}`, undefined);
  }

  /** @param {Note} note @param {Lot} lot */
  #words(note, lot) {
    const {money} = this.#sale, {id, standing, myVoided} = lot;
    const price = money.format(standing.price), offered = money.format(BigInt(note.amount ?? 0));
    switch (note.kind) {
      case 'outbid': return `Outbid on lot ${id}: now ${price}.`;
      case 'regained': return `You lead on lot ${id} again, at ${price}: another bid was voided.`;
      case 'reopened': return `Lot ${id} is open again, and your bid on it stands.${this.#sale.isMine(lot) ? ` You lead at ${price}.` : ''}`;
      case 'won': return `You won lot ${id} for ${price}.`;
      case 'lost': return `You did not win lot ${id}.`;
      case 'unsold': return `Lot ${id} was not sold: no bid met its reserve.`;
      case 'withdrawn': return `Lot ${id} was withdrawn, so your bid on it has lapsed.`;
      case 'voided': return `Your bid of ${money.format(myVoided?.amount ?? 0n)} on lot ${id} was voided: ${sentence(myVoided?.why)}`;
      case 'refused': return `Your bid of ${offered} on lot ${id} was not taken. ${refusalWords(this.#sale, lot, note.reason, note.refusal ?? '')}`;
      case 'sending': return `Your bid of ${offered} on lot ${id} does not stand: the page closed before it was taken.`;
      default: return '';
    }
  }

  /** Replaces the note on a subject, and makes it the newest. @param {string} subject @param {Note | undefined} note */
  #put(subject, note) {
    this.#notes.delete(subject);
    if (note) this.#notes.set(subject, note);
    this.#save();
    // In a noisy room a phone is felt, not heard. Browsers allow it only once the page has been touched.
    if (note && !note.read && note.kind !== 'sending' && navigator.userActivation?.hasBeenActive) {
      navigator.vibrate?.(tones[note.kind] === 'bad' ? [200, 100, 200] : 100);
    }
  }

  #save() {
    try {
      localStorage.setItem(this.#place, JSON.stringify([...this.#notes]));
    } catch {
      // The browser's storage is full. The news is still shown, and will be again on the next visit.
    }
  }
}
