/** @import {Sale} from '../js/sale.js' */
/** @import {AuctionSeat} from '../js/schema.js' */
import {ask, reporting} from './ask.js';
import {button, dialog, element, find, input, make, makeButton, show, write} from './dom.js';
import {count} from './words.js';

/** @param {string} url */
const isLocal = (url) => /^(localhost|127\.[\d.]+|\[::1\])$/.test(new URL(url).hostname);

/** @param {AuctionSeat} seat */
const nameOf = (seat) => seat.guestName || (seat.name === String(seat.paddle) ? '' : seat.name);

/** Who is bidding: their names, the invitation, and the list of them. */
export class Guests {
  /** @type {Map<bigint, string>} */ #names = new Map();
  #invitation = '';
  #auction;

  /** @param {Sale} sale */
  constructor({auction}) {
    this.#auction = auction;
    button('open-invite').onclick = reporting('invite-note', async () => {
      this.#openLink(`Scan to bid in ${auction.name}`);
      await this.#showLink(this.#invitation ||= await this.#makeLink('guests'), '');
    });
    button('invite-copy').onclick = reporting('invite-note', async () => {
      await navigator.clipboard.writeText(input('invite-link').value);
      write('invite-note', 'Copied.', 'good');
    });
    button('invite-print').onclick = () => print();
    button('invite-revoke').onclick = reporting('invite-note', async () => {
      const question = {title: 'Revoke all links?', text: 'Every link and printed code stops working. Those who have joined stay.', yes: 'Revoke'};
      if (await ask(question) === undefined) return;
      await auction.act({unlink: {}});
      this.#invitation = '';
      dialog('invite').close();
    });
    button('open-bidders').onclick = reporting('bidders-note', async () => {
      dialog('bidders').showModal();
      await this.#list();
    });
  }

  /** Returns a paddle's name, once learn has it. @param {bigint} paddle */
  name(paddle) {
    return this.#names.get(paddle) ?? '';
  }

  /** @param {bigint[]} paddles */
  async learn(paddles) {
    for (const paddle of paddles) {
      if (this.#names.has(paddle)) continue;
      const seat = await this.#auction.seat(paddle);
      this.#names.set(paddle, seat ? nameOf(seat) : '');
    }
  }

  /** @param {'guests' | 'rekey'} kind @param {bigint} [paddle] */
  async #makeLink(kind, paddle) {
    const {base, path} = await this.#auction.link(kind, paddle);
    // The address that this page came from is known to work, unless only this machine can reach it.
    const here = new URL('..', location.href).href.slice(0, -1);
    return (isLocal(here) && base && !isLocal(base) ? base : here) + path;
  }

  /** @param {string} title */
  #openLink(title) {
    write('invite-title', title);
    write('invite-note', 'Making the link…');
    input('invite-link').value = '';
    show('invite-code', false);
    dialog('invite').showModal();
    button('invite-copy').focus();
  }

  /** @param {string} url @param {string} note */
  async #showLink(url, note) {
    input('invite-link').value = url;
    const response = await fetch('qr', {method: 'POST', body: url, referrerPolicy: 'same-origin'});
    if (!response.ok) throw new Error(`the QR code cannot be drawn: ${await response.text()}`);
    const image = find('invite-code', HTMLImageElement);
    URL.revokeObjectURL(image.src);
    image.src = URL.createObjectURL(await response.blob());
    image.hidden = false;
    if (isLocal(url)) write('invite-note', 'This link works only on this computer. For phones, start the station with --public-url and HTTPS.', 'warn');
    else write('invite-note', note);
  }

  async #list() {
    const seats = (await this.#auction.seats()).filter((seat) => !seat.staff);
    write('bidders-note', `${count(seats.length, 'paddle')} so far.`);
    element('bidders-list').replaceChildren(...seats.map((seat) => {
      const details = [seat.contact, seat.kind === 'floor' && 'in the room', seat.removed ? 'removed' : seat.left && 'left'];
      const row = make('li', '', make('div', '', make('b', '', `${seat.paddle} ${nameOf(seat)}`), make('span', 'hint', details.filter(Boolean).join(' · '))));
      if (seat.removed) return row;
      if (seat.kind === 'guest') {
        row.append(makeButton('New phone', reporting('invite-note', async () => {
          this.#openLink(`A new phone for paddle ${seat.paddle}`);
          await this.#showLink(await this.#makeLink('rekey', seat.paddle), 'Show it only to this bidder. It works once, and the old phone then stops.');
        })));
      }
      row.append(makeButton('Remove', reporting('bidders-note', async () => {
        if (await ask({title: `Remove paddle ${seat.paddle}?`, text: 'They cannot bid again. The bids that they have made stand.', yes: 'Remove'}) === undefined) return;
        await this.#auction.act({remove: String(seat.paddle)});
        await this.#list();
      })));
      return row;
    }));
  }
}
