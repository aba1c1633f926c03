/** @import {Tab} from './main.js' */
/** @import {Wire} from './motion.js' */
/** @import {Place, Scene, Sighting} from './scene.js' */
/** @import {Line, News} from './news.js' */
/** @import {ConsoleDemo, ConsoleDemoSwitch, Node, WorkerStatus} from '../js/schema.js' */
/** @import {Watch} from './watch.js' */
import {element} from '../auction/dom.js';
import {attempt} from './ask.js';
import {Motion} from './motion.js';
import {agentName, avatar, badge, clock, count, isLive, number, table, word} from './parts.js';
import {h, icon} from './patch.js';
import {aloneCard, copyOf, placementList} from './placements.js';
import {hasMoreLive, queuedAt} from './scene.js';

/** How many of each kind the map has room for. */
const ROOM = {sites: 24, clients: 12, prefixes: 3, batons: 4, workers: 4, agents: 6, slots: 8};

/** @typedef {{broken: boolean, button: Element}} Control */

/** @param {number} total @param {number} shown */
const others = (total, shown) => total > shown && h('li.others', `+${number(total - shown)} more`);

/** @param {Place} place */
const isHub = (place) => place.node.role === 'role_hub';

/** A hub has a station inside, which is drawn as a site if it has work or is the only kind. @param {Scene} scene */
function sitesOf(scene) {
  const all = [...scene.sites.values()], hubsOnly = all.every(isHub);
  return all.filter((place) => !isHub(place) || hubsOnly || place.site?.workerCount || place.placed.length || place.batons.length || place.agents.length);
}

/** The demo knows which hubs it has killed, even when no other is left to say so. @param {Place} place @param {Control} [control] */
function stateOf(place, control) {
  if (isHub(place) && control?.broken) return 'down';
  return {linked: 'up', alone: 'alone', silent: 'down', unknown: 'unknown'}[place.standing];
}

/** @param {Place} place @param {Control} [control] @param {number} [drop] how far below the middle hub it stands */
function hubBox(place, control, drop) {
  const {node, site} = place, health = stateOf(place, control), up = health === 'up';
  const duty = node.leader ? 'leader' : node.voter ? 'follower' : 'joining';
  const state = {up: duty, alone: 'has no majority', down: control?.broken ? 'killed' : 'not answering'}[health] ?? 'unknown';
  return h('li.hub', {'data-key': node.name, 'data-node': `hub ${node.name}`, 'data-state': up ? duty : health, 'data-drop': String(drop)},
    h('span.emblem', icon(health === 'down' ? 'bad' : up && node.leader ? 'leader' : 'hub')),
    h('div.label', h('strong', {title: node.name}, node.name),
      h('small', {title: site?.clients.join(', ')}, state, up && Boolean(site?.clientCount) && h('span.wide', ` · ${count(site?.clientCount ?? 0, 'client')}`))),
    control?.button);
}

/** @param {WorkerStatus} worker */
function workerRow({name, offer, running}) {
  const slots = offer?.slots ?? 0, load = `${running} of ${count(slots, 'slot')} busy`;
  return h('li', {'data-key': name}, icon('worker'), h('span.name', {title: `The worker ${name}`}, name), offer?.draining && badge('draining', 'warn'),
    slots > ROOM.slots ? h('small', `${running}/${slots}`) :
      h('span.slots', {role: 'img', 'aria-label': load, title: load}, Array.from({length: slots}, (_, i) => h(i < running ? 'i.slot.busy' : 'i.slot'))));
}

/** @param {Sighting} seen */
function agentChip({agent, away}) {
  const state = away ? `on its way to ${agent.site}` : word(agent.state);
  return h('li.agent', {'data-key': agent.id, 'data-moves': `agent ${agent.id}`, 'data-state': word(agent.state), title: state},
    icon('agent'), h('span.name', agentName(agent), away && ` → ${agent.site}`));
}

