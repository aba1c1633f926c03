/** @import {Tab} from './main.js' */
/** @import {Wire} from './motion.js' */
/** @import {Place, Scene} from './scene.js' */
/** @import {ConsoleDemo, ConsoleDemoSwitch, ConsoleView, WorkerStatus} from '../js/schema.js' */
/** @import {Watch} from './watch.js' */
import {element} from '../auction/dom.js';
import {attempt} from './ask.js';
import {Motion} from './motion.js';
import {agentName, avatar, badge, clock, count, number, table, word} from './parts.js';
import {h, icon} from './patch.js';
import {sceneOf} from './scene.js';

/** How many of each kind the map has room for. */
const ROOM = {sites: 24, clients: 12, batons: 4, workers: 4, agents: 6, slots: 8};

/** @typedef {{broken: boolean, button: Element}} Control */

/** @param {number} total @param {number} shown */
const others = (total, shown) => total > shown && h('li.others', `+${number(total - shown)} more`);

/** @param {Place} place */
const isHub = (place) => place.node.role === 'role_hub';

/** A hub has a station inside, which is drawn as a site if it has work or is the only kind. @param {Scene} scene */
function sitesOf(scene) {
  const all = [...scene.places.values()], hubsOnly = all.every(isHub);
  return all.filter((place) => !isHub(place) || hubsOnly || place.site?.workerCount || place.batons.length || place.agents.length);
}

/** @param {Place} place @param {Control} [control] @param {number} [drop] how far below the middle hub it stands */
function hubBox({node, heard, site}, control, drop) {
  const up = heard && !control?.broken;
  const state = !up ? (control?.broken ? 'killed' : 'not answering') : node.leader ? 'leader' : node.voter ? 'follower' : 'joining';
  return h('li.hub', {'data-key': node.name, 'data-node': `hub ${node.name}`, 'data-state': up ? state : 'down', 'data-drop': String(drop)},
    h('span.emblem', icon(!up ? 'bad' : node.leader ? 'leader' : 'hub')),
    h('div.label', h('strong', {title: node.name}, node.name),
      h('small', {title: site?.clients.join(', ')}, state, up && Boolean(site?.clientCount) && h('span.wide', ` · ${count(site?.clientCount ?? 0, 'client')}`))),
    control?.button);
}

/** @param {WorkerStatus} worker */
function workerRow({name, offer, running, waiting}) {
  const slots = offer?.slots ?? 0, load = `${running} of ${count(slots, 'slot')} busy`;
  return h('li', {'data-key': name}, icon('worker'), h('span.name', {title: `The worker ${name}`}, name), offer?.draining && badge('draining', 'warn'), waiting > 0 && h('small', `${number(waiting)} queued`),
    slots > ROOM.slots ? h('small', `${running}/${slots}`) :
      h('span.slots', {role: 'img', 'aria-label': load, title: load}, Array.from({length: slots}, (_, i) => h(i < running ? 'i.slot.busy' : 'i.slot'))));
}

/** @param {Place} place @param {Scene} scene @param {Control} [control] */
function siteBox(place, scene, control) {
  const {node, heard, site, absent, batons, agents} = place;
  const state = !heard ? (control?.broken ? 'cut off' : 'not answering') : isHub(place) ? 'station inside the hub' : `via ${site?.hub}`;
  const clients = (site?.clients ?? []).slice(0, ROOM.clients), workers = (site?.workers ?? []).slice(0, ROOM.workers);
  return h('li.site', {'data-key': node.name, 'data-node': node.name, 'data-state': heard ? 'up' : 'down'},
    h('header', h('span.emblem', icon('station')), h('div.label', h('strong', {title: node.name}, node.name), h('small', state)), control?.button),
    h('ul.batons', {'aria-label': 'Batons'},
      batons.slice(0, ROOM.batons).map(({name}) => h('li.baton', {'data-key': name, 'data-moves': `baton ${name}`, title: `The baton of ${name}`}, h('span.name', name))),
      others(batons.length, ROOM.batons), !batons.length && h('li.others', 'no baton')),
    h('ul.clients', {'aria-label': heard ? 'Clients' : 'Clients when last heard from'},
      clients.map((name) => {
        const doing = scene.doing.get(`${node.name}\n${name}`);
        return h('li.client', {'data-key': name, 'data-moves': `client ${name}`, 'data-state': doing && (doing.holds ? 'holds' : 'waits'), title: name},
          avatar(name), h('div.label', h('span', name), doing && h('small', doing.text)));
      }),
      others(site?.clientCount ?? 0, clients.length), heard && !site?.clientCount && h('li.others', 'no clients')),
    h('footer',
      h('ul.workers', {'aria-label': 'Workers'}, workers.map(workerRow), others(site?.workerCount ?? 0, workers.length),
        absent.slice(0, ROOM.workers).map(({name}) => h('li', {'data-key': name}, icon('worker'), h('span.name', name), badge('down', 'bad'))),
        heard && !site?.workerCount && !absent.length && h('li.others', 'no workers')),
      h('ul.agents', {'aria-label': 'Agents'},
        agents.slice(0, ROOM.agents).map((agent) => h('li.agent', {'data-key': agent.id, 'data-moves': `agent ${agent.id}`, 'data-state': word(agent.state), title: word(agent.state)},
          icon('agent'), h('span.name', agentName(agent)))),
        others(agents.length, ROOM.agents))));
}

