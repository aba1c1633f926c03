/** @import {Sale} from '../js/sale.js' */
/** @import {AuctionSeat} from '../js/schema.js' */
/** @import {Invite} from './invite.js' */
/** @import {Roster} from './roster.js' */
import {ask, choiceField, reporting, textField} from './ask.js';
import {button, dialog, element, input, make, makeButton, write} from './dom.js';
import {paddleIn} from './paddle.js';
import {isSought, labelOf, nameOf} from './roster.js';
import {fold} from './search.js';
import {count} from './words.js';

const MOST_SHOWN = 500;

/** Returns the ways in which two paddles can be merged. A user keeps their paddle, and a phone outlasts a paddle in the room. @param {AuctionSeat} a @param {AuctionSeat} b */
function mergesOf(a, b) {
  const rank = {floor: 0, guest: 1, user: 2};
  return [{from: a, into: b}, {from: b, into: a}].filter(({from, into}) => from.kind !== 'user' && rank[from.kind] <= rank[into.kind]);
}

/** @param {Sale} sale @param {Roster} roster @param {Invite} invite */
export function offerBidders(sale, roster, invite) {
  const guests = new Guests(sale, roster, invite);
  input('bidders-search').oninput = () => guests.list();
  button('open-bidders').onclick = guests.after(async () => {
    input('bidders-search').value = '';
    dialog('bidders').showModal();
  });
}

/** The list of bidders, and what the desk can do about each. */
class Guests {
  #sale;
  #roster;
  #invite;

  /** @param {Sale} sale @param {Roster} roster @param {Invite} invite */
  constructor(sale, roster, invite) {
    this.#sale = sale;
    this.#roster = roster;
    this.#invite = invite;
  }

  /** Returns a handler that does some work, and then lists the bidders afresh. @param {() => Promise<string | void>} work resolves to any news */
  after(work) {
    return reporting('bidders-note', async () => {
      const news = await work();
      await this.#roster.refresh();
      this.list();
      write('bidders-note', news || `${count(this.#roster.bidders.length, 'paddle')} so far.`, news ? 'good' : '');
    });
  }

  list() {
    const seats = this.#roster.bidders.filter((seat) => isSought(seat, input('bidders-search').value));
    const twins = this.#twins();
    element('bidders-list').replaceChildren(...seats.slice(0, MOST_SHOWN).map((seat) => this.#row(seat, twins.get(seat))));
    write('bidders-more', seats.length > MOST_SHOWN ? `And ${seats.length - MOST_SHOWN} more. Search for them.` : seats.length ? '' : 'Nobody matches.');
  }

  /** Returns, for each bidder who has the name or the contact of an earlier one, that one. */
  #twins() {
    /** @type {Map<string, AuctionSeat>} */ const first = new Map();
    /** @type {Map<AuctionSeat, AuctionSeat>} */ const twins = new Map();
    for (const seat of this.#roster.bidders.filter((each) => !each.removed)) {
      for (const mark of [fold(nameOf(seat)), fold(seat.contact)].filter(Boolean)) {
        const earlier = first.get(mark) ?? seat;
        first.set(mark, earlier);
        if (earlier !== seat) twins.set(seat, earlier);
      }
    }
    return twins;
  }

  /** @param {AuctionSeat} seat @param {AuctionSeat | undefined} twin */
  #row(seat, twin) {
    const details = [seat.contact, seat.kind === 'floor' && 'in the room', seat.merged.length && `also ${seat.merged.join(', ')}`, seat.removed ? 'removed' : seat.left && 'left'];
    const text = make('div', '', make('b', '', `${seat.paddle} ${nameOf(seat)}`), make('span', 'hint', details.filter(Boolean).join(' · ')));
    if (twin) text.append(make('span', 'twin', `The same person as ${twin.paddle}?`));
    const row = make('li', '', text);
    row.dataset.paddle = String(seat.paddle);
    /** @param {string} name @param {() => unknown} press */
    const offer = (name, press) => row.append(Object.assign(makeButton(name, press), {name}));
    if (seat.kind === 'guest' && !seat.removed) offer('New phone', reporting('invite-note', () => this.#invite.showNewPhone(seat.paddle)));
    if (this.#sale.confirms && seat.kind !== 'user') offer('Edit', this.after(() => this.#describe(seat)));
    if (this.#sale.confirms) offer('Merge', this.after(() => this.#merge(seat, twin)));
    if (!seat.removed) offer('Remove', this.after(() => this.#remove(seat)));
    return row;
  }

  /** @param {AuctionSeat} seat */
  async #describe(seat) {
    const name = textField('ask-name', 'Name', nameOf(seat)), contact = textField('ask-contact', 'Phone or email', seat.contact);
    if (await ask({title: `Paddle ${seat.paddle}`, text: 'These go on the bill. Other bidders never see them.', yes: 'Save', fields: [name.label, contact.label]}) === undefined) return;
    await this.#sale.auction.act({describe: {paddle: seat.paddle, name: name.field.value, contact: contact.field.value}});
  }

  /** @param {AuctionSeat} seat */
  async #remove({paddle}) {
    if (await ask({title: `Remove paddle ${paddle}?`, text: 'They cannot bid again. The bids that they have made stand.', yes: 'Remove'}) === undefined) return;
    await this.#sale.auction.act({remove: String(paddle)});
  }

  /** @param {AuctionSeat} seat @param {AuctionSeat | undefined} twin */
  async #merge(seat, twin) {
    const typed = textField('ask-paddle', 'Their other paddle', String(twin?.paddle ?? ''));
    if (await ask({title: `Merge paddle ${seat.paddle} with another?`, text: `${labelOf(seat)}.`, yes: 'Next', fields: [typed.label]}) === undefined) return '';
    await this.#roster.refresh();
    const other = this.#roster.seat(paddleIn(typed.field.value) ?? 0n);
    if (!other || other.staff || other.paddle === seat.paddle) throw new Error(`no other bidder has the paddle “${typed.field.value}”; check the number`);
    const merges = mergesOf(other, seat);
    if (!merges.length) throw new Error('each of those paddles is a user’s own, so they cannot be merged');

    const choice = choiceField(merges.map(({from, into}) => `Keep ${into.paddle}, and retire ${from.paddle}${from.kind === 'guest' ? ', whose phone stops' : ''}`));
    const effect = this.#sale.info.state === 'closed'
      ? 'They get one bill. The sale is over, so its results and its record stay as they are.'
      : 'Their bids, lots and payments become one bidder’s, and the record shows it. An open lot on which they bid against each other is priced again.';
    const question = {title: 'Are these one person?', text: `${labelOf(seat)}. ${labelOf(other)}. ${effect} It cannot be undone.`, yes: 'Merge', fields: choice.labels};
    if (await ask(question) === undefined) return '';
    const {from, into} = merges[choice.chosen()];
    await this.#sale.auction.act({merge: {from: from.paddle, into: into.paddle}});
    return `Paddle ${from.paddle} is now part of paddle ${into.paddle}.`;
  }
}