/** @param {Place} place @param {Scene} scene */
function prefixList({placed}, scene) {
  return placed.length > 0 && h('ul.prefixes', {'aria-label': 'Placed here'}, placed.slice(0, ROOM.prefixes).map((p) => {
    const {prefix} = p.placement, {text, tone} = p.state === 'placed' ? copyOf(p, scene) : {text: p.state, tone: p.state === 'lost' ? 'bad' : 'warn'};
    return h('li', {'data-key': prefix, title: `The names under ${prefix} are placed here`}, icon('pin'), h('code.name', prefix), badge(text, tone));
  }), others(placed.length, ROOM.prefixes));
}

/** One of a site's several stations. @param {Place} place @param {Control} [control] */
function stationRow(place, control) {
  const {node} = place, health = control?.broken ? 'down' : stateOf(place), leads = place.heard && health !== 'down' && node.seat === 'seat_leader';
  const seat = {seat_leader: 'leads', seat_voter: 'votes', seat_learner: 'learns'}[String(node.seat)] ?? 'joining';
  const state = {down: control?.broken ? 'killed' : 'not answering', unknown: 'unknown'}[health] ?? seat;
  return h('li.station', {'data-key': node.name, 'data-health': leads ? 'leads' : health},
    icon(health === 'down' ? 'bad' : leads ? 'leader' : 'station'), h('span.name', {title: node.name}, node.name), h('small', state), control?.button);
}

/** @param {Place} place @param {Scene} scene @param {Control | undefined} control @param {(station: Place) => Control | undefined} stationControl */
function siteBox(place, scene, control, stationControl) {
  const {node, standing, heard, site, absent, batons, agents, stations} = place, {queued, more} = queuedAt(place);
  const state = {
    linked: isHub(place) ? 'station inside the hub' : `via ${site?.hub}`, alone: 'cut off, works alone', silent: control?.broken ? 'cut off' : 'not answering', unknown: 'unknown',
  }[standing];
  const clients = (site?.clients ?? []).slice(0, ROOM.clients), workers = (site?.workers ?? []).slice(0, ROOM.workers);
  return h('li.site', {'data-key': node.name, 'data-node': node.name, 'data-state': stateOf(place)},
    h('header', h('span.emblem', icon('station')), h('div.label', h('strong', {title: node.name}, node.name), h('small', state)), control?.button),
    stations.length > 0 && h('ul.stations', {'aria-label': `The stations of ${node.name}`}, stations.map((station) => stationRow(station, stationControl(station)))),
    h('ul.batons', {'aria-label': 'Batons'},
      batons.slice(0, ROOM.batons).map(({name}) => h('li.baton', {'data-key': name, 'data-moves': `baton ${name}`, title: `The baton of ${name}`}, h('span.name', name))),
      others(batons.length, ROOM.batons), !batons.length && h('li.others', scene.source === 'hubs' ? 'no baton' : 'batons unknown')),
    prefixList(place, scene),
    h('ul.clients', {'aria-label': heard ? 'Clients' : 'Clients when last heard from'},
      clients.map((name) => {
        const all = (stations.length ? stations : [place]).map((station) => scene.doing.get(`${station.node.name}\n${name}`));
        const doing = all.find((each) => each?.holds) ?? all.find(Boolean);
        return h('li.client', {'data-key': name, 'data-moves': `client ${name}`, 'data-state': doing && (doing.holds ? 'holds' : 'waits'), title: doing ? `${name} ${doing.text}` : name},
          avatar(name), h('div.label', h('span', name), doing && h('small', doing.text)));
      }),
      others(site?.clientCount ?? 0, clients.length), heard && !site?.clientCount && h('li.others', 'no clients')),
    h('footer',
      h('ul.workers', {'aria-label': 'Workers'}, workers.map(workerRow), others(site?.workerCount ?? 0, workers.length),
        absent.slice(0, ROOM.workers).map(({name}) => h('li', {'data-key': name}, icon('worker'), h('span.name', name), badge('down', 'bad'))),
        heard && !site?.workerCount && !absent.length && h('li.others', 'no workers')),
      h('ul.agents', {'aria-label': 'Agents'},
        agents.slice(0, ROOM.agents).map(agentChip), others(agents.length, ROOM.agents),
        heard && queued > 0 && h('li.others.queue', `${number(queued)}${more ? '+' : ''} queued`))));
}

