// Printing. The page's own parts give way to sheets that are made for the printer, and are thrown away afterwards.

import {element, make} from './dom.js';

/** @param {Blob} file @param {string} className @param {string} alt */
export async function imageOf(file, className, alt) {
  const image = Object.assign(make('img', className), {src: URL.createObjectURL(file), alt});
  // Not decode(), which fails once hundreds of pictures are held decoded.
  await new Promise((resolve) => {
    image.onload = image.onerror = resolve;
  });
  return image;
}

/** @param {string} url */
export async function qrCode(url) {
  const response = await fetch('qr', {method: 'POST', body: url, referrerPolicy: 'same-origin'});
  if (!response.ok) throw new Error(`the QR code cannot be drawn: ${await response.text()}`);
  return imageOf(await response.blob(), 'code', 'A QR code of the link');
}

/** Makes a box hold other things, and frees the pictures that it held. @param {HTMLElement} box @param {Node[]} parts */
export function refill(box, parts) {
  for (const image of box.querySelectorAll('img')) URL.revokeObjectURL(image.src);
  box.replaceChildren(...parts);
}

/** Prints each sheet on a page of its own. @param {HTMLElement[]} sheets */
export function printSheets(sheets) {
  refill(element('paper'), sheets);
  // Or the browser's own Print would give this buyer's bill to the next.
  addEventListener('afterprint', () => refill(element('paper'), []), {once: true});
  print();
}
