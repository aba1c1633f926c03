// What the map shows, worked out from a view and the scene before it.

/** @import {AgentStatus, ConsoleLock, ConsoleSite, ConsoleView, Node} from '../js/schema.js' */
import {agentName, agentsOf, isLive} from './parts.js';

/**
 * @typedef {object} Place a hub or a station
 * @property {Node} node
 * @property {boolean} heard whether it answered this time. If not, site is what it last said
 * @property {ConsoleSite | undefined} site
 * @property {Node[]} absent its workers that are down
 * @property {ConsoleLock[]} batons
 * @property {AgentStatus[]} agents
 */
/** @typedef {{text: string, kind: string, at: Date, id: number}} News */
/**
 * @typedef {object} Scene
 * @property {ConsoleView} view
 * @property {Map<string, Place>} places
 * @property {Map<string, {text: string, holds: boolean}>} doing by station and client
 * @property {Map<string, string>} where the last place of each client, baton and agent
 * @property {News[]} news latest first
 */

const NEWS_KEPT = 30;
const WHERE_KEPT = 5000;

/** @param {ConsoleView} view @param {Scene} [before] */
function placesOf(view, before) {
  const nodes = view.status?.nodes ?? [], sites = new Map(view.sites.map((site) => [site.name, site]));
  const seen = new Set(view.sites.flatMap((site) => site.clients));
  /** @type {Map<string, Place>} */
  const places = new Map();
  for (const node of nodes.filter(({role}) => role === 'role_hub' || role === 'role_station')) {
    const last = before?.places.get(node.name)?.site;
    const clients = last?.clients.filter((name) => !seen.has(name)) ?? [];
    const site = sites.get(node.name) ?? (last && {...last, clients, clientCount: last.clientCount - last.clients.length + clients.length});
    places.set(node.name, {node, heard: sites.has(node.name), site, absent: [], batons: [], agents: []});
  }
  for (const node of nodes) if (node.role === 'role_worker' && !node.up && sites.has(node.site)) places.get(node.site)?.absent.push(node);
  for (const lock of view.locks) places.get(lock.lentTo)?.batons.push(lock);
  for (const agent of agentsOf(view).filter(isLive).sort((a, b) => a.position - b.position)) places.get(agent.site)?.agents.push(agent);
  return places;
}

/** @param {ConsoleView} view */
function doingOf(view) {
  /** @type {Scene['doing']} */
  const doing = new Map();
  for (const lock of view.locks) for (const p of lock.waiters) doing.set(`${p.station}\n${p.identity}`, {text: `waits for ${lock.name}`, holds: false});
  for (const lock of view.locks) for (const p of lock.holders) doing.set(`${p.station}\n${p.identity}`, {text: `holds ${lock.name}`, holds: true});
  return doing;
}

/** @param {ConsoleView} view @param {Scene} [before] @returns {Scene} */
export function sceneOf(view, before) {
  const places = placesOf(view, before), where = new Map(before && before.where.size < WHERE_KEPT ? before.where : []);
  const news = [...before?.news ?? []];
  /** @param {string} kind @param {string} text */
  const tell = (kind, text) => news.unshift({kind, text, at: new Date(), id: (news[0]?.id ?? 0) + 1});
  /** @param {string} kind @param {string} key @param {string} who @param {string} to */
  const arrive = (kind, key, who, to) => {
    const from = where.get(`${kind} ${key}`) ?? to;
    if (kind === 'client' && from !== to && places.get(from)?.site?.clients.includes(key)) return; // it is at both
    if (from !== to) tell(kind, `${who} moved to ${to}`);
    where.set(`${kind} ${key}`, to);
  };
  for (const [name, {node, heard, site, batons, agents}] of places) {
    for (const client of site?.clients ?? []) arrive('client', client, client, name);
    for (const agent of agents) arrive('agent', agent.id, `Agent ${agentName(agent)}`, name);
    for (const lock of batons) arrive('baton', lock.name, `Baton ${lock.name}`, name);
    const was = before?.places.get(name);
    if (before && !was) tell('good', `${name} has joined`);
    if (!was) continue;
    if (heard !== was.heard) tell(heard ? 'good' : 'bad', `${name} ${heard ? 'is back' : 'has stopped answering'}`);
    if (was.site && site && was.site.hub !== site.hub) tell('good', `${name} is now linked to ${site.hub}`);
    if (node.leader && !was.node.leader) tell('good', `${name} is the new leader`);
  }
  return {view, places, doing: doingOf(view), where, news: news.slice(0, NEWS_KEPT)};
}
