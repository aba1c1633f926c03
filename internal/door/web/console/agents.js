/** @import {Client} from '../js/client.js' */
/** @import {Draft} from '../js/codec.js' */
/** @import {Tab} from './main.js' */
/** @import {AgentAsk, AgentStatus, WorkerStatus} from '../js/schema.js' */
/** @import {Place, Scene, Sighting} from './scene.js' */
/** @import {Watch} from './watch.js' */
import {required} from '../js/error.js';
import {members, programs, progress, textOf} from './batches.js';
import {askDock, stateBadge} from './dock.js';
import {agentName, badge, clock, count, duration, empty, explain, isLive, listOf, noMatch, number, table, word} from './parts.js';
import {h} from './patch.js';
import {queuedAt} from './scene.js';
import {Schedules} from './schedules.js';
import {Poll} from './watch.js';

const LOG_KEPT = 64 << 10;
const SHOWN = 100;

/** One agent's route and log, which its home keeps. */
class Follower {
  /** @type {AgentStatus | undefined} */ status;
  log = '';
  trimmed = false;
  failure = '';
  #offset = 0n;
  #decoder = new TextDecoder();

  /** @param {Client} client @param {string} id @param {() => void} changed */
  constructor(client, id, changed) {
    this.id = id;
    /** @param {Draft<AgentAsk>} question */
    const ask = (question) => askDock(client, id.slice(id.indexOf('@') + 1), question);
    this.poll = new Poll(async () => {
      try {
        [this.status] = (await ask({show: id})).agents;
        this.#append(required((await ask({follow: {id, logOffset: this.#offset, noWait: true}})).news).log);
        this.failure = '';
      } catch (error) {
        this.failure = explain(error);
      }
      changed();
    });
  }

  /** @param {Uint8Array} piece */
  #append(piece) {
    const whole = this.log + this.#decoder.decode(piece, {stream: true});
    this.#offset += BigInt(piece.length);
    this.log = whole.slice(-LOG_KEPT);
    this.trimmed ||= whole.length > LOG_KEPT;
    if (piece.length >= 16 << 10) this.poll.hurry(); // there may be much more
  }
}

/** @param {AgentStatus} agent */
function route(agent) {
  const stops = agent.route.map((visit) => h('li', {'data-state': word(visit.state)},
    h('strong', visit.site), stateBadge(visit.state), h('small', [visit.step, visit.worker, visit.took ? duration(visit.took) : ''].filter(Boolean).join(' · '))));
  if (isLive(agent) && word(agent.route.at(-1)?.state ?? '') !== 'running') {
    stops.push(h('li', {'data-state': 'running'}, h('strong', agent.site), stateBadge(agent.state, word(agent.state) === 'moving' ? 'on its way' : undefined), h('small', agent.step)));
  }
  return stops.length ? h('ol.route', stops) : h('p.soft', 'It never started.');
}

/** @param {Follower | undefined} follower @param {(id: string) => void} choose */
function detail(follower, choose) {
  if (!follower) return empty('Choose an agent', 'Its route and its log appear here.');
  const {status} = follower;
  return h('section.card.detail', {id: 'agent', 'data-key': follower.id, tabindex: '-1', 'aria-label': 'The chosen agent'},
    status && h('header', h('h3', agentName(status)), stateBadge(status.state)),
    h('code', follower.id),
    follower.failure && h('p', {'data-tone': 'bad'}, follower.failure),
    status && [
      h('p.soft', `Sent by ${status.owner}, with urgency ${status.urgency}.`, !status.tally && status.exitCode > 0 && ` It exited with ${status.exitCode}.`), status.why && h('p', status.why),
      h('h4', 'Program'), ...programs(status.programs),
      status.after.length > 0 && h('p.soft', `After ${status.after.join(', ')}.`),
      ...(status.tally ? [h('h4', 'Agents'), progress(status.tally), ...members(status, choose)] : [h('h4', 'Route'), route(status)]),
      ...status.clones.flatMap((clone) => [h('h4', `Clone: ${clone.step}`), route(clone)]),
      h('h4', follower.trimmed ? 'The end of its log' : 'Log'),
      follower.log ? h('div.log', {tabindex: '0', role: 'region', 'aria-label': 'Log'}, h('pre', follower.log)) : h('p.soft', 'It has logged nothing.'),
    ]);
}

/** Running agents come first, then each site's queue in its order, then the latest to end. @param {AgentStatus} a @param {AgentStatus} b */
function inOrder(a, b) {
  /** @param {AgentStatus} agent */
  const rank = (agent) => ({running: 0, moving: 0, queued: 1}[word(agent.state)] ?? 2);
  return rank(a) - rank(b) || (isLive(a) ? a.site.localeCompare(b.site) || a.position - b.position || Number(a.arrived - b.arrived) : Number(b.ended - a.ended));
}

