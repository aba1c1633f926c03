// Placed names, and what an outage means for them.

/** @import {Placed, Scene} from './scene.js' */
import {badge, count, dateAndTime, listOf, number, table} from './parts.js';
import {h} from './patch.js';

/** Says how far the hubs' copy goes. @param {Placed} placed @param {Scene} scene @returns {{text: string, tone: string}} */
export function copyOf({placement, behind, copied}, {sites}) {
  const place = sites.get(placement.site);
  if (placement.noCopy) return {text: 'no copy', tone: ''};
  if (behind === undefined || !place?.heard) return {text: copied ? `copy as of ${dateAndTime(copied)}` : 'copy unknown', tone: 'warn'};
  if (!behind) return {text: 'copy up to date', tone: 'good'};
  return {text: `copy ${number(behind)} behind`, tone: place.standing === 'linked' ? '' : 'warn'};
}

/** @param {Placed} placed @param {Scene} scene */
function placementRow(placed, scene) {
  const {placement: {prefix, site, move}, state} = placed, copy = copyOf(placed, scene);
  const reach = {
    linked: badge('in reach', 'good'), alone: badge('works alone', 'warn'), silent: badge('out of reach', 'bad'), unknown: badge('unknown'),
  }[scene.sites.get(site)?.standing ?? (scene.source === 'hubs' ? 'silent' : 'unknown')];
  return {
    key: prefix,
    cells: [
      h('code', prefix), site || 'the hubs',
      badge(state === 'moving' ? `moving to ${move?.site || 'the hubs'}` : state, {placed: 'good', lost: 'bad'}[state] ?? 'warn'),
      site && reach, site && badge(copy.text, copy.tone),
    ],
  };
}

/** @param {Scene} scene */
export function placementList(scene) {
  const unheard = scene.view.status?.places?.unheard ?? [];
  return scene.placed.length + unheard.length > 0 && h('section.card.listing', {id: 'placed'},
    h('header', h('h3', 'Placed names'), h('span.soft', 'A site decides the locks and groups under its prefixes, even while it is cut off.')),
    scene.placed.length > 0 && table(['Prefix', 'Site', 'State', 'Reach', 'At the hubs'], scene.placed.map((placed) => placementRow(placed, scene))),
    scene.view.morePlaces && h('p.note', `These are the first ${count(scene.placed.length, 'prefix', 'prefixes')}; “baton places” lists all.`),
    unheard.length > 0 && h('p.note', {'data-tone': 'bad'}, `Not linked since the restore, and so perhaps with placements that the backup lacks: ${listOf(unheard)}.`));
}

/** Says what a node with no answer from the hubs can still do. @param {Scene} scene */
export function aloneCard({source, view, places}) {
  if (source !== 'station') return false;
  const own = (places.get(view.alone)?.placed ?? []).filter(({state}) => state !== 'lost').map(({placement}) => placement.prefix);
  return h('section.card.alone', {id: 'alone'},
    h('h2', `${view.alone} has no answer from the hubs`),
    h('dl',
      h('dt', 'Still works'),
      h('dd', own.length ? `Locks and groups under ${listOf(own)}, and agents that stay here and need no other lock. ` : 'Agents that stay here and need no lock. ',
        'Logins of those whom it knows. Stored sends, which wait in its spool.'),
      h('dt', 'Waits for the hubs'),
      h('dd', own.length ? 'All other locks and groups. ' : 'All locks and groups, since none is placed here. ',
        'Auctions, agents that travel, changes to identities, and new links to this console.'),
      view.watchOnly && [h('dt', 'This browser'), h('dd', 'Signed in during the outage, so it can only watch until the hubs are back.')]));
}

/**
 * Says what a list lacks, so that an empty or short one is not taken for the whole.
 * @param {Scene} scene @param {string} prefix that the list is narrowed to
 * @param {(prefixes: string, sites: string) => string} lack words what is missing of the names that are placed at silent sites
 * @param {string} what the list has
 */
export function gapNote({view, places, placed, missing}, prefix, lack, what) {
  const answered = new Set(view.sites.filter((site) => !site.logSilent).map(({name}) => places.get(name)?.node.site || name));
  if (view.alone) return h('p.gap', `With no answer from the hubs, this lists only the ${what} that are placed at ${listOf([...answered]) || 'a site that answers'}.`);
  const overlaps = (/** @type {string} */ other) => other.startsWith(prefix) || prefix.startsWith(other);
  const lacking = placed.map((p) => p.placement).filter((p) => p.site && !answered.has(p.site) && overlaps(p.prefix));
  if (lacking.length) return h('p.gap', lack(listOf(lacking.map((p) => p.prefix)), listOf([...new Set(lacking.map((p) => p.site))])));
  return missing.length > 0 && h('p.gap', `No answer from ${listOf(missing)}, so what clients are doing there may be missing.`);
}
