/** @import {Auction} from '../js/auction.js' */
/** @import {AuctionPicture} from '../js/schema.js' */
import {make} from './dom.js';

const KEPT_BYTES = 64 << 20;

/** @param {AuctionPicture[]} pictures */
const keyOf = (pictures) => pictures.map((picture) => picture.blob?.hash.join()).join(' ');

/** Fetches pictures as they come into view, one at a time, so that a bid never queues behind many of them. */
export class Pictures {
  /** Oldest first. @type {Map<string, Blob>} */ #kept = new Map();
  #keptBytes = 0;
  /** @type {WeakMap<Element, AuctionPicture>} */ #sources = new WeakMap();
  /** In view, and not yet fetched. @type {Set<Element>} */ #wanted = new Set();
  #busy = false;
  #auction;
  #observer = new IntersectionObserver((entries) => {
    for (const {target, isIntersecting} of entries) this.#wanted[isIntersecting ? 'add' : 'delete'](target);
    void this.#fetchWanted();
  });

  /** @param {Auction} auction */
  constructor(auction) {
    this.#auction = auction;
  }

  /** Makes a box hold these pictures. @param {HTMLElement} box @param {AuctionPicture[]} pictures @param {string} alt */
  fill(box, pictures, alt) {
    const key = keyOf(pictures);
    if (box.dataset.pictures === key) return;
    box.dataset.pictures = key;
    for (const old of box.children) this.#drop(old);
    box.replaceChildren(...pictures.map((picture) => {
      const image = make('img', '');
      image.alt = alt;
      this.#sources.set(image, picture);
      this.#observer.observe(image);
      return image;
    }));
  }

  /** @param {Element} image */
  #drop(image) {
    this.#observer.unobserve(image);
    this.#wanted.delete(image);
    URL.revokeObjectURL(image.getAttribute('src') ?? '');
  }

  async #fetchWanted() {
    if (this.#busy) return;
    this.#busy = true;
    for (const image of this.#wanted) {
      this.#drop(image);
      const picture = this.#sources.get(image);
      // A lot can be bid on without its picture, whose place then shows the alt text.
      const file = picture && await this.#get(picture).catch(() => undefined);
      if (file && image.parentNode) image.setAttribute('src', URL.createObjectURL(file));
    }
    this.#busy = false;
  }

  /** @param {AuctionPicture} picture */
  async #get(picture) {
    const key = keyOf([picture]);
    let file = this.#kept.get(key);
    if (file) return file;
    this.#kept.set(key, file = await this.#auction.picture(picture));
    this.#keptBytes += file.size;
    for (const [oldKey, old] of this.#kept) {
      if (this.#keptBytes <= KEPT_BYTES) break;
      this.#kept.delete(oldKey);
      this.#keptBytes -= old.size;
    }
    return file;
  }
}
