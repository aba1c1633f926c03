// The photos that an organiser chooses: which lot each is for, and sending them.

/** @import {Auction} from '../js/auction.js' */
/** @import {Draft} from '../js/codec.js' */
/** @import {AuctionPicture} from '../js/schema.js' */

const LONGEST_SIDE = 1280, SMALL_ENOUGH = 200 << 10;

/** The usual names of a lot's pictures, as on the command line: 27A.jpg, or 27A_1.jpg and so on. */
const NAMED_BY_LOT = /^(.+?)(?:_\d+)?\.[a-z]+$/;

/** Makes a name the same however a Mac or Windows has spelled it. @param {string} name */
export const foldName = (name) => name.normalize('NFC').toLowerCase();

/** A spreadsheet may give a path or a URL. @param {string} name */
const baseName = (name) => foldName(name.replace(/^.*[\\/]/, ''));

/** @param {Blob} file */
export const bytesOf = async (file) => new Uint8Array(await file.arrayBuffer());

/** Some chosen files, and which of them have been claimed. */
export class Photos {
  /** The names that a spreadsheet gave, and that no file has. @type {Set<string>} */ missing = new Set();
  /** @type {Set<File>} */ #unclaimed;
  /** @type {Map<string, File>} */ #byName = new Map();
  /** @type {Map<string, File[]>} */ #byLot = new Map();

  /** @param {File[]} files */
  constructor(files) {
    this.#unclaimed = new Set(files);
    // The shorter name goes first, so that _2 comes before _10.
    for (const file of files.toSorted((a, b) => a.name.length - b.name.length || a.name.localeCompare(b.name))) {
      this.#byName.set(foldName(file.name), file);
      const lot = NAMED_BY_LOT.exec(foldName(file.name))?.[1] ?? '';
      this.#byLot.set(lot, [...this.#byLot.get(lot) ?? [], file]);
    }
  }

  get leftOver() {
    return [...this.#unclaimed].map((file) => file.name);
  }

  /** Returns the files that a lot's row names, or else those that are named after it. @param {string} lot @param {string[]} names */
  claim(lot, names) {
    for (const name of names) {
      if (!this.#byName.has(baseName(name))) this.missing.add(name);
    }
    const files = names.length ? names.flatMap((name) => this.#byName.get(baseName(name)) ?? []) : this.#byLot.get(foldName(lot)) ?? [];
    for (const file of files) this.#unclaimed.delete(file);
    return files;
  }
}

/** Returns a picture as a JPEG that a hall full of phones can load. Drawing it afresh also drops a camera's location. @param {File} file */
async function shrink(file) {
  const image = await createImageBitmap(file).catch(() => {
    throw new Error(`this browser cannot read the picture ${file.name}; save it as JPEG or PNG`);
  });
  const scale = Math.min(1, LONGEST_SIDE / Math.max(image.width, image.height));
  const canvas = new OffscreenCanvas(Math.ceil(image.width * scale), Math.ceil(image.height * scale));
  const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext('2d'));
  pen.fillStyle = '#fff';
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.imageSmoothingQuality = 'high';
  pen.drawImage(image, 0, 0, canvas.width, canvas.height);
  image.close();
  const fine = await canvas.convertToBlob({type: 'image/jpeg', quality: 0.85});
  return fine.size <= SMALL_ENOUGH ? fine : canvas.convertToBlob({type: 'image/jpeg', quality: 0.7});
}

/** @param {Auction} auction @param {File} file @returns {Promise<Draft<AuctionPicture>>} */
export async function sendPhoto(auction, file) {
  const small = await shrink(file);
  return {blob: await auction.upload(await bytesOf(small)), type: small.type};
}
