// The desk's deeds that decide who buys a lot. Each is asked about first, and goes to the hubs with what the question said,
// so that they refuse it if a bid has come in between, or if an outage has held it up.

/** @import {Draft} from '../js/codec.js' */
/** @import {Lot, Sale} from '../js/sale.js' */
/** @import {AuctionActConfirmed, AuctionBidView, AuctionForecast, AuctionRuling, AuctionStanding} from '../js/schema.js' */
/** @import {Question} from './ask.js' */
/** @import {Tone} from './dom.js' */
import {hasCode} from '../js/error.js';
import {ask} from './ask.js';
import {write} from './dom.js';
import {count, result, sentence} from './words.js';

/** How many seconds a deed has to reach the hubs. It outlasts a change of their leader; after that, the room has moved on. */
const GRACE = 10;

const UNCHECKED = 'The hubs are being upgraded and cannot check this, so it acts on the bids as they stand when it arrives, however late.';

/** Returns what the hammer would make of an open english lot. @param {AuctionStanding} standing @returns {AuctionRuling} */
function rulingOf({leader, price, belowReserve}) {
  return leader && !belowReserve ? {status: 'sold', paddle: leader, price} : {status: 'unsold', paddle: 0n, price: 0n};
}

export class Rulings {
  /** The deeds that have no answer yet. @type {Set<{name: string, sent: number}>} */
  #unanswered = new Set();
  #sale;
  #render;

  /** @param {Sale} sale @param {() => void} render draws the desk, with its status line */
  constructor(sale, render) {
    this.#sale = sale;
    this.#render = render;
    addEventListener('beforeunload', (event) => {
      if (this.#unanswered.size) event.preventDefault();
    });
  }

  /** Adds any deed that is held up to what the status line says. @param {[string, Tone]} [trouble] @returns {[string, Tone]} */
  status(trouble = ['', '']) {
    const slow = [...this.#unanswered].find(({sent}) => trouble[0] || performance.now() - sent > 1000);
    if (!slow) return trouble;
    const limit = this.#sale.confirms ? ` It counts only if it reaches the hubs within ${GRACE} seconds of your yes.` : '';
    return [`${trouble[0]} ${slow.name} has no answer yet.${limit}`.trim(), 'bad'];
  }

  /** Resolves to the result in words, or to undefined if the auctioneer said no. @param {Lot} lot @returns {Promise<[string, Tone] | undefined>} */
  async hammer(lot) {
    if (lot.standing.pledge) return this.#closePledges(lot);
    const {money, terms} = this.#sale, english = terms.kind === 'english';
    const words = () => english ? this.#hammerWords(lot) : `Close lot ${lot.id} and open its ${count(lot.standing.bids, 'bid')}`;
    const asked = words(), expect = english ? rulingOf(lot.standing) : undefined;
    const answer = await this.#ask({
      title: `${asked}?`,
      text: english ? 'If another bid gets in first, the hammer does not fall.' : 'Bids are taken until the hammer falls.',
      yes: 'Hammer',
      warning: () => english && words() !== asked ? `The bidding has changed, so this hammer will be refused. The next would ask: ${words()}?` : '',
    });
    if (answer === undefined) return undefined;
    await this.#send(`The hammer on lot ${lot.id}`, {close: {lot: lot.id}}, expect);
    await this.#sale.reread(lot.id);
    const {status, leader, price} = lot.standing;
    return status === 'sold' ? [`Lot ${lot.id} sold to paddle ${leader} for ${money.format(price)}.`, 'good'] : [`Lot ${lot.id} was not sold.`, ''];
  }

