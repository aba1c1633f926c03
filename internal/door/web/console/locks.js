/** @import {Tab} from './main.js' */
/** @import {ConsoleLock, ConsoleView, LockParty} from '../js/schema.js' */
/** @import {Watch} from './watch.js' */
import {offerForce} from './force.js';
import {badge, count, cutShort, dateAndTime, duration, empty, noMatch, number, person, table} from './parts.js';
import {h, icon} from './patch.js';
import {gapNote} from './placements.js';

/** @param {ConsoleLock} lock @param {LockParty} party @param {Element} turn @param {Element | false} action */
function partyRow(lock, party, turn, action) {
  const notes = [
    party.owner && `kept for ${party.owner}`, party.shared && 'shared', party.away && 'away',
    party.any && !party.fence && 'for this or another of its list', party.reserved && 'set aside until it has the rest of its set',
  ].filter(Boolean).join(', ');
  return {
    key: `${party.fence} ${party.identity}`, // so that a button in focus never passes to the next holder
    cells: [
      turn, [person(party.identity), ' ', lock.revoked.includes(party.identity) && badge('revoked', 'bad'), notes && h('span.soft', ` ${notes}`)],
      party.station, duration(party.age), party.fence ? h('code', String(party.fence)) : '', action,
    ],
  };
}

/** @param {ConsoleLock} lock @param {(holder: LockParty) => Element | false} action */
function lockCard(lock, action) {
  const rows = [
    ...lock.holders.map((party) => partyRow(lock, party, badge('holds', 'baton'), action(party))),
    ...lock.waiters.map((party, i) => partyRow(lock, party, badge(`waits, ${i + 1}`), false)),
  ];
  const hidden = lock.holderCount + lock.waiterCount - rows.length;
  const orphaned = lock.holders.some((party) => party.owner && lock.revoked.includes(party.identity));
  return h('section.card.listing.parties', {'data-key': lock.name},
    h('header', icon('lock'), h('h3', lock.name),
      lock.site && badge(`placed at ${lock.site}`, 'accent'),
      lock.lentTo ? badge(`baton at ${lock.lentTo}`, 'baton') : badge(lock.site ? 'recorded there' : 'recorded by the hubs'),
      lock.limit > 0 && badge(`limit ${number(lock.limit)}`),
      h('span.soft.end', lock.unreachable.length > 0 && 'known: ', `${count(lock.holderCount, 'holder')}, ${number(lock.waiterCount)} waiting`)),
    rows.length > 0 && table(['Turn', 'Who', 'Station', 'For', 'Fence', 'Action'], rows),
    !rows.length && !lock.unreachable.length && h('p.note', 'Free.'),
    hidden > 0 && h('p.note', `And ${number(hidden)} more; “baton locks” lists all.`),
    orphaned && h('p.note', {'data-tone': 'bad'}, 'A revoked identity cannot release its kept hold. Force it, once its holder has surely stopped.'),
    lock.unreachable.length > 0 && h('p.note', {'data-tone': 'bad'}, `No answer from ${lock.unreachable.join(', ')}, which may have a holder or waiters.`));
}

/** @param {ConsoleView} view */
function forceList({forces, moreForces}) {
  return forces.length > 0 && h('section.card.listing', {id: 'forces'}, h('header', h('h3', 'Holds that were forced')),
    table(['When', 'Lock', 'Holder', 'Fence', 'By', 'Reason'], forces.map((force) => ({
      key: `${force.fence} ${force.name}`,
      cells: [
        dateAndTime(force.time), force.name, [person(force.identity), force.owner && h('span.soft', ` kept for ${force.owner}`)],
        h('code', String(force.fence)), force.by, h('bdi', force.why),
      ],
    }))),
    moreForces && h('p.note', 'There are more; “baton locks --forced” lists all.'));
}

/** @param {Watch} watch @returns {Tab} */
export function locksTab(watch) {
  const askToForce = offerForce(watch);
  return {
    title: 'Locks',
    about: 'Who holds each lock, and who is next. A station that has the baton grants the lock without asking the hubs.',
    look: (locks) => ({locks}),
    render(scene, prefix) {
      const {view} = scene;
      const gap = gapNote(scene, prefix, (prefixes, sites) => `No answer from ${sites}, so the locks under ${prefixes} are not listed.`, 'locks');
      const cards = view.locks.map((lock) => lockCard(lock, (holder) => !view.watchOnly && h('button.small', {
        'aria-label': `Force the hold of ${holder.identity} on ${lock.name}`, onclick: () => askToForce(lock.name, holder),
      }, 'Force')));
      const none = gap ? empty('No lock is known to be in use', 'The list is not whole.') :
        prefix ? noMatch('lock', prefix) : empty('No lock is in use', 'A lock exists while somebody holds it or waits for it. Take one:', 'baton lock lift -- sleep 30');
      return [gap, ...cards, !cards.length && none, cutShort(view.moreLocks, 'locks'), forceList(view)];
    },
  };
}
