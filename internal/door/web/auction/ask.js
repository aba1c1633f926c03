// What the desk's parts share: asking before a step that cannot be undone, and reporting one that failed.

import {button, dialog, element, input, make, show, write} from './dom.js';
import {sentence} from './words.js';

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {string} text
 * @property {string} yes
 * @property {string} [reason] the label under which to ask for one
 * @property {HTMLElement[]} [fields] anything more to ask, which the caller reads afterwards
 * @property {() => string} [warning] what has changed since it was asked, if anything
 * @property {() => boolean} [blocked] whether it cannot be agreed to just now
 */

/** The question that is up. @type {Question | undefined} */
let current;

/** The question itself never changes while it is up, so that a yes is to the words that were read. */
export function renderQuestion() {
  write('ask-warning', current?.warning?.() ?? '', 'bad');
  button('ask-yes').disabled = current?.blocked?.() ?? false;
}

/** Resolves to the reason that was given, which is empty if none was asked for, or to undefined for no. @param {Question} question */
export async function ask(question) {
  const {title, text, yes, reason = '', fields = []} = question;
  current = question;
  renderQuestion();
  const box = dialog('ask'), why = input('ask-why');
  write('ask-title', title);
  write('ask-text', text);
  write('ask-yes', yes);
  write('ask-reason-label', reason);
  show('ask-reason', reason);
  element('ask-fields').replaceChildren(...fields);
  Object.assign(why, {required: Boolean(reason), value: ''});
  box.returnValue = '';
  box.onkeydown = (event) => {
    if (event.repeat && event.key === 'Enter') event.preventDefault(); // it is still held from the button that asked
  };
  box.showModal();
  (element('ask-fields').querySelector('input') ?? (reason ? why : button('ask-yes'))).focus();
  await new Promise((resolve) => box.addEventListener('close', resolve, {once: true}));
  current = undefined;
  return box.returnValue === 'yes' ? why.value.trim() : undefined;
}

/** Makes a line of text to ask for, with its label. @param {string} id @param {string} label @param {string} [value] */
export function textField(id, label, value = '') {
  const field = Object.assign(make('input', ''), {id, value, maxLength: 80, autocomplete: 'off'});
  return {field, label: make('label', '', label, field)};
}

/** Makes a choice of one among some texts. The first is chosen. @param {string[]} texts */
export function choiceField(texts) {
  const radios = texts.map((_, place) => Object.assign(make('input', ''), {type: 'radio', name: 'choice', checked: place === 0}));
  return {labels: radios.map((radio, place) => make('label', 'tick', radio, texts[place])), chosen: () => radios.findIndex((radio) => radio.checked)};
}

/** Returns a handler that runs work, one at a time, and writes any failure in an element. @param {string} id @param {() => Promise<unknown>} work */
export function reporting(id, work) {
  let busy = false;
  return async () => {
    if (busy) return;
    busy = true;
    try {
      await work();
    } catch (error) {
      write(id, sentence(error), 'bad');
    }
    busy = false;
  };
}
