// Why a page's key no longer works, in plain words, and the way back in.

/** @import {Sale} from '../js/sale.js' */
import {hasCode} from '../js/error.js';
import {element, makeButton, show, write} from './dom.js';
import {sentence} from './words.js';

/** @param {string} auction */
const placeOf = (auction) => `baton link ${auction}`;

/** Keeps a link for guests, which is no more secret than its poster, so that this browser can join again. @param {string} auction @param {string} secret */
export function rememberLink(auction, secret) {
  try {
    localStorage.setItem(placeOf(auction), secret);
  } catch {
    // The browser's storage is full. The guest can scan the code again.
  }
}

/** Says what became of a paddle that is now elsewhere. For any other error it returns nothing. @param {unknown} error */
export function whereItWent(error) {
  // The codes do not tell these apart from a deleted auction and a removal, so this goes by the hubs' words.
  const message = error instanceof Error ? error.message : '';
  const merged = /merged into (paddle \d+)/.exec(message);
  if (merged) return `Your paddle has been merged into ${merged[1]}, which has all your bids. Use the phone that has that one, or ask at the desk to move it here.`;
  if (hasCode(error, 'unauthenticated') && /current key/.test(message)) {
    return 'Your paddle has moved to another phone or browser, and your bids stand. To bring it back here, ask at the desk.';
  }
  return '';
}

/** Shows the door in place of the page, with the reason. @param {unknown} error @param {string} auction is empty unless a key of this browser was refused */
export function showStop(error, auction) {
  show('app', false);
  show('door', true);
  for (const box of document.querySelectorAll('dialog')) box.close();
  if (auction) write('door-title', auction);
  const moved = whereItWent(error), link = moved && localStorage.getItem(placeOf(auction));
  const again = Object.assign(makeButton('Join again', () => location.replace(`#${link}`)), {id: 'door-again', className: 'big'});
  element('door-choices').replaceChildren(...link ? [again] : []);
  write('door-text', moved ? moved + (link ? '' : ' To join again, scan the auction’s QR code.') : otherWords(error, auction));
}

/** @param {unknown} error @param {string} auction */
function otherWords(error, auction) {
  if (hasCode(error, 'insecure')) return `${sentence(error)} Ask the organiser for a link that starts with https://.`;
  if (auction && hasCode(error, 'denied')) return 'You have been removed from this auction. Any bids of yours stand. If that is a mistake, ask the organiser.';
  if (auction && hasCode(error, 'unauthenticated', 'not_found', 'conflict')) return 'This auction has been deleted, or is no longer open to you. Ask the organiser.';
  return sentence(error);
}

/** Shows the door if a sale stops for good. @param {Sale} sale */
export function watchForStop(sale) {
  const stop = async () => {
    if (!sale.error) return;
    sale.removeEventListener('change', stop);
    // The end of the events says only that this reader is out. A look says why.
    const why = await sale.auction.look({noLots: true}).then(() => sale.error, (error) => error);
    showStop(why, sale.auction.name);
  };
  sale.addEventListener('change', stop);
}
