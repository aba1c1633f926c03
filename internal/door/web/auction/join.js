// What the door asks of somebody who has come by a link.

/** @import {AuctionLink, AuctionSeat} from '../js/schema.js' */
import {button, element, input, makeButton, onSubmit, show, write} from './dom.js';
import {sentence} from './words.js';

/**
 * Asks a question, and resolves to the id of the button that was pressed. The first is the usual answer.
 * @param {string} question @param {[id: string, text: string][]} answers @returns {Promise<string>}
 */
export function askAtDoor(question, answers) {
  write('door-text', question);
  return new Promise((resolve) => {
    element('door-choices').replaceChildren(...answers.map(([id, text], place) => {
      const press = () => {
        element('door-choices').replaceChildren();
        resolve(id);
      };
      return Object.assign(makeButton(text, press), {id, className: place ? 'big' : 'primary big'});
    }));
  });
}

/** Returns once a guest has said that they want a new paddle. With two, they would bid against themselves. */
export async function askIfNew() {
  for (;;) {
    const answer = await askAtDoor('You are invited to bid. Do you have a paddle for this auction already, on another phone or browser, or in your hand?',
      [['door-new', 'No, I need one'], ['door-returning', 'Yes, I have one']]);
    if (answer === 'door-new') return;
    const next = await askAtDoor('With a second paddle you could bid against yourself. Use the browser that you joined in, or give your name at the desk: '
      + 'they can show you a code that moves your paddle here, with your bids. If your paddle is one to hold up, get a new one here, and ask the desk to merge the two.',
    [['door-back', 'Back'], ['door-anyway', 'Get a new paddle']]);
    if (next === 'door-anyway') return;
  }
}

/** Asks for a name, until enrol takes one. @template T @param {boolean} staff @param {(guest: {name: string, contact: string}) => Promise<T>} enrol @returns {Promise<T>} */
export function askName(staff, enrol) {
  write('door-text', staff ? 'The auctioneer’s desk.' : 'Who is bidding?');
  show('join', true);
  input('join-name').focus();
  return new Promise((resolve) => onSubmit('join', async () => {
    const guest = {name: input('join-name').value.trim(), contact: staff ? '' : input('join-contact').value.trim()};
    button('join-send').disabled = true;
    try {
      resolve(await enrol(guest));
      show('join', false);
    } catch (error) {
      write('door-text', sentence(error));
    }
    button('join-send').disabled = false;
  }));
}

/** Asks before a link for a new phone is spent in a browser that has a paddle already. @param {AuctionSeat} seat @param {AuctionLink} link */
export async function wantsToSwap(seat, link) {
  if (link.paddle === seat.paddle) return false;
  const other = link.paddle ? `paddle ${link.paddle}` : 'another paddle'; // an older link does not say
  const question = `This phone is paddle ${seat.paddle}, ${seat.guestName}. The link is meant for the new phone of ${other}. `
    + `If you use it here, this phone can no longer bid as paddle ${seat.paddle}, and the phone that has ${other} now stops.`;
  return await askAtDoor(question, [['door-keep', `Keep paddle ${seat.paddle}`], ['door-swap', `Change to ${other}`]]) === 'door-swap';
}
