/** @import {Tab} from './main.js' */
/** @import {ConsoleGroup, ConsoleReader} from '../js/schema.js' */
import {badge, count, cutShort, empty, noMatch, number, person, size, table} from './parts.js';
import {h} from './patch.js';

/** @param {ConsoleGroup} group @param {ConsoleReader} reader */
function readerRow(group, reader) {
  const lag = reader.next > group.last ? 0n : group.last + 1n - reader.next;
  const bar = h('progress', {max: String(group.last - group.first + 1n), value: String(lag), 'aria-hidden': 'true'});
  return {
    key: `${reader.identity}\n${reader.cursor}`,
    cells: [
      person(reader.identity), reader.cursor ? `cursor “${reader.cursor}”` : `reading at ${reader.station}`, number(reader.next - 1n),
      lag ? h('span.lag', badge(`${number(lag)} behind`, 'warn'), bar) : badge('up to date', 'good'),
    ],
  };
}

/** @param {ConsoleGroup} group */
function groupCard(group) {
  return h('section.card.listing', {'data-key': String(group.incarnation)},
    h('header', h('h3', group.name), group.realm && badge(group.realm), group.owner && h('span.soft', `owned by ${group.owner}`),
      h('span.soft.end', `${count(group.last, 'entry', 'entries')}, ${size(group.bytes)} kept`)),
    group.readers.length ? table(['Reader', 'Where', 'Has reached', 'Lag'], group.readers.map((reader) => readerRow(group, reader))) : h('p.note', 'Nobody is reading.'),
    group.moreReaders && h('p.note', 'There may be more readers. Those furthest behind come first.'));
}

/** @type {Tab} */
export const groupsTab = {
  title: 'Groups',
  about: 'Each group and auction, and how far its readers are behind its newest entry. Messages stay private to members.',
  look: (groups) => ({groups}),
  render(view, prefix) {
    if (!view.groups.length) return [prefix ? noMatch('group', prefix) : empty('There are no groups', 'A group gives its members one order of messages. Make one:', 'baton group create ops')];
    const partial = view.sites.filter((site) => site.moreReaders).map((site) => site.name);
    return [...view.groups.map(groupCard), cutShort(view.moreGroups, 'groups'), partial.length > 0 && h('p.note', `Only the slowest readers at ${partial.join(', ')} are listed.`)];
  },
};
