// The list of what an upload would do, lot by lot.

/** @import {Money} from '../js/money.js' */
/** @import {Change} from './changes.js' */
import {element, make, makeButton, makeText} from './dom.js';
import {FIELDS, shownForm} from './lot-fields.js';

const PAGE = 1000;

/** Returns a new lot's prices and photos. @param {Money} money @param {Change} change */
function summary(money, {lot, files}) {
  const prices = FIELDS.filter(({key}) => typeof lot[key] !== 'string' && shownForm(money, lot[key]) !== 'none');
  const parts = prices.map(({key, label}) => `${label} ${shownForm(money, lot[key])}`);
  if (!lot.start && !lot.pledges.length) parts.unshift('No start price');
  return [...parts, ...files.map((file) => file.name)].join(' · ');
}

/** @param {Money} money @param {Change} change */
function row(money, change) {
  const {kind, lot, differences, refused} = change;
  const badge = make('span', 'badge', {new: 'New', changed: 'Changes', same: 'No change'}[kind]);
  badge.dataset.tone = {new: 'good', changed: 'warn', same: ''}[kind];
  const lines = [
    ...(kind === 'new' ? [summary(money, change)] : differences).map((text) => make('span', kind === 'new' ? 'hint' : '', text)),
    ...refused.map((text) => make('span', 'refused', text)),
  ];
  return make('li', '', make('div', '', makeText('b', '', `Lot ${lot.id}: ${lot.title}`), ...lines), badge);
}

/** What needs a second look comes first. @param {Money} money @param {Change[]} changes */
export function showPreview(money, changes) {
  /** @param {Change} change */
  const rank = (change) => change.refused.length ? 0 : {changed: 1, new: 2, same: 3}[change.kind];
  const waiting = changes.toSorted((a, b) => rank(a) - rank(b)), list = element('catalogue-preview');
  const showMore = () => {
    list.querySelector('.more')?.remove();
    list.append(...waiting.splice(0, PAGE).map((change) => row(money, change)));
    if (waiting.length) list.append(make('li', 'more', makeButton(`Show more of the other ${waiting.length}`, showMore)));
  };
  list.replaceChildren();
  showMore();
}
