// Adding lots at the desk. The station reads the spreadsheet, and nothing changes until the auctioneer has seen what it read.

/** @import {Sale} from '../js/sale.js' */
/** @import {AuctionLot, Bytes} from '../js/schema.js' */
import {reporting} from './ask.js';
import {Chooser} from './columns.js';
import {button, dialog, element, input, make, write} from './dom.js';
import {count, sentence} from './words.js';

const PREVIEW = 4;
const LONGEST_SIDE = 1280, SMALL_ENOUGH = 200 << 10;

/** A spreadsheet may give a path or a URL, in any case. @param {string} name */
const baseName = (name) => name.replace(/^.*[\\/]/, '').normalize('NFC').toLowerCase();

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

/** @param {Blob} file */
const bytesOf = async (file) => new Uint8Array(await file.arrayBuffer());

/** @param {Sale} sale */
export function offerUpload(sale) {
  const {auction, money} = sale;
  /** @type {{name: string, data: Bytes} | undefined} */ let source;
  /** @type {AuctionLot[]} */ let lots = [];
  /** @type {string[]} */ let notes = [];
  const sheet = input('catalogue-file'), pictures = input('catalogue-pictures'), add = button('catalogue-add');
  const chosenPictures = () => new Map([...pictures.files ?? []].map((file) => [baseName(file.name), file]));

  /** Holds the form still while work runs. @param {() => Promise<void>} work */
  const locked = (work) => reporting('catalogue-note', async () => {
    sheet.disabled = pictures.disabled = add.disabled = element('catalogue-choices').inert = true;
    await work().finally(() => {
      sheet.disabled = pictures.disabled = element('catalogue-choices').inert = false;
      add.disabled = !lots.length;
    });
  });

  const chooser = new Chooser(sale, locked(read));

  function preview() {
    element('catalogue-preview').replaceChildren(...lots.slice(0, PREVIEW).map((lot) =>
      make('li', '', make('div', '', `Lot ${lot.id}: ${lot.title}`), make('b', '', lot.start ? money.format(lot.start) : 'No start price'))));
    write(add, lots.length ? `Add ${count(lots.length, 'lot')}` : 'Add lots');
    if (!lots.length) return;
    const chosen = chosenPictures(), missing = [...new Set(lots.flatMap((lot) => lot.pictureFiles))].filter((name) => !chosen.has(baseName(name)));
    const warnings = notes.map(sentence);
    if (missing.length) warnings.push(`Not chosen yet, and so left out: ${count(missing.length, 'picture')}, such as ${missing[0]}.`);
    write('catalogue-note', [`Read ${count(lots.length, 'lot')} from ${source?.name}.`, ...warnings].join(' '), warnings.length ? 'warn' : 'good');
  }

  /** Has the spreadsheet read, with the choices made so far. */
  async function read() {
    lots = [];
    preview();
    write('catalogue-note', source ? 'Reading…' : '');
    if (!source) return;
    /** @param {unknown} why */
    const refuse = (why) => write('catalogue-note', `Nothing was added from ${source?.name}. ${sentence(why)}`, 'bad');
    try {
      const answer = await auction.readSheet(source.data, chooser.choices);
      chooser.render(answer.reading);
      lots = answer.lots;
      notes = answer.reading?.notes ?? [];
      preview();
      if (answer.reading?.problem) refuse(answer.reading.problem);
    } catch (error) {
      refuse(error);
    }
  }

  async function forget() {
    source = undefined;
    chooser.clear();
    await read();
  }

  button('open-catalogue').onclick = button('first-catalogue').onclick = () => dialog('catalogue').showModal();
  pictures.onchange = preview;
  sheet.onclick = () => {
    sheet.value = ''; // or else choosing the corrected file, which has the same name, would do nothing
  };
  sheet.onchange = locked(async () => {
    const file = sheet.files?.[0];
    await forget();
    if (!file) return;
    source = {name: file.name, data: await bytesOf(file)};
    await read();
  });
  add.onclick = locked(async () => {
    const chosen = chosenPictures(), uploaded = new Map(), finished = [];
    for (const {pictureFiles, ...lot} of lots) {
      const files = pictureFiles.flatMap((name) => chosen.get(baseName(name)) ?? []);
      for (const file of files) {
        if (uploaded.has(file)) continue;
        write('catalogue-note', `Sending picture ${uploaded.size + 1} of at most ${chosen.size}…`);
        const small = await shrink(file);
        uploaded.set(file, {blob: await auction.upload(await bytesOf(small)), type: small.type});
      }
      finished.push({...lot, pictures: files.map((file) => uploaded.get(file))});
    }
    await auction.add(finished);
    write('verdict', `Added ${count(lots.length, 'lot')}.`, 'good');
    sheet.value = pictures.value = '';
    await forget();
    dialog('catalogue').close();
  });
}