  /** @param {Lot} lot @returns {Promise<[string, Tone] | undefined>} */
  async #closePledges(lot) {
    const question = {title: `Close the pledges on lot ${lot.id}?`, text: 'Every pledge stands, and no more are taken.', yes: 'Close'};
    if (await this.#ask(question) === undefined) return undefined;
    await this.#send(`The close of lot ${lot.id}`, {close: {lot: lot.id}});
    await this.#sale.reread(lot.id);
    return [sentence(result(this.#sale, lot)), 'good'];
  }

  /** @param {Lot} lot */
  #hammerWords({id, standing}) {
    const {status, paddle, price} = rulingOf(standing);
    return status === 'sold' ? `Sell lot ${id} to paddle ${paddle} for ${this.#sale.money.format(price)}` : `Pass lot ${id} unsold`;
  }

  /** @param {AuctionBidView} bid */
  async void(bid) {
    const forecast = this.#sale.confirms ? await this.#sale.auction.ifVoided(bid.id) : undefined;
    const decides = forecast && forecast.before?.status !== 'open';
    const why = await this.#ask({
      title: `Void this bid by paddle ${bid.paddle}?`,
      text: decides ? `Lot ${forecast.lot} has closed. Without this bid it is ${this.#outcome(forecast)}.` : 'The price and the leader are worked out again without it.',
      yes: 'Void the bid',
      reason: 'Reason, for the record and the bidder',
    });
    if (why === undefined) return;
    await this.#send(`The void of paddle ${bid.paddle}’s bid`, {void: {bid: bid.id, why}}, forecast?.after);
    write('verdict', `The bid by paddle ${bid.paddle} is void.${decides ? ` Lot ${forecast.lot} is ${this.#outcome(forecast)}.` : ''}`);
  }

  /** @param {AuctionForecast} forecast */
  #outcome({after, buyer}) {
    if (after?.status !== 'sold') return {open: 'open again', withdrawn: 'still withdrawn', unsold: 'not sold'}[after?.status ?? 'unsold'];
    if (!after.paddle) return `closed with ${this.#sale.money.format(after.price)} pledged`;
    const paddle = `paddle ${after.paddle}`;
    // A guest's label has their paddle in it, and a floor bidder's may be just that.
    const who = buyer === String(after.paddle) ? paddle : buyer.endsWith(`(${paddle})`) ? buyer : `${buyer} (${paddle})`;
    return `sold to ${who} for ${this.#sale.money.format(after.price)}`;
  }

  /** @param {Lot} lot */
  async withdraw({id}) {
    const question = {title: `Withdraw lot ${id}?`, text: 'Nobody wins it, and it takes no more bids. It can be put back until the sale ends.', yes: 'Withdraw'};
    if (await this.#ask(question) === undefined) return;
    await this.#send(`The withdrawal of lot ${id}`, {withdraw: id});
    write('verdict', `Lot ${id} is withdrawn.`);
  }

  /** @param {Lot} lot */
  async reopen({id, standing}) {
    const undone = standing.status === 'sold' && !standing.pledge ? `The sale to paddle ${standing.leader} for ${this.#sale.money.format(standing.price)} is taken back. ` : '';
    const [title, yes] = standing.status === 'withdrawn' ? [`Put lot ${id} back in the sale?`, 'Put it back'] : [`Reopen lot ${id}?`, 'Reopen'];
    const question = {title, text: `${undone}Its bids stand, bidding goes on, and the record shows it.`, yes};
    if (await this.#ask(question) === undefined) return;
    await this.#send(`The reopening of lot ${id}`, {reopen: id});
    write('verdict', `Lot ${id} is open again.`, 'good');
  }

  async end() {
    const asked = this.#endingWords();
    const answer = await this.#ask({
      title: 'End the sale?',
      text: `${asked} The sale cannot be started again, and no lot can be reopened.`,
      yes: 'End the sale',
      warning: () => this.#endingWords() === asked ? '' : `The bidding has changed. ${this.#endingWords()}`,
    });
    if (answer === undefined) return;
    await this.#send('The end of the sale', {close: {}});
    write('verdict', 'The sale is over.');
  }

  #endingWords() {
    const {lots, money, terms} = this.#sale;
    const open = [...lots.values()].map((lot) => lot.standing).filter((standing) => standing.status === 'open' && !standing.pledge);
    if (terms.kind !== 'english') {
      const opened = open.filter((standing) => standing.bids).length;
      return `This opens the bids on ${count(opened, 'lot')}, and sells each that meets its reserve. It leaves ${count(open.length - opened, 'lot')} unsold.`;
    }
    const sales = open.map(rulingOf).filter((ruling) => ruling.status === 'sold');
    const total = sales.length ? ` for ${money.format(sales.reduce((sum, ruling) => sum + ruling.price, 0n))} in all` : '';
    return `This sells ${count(sales.length, 'lot')}${total}, and leaves ${count(open.length - sales.length, 'lot')} unsold.`;
  }

  /** Asks a question that cannot be agreed to while the prices on the page may be out of date. @param {Question} question */
  #ask(question) {
    const sale = this.#sale;
    write('verdict', ''); // or the last deed's answer would be taken for this one's
    // This machine may have slept since the page last heard the hubs' clock. A failure here shows in the status line.
    sale.reread().catch(() => {});
    return ask({
      ...question,
      text: sale.confirms ? question.text : `${question.text} ${UNCHECKED}`,
      warning: () => sale.live ? question.warning?.() ?? '' : 'Offline: the bids may have changed. Wait for the link, or cancel.',
      blocked: () => !sale.live,
    });
  }

  /** @param {string} name the deed, to start a sentence @param {Draft<AuctionActConfirmed>} deed @param {AuctionRuling} [expect] */
  async #send(name, deed, expect) {
    const {auction, confirms, now} = this.#sale;
    const until = BigInt(now + GRACE * 1000) * 1_000_000n, waiting = {name, sent: performance.now()};
    this.#unanswered.add(waiting);
    try {
      await auction.act(confirms ? {confirmed: {...deed, expect, until}} : deed);
    } catch (error) {
      // The desk may be showing another lot by now, so the answer says what it is to.
      throw hasCode(error, 'conflict') ? new Error(`${name} was refused. ${sentence(error)}`, {cause: error}) : error;
    } finally {
      this.#unanswered.delete(waiting);
      this.#render(); // a refusal changes nothing in the sale, and "no answer yet" must not stand beside it
    }
  }
}
