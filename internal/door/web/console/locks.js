/** @import {Tab} from './main.js' */
/** @import {ConsoleLock, LockParty} from '../js/schema.js' */
import {badge, count, cutShort, duration, empty, noMatch, number, person, table} from './parts.js';
import {h, icon} from './patch.js';

/** @param {LockParty} party @param {Element} place */
function partyRow(party, place) {
  const notes = [party.owner && `kept for ${party.owner}`, party.shared && 'shared', party.away && 'away'].filter(Boolean).join(', ');
  return {
    key: party.identity,
    cells: [place, [person(party.identity), notes && h('span.soft', ` ${notes}`)], party.station, duration(party.age), party.fence ? h('code', String(party.fence)) : ''],
  };
}

/** @param {ConsoleLock} lock */
function lockCard(lock) {
  const rows = [
    ...lock.holders.map((party) => partyRow(party, badge('holds', 'baton'))),
    ...lock.waiters.map((party, i) => partyRow(party, badge(`waits, ${i + 1}`))),
  ];
  const hidden = lock.holderCount + lock.waiterCount - rows.length;
  return h('section.card.listing', {'data-key': lock.name},
    h('header', icon('lock'), h('h3', lock.name),
      lock.lentTo ? badge(`baton at ${lock.lentTo}`, 'baton') : badge('recorded by the hubs'),
      lock.limit > 0 && badge(`limit ${number(lock.limit)}`),
      h('span.soft.end', `${count(lock.holderCount, 'holder')}, ${number(lock.waiterCount)} waiting`)),
    rows.length > 0 && table(['Turn', 'Who', 'Station', 'For', 'Fence'], rows),
    !rows.length && !lock.unreachable.length && h('p.note', 'Free.'),
    hidden > 0 && h('p.note', `And ${number(hidden)} more; “baton locks” lists all.`),
    lock.unreachable.length > 0 && h('p.note', {'data-tone': 'bad'}, `No answer from ${lock.unreachable.join(', ')}, which may have a holder or waiters.`));
}

/** @type {Tab} */
export const locksTab = {
  title: 'Locks',
  about: 'Who holds each lock, and who is next. A station that has the baton grants the lock without asking the hubs.',
  look: (locks) => ({locks}),
  render(view, prefix) {
    if (view.locks.length) return [...view.locks.map(lockCard), cutShort(view.moreLocks, 'locks')];
    return [prefix ? noMatch('lock', prefix) : empty('No lock is in use', 'A lock exists while somebody holds it or waits for it. Take one:', 'baton lock lift -- sleep 30')];
  },
};
