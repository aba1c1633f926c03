// Whose floor bid it is. The clerk is asked whenever what they typed could be a slip, or could mean several people.

/** @import {Roster} from './roster.js' */
import {ask, choiceField, textField} from './ask.js';
import {faultOfBidder, paddleIn, spelling} from './paddle.js';
import {labelOf, nameOf} from './roster.js';
import {fold, hasWords} from './search.js';
import {count} from './words.js';

const MOST_OFFERED = 8;

/** Returns the bidders whose names have those words, any with that very name first. @param {Roster} roster @param {string} typed */
function namedLike(roster, typed) {
  const like = roster.bidders.filter((seat) => !seat.removed && hasWords(fold(nameOf(seat)), fold(typed)));
  const same = like.filter((seat) => fold(spelling(nameOf(seat))) === fold(spelling(typed)));
  return {same, all: [...new Set([...same, ...like])]};
}

/** Says whom a text seems to mean, while it is being typed. @param {Roster} roster @param {string} typed */
export function guessBuyer(roster, typed) {
  if (!typed || faultOfBidder(typed)) return '';
  const paddle = paddleIn(typed);
  if (paddle !== undefined) {
    const seat = roster.seat(paddle);
    return seat ? labelOf(seat) : 'A new paddle';
  }
  const [first, ...others] = namedLike(roster, typed).all;
  if (!first) return 'A new bidder';
  return others.length ? `${labelOf(first)}, or ${count(others.length, 'other')}?` : `${labelOf(first)}?`;
}

/**
 * Resolves to what to call the bidder in a bid, with any name to note for a new paddle. It is undefined if the clerk cancels.
 * @param {Roster} roster @param {string} typed @param {{bid: string, canName: boolean}} about bid is the bid in words
 * @returns {Promise<{bidder: string, name?: string} | undefined>}
 */
export async function findBuyer(roster, typed, about) {
  const fault = faultOfBidder(typed);
  if (fault) throw new Error(fault);
  const paddle = paddleIn(typed);
  if (paddle === undefined) return findByName(roster, typed, about.bid);
  await roster.learn([paddle]);
  const seat = roster.seat(paddle), bidder = String(paddle);
  if (seat && !seat.staff) return {bidder};

  const name = textField('ask-name', 'Their name, if you know it');
  const answer = await ask(seat
    ? {title: `Paddle ${paddle} is the staff’s. Bid for it?`, text: about.bid, yes: 'Enter bid'}
    : {title: `Paddle ${paddle} is new. Add it?`, text: about.bid, yes: 'Add it, and bid', fields: about.canName ? [name.label] : []});
  return answer === undefined ? undefined : {bidder, name: name.field.value.trim()};
}

/** @param {Roster} roster @param {string} typed @param {string} bid */
async function findByName(roster, typed, bid) {
  await roster.refresh();
  const {same, all} = namedLike(roster, typed);
  // A guest can give any name, so theirs is only ever offered.
  const known = same.find((seat) => seat.kind !== 'guest' && spelling(nameOf(seat)) === spelling(typed));
  if (known && same.length === 1) return {bidder: String(known.paddle)};

  const offered = all.slice(0, MOST_OFFERED);
  const texts = offered.map((seat) => [labelOf(seat), seat.contact].filter(Boolean).join(' · '));
  const choice = choiceField(known ? texts : [...texts, `Somebody new, called ${typed}`]);
  const answer = await ask(offered.length
    ? {title: `Who is “${typed}”?`, text: bid, yes: 'Enter bid', fields: choice.labels}
    : {title: `“${typed}” is new. Add them?`, text: bid, yes: 'Add them, and bid'});
  return answer === undefined ? undefined : {bidder: String(offered[choice.chosen()]?.paddle ?? typed)};
}
