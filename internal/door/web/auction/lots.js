/** @import {Lot, Sale} from '../js/sale.js' */
/** @import {Tone} from './dom.js' */
/** @import {Pictures} from './pictures.js' */
import {button, element, input, make, show, write} from './dom.js';
import {findLots} from './search.js';
import {clock, price} from './words.js';

const PAGE = 200;

/**
 * What a page gives its list.
 * @typedef {object} Page
 * @property {(lot: Lot) => void} choose
 * @property {(lot: Lot) => [string, Tone]} badge
 * @property {() => void} render
 * @property {Pictures} [pictures]
 * @property {{text: (lot: Lot) => string, press: (lot: Lot) => void}} [shortcut] a second button, on each row for which it has a text
 */

/** Returns the next open lot after this one, going round to the start. @param {Sale} sale @param {Lot} [lot] */
export function nextOpen(sale, lot) {
  const open = [...sale.lots.values()].filter((other) => other.standing.status === 'open' && other !== lot);
  return open.find((other) => !lot || other.standing.number > lot.standing.number) ?? open.at(0);
}

/** @param {Lot} lot @param {Page} page */
function makeRow(lot, page) {
  const parts = {
    picture: make('span', 'thumb'), number: make('span', 'hint'), clock: make('span', 'clock'),
    title: make('span', 'lot-title'), price: make('span', 'lot-price'), badge: make('span', 'badge'),
  };
  parts.title.dir = 'auto';
  const press = make('button', 'lot', parts.picture, make('span', 'lot-text',
    make('span', 'lot-line', parts.number, parts.clock), parts.title, make('span', 'lot-line', parts.price, parts.badge)));
  press.onclick = () => page.choose(lot);
  const shortcut = make('button', 'shortcut primary');
  shortcut.onclick = () => page.shortcut?.press(lot);
  return {...parts, press, shortcut, item: make('li', '', press, shortcut)};
}

/** The list of lots, with its search. A row is made once and changed in place, so that focus and scrolling hold still. */
export class LotList {
  /** @type {Map<Lot, ReturnType<typeof makeRow>>} */ #rows = new Map();
  #limit = PAGE;
  #sale;
  #page;

  /** @param {Sale} sale @param {Page} page */
  constructor(sale, page) {
    this.#sale = sale;
    this.#page = page;
    input('search').oninput = page.render;
    button('more').onclick = () => {
      this.#limit += PAGE;
      page.render();
    };
    // Tab passes the list in one stop, however long it is; the arrows move within it.
    element('lots').onkeydown = (event) => {
      const item = document.activeElement?.closest('li');
      const target = {ArrowDown: item?.nextElementSibling, ArrowUp: item?.previousElementSibling}[event.key];
      if (!target) return;
      event.preventDefault();
      target.querySelector('button')?.focus();
    };
  }

  /** @param {Lot[]} lots @param {Lot | undefined} chosen @param {string} ifEmpty */
  render(lots, chosen, ifEmpty) {
    const query = input('search').hidden ? '' : input('search').value.trim();
    lots = findLots(lots, query);
    if (chosen) this.#limit = Math.max(this.#limit, Math.min(lots.indexOf(chosen) + PAGE / 10, 10 * PAGE));
    const shown = new Set(lots.slice(0, this.#limit));
    for (const [lot, row] of this.#rows) {
      if (shown.has(lot)) continue;
      this.#page.pictures?.fill(row.picture, [], '');
      row.item.remove();
      this.#rows.delete(lot);
    }
    const list = element('lots'), stop = chosen && shown.has(chosen) ? chosen : lots[0];
    let place = list.firstElementChild;
    for (const lot of shown) {
      const row = this.#paint(lot);
      row.press.ariaCurrent = String(lot === chosen);
      row.press.tabIndex = lot === stop ? 0 : -1;
      if (row.item === place) place = place.nextElementSibling;
      else list.insertBefore(row.item, place);
    }
    show('more', lots.length > shown.size);
    show('empty', !lots.length);
    write('empty', query ? 'No lot here matches that.' : ifEmpty);
  }

  /** Returns a lot's button, if it is in the list. @param {Lot} lot */
  button(lot) {
    return this.#rows.get(lot)?.press;
  }

  /** @param {Lot} lot */
  #paint(lot) {
    const row = this.#rows.get(lot) ?? makeRow(lot, this.#page);
    this.#rows.set(lot, row);
    row.press.dataset.lot = lot.id;
    this.#page.pictures?.fill(row.picture, lot.pictures.slice(0, 1), '');
    write(row.number, `Lot ${lot.id}`);
    write(row.title, lot.title);
    write(row.price, price(this.#sale, lot)[1]);
    write(row.clock, ...clock(this.#sale, lot));
    write(row.badge, ...this.#page.badge(lot));
    write(row.shortcut, this.#page.shortcut?.text(lot) ?? '');
    return row;
  }
}
