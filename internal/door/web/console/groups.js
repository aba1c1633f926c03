/** @import {Tab} from './main.js' */
/** @import {Scene} from './scene.js' */
/** @import {ConsoleGroup, ConsoleReader, GroupListingMember} from '../js/schema.js' */
import {badge, count, cutShort, duration, empty, noMatch, number, person, size, table} from './parts.js';
import {h} from './patch.js';
import {gapNote} from './placements.js';

/** @param {ConsoleGroup} group @param {ConsoleReader} reader */
function readerRow(group, reader) {
  const lag = reader.next > group.last ? 0n : group.last + 1n - reader.next;
  const bar = h('progress', {max: String(group.last - group.first + 1n), value: String(lag), 'aria-hidden': 'true'});
  const current = group.copy ? badge(group.outline ? 'unknown' : 'at the end of the copy') : badge('up to date', 'good');
  return {
    key: `${reader.identity}\n${reader.cursor}`,
    cells: [
      person(reader.identity), reader.cursor ? `cursor “${reader.cursor}”` : `reading at ${reader.station}`, number(reader.next - 1n),
      lag ? h('span.lag', badge(`${number(lag)} behind`, 'warn'), bar) : current,
    ],
  };
}

/** @param {ConsoleGroup} group */
function facts({outline, first, last, bytes, retention, retained, retainedBytes}) {
  const bounds = [retention?.age && duration(retention.age), retention?.count && count(retention.count, 'entry', 'entries'), retention?.bytes && size(retention.bytes)].filter(Boolean);
  /** @param {string} label @param {string} text */
  const fact = (label, text, known = !outline) => h('div', h('dt', label), h('dd', known ? text : 'unknown'));
  return h('dl.facts',
    fact('Newest entry', number(last)),
    fact('Kept', `${count(last + 1n - first, 'entry', 'entries')}, ${size(bytes)}`),
    fact('Keeps at most', bounds.join(', ') || 'no limit', true),
    fact('Retained', retained ? `${count(retained, 'topic')}, ${size(retainedBytes)}` : 'no topics'));
}

/** @param {GroupListingMember} member @param {boolean} whole whether every station has answered */
function memberRow({name, joined, owner, stations}, whole) {
  const absent = badge(whole ? 'not connected' : 'at no station that answers');
  return {
    key: name,
    cells: [person(name), owner ? 'owner' : joined ? 'member' : 'invited', joined > 0n && (stations.length ? badge(`connected at ${stations.join(', ')}`, 'good') : absent)],
  };
}

/** @param {ConsoleGroup} group @param {Scene} scene */
function details({topics, retained}, {view, missing}) {
  return [
    view.members.length > 0 && table(['Member', 'As', 'Presence'], view.members.map((member) => memberRow(member, !missing.length && !view.alone))),
    view.moreMembers && h('p.note', 'There are more members; “baton group members” lists all.'),
    topics.length > 0 && table(['Retained topic', 'Entry', 'Size', 'Expires'], topics.map(({name, seq, bytes, expires}) => ({
      key: name, cells: [h('code', name), number(seq), size(bytes), !expires ? 'never' : expires > view.time ? `in ${duration(expires - view.time)}` : 'has expired'],
    }))),
    retained > topics.length && topics.length > 0 && h('p.note', `These are the first ${number(topics.length)} topics.`),
  ];
}

/** @param {() => void} lookAgain @returns {Tab} */
export function groupsTab(lookAgain) {
  /** The group whose members and topics are shown. */
  let chosen = '';

  /** @param {ConsoleGroup} group @param {Scene} scene */
  function groupCard(group, scene) {
    const open = !group.realm && group.name === chosen;
    const onclick = () => {
      chosen = open ? '' : group.name;
      lookAgain();
    };
    const nobody = scene.missing.length || scene.view.alone ? 'Nobody is reading at a station that answers.' : 'Nobody is reading.';
    return h('section.card.listing', {'data-key': `${group.realm}\n${group.name}`},
      h('header', h('h3', group.name), group.realm && badge(group.realm), group.site && badge(`placed at ${group.site}`, 'accent'),
        group.copy && badge(group.outline ? 'its messages are only there' : 'as the hubs’ copy has it', 'warn'),
        group.owner && h('span.soft', `owned by ${group.owner}`),
        !group.realm && group.owner && h('button.small.end', {onclick, 'aria-expanded': String(open), 'aria-label': `Members and topics of ${group.name}`}, 'Members and topics')),
      facts(group),
      group.readers.length ? table(['Reader', 'Where', 'Has reached', 'Lag'], group.readers.map((reader) => readerRow(group, reader))) : h('p.note', nobody),
      group.moreReaders && h('p.note', 'There may be more readers. Those furthest behind come first.'),
      open && details(group, scene));
  }

  return {
    title: 'Groups',
    about: 'Each group and auction, what it keeps, and how far its readers are behind its newest entry. Messages stay private to members.',
    look: (groups) => ({groups, group: chosen}),
    render(scene, prefix) {
      const {view} = scene;
      const gap = gapNote(scene, prefix, (prefixes, sites) => `No answer from ${sites}, so the groups under ${prefixes} are as the hubs last heard of them.`, 'groups');
      if (!view.groups.length) {
        if (view.alone) return [gap, empty('No group is known', 'The list is not whole.')];
        return [gap, prefix ? noMatch('group', prefix) : empty('There are no groups', 'A group gives its members one order of messages. Make one:', 'baton group create ops')];
      }
      const partial = view.sites.filter((site) => site.moreReaders).map((site) => site.name);
      return [
        gap, ...view.groups.map((group) => groupCard(group, scene)), cutShort(view.moreGroups, 'groups'),
        partial.length > 0 && h('p.note', `Only the slowest readers at ${partial.join(', ')} are listed.`),
      ];
    },
  };
}
