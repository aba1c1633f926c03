/** @import {Sale} from '../js/sale.js' */
/** @import {Bytes} from '../js/schema.js' */
import {ask, reporting} from './ask.js';
import {button, dialog, element, input, make, show, write} from './dom.js';
import {printSheets, qrCode, refill} from './paper.js';

/** @typedef {{url: string, key: Bytes}} Link */

/** Another desk may revoke the link that is on show, so it is checked this often, in milliseconds. */
const EVERY = 2000;

/** @param {string} url */
const isLocal = (url) => /^(localhost|127\.[\d.]+|\[::1\])$/.test(new URL(url).hostname);

/** Warns of a link that no phone can open. @param {string} url */
export function localWarning(url) {
  return isLocal(url) ? 'This link works only on this computer. For phones, ask whoever runs the server to give it a public HTTPS address.' : '';
}

/** The links that the desk gives out, and the dialog that shows one. */
export class Invite {
  /** The link for guests. @type {Link | undefined} */ #invitation;
  /** @type {Link | undefined} */ #shown;
  #sale;

  /** @param {Sale} sale */
  constructor(sale) {
    this.#sale = sale;
    const {auction} = sale;
    button('open-invite').onclick = reporting('invite-note', () => this.#show(`Scan to bid in ${auction.name}`, '', () => this.forGuests()));
    button('open-screen').onclick = reporting('invite-note', () => this.#showScreen());
    button('invite-open').onclick = () => open(`screen#@${encodeURIComponent(auction.name)}`, '_blank', 'popup,noopener');
    button('invite-copy').onclick = reporting('invite-note', async () => {
      await navigator.clipboard.writeText(input('invite-link').value);
      write('invite-note', 'Copied.', 'good');
    });
    button('invite-print').onclick = reporting('invite-note', async () => {
      const code = await qrCode(input('invite-link').value);
      printSheets([make('section', 'sheet poster', make('h1', '', element('invite-title').innerText), code)]);
    });
    button('invite-revoke').onclick = reporting('invite-note', () => this.#revoke());
    setInterval(reporting('invite-note', () => this.#checkShown()), EVERY);
  }

  /** Returns a link for guests that works now. */
  async forGuests() {
    const works = this.#invitation && await this.#sale.auction.linkWorks(this.#invitation.key);
    if (!this.#invitation || !works) this.#invitation = await this.#make('guests');
    return this.#invitation;
  }

  /** @param {bigint} paddle */
  showNewPhone(paddle) {
    return this.#show(`A new phone for paddle ${paddle}`, 'Show it only to this bidder. It works once, and the old phone then stops.', () => this.#make('rekey', paddle));
  }

  async #showScreen() {
    await this.#show('The room’s screen', 'Open it here, and move its window to the projector. On another computer, open this link instead.', async () => {
      const {url, key} = await this.forGuests();
      return {url: url.replace('/auction/#', '/auction/screen#'), key};
    });
    show('invite-open', true);
  }

  /** @param {'guests' | 'rekey'} kind @param {bigint} [paddle] @returns {Promise<Link>} */
  async #make(kind, paddle) {
    const {base, path, key} = await this.#sale.auction.link(kind, paddle);
    // The address that this page came from is known to work, unless only this machine can reach it.
    const here = new URL('..', location.href).href.slice(0, -1);
    return {url: (isLocal(here) && base && !isLocal(base) ? base : here) + path, key};
  }

  /** @param {string} title @param {string} note @param {() => Promise<Link>} makeLink */
  async #show(title, note, makeLink) {
    write('invite-title', title);
    write('invite-note', 'Making the link…');
    show('invite-open', false);
    this.#put(undefined);
    dialog('invite').showModal();
    const link = await makeLink();
    this.#put(link, await qrCode(link.url));
    button('invite-copy').focus();
    const warning = localWarning(link.url);
    write('invite-note', `${note} ${warning}`.trim(), warning ? 'warn' : '');
  }

  /** @param {Link | undefined} link @param {HTMLImageElement} [code] */
  #put(link, code) {
    this.#shown = link;
    input('invite-link').value = link?.url ?? '';
    refill(element('invite-picture'), code ? [Object.assign(code, {id: 'invite-code'})] : []);
    button('invite-copy').disabled = button('invite-print').disabled = !link;
  }

  async #checkShown() {
    const link = this.#shown, {auction, confirms, live} = this.#sale;
    if (!link || !dialog('invite').open || !confirms || !live) return;
    if (await auction.linkWorks(link.key) || link !== this.#shown) return;
    this.#put(undefined);
    write('invite-note', 'This link has just been revoked. Close this, and open it again for a new one.', 'bad');
  }

  async #revoke() {
    const question = {title: 'Revoke all links?', text: 'Every link and printed code stops working, those on the lots’ sheets too. Those who have joined stay.', yes: 'Revoke'};
    if (await ask(question) === undefined) return;
    await this.#sale.auction.act({unlink: {}});
    dialog('invite').close();
  }
}
