// Finding a lot or a person by what was typed.

/** @import {Lot} from '../js/sale.js' */

/** Letters and signs that Unicode does not take apart, and that people type in a plainer way. @type {Record<string, string>} */
const PLAINER = {'ß': 'ss', 'æ': 'ae', 'œ': 'oe', 'ø': 'o', 'ł': 'l', 'đ': 'd', 'ð': 'd', 'þ': 'th', 'ı': 'i', 'ς': 'σ', '’': "'", '‘': "'", '–': '-'};

/** Makes a search blind to case, accents and width. @param {string} text */
export function fold(text) {
  return text.normalize('NFKD').replace(/\p{M}/gu, '').toLowerCase().replace(/[^ -~]/gu, (sign) => PLAINER[sign] ?? sign).trim();
}

/** Whether a text has every word of a query, in any order. Both have been folded. @param {string} text @param {string} query */
export const hasWords = (text, query) => query.split(/[\s,]+/).every((word) => text.includes(word));

/** Each lot's text, as it was last folded. @type {WeakMap<Lot, {title: string, description: string, id: string, heading: string, all: string}>} */
const folded = new WeakMap();

/** @param {Lot} lot */
function textOf(lot) {
  const {title, description} = lot;
  let text = folded.get(lot);
  if (text?.title !== title || text.description !== description) {
    const id = fold(lot.id), heading = `#${id} ${fold(title)}`;
    text = {title, description, id, heading, all: `${heading} ${fold(description)}`};
    folded.set(lot, text);
  }
  return text;
}

/** Returns the lot with that number, then those that match by number and title, then those that need their description. @param {Lot[]} lots @param {string} typed */
export function findLots(lots, typed) {
  const query = fold(typed).replace(/^(?:lot\s*#?|no\.?|#)\s*(?=\d)/, '#').replace(/^lot\s+/, '');
  if (!query) return lots;
  const numbered = lots.filter((lot) => textOf(lot).id === query.replace(/^#/, ''));
  const byHeading = lots.filter((lot) => hasWords(textOf(lot).heading, query));
  const byDescription = lots.filter((lot) => hasWords(textOf(lot).all, query));
  return [...new Set([...numbered, ...byHeading, ...byDescription])];
}
