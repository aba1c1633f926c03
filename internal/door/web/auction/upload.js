// Adding and correcting lots from a spreadsheet. The station reads it, and nothing changes until the auctioneer has seen what would.

/** @import {Sale} from '../js/sale.js' */
/** @import {AuctionLot, AuctionReading, Bytes} from '../js/schema.js' */
/** @import {Change} from './changes.js' */
import {reporting} from './ask.js';
import {planChanges} from './changes.js';
import {Chooser} from './columns.js';
import {button, dialog, element, fingerprint, input, write} from './dom.js';
import {Photos, bytesOf, sendPhoto} from './photos.js';
import {showPreview} from './preview.js';
import {count, sentence} from './words.js';

/** Says what some changes come to. @param {Change[]} changes @param {string} add @param {string} update the two verbs */
function deeds(changes, add, update) {
  const added = changes.filter((change) => change.kind === 'new').length, updated = changes.filter((change) => change.kind === 'changed').length;
  const text = [added && `${add} ${count(added, 'lot')}`, updated && `${update} ${count(updated, 'lot')}`].filter(Boolean).join(', and ');
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** @param {Sale} sale */
export function offerUpload(sale) {
  const {auction} = sale;
  /** @type {{name: string, data: Bytes} | undefined} */ let source;
  /** @type {AuctionLot[]} */ let rows = [];
  /** @type {AuctionReading | undefined} */ let reading;
  /** What the preview shows. @type {Change[]} */ let changes = [];
  const sheet = input('catalogue-file'), pictures = input('catalogue-pictures'), add = button('catalogue-add');

  /** Holds the form still while work runs. @param {() => Promise<void>} work */
  const locked = (work) => reporting('catalogue-note', async () => {
    sheet.disabled = pictures.disabled = add.disabled = element('catalogue-choices').inert = true;
    await work().finally(() => {
      sheet.disabled = pictures.disabled = element('catalogue-choices').inert = false;
      add.disabled = changes.every((change) => change.kind === 'same');
    });
  });

  const chooser = new Chooser(sale, locked(read));

  function preview() {
    const unread = source && !rows.length; // then no photo can be placed yet, and the note says why
    const photos = new Photos(unread ? [] : [...pictures.files ?? []]);
    changes = planChanges(sale, rows, reading, photos);
    showPreview(sale.money, changes);
    write(add, deeds(changes, 'add', 'update') || (changes.length ? 'Nothing to change' : 'Add lots'));
    if (unread) return;
    const {missing, leftOver} = photos, refused = changes.filter((change) => change.refused.length).length;
    const warnings = [
      ...reading?.notes.map(sentence) ?? [],
      refused && `${count(refused, 'lot')} cannot take every change.`,
      missing.size && `Not chosen yet, and so left out: ${count(missing.size, 'picture')}, such as ${[...missing][0]}.`,
      leftOver.length && `Left out, since no lot has their name: ${leftOver.join(', ')}.`,
    ].filter(Boolean);
    const unlisted = sale.lots.size - changes.filter((change) => change.kind !== 'new').length;
    const corrects = source && unlisted > 0 && unlisted < sale.lots.size;
    const news = [source && `Read ${count(rows.length, 'lot')} from ${source.name}.`, corrects && `It leaves ${count(unlisted, 'other lot')} alone.`];
    write('catalogue-note', [...news, ...warnings].filter(Boolean).join(' '), warnings.length ? 'warn' : 'good');
  }

  /** Has the spreadsheet read, with the choices made so far. */
  async function read() {
    rows = [];
    reading = undefined;
    preview();
    if (!source) return;
    write('catalogue-note', 'Reading…');
    /** @param {unknown} why */
    const refuse = (why) => write('catalogue-note', `Nothing was added from ${source?.name}. ${sentence(why)}`, 'bad');
    try {
      ({lots: rows, reading} = await auction.readSheet(source.data, chooser.choices));
      chooser.render(reading);
      preview();
      if (reading?.problem) refuse(reading.problem);
    } catch (error) {
      refuse(error);
    }
  }

  async function forget() {
    source = undefined;
    chooser.clear();
    await read();
  }

  /** Throws if a bid or another desk has changed a lot since the preview, which then shows how things stand. */
  function checkPreview() {
    const seen = fingerprint(changes);
    preview();
    if (fingerprint(changes) !== seen) throw new Error('some of these lots have just changed, so nothing was done; look at the list again');
  }

  async function apply() {
    checkPreview();
    const wanted = changes.filter((change) => change.kind !== 'same'), uploaded = new Map();
    const files = new Set(wanted.flatMap((change) => change.files));
    for (const file of files) {
      write('catalogue-note', `Sending picture ${uploaded.size + 1} of ${files.size}…`);
      uploaded.set(file, await sendPhoto(auction, file));
    }
    checkPreview();
    const lots = wanted.map((change) => ({...change.lot, pictures: change.files.length ? change.files.map((file) => uploaded.get(file)) : change.lot.pictures}));
    await auction.add(lots, {update: wanted.some((change) => change.kind === 'changed')});
    write('verdict', `${deeds(wanted, 'added', 'updated')}.`, 'good');
    sheet.value = pictures.value = '';
    await forget();
    dialog('catalogue').close();
  }

  button('open-catalogue').onclick = button('first-catalogue').onclick = () => dialog('catalogue').showModal();
  pictures.onchange = locked(async () => preview());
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
  add.onclick = locked(apply);
}