/** @param {Place[]} hubs @param {Place[]} sites @param {(place: Place) => string} state @returns {Wire[]} */
function wiresOf(hubs, sites, state) {
  /** @type {Wire[]} */
  const peers = hubs.flatMap((a, i) => hubs.slice(i + 1).map((b) => {
    const [from, to] = b.node.leader ? [b, a] : [a, b], ends = [state(a), state(b)];
    const live = from.node.leader && ends.every((end) => end === 'up');
    return {from: `hub ${from.node.name}`, to: `hub ${to.node.name}`, kind: 'peer', state: ends.includes('down') ? 'broken' : live ? 'live' : 'idle'};
  }));
  return peers.concat(sites.map((place, i) => {
    const hub = hubs.find(({node}) => node.name === place.site?.hub) ?? hubs.at(i % hubs.length);
    const live = state(place) === 'up' && hub && state(hub) === 'up';
    return {from: place.node.name, to: `hub ${hub?.node.name}`, kind: 'uplink', state: live ? 'live' : state(place) === 'unknown' ? 'idle' : 'broken'};
  }));
}

/** A figure is given only if it is known now. A plus says that there may be more. @param {Scene} scene @param {(place: Place) => string} state */
function figures({view, sites, source, missing, agents}, state) {
  const all = [...sites.values()], partial = source !== 'hubs' || missing.length > 0;
  /** @param {string} label @param {string | false} text */
  const figure = (label, text, tone = '') => h('div', {'data-tone': text ? tone : 'warn'}, h('dt', label), h('dd', text || 'unknown'));
  /** @param {string} label @param {Place[]} list @param {string[]} counted the states that count */
  function share(label, list, counted) {
    const known = list.length > 0 && !list.some((place) => state(place) === 'unknown'), up = list.filter((place) => counted.includes(state(place))).length;
    return figure(label, known && `${up} of ${list.length}`, up < list.length ? 'bad' : '');
  }
  /** @param {string} label @param {number} n */
  const atLeast = (label, n, more = false) => figure(label, source !== 'nobody' && `${number(n)}${more || partial ? '+' : ''}`);
  const stations = all.filter((place) => !isHub(place));
  // A page that has never had the hubs' answer does not know how many nodes there are.
  const listed = (/** @type {Place[]} */ list) => source === 'hubs' || all.length > 1 ? list : [];
  return h('dl.figures', share('Hubs up', listed(all.filter(isHub)), ['up', 'alone']), stations.length > 0 && share('Sites in reach', listed(stations), ['up']),
    atLeast('Clients', view.sites.reduce((sum, site) => sum + site.clientCount, 0)),
    atLeast('Locks in use', view.locks.length, view.moreLocks),
    atLeast('Agents at work', agents.filter(({agent, unsure}) => isLive(agent) && !unsure).length, view.sites.some(hasMoreLive)),
    figure('Log entries', source === 'hubs' && number(view.status?.entries ?? 0)));
}

/** @param {ConsoleDemo} demo */
function checks(demo) {
  return h('section.card.checks', h('h2', 'Demo'), h('p.soft', 'Kill a hub or a station, or cut a site off. These hold:'),
    h('ul', demo.checks.map((check) => h('li', {'data-tone': check.failed ? 'bad' : 'good'}, icon(check.failed ? 'bad' : 'good'),
      h('div', check.claim, h('small', check.failed ? `Failed: ${check.detail}` : `${check.detail} checked`))))),
    h('p.sale', demo.sale));
}

