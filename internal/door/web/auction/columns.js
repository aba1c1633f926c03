// The desk's chooser: how a spreadsheet's columns were read, and how to read them otherwise.

/** @import {AuctionReading} from '../js/schema.js' */
/** @import {Sale} from '../js/sale.js' */
import {element, make, show} from './dom.js';
import {FIELDS} from './lot-fields.js';
import {count} from './words.js';

/** The meanings that are always offered. @type {Record<string, string>} */
const LABELS = {lot: 'Lot number', ...Object.fromEntries(FIELDS.map(({meaning, label}) => [meaning, label]))};
const NUMBER_THEM = 'number', NUMBER_AGAIN = 'number-again', HIDDEN_ROWS = 'hidden-rows';

/** Returns the number after the highest that a lot starts with, so 28 after 27A. @param {Sale} sale */
export function nextLotNumber(sale) {
  const numbers = [...sale.lots.keys()].map((id) => BigInt(/^\d{1,18}/.exec(id)?.[0] ?? 0));
  return numbers.reduce((highest, number) => number > highest ? number : highest, 0n) + 1n;
}

export class Chooser {
  /** Only what the user has picked, by meaning. The rest is left to the reader. @type {Map<string, string>} */
  #picked = new Map();
  #sale;
  #changed;

  /** @param {Sale} sale @param {() => Promise<void>} changed reads the spreadsheet again */
  constructor(sale, changed) {
    this.#sale = sale;
    this.#changed = changed;
  }

  clear() {
    this.#picked.clear();
    this.render(undefined);
  }

  get choices() {
    /** @type {Record<string, bigint>} */
    const firstNumbers = {[NUMBER_THEM]: nextLotNumber(this.#sale), [NUMBER_AGAIN]: 1n};
    const columns = [...this.#picked].filter(([meaning, value]) => meaning !== HIDDEN_ROWS && !(value in firstNumbers));
    return {
      columns: columns.map(([meaning, value]) => `${meaning}=${value}`),
      firstNumber: firstNumbers[this.#picked.get('lot') ?? ''] ?? 0n,
      hiddenRows: this.#picked.get(HIDDEN_ROWS) ?? '',
    };
  }

  /** @param {AuctionReading | undefined} reading is absent if no header was found, or the hub is of an older release */
  render(reading) {
    show('catalogue-choices', reading);
    if (!reading) return;
    const meanings = new Set([...Object.keys(LABELS), ...reading.open]);
    const fields = [...meanings].map((meaning) => this.#columnField(reading, meaning));
    if (reading.hiddenRows) {
      fields.unshift(this.#field(HIDDEN_ROWS, count(reading.hiddenRows, 'hidden row'), '', [['skip', 'Leave out'], ['read', 'Add as lots']]));
    }
    const unread = reading.columns.filter((column) => !column.meaning).map((column) => column.header || column.letters);
    element('catalogue-choices').replaceChildren(...fields, make('p', 'hint', unread.length ? `Not read: ${unread.join(', ')}` : ''));
  }

  /** @param {AuctionReading} reading @param {string} meaning */
  #columnField({columns, open}, meaning) {
    const options = columns.map(({letters, header, sample}) => [`column ${letters}`, `${letters}: ${header} (${sample || 'empty'})`]);
    options.push(meaning === 'lot' ? [NUMBER_THEM, `Number the lots from ${nextLotNumber(this.#sale)}`] : ['none', 'None']);
    if (meaning === 'lot' && this.#sale.lots.has('1')) options.push([NUMBER_AGAIN, 'Number them from 1, to correct those lots']);
    const read = columns.find((column) => column.meaning.split(', ').includes(meaning));
    const asRead = read ? `column ${read.letters}` : 'none';
    return this.#field(meaning, LABELS[meaning] ?? meaning, open.includes(meaning) ? '' : asRead, options);
  }

  /** @param {string} key @param {string} label @param {string} asRead is empty if the user must choose @param {string[][]} options values and their texts */
  #field(key, label, asRead, options) {
    const value = this.#picked.get(key) ?? asRead;
    const select = make('select', '', ...options.map(([option, text]) => new Option(text, option)));
    if (!value) select.prepend(Object.assign(new Option('Choose…', ''), {disabled: true}));
    select.id = `choose-${key}`;
    select.value = value;
    select.ariaInvalid = String(!value);
    select.onchange = async () => {
      this.#picked.set(key, select.value);
      await this.#changed();
      document.getElementById(select.id)?.focus(); // the field has been made afresh
    };
    return make('label', '', label, select);
  }
}
