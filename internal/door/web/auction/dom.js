// The pages put text into the document only through these, which never read it as markup.

/** @typedef {'' | 'good' | 'bad' | 'warn'} Tone */

/** @template {HTMLElement} T @param {string} id @param {new () => T} type */
export function find(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new TypeError(`the page has no ${type.name} #${id}`);
  return found;
}

/** @param {string} id */
export const element = (id) => find(id, HTMLElement);
/** @param {string} id */
export const button = (id) => find(id, HTMLButtonElement);
/** @param {string} id */
export const input = (id) => find(id, HTMLInputElement);
/** @param {string} id */
export const dialog = (id) => find(id, HTMLDialogElement);

/** @template {keyof HTMLElementTagNameMap} K @param {K} tag @param {string} className @param {...(Node | string)} children */
export function make(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** Makes an element for a user's text, which may run from right to left. @template {keyof HTMLElementTagNameMap} K @param {K} tag @param {string} className @param {string} text */
export function makeText(tag, className, text) {
  return Object.assign(make(tag, className, text), {dir: 'auto'});
}

/** @param {string} text @param {() => unknown} press */
export function makeButton(text, press) {
  return Object.assign(make('button', '', text), {type: 'button', onclick: press});
}

/** Changes nothing if the text is there already, so that a screen reader does not repeat it. @param {string | HTMLElement} where @param {string} text @param {Tone} [tone] */
export function write(where, text, tone = '') {
  const target = typeof where === 'string' ? element(where) : where;
  if (target.textContent !== text) target.textContent = text;
  if ((target.dataset.tone ?? '') !== tone) target.dataset.tone = tone;
}

/** Writes a large price, and tells the style sheet its length, so that it can shrink to fit one line. @param {string} id @param {string} text */
export function writePrice(id, text) {
  write(id, text);
  element(id).style.setProperty('--figures', String(text.length));
}

/** @param {string} id @param {unknown} visible */
export function show(id, visible) {
  element(id).hidden = !visible;
}

/** @param {string} id @param {() => unknown} submit */
export function onSubmit(id, submit) {
  element(id).onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
}

/** @param {string} name @param {Blob} file */
export function download(name, file) {
  const href = URL.createObjectURL(file);
  Object.assign(make('a', ''), {href, download: name}).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Excel reads a CSV file as UTF-8 only if it starts with a byte-order mark. @param {string} name @param {Blob} file */
export function downloadSheet(name, file) {
  download(name, new Blob(['\uFEFF', file], {type: file.type}));
}

/** Returns text that is equal for equal answers from the hubs, so that what has not changed is not drawn again. @param {unknown} value */
export const fingerprint = (value) => JSON.stringify(value, (_, part) => typeof part === 'bigint' ? String(part) : part);

/** Calls render after the sale changes, a burst of changes as one, and for the clocks. @param {EventTarget} sale @param {() => void} render */
export function keepRendered(sale, render) {
  let due = 0;
  sale.addEventListener('change', () => {
    due ||= setTimeout(() => {
      due = 0;
      render();
    }, 30);
  });
  setInterval(() => document.hidden || render(), 500);
  render();
}