/** @param {Place} place */
function load(place) {
  const {workers = [], workerCount = 0} = place.site ?? {}, {queued, more} = queuedAt(place);
  const sum = (/** @type {(worker: WorkerStatus) => number} */ of) => workers.reduce((total, worker) => total + of(worker), 0);
  const busy = `${sum((w) => w.running)} of ${count(sum((w) => w.offer?.slots ?? 0), 'slot')} busy`;
  const some = workerCount > workers.length ? ` at ${workers.length} of its ${workerCount} workers` : '';
  return `${workerCount ? busy + some : 'no workers'}, ${more ? 'at least ' : ''}${number(queued)} queued`;
}

/** A site that does not answer keeps its tile. A hub has one only if agents run there. @param {Scene} scene */
function siteTiles({places}) {
  const shown = [...places.values()].filter((place) => place.site?.workerCount || place.agents.length || (!place.heard && place.node.role === 'role_station'));
  return h('ul.tiles', shown.map((place) => h('li.card', {'data-key': place.node.name}, h('strong', place.node.name),
    place.heard ? h('span.soft', load(place)) : h('p', {'data-tone': 'bad'}, place.heardAt ? `No answer since ${clock(place.heardAt)}` : 'No answer'))));
}

/** @param {Sighting} seen @param {Scene} scene */
function whereabouts({agent, unsure, away}, {places}) {
  if (unsure) return {state: badge(`last seen ${word(agent.state)}`, 'warn'), site: agent.site};
  if (!away) return {state: stateBadge(agent.state, agent.position ? `queued, ${agent.position}` : undefined), site: agent.site};
  return {state: stateBadge(agent.state), site: places.get(agent.site)?.standing === 'linked' ? `to ${agent.site}` : `to ${agent.site}, once that is in reach`};
}

/** @param {Watch} watch @param {() => void} render @returns {Tab} */
export function agentsTab(watch, render) {
  /** @type {Follower | undefined} */
  let follower;
  const schedules = new Schedules(watch.client, render);
  /** @param {string} [id] */
  function choose(id) {
    follower?.poll.stop();
    follower = id ? new Follower(watch.client, id, render) : undefined;
    if (!id) return;
    render();
    document.getElementById('agent')?.focus();
  }
  /** @param {Sighting} seen @param {Scene} scene */
  function row(seen, scene) {
    const {agent} = seen, now = scene.view.time, {state, site} = whereabouts(seen, scene);
    const stuck = word(agent.state) === 'queued' && !agent.position && !seen.unsure;
    return {
      key: agent.id,
      cells: [
        [
          h('button.link', {onclick: () => choose(agent.id), 'aria-pressed': String(agent.id === follower?.id), title: stuck && agent.why}, agentName(agent)),
          agent.line.length > 0 && h('small.line', h('bdi', textOf(agent.line))), agent.tally && progress(agent.tally),
        ],
        state, site, agent.owner, String(agent.urgency),
        isLive(agent) ? `sent ${duration(now - agent.arrived)} ago` : `ended ${duration(now - agent.ended)} ago`,
      ],
    };
  }
  return {
    title: 'Agents',
    about: 'What runs at each site, what waits for a slot, what has ended lately, and what is scheduled.',
    look: () => ({}),
    left() {
      choose();
      schedules.follow([]);
    },
    render(scene, prefix) {
      const {view, missing} = scene;
      const lacking = view.alone ? 'the hubs, and so none from other sites' : listOf(missing);
      const gap = lacking && h('p.gap', `No answer from ${lacking}. Agents there are shown as they were last seen, or not at all.`);
      const agents = scene.agents.filter(({agent}) => [agentName(agent), agent.id].some((name) => name.startsWith(prefix))).sort((a, b) => inOrder(a.agent, b.agent));
      schedules.follow([...scene.places.keys()]);
      const scheduled = schedules.render(prefix, view.time, choose);
      if (!agents.length && !follower) {
        const none = empty(gap ? 'No agent is known' : 'No agent has run', 'An agent is a program that waits its turn for a worker. Send one:', 'baton run program.wasm');
        return [gap, siteTiles(scene), scheduled, prefix ? noMatch('recent agent', prefix) : none];
      }
      const more = agents.length > SHOWN || view.sites.some((site) => site.moreAgents);
      return [gap, siteTiles(scene), scheduled, h('div.split', detail(follower, choose), h('section.card.listing.roll',
        table(['Agent', 'State', 'Site', 'Owner', 'Urgency', 'When'], agents.slice(0, SHOWN).map((seen) => row(seen, scene))),
        more && h('p.note', 'There are more; “baton agent list” has them.')))];
    },
  };
}
