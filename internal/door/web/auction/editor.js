/** @import {Lot, Sale} from '../js/sale.js' */
/** @import {AuctionPicture} from '../js/schema.js' */
/** @import {Key, Value} from './lot-fields.js' */
/** @import {Pictures} from './pictures.js' */
import {reporting} from './ask.js';
import {nextLotNumber} from './columns.js';
import {button, dialog, element, input, make, makeButton, onSubmit, show, write} from './dom.js';
import {FIELDS, readField, typedForm} from './lot-fields.js';
import {sendPhoto} from './photos.js';
import {sentence} from './words.js';

/** @param {Key} key */
const fieldOf = (key) => /** @type {HTMLInputElement | HTMLTextAreaElement} */ (element(`edit-${key}`));

/** The form for one lot: correcting it, or typing a new one. */
export class Editor {
  /** It is undefined for a new one. @type {Lot | undefined} */ #lot;
  /** What each field held at first. Only what differs is sent, so that another desk's change to the rest stands. @type {Map<Key, string>} */
  #before = new Map();
  /** The lot's own, and files that are yet to be sent. @type {(AuctionPicture | File)[]} */ #pictures = [];
  #picturesChanged = false;
  #sale;
  #loader;

  /** @param {Sale} sale @param {Pictures} loader */
  constructor(sale, loader) {
    this.#sale = sale;
    this.#loader = loader;
    onSubmit('edit-form', reporting('edit-note', () => this.#save()));
    button('edit-cancel').onclick = () => dialog('editor').close();
    input('edit-files').onchange = () => {
      this.#setPictures([...this.#pictures, ...input('edit-files').files ?? []]);
      input('edit-files').value = '';
    };
  }

  /** @param {Lot} [lot] */
  open(lot) {
    const sale = this.#sale, hasBids = Boolean(lot?.standing.bids);
    this.#lot = lot;
    write('edit-heading', lot ? `Edit lot ${lot.id}` : 'A new lot');
    show('edit-number', !lot);
    input('edit-id').value = lot?.id ?? String(nextLotNumber(sale));
    for (const {key} of FIELDS) {
      fieldOf(key).value = typedForm(sale.money, lot?.[key] ?? '');
      this.#before.set(key, fieldOf(key).value);
    }
    fieldOf('start').disabled = hasBids;
    fieldOf('buyNow').disabled = hasBids || sale.terms.kind !== 'english';
    fieldOf('pledges').disabled = (hasBids && !lot?.standing.pledge) || !sale.confirms || sale.terms.kind === 'reverse';
    write('edit-note', hasBids ? 'This lot has bids, so its prices are fixed, except that its reserve can be eased.' : '');
    this.#setPictures(lot?.pictures ?? []);
    this.#picturesChanged = false;
    dialog('editor').showModal();
  }

  /** @param {(AuctionPicture | File)[]} pictures */
  #setPictures(pictures) {
    this.#pictures = pictures;
    this.#picturesChanged = true;
    element('edit-pictures').replaceChildren(...pictures.map((picture, place) => {
      const thumb = make('div', 'thumb'), others = pictures.toSpliced(place, 1);
      if (picture instanceof File) thumb.append(picture.name);
      else this.#loader.fill(thumb, [picture], `Picture ${place + 1}`);
      const first = Object.assign(makeButton('Put first', () => this.#setPictures([picture, ...others])), {disabled: place === 0});
      const remove = Object.assign(makeButton('Remove', () => this.#setPictures(others)), {name: 'Remove', disabled: !others.length && !this.#sale.confirms});
      return make('li', '', thumb, first, remove);
    }));
  }

  /** Returns the fields that have been changed. */
  #typed() {
    /** @type {Partial<Record<Key, Value>>} */
    const values = {};
    for (const {key, label} of FIELDS.filter((field) => fieldOf(field.key).value !== this.#before.get(field.key))) {
      try {
        values[key] = readField(this.#sale.money, key, fieldOf(key).value);
      } catch (error) {
        fieldOf(key).focus();
        throw new Error(`${label}: ${sentence(error)}`, {cause: error});
      }
    }
    return /** @type {Partial<Pick<Lot, Key>>} */ (values);
  }

  async #save() {
    const {auction} = this.#sale, lot = this.#lot, id = input('edit-id').value.trim();
    const {pledges, ...typed} = this.#typed();
    const {lowEstimate = 0n, highEstimate = 0n} = {...lot, ...typed};
    if (highEstimate && highEstimate < lowEstimate) throw new Error('the high estimate is below the low one; correct one of them');
    const chosen = this.#picturesChanged ? this.#pictures : [], noPictures = this.#picturesChanged && !chosen.length;
    write('edit-note', 'Saving…');
    const pictures = [];
    for (const picture of chosen) pictures.push(picture instanceof File ? await sendPhoto(auction, picture) : picture);
    if (lot) await auction.act({edit: {lot: lot.id, ...typed, pictures, noPictures, pledges: pledges && {amounts: pledges}}});
    else await auction.add([{id, ...typed, pictures, pledges}]);
    write('verdict', `Lot ${id} is saved.`, 'good');
    dialog('editor').close();
  }
}
