// What the console knows of the cluster, worked out from a view and the scene before it.
// It keeps apart what a node says now, what it said when it was last heard, and what nobody can tell.

/** @import {AgentStatus, ConsoleLock, ConsoleSite, ConsoleView, Node, Placement, PlaceView} from '../js/schema.js' */
import {isLive} from './parts.js';

/**
 * @typedef {'linked' | 'alone' | 'silent' | 'unknown'} Standing
 * A node is linked if it has answered through a hub, and alone if it has answered by itself.
 * It is silent if the hubs have answered and it has not. If they have not either, its standing is unknown.
 */
/** @typedef {PlaceView & {placement: Placement}} Placed */
/**
 * @typedef {object} Sighting an agent
 * @property {AgentStatus} agent
 * @property {string} by the site that tells of it
 * @property {boolean} unsure whether that is old news, since the site that would know has not answered, or no longer has it
 * @property {boolean} away whether it is on its way to its site, and so is not there
 */
/**
 * @typedef {object} Place a hub or a station
 * @property {Node} node
 * @property {Standing} standing
 * @property {boolean} heard whether it answered this time. If not, site is what it last said, at heardAt
 * @property {ConsoleSite | undefined} site
 * @property {Date | undefined} heardAt
 * @property {Node[]} absent its workers that are down
 * @property {ConsoleLock[]} batons
 * @property {Sighting[]} agents those that are there, or are leaving
 * @property {Placed[]} placed at its site
 * @property {Place[]} stations if it stands for a whole site of several, those
 */
/**
 * @typedef {object} Scene
 * @property {ConsoleView} view the latest
 * @property {'hubs' | 'station' | 'nobody'} source who is answering
 * @property {Node[]} nodes
 * @property {Map<string, Place>} places
 * @property {Map<string, Place>} sites the same, but with each site's stations as one
 * @property {Placed[]} placed
 * @property {string[]} missing the hubs and stations that have no part in the view
 * @property {Sighting[]} agents
 * @property {Map<string, {text: string, holds: boolean}>} doing by station and client
 */

/** A station that answers by itself lists only itself and its workers. @param {ConsoleView} view @param {Scene} [before] */
function nodesOf(view, before) {
  const told = view.status?.nodes ?? [];
  if (!view.alone) return told;
  const earlier = (before?.nodes ?? []).map((node) => ({...node, leader: false}));
  return [...new Map([...earlier, ...told].map((node) => [node.name, node])).values()];
}

/** @param {Node[]} nodes @param {ConsoleView} view @param {Scene} [before] */
function placesOf(nodes, view, before) {
  const sites = new Map(view.sites.map((site) => [site.name, site]));
  const seen = new Set(view.sites.flatMap((site) => site.clients));
  /** @type {Map<string, Place>} */
  const places = new Map();
  for (const node of nodes.filter(({role}) => role === 'role_hub' || role === 'role_station')) {
    const was = before?.places.get(node.name), said = sites.get(node.name), last = was?.site;
    const clients = last?.clients.filter((name) => !seen.has(name)) ?? [];
    const site = said ?? (last && {...last, clients, clientCount: last.clientCount - last.clients.length + clients.length});
    const missedAtItsSite = view.status?.nodes.some((other) => other.name === node.name && other.site && !other.up);
    const standing = said ? (said.hub ? 'linked' : 'alone') : (view.alone && !missedAtItsSite ? 'unknown' : 'silent');
    places.set(node.name, {node, standing, heard: Boolean(said), site, heardAt: said ? new Date() : was?.heardAt, absent: [], batons: [], agents: [], placed: [], stations: []});
  }
  for (const node of nodes.filter(({role, up}) => role === 'role_worker' && !up)) {
    // The hubs count a worker as down while its station is, so the station has the last word.
    const site = sites.get(node.site);
    const listsAll = site && site.workers.length === site.workerCount;
    if (listsAll ? !site.workers.some(({name}) => name === node.name) : site?.hub) places.get(node.site)?.absent.push(node);
  }
  return places;
}

/** Returns the name of the site that a hub or station belongs to. @param {Node} node */
export const siteOf = (node) => node.site || node.name;

/** Returns one place for all of a site's stations. It stands as the best of them does. @param {string} name @param {Place[]} stations @returns {Place} */
function together(name, stations) {
  const rank = (/** @type {Place} */ {standing, node}) => 2 * ['linked', 'alone', 'unknown', 'silent'].indexOf(standing) + Number(node.seat !== 'seat_leader');
  const [best] = stations.toSorted((a, b) => rank(a) - rank(b));
  // The clients of a station that is down have gone to the others.
  const told = stations.flatMap(({site, heard}) => site && heard === best.heard ? [site] : []);
  const sum = (/** @type {(site: ConsoleSite) => number} */ part) => told.reduce((total, site) => total + part(site), 0);
  const clients = [...new Set(told.flatMap((site) => site.clients))].sort();
  const site = told[0] && {
    ...best.site ?? told[0], clients, clientCount: clients.length + sum((each) => each.clientCount - each.clients.length),
    workers: told.flatMap((each) => each.workers), workerCount: sum((each) => each.workerCount),
    agents: told.flatMap((each) => each.agents).filter(isLive), moreAgents: told.some(hasMoreLive),
  };
  return {
    ...best, node: {...best.node, name}, site, stations,
    absent: stations.flatMap((each) => each.absent), batons: stations.flatMap((each) => each.batons), agents: stations.flatMap((each) => each.agents),
  };
}

