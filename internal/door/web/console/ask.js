// Asking before something that cannot be undone, and saying if it failed.

import {dialog, write} from '../auction/dom.js';
import {explain} from './parts.js';

/** @param {string} verb @param {string} object @param {string} consequence @returns {Promise<boolean>} */
export function confirmed(verb, object, consequence) {
  const box = dialog('confirm');
  write('confirm-title', `${verb} ${object}?`);
  write('confirm-text', consequence);
  write('confirm-yes', verb);
  box.returnValue = '';
  box.showModal();
  return new Promise((resolve) => box.addEventListener('close', () => resolve(box.returnValue === 'yes'), {once: true}));
}

/** @param {() => Promise<unknown>} work @param {string} where the id of the element that shows a failure */
export async function attempt(work, where = 'failure') {
  write(where, '');
  try {
    await work();
  } catch (error) {
    write(where, explain(error), 'bad');
  }
}
