// Reading a paddle as people write it. The command line has the same reader, in internal/rules/auction/paddle.go.

/** The hubs take a larger number for a name. */
const LARGEST_PADDLE = 2n ** 32n - 1n;
/** 2,000 is two thousand to some, and two with its decimals to others. */
const TWO_PADDLES = /^([1-9]\d{0,2})[.,]000$/;
const WHOLE_NUMBER = /^(\d+|[1-9]\d{0,2}(?:[ .,'’]\d{3})+)(?:[.,]0+)?$/;
const EXPONENT = /^[\d.,]+e[-+]\d+$/;

/** Makes two spellings equal if the hubs take them for one name. Accents count. @param {string} name */
export const spelling = (name) => name.normalize('NFKC').toLowerCase().trim().replace(/\s+/g, ' ');

/** The Arabic digits, like the Persian, start at a multiple of 16. @param {string} digit */
const western = (digit) => String(digit.charCodeAt(0) % 16);

/** @param {string} typed */
const figuresOf = (typed) => spelling(typed).replace(/[٠-٩۰-۹]/g, western).replace(/^(?:paddle)? ?(?:#|no\.)? ?/, '');

/** Returns the number in 41, #41, "paddle 41" or 1,001, or nothing if the text is not plainly one. @param {string} typed */
export function paddleIn(typed) {
  const figures = figuresOf(typed), whole = WHOLE_NUMBER.exec(figures)?.[1];
  return whole === undefined || TWO_PADDLES.test(figures) ? undefined : BigInt(whole.replace(/\D/g, ''));
}

/** Says why a text is neither a name nor one paddle, or returns nothing. @param {string} typed */
export function faultOfBidder(typed) {
  const figures = figuresOf(typed), paddle = paddleIn(typed);
  const hasLetters = /\p{L}/u.test(figures) && !EXPONENT.test(figures);
  if (hasLetters || !/\p{Nd}/u.test(figures)) return '';
  const short = TWO_PADDLES.exec(figures)?.[1];
  if (short) return `“${typed}” could be paddle ${short}000 or paddle ${short}; write it in digits alone`;
  return paddle && paddle <= LARGEST_PADDLE ? '' : `“${typed}” is neither a name nor a paddle; check the number`;
}