/** @param {Map<string, Place>} places */
function sitesOf(places) {
  /** @type {Map<string, Place[]>} */
  const stations = new Map();
  for (const place of places.values()) stations.set(siteOf(place.node), [...stations.get(siteOf(place.node)) ?? [], place]);
  return new Map([...stations].map(([name, all]) => [name, all.some(({node}) => node.site) ? together(name, all) : all[0]]));
}

/**
 * Returns each agent once. What a site says now beats what one said earlier.
 * Its home knows how an agent ended; until then, the site that it is at knows best.
 * @param {Map<string, Place>} places
 */
function sightingsOf(places) {
  /** @type {Map<string, Sighting & {weight: number}>} */
  const best = new Map();
  for (const [by, {site, heard}] of places) {
    for (const agent of site?.agents ?? []) {
      const weight = (heard ? 4 : 0) + (isLive(agent) ? Number(agent.site === by) : 2);
      const away = agent.state === 'agent_state_moving' && agent.site !== by;
      const there = places.get(agent.site);
      // That site's own word would outweigh this. So this counts only if the site has answered, and had no room to list the agent.
      // A batch is only ever listed by its home.
      const hearsay = !away && !agent.tally && agent.site !== by && !(there?.heard && hasMoreLive(there.site));
      const unsure = isLive(agent) && (!heard || hearsay);
      if (weight > (best.get(agent.id)?.weight ?? -1)) best.set(agent.id, {agent, by, unsure, away, weight});
    }
  }
  return [...best.values()];
}

/** @param {ConsoleLock[]} locks @param {Map<string, Place>} places */
function doingOf(locks, places) {
  /** @type {Scene['doing']} */
  const doing = new Map();
  /** A client has little room, and the prefixes of its own site stand above it. @param {string} name @param {string} station */
  function brief(name, station) {
    const own = places.get(station)?.placed.find(({placement}) => name.startsWith(placement.prefix) && name !== placement.prefix);
    return own ? `…${name.slice(own.placement.prefix.length)}` : name;
  }
  for (const {name, waiters} of locks.toReversed()) {
    for (const p of waiters) doing.set(`${p.station}\n${p.identity}`, {text: `waits for ${brief(name, p.station)}${p.any ? ' or another' : ''}`, holds: false});
  }
  for (const {name, holders} of locks) {
    for (const p of holders) doing.set(`${p.station}\n${p.identity}`, {text: `holds ${brief(name, p.station)}`, holds: true});
  }
  return doing;
}

/** @param {ConsoleView} view @param {Scene} [before] @returns {Scene} */
export function sceneOf(view, before) {
  const nodes = nodesOf(view, before), places = placesOf(nodes, view, before), agents = sightingsOf(places);
  const placed = (view.status?.places?.views ?? []).flatMap((p) => p.placement ? [{...p, placement: p.placement}] : []);
  for (const place of places.values()) place.placed = placed.filter((p) => p.placement.site === siteOf(place.node));
  // A site that has the baton of a lock which it decides itself is no news.
  for (const lock of view.locks) if (lock.lentTo !== lock.site) places.get(lock.lentTo)?.batons.push(lock);
  for (const seen of agents.filter(({agent}) => isLive(agent)).sort((a, b) => a.agent.position - b.agent.position)) {
    const place = places.get(seen.away ? seen.by : seen.agent.site);
    if (!(seen.unsure && place?.heard)) place?.agents.push(seen);
  }
  const missing = [...places.values()].filter((place) => !place.heard).map((place) => place.node.name);
  return {view, source: view.alone ? 'station' : 'hubs', nodes, places, sites: sitesOf(places), placed, missing, agents, doing: doingOf(view.locks, places)};
}

/** Returns what is left of a scene once nobody answers: no node is known to be up, or down. @param {Scene} before @returns {Scene} */
export function blindSceneOf(before) {
  const nothing = {...before.view, alone: 'nobody', sites: [], locks: [], status: before.view.status && {...before.view.status, nodes: []}};
  return {...sceneOf(nothing, before), view: before.view, source: 'nobody', missing: before.missing};
}

/**
 * Counts the agents that wait at a place, from the same sightings that are shown.
 * Its workers know of more if the list is cut short, but not of those that no worker has taken.
 * @param {Place} place
 */
export function queuedAt({site, agents}) {
  const listed = agents.reduce((sum, {agent}) => sum + (agent.tally?.queued ?? Number(agent.state === 'agent_state_queued')), 0);
  const atWorkers = site?.workers.reduce((sum, worker) => sum + worker.waiting, 0) ?? 0;
  return {queued: Math.max(listed, atWorkers), more: hasMoreLive(site)};
}

/** Live agents are listed first, so a list that has room for one that has ended has them all. @param {ConsoleSite | undefined} site */
export const hasMoreLive = (site) => Boolean(site?.moreAgents && site.agents.every(isLive));