/** @param {Place[]} hubs @param {Place[]} sites @param {(place: Place) => boolean} up @returns {Wire[]} */
function wiresOf(hubs, sites, up) {
  /** @type {Wire[]} */
  const peers = hubs.flatMap((a, i) => hubs.slice(i + 1).map((b) => {
    const [from, to] = b.node.leader ? [b, a] : [a, b];
    return {from: `hub ${from.node.name}`, to: `hub ${to.node.name}`, kind: 'peer', state: !up(a) || !up(b) ? 'broken' : from.node.leader ? 'live' : 'idle'};
  }));
  return peers.concat(sites.map((place) => {
    const live = up(place) && hubs.some((hub) => hub.node.name === place.site?.hub && up(hub));
    return {from: place.node.name, to: `hub ${place.site?.hub}`, kind: 'uplink', state: live ? 'live' : 'broken'};
  }));
}

/** @param {Scene} scene */
function figures({view, places}) {
  /** @param {string} label @param {Place[]} list */
  const share = (label, list) => list.length > 0 && h('div', {'data-tone': list.every((place) => place.heard) ? '' : 'bad'},
    h('dt', label), h('dd', `${list.filter((place) => place.heard).length} of ${list.length}`));
  /** @param {string} label @param {number | bigint} n */
  const figure = (label, n, more = false) => h('div', h('dt', label), h('dd', number(n), more && '+'));
  const all = [...places.values()];
  return h('dl.figures', share('Hubs up', all.filter(isHub)), share('Stations up', all.filter((place) => !isHub(place))),
    figure('Clients', view.sites.reduce((sum, site) => sum + site.clientCount, 0)),
    figure('Locks in use', view.locks.length, view.moreLocks),
    figure('Agents at work', all.reduce((sum, place) => sum + place.agents.length, 0), view.sites.some((site) => site.moreAgents && site.agents.every((agent) => !agent.ended))),
    figure('Log entries', view.status?.entries ?? 0));
}

/** @param {ConsoleDemo} demo */
function checks(demo) {
  return h('section.card.checks', h('h2', 'Demo'), h('p.soft', 'Kill a hub or cut a site off. Whatever you do:'),
    h('ul', demo.checks.map((check) => h('li', {'data-tone': check.failed ? 'bad' : 'good'}, icon(check.failed ? 'bad' : 'good'),
      h('div', check.claim, h('small', check.failed ? `Failed: ${check.detail}` : `${check.detail} checked`))))),
    h('p.sale', demo.sale));
}

/** @param {Scene} scene */
function activity({news}) {
  return h('section.card.activity', h('h2', 'Activity'), !news.length ? h('p.soft', 'Moves, failures and elections appear here as they happen.') :
    h('ol', {tabindex: '0', 'aria-label': 'Activity, latest first'}, news.map(({id, kind, at, text}) => h('li', {'data-key': String(id), 'data-kind': kind}, h('span', text), h('time', clock(at))))));
}

/** @param {ConsoleView} view */
function nodeList(view) {
  const nodes = view.status?.nodes ?? [];
  return h('details.card.listing', h('summary', `Addresses and versions of ${view.moreNodes ? 'the first ' : ''}${count(nodes.length, 'node')}`),
    table(['Name', 'Role', 'Address', 'Version', 'State'], nodes.map((node) => ({
      key: node.name, cells: [node.name, word(node.role), h('code', node.address), node.version, node.up ? badge(node.leader ? 'leader' : 'up', 'good') : badge('down', 'bad')],
    }))));
}

/** @param {Watch} watch @returns {Tab} */
export function mapTab(watch) {
  const motion = new Motion();
  /** @type {Scene | undefined} */
  let scene;
  /** @type {Wire[]} */
  let wires = [];

  /** @param {Place} place */
  const control = (place) => controlOf(watch.demo?.switches.find(({node}) => node === place.node.name));

  /** @param {ConsoleDemoSwitch} [toggle] @returns {Control | undefined} */
  function controlOf(toggle) {
    if (!toggle) return undefined;
    const {node: name, broken, hub} = toggle;
    const verb = hub ? (broken ? 'Start' : 'Kill') : (broken ? 'Mend' : 'Cut off');
    const onclick = () => attempt(() => watch.flip(name, !broken));
    return {broken, button: h(broken ? 'button.small.primary' : 'button.small', {onclick, 'aria-label': `${verb} ${name}`}, verb)};
  }

  return {
    title: 'Map',
    look: () => ({locks: ''}),
    render(view) {
      const now = scene = scene?.view === view ? scene : sceneOf(view, scene);
      const hubs = [...now.places.values()].filter(isHub), sites = sitesOf(now), drawn = sites.slice(0, ROOM.sites);
      wires = wiresOf(hubs, drawn, (place) => place.heard && !control(place)?.broken);
      return [
        h('div.overview',
          h('section.card.stage', {'aria-label': 'Map'}, figures(now),
            h('div.map', {id: 'map-area'}, h('svg.wires', {'data-drawn': true, 'aria-hidden': 'true'}),
              h('ul.hubs', {'aria-label': 'Hubs'}, hubs.map((place, i) => hubBox(place, control(place), Math.floor(Math.abs(i - (hubs.length - 1) / 2))))),
              h('ul.sites', {'aria-label': 'Sites'}, drawn.map((place) => siteBox(place, now, isHub(place) ? undefined : control(place)))),
              sites.length > drawn.length && h('p.note', `The other ${count(sites.length - drawn.length, 'site')} are in the list below.`))),
          h('aside', watch.demo && checks(watch.demo), activity(now))),
        nodeList(view),
      ];
    },
    blind: () => watch.demo ? [
      h('ul.tiles', watch.demo.switches.map((toggle) => h('li.card', h('strong', toggle.node), controlOf(toggle)?.button))), h('aside', checks(watch.demo)),
    ] : [h('p.note', 'The map appears once the hubs answer.')],
    rendered: () => motion.update(element('map-area'), wires),
  };
}