/** Failures have a list of their own, which moves cannot scroll away. @param {News} news */
function activity({notable, routine}) {
  /** @param {string} kind @param {string} label @param {Line[]} lines */
  const list = (kind, label, lines) => lines.length > 0 && h(`ol.${kind}`, {tabindex: '0', 'aria-label': `${label}, latest first`},
    lines.map((line) => h('li', {'data-key': String(line.id), 'data-kind': line.kind}, h('span', line.text), h('time', clock(line.at)))));
  return h('section.card.activity', h('h2', 'Activity'),
    notable.length + routine.length === 0 && h('p.soft', 'Moves, failures and elections appear here as they happen.'),
    list('notable', 'Failures and changes', notable), list('routine', 'Moves', routine));
}

/** A node's own answer counts for more than its lease, which outlasts it. @param {Node} node @param {Scene} scene */
function nodeState(node, {places, source}) {
  const own = places.get(node.name), station = node.role === 'role_worker' ? places.get(node.site) : undefined;
  if (own?.heard) return own.standing === 'alone' ? badge('cut off', 'warn') : badge(node.leader ? 'leader' : 'up', 'good');
  if (own?.standing === 'silent') return badge('not answering', 'bad');
  if (station ? !station.heard : source !== 'hubs') return badge('unknown');
  return (station ? !station.absent.includes(node) : node.up) ? badge('up', 'good') : badge('down', 'bad');
}

/** @param {Scene} scene */
function nodeList(scene) {
  const {nodes, view} = scene;
  return h('details.card.listing', {id: 'nodes'}, h('summary', `Addresses and versions of ${view.moreNodes ? 'the first ' : ''}${count(nodes.length, 'node')}`),
    table(['Name', 'Role', 'Address', 'Version', 'State'], nodes.map((node) => ({
      key: node.name, cells: [node.name, word(node.role), h('code', node.address), node.version, nodeState(node, scene)],
    }))));
}

/** @param {Watch} watch @returns {Tab} */
export function mapTab(watch) {
  const motion = new Motion();
  /** @type {Wire[]} */
  let wires = [];

  /** @param {Place} place */
  const switchOf = (place) => watch.demo?.switches.find(({node}) => node === place.node.name);
  const control = (/** @type {Place} */ place) => controlOf(switchOf(place), isHub(place));
  const stationControl = (/** @type {Place} */ place) => controlOf(switchOf(place), true);

  /** @param {ConsoleDemoSwitch | undefined} toggle @param {boolean} kills @returns {Control | undefined} */
  function controlOf(toggle, kills) {
    if (!toggle) return undefined;
    const {node: name, broken} = toggle;
    const verb = kills ? (broken ? 'Start' : 'Kill') : (broken ? 'Mend' : 'Cut off');
    const onclick = () => attempt(() => watch.flip(name, !broken));
    return {broken, button: h(broken ? 'button.small.primary' : 'button.small', {onclick, 'aria-label': `${verb} ${name}`}, verb)};
  }

  return {
    title: 'Map',
    look: () => ({locks: ''}),
    render(scene) {
      const hubs = [...scene.places.values()].filter(isHub), sites = sitesOf(scene), drawn = sites.slice(0, ROOM.sites);
      const state = (/** @type {Place} */ place) => stateOf(place, control(place));
      wires = wiresOf(hubs, drawn, state);
      return [
        aloneCard(scene),
        h('div.overview',
          h('section.card.stage', {'aria-label': 'Map'}, figures(scene, state),
            h('div.map', {id: 'map-area'}, h('svg.wires', {'data-drawn': true, 'aria-hidden': 'true'}),
              hubs.length > 0 && h('ul.hubs', {'aria-label': 'Hubs'}, hubs.map((place, i) => hubBox(place, control(place), Math.floor(Math.abs(i - (hubs.length - 1) / 2))))),
              h('ul.sites', {'aria-label': 'Sites'}, drawn.map((place) => siteBox(place, scene, isHub(place) ? undefined : control(place), stationControl))),
              sites.length > drawn.length && h('p.note', `The other ${count(sites.length - drawn.length, 'site')} are in the list below.`))),
          h('aside', watch.demo && checks(watch.demo), activity(watch.news))),
        placementList(scene),
        nodeList(scene),
      ];
    },
    rendered: () => motion.update(element('map-area'), wires),
  };
}
