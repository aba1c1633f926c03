// The lines of Activity, found by comparing each scene with what was known before.

/** @import {Place, Scene, Standing} from './scene.js' */
import {agentName, dateOf, isLive, number, word} from './parts.js';

/** @typedef {'bad' | 'good' | 'failed' | 'force' | 'client' | 'baton' | 'agent'} Kind */
/** @typedef {{text: string, kind: Kind, at: Date, id: number}} Line */

/** A line pushes out only others of its own kind, so that neither moves nor failed agents can hide an outage. */
const KEPT = {bad: 100, good: 100, failed: 10, force: 10, client: 15, baton: 15, agent: 15};
const ROUTINE = ['client', 'baton', 'agent'];
const MOVERS_KEPT = 5000;

/** @type {Record<Standing, string>} */
const CHANGES = {linked: 'is back', alone: 'is cut off, and works alone', silent: 'has stopped answering', unknown: ''};

export class News {
  /** Latest first. @type {Line[]} */ #lines = [];
  #lastId = 0;
  /** @type {Scene | undefined} */ #before;
  /** The last scene that came from the hubs. @type {Scene | undefined} */ #whole;
  /** The last place of each client, baton and agent. @type {Map<string, string>} */ #where = new Map();
  /** The time of the first view, and the forces since then that have a line. */
  #began = 0n;
  /** @type {Set<string>} */ #forces = new Set();
  /** The prefixes whose copy may have fallen behind in an outage, and by how much if that is known. @type {Map<string, bigint>} */
  #lagging = new Map();

  /** Failures, and what put them right. */
  get notable() {
    return this.#lines.filter(({kind}) => !ROUTINE.includes(kind));
  }

  get routine() {
    return this.#lines.filter(({kind}) => ROUTINE.includes(kind));
  }

  /** @param {Scene} scene */
  take(scene) {
    this.#began ||= scene.view.time;
    this.#compareSource(scene);
    if (scene.source === 'hubs' && this.#whole) {
      for (const place of scene.places.values()) this.#compareNode(place, this.#whole.places.get(place.node.name));
      this.#comparePlacements(scene, this.#whole);
    }
    if (scene.source !== 'nobody') {
      this.#followCopies(scene);
      this.#followMoves(scene);
      this.#compareSites(scene);
      this.#noteForces(scene);
    }
    this.#before = scene;
    if (scene.source === 'hubs') this.#whole = scene;
  }

  /** @param {Kind} kind @param {string} text */
  #tell(kind, text, at = new Date()) {
    const oldest = this.#lines.filter((line) => line.kind === kind)[KEPT[kind] - 1];
    this.#lines = [{kind, text, at, id: ++this.#lastId}, ...this.#lines.filter((line) => line !== oldest)];
  }

  /** @param {Scene} scene */
  #compareSource({source, view}) {
    if (source === (this.#before?.source ?? 'hubs')) return;
    if (source === 'hubs') this.#tell('good', 'The hubs answer again');
    else this.#tell('bad', source === 'station' ? `${view.alone} has no answer from the hubs` : 'This page has no answer from its server');
  }

  /** @param {Place} place @param {Place} [was] */
  #compareNode({node, standing, site}, was) {
    if (!was) this.#tell('good', `${node.name} has joined`);
    else if (standing !== was.standing) this.#tell(standing === 'linked' ? 'good' : 'bad', `${node.name} ${CHANGES[standing]}`);
    else if (standing === 'linked' && site?.hub !== was.site?.hub) this.#tell('good', `${node.name} is now linked to ${site?.hub}`);
    if (was && node.leader && !was.node.leader) this.#tell('good', `${node.name} is the new leader`);
    if (was && node.seat === 'seat_leader' && was.node.seat !== node.seat) this.#tell('good', `${node.name} now leads ${node.site}`);
  }

  /** @param {Scene} scene @param {Scene} before */
  #comparePlacements({placed, view}, before) {
    const earlier = new Map(before.placed.map((p) => [p.placement.prefix, p]));
    for (const {placement: {prefix, site}, state} of placed) {
      const was = earlier.get(prefix);
      earlier.delete(prefix);
      if (state === was?.state && site === was.placement.site) continue;
      if (state === 'lost') this.#tell('bad', `${prefix} has lost its site, ${site}`);
      if (state === 'placed' && site) this.#tell('good', `${prefix} is placed at ${site}`);
    }
    if (!view.morePlaces) for (const prefix of earlier.keys()) this.#tell('good', `${prefix} is at the hubs`);
  }

  /** @param {Scene} scene */
  #followCopies({placed, sites}) {
    for (const {placement: {prefix, site, noCopy}, behind} of placed) {
      const worst = this.#lagging.get(prefix);
      if (noCopy || !site) continue;
      if (sites.get(site)?.standing !== 'linked' || (worst !== undefined && behind !== 0n)) {
        this.#lagging.set(prefix, behind && behind > (worst ?? 0n) ? behind : worst ?? 0n);
      } else if (this.#lagging.delete(prefix)) {
        this.#tell('good', `The hubs' copy of ${prefix} has caught up${worst ? `, from ${number(worst)}+ behind` : ''}`);
      }
    }
  }

  /** Only a place that has answered can vouch for an arrival. @param {Scene} scene */
  #followMoves({places}) {
    if (this.#where.size > MOVERS_KEPT) this.#where.clear();
    /** @param {'client' | 'baton' | 'agent'} kind @param {string} key @param {string} who @param {string} to */
    const arrive = (kind, key, who, to) => {
      const from = this.#where.get(`${kind} ${key}`) ?? to;
      if (kind === 'client' && from !== to && places.get(from)?.site?.clients.includes(key)) return; // it is at both
      if (from !== to) this.#tell(kind, `${who} moved to ${to}`);
      this.#where.set(`${kind} ${key}`, to);
    };
    for (const [name, {heard, standing, site, batons, agents}] of places) {
      if (!heard) continue;
      for (const client of site?.clients ?? []) arrive('client', client, client, name);
      for (const {agent, by} of agents) if (by === name && agent.site === name) arrive('agent', agent.id, `Agent ${agentName(agent)}`, name);
      // The hubs may lend a baton to a station that will never hear of it.
      if (standing === 'linked') for (const lock of batons) arrive('baton', lock.name, `Baton ${lock.name}`, name);
    }
  }

  /** @param {Scene} scene */
  #compareSites({places, agents}) {
    for (const [name, {heard, absent, site}] of places) {
      const was = this.#before?.places.get(name);
      if (!heard || !was?.heard) continue;
      const wasAbsent = was.absent.map((worker) => worker.name);
      for (const worker of absent) if (!wasAbsent.includes(worker.name)) this.#tell('bad', `The worker ${worker.name} is down`);
      for (const worker of site?.workers ?? []) if (wasAbsent.includes(worker.name)) this.#tell('good', `The worker ${worker.name} is back`);
    }
    const over = new Set(this.#before?.agents.filter(({agent}) => !isLive(agent)).map(({agent}) => agent.id));
    for (const {agent} of agents) {
      const ending = {'failed': 'has failed', 'timed out': 'has timed out', 'lost': 'is lost'}[word(agent.state)];
      if (ending && agent.ended > this.#began && !over.has(agent.id)) this.#tell('failed', `Agent ${agentName(agent)} ${ending}`);
    }
  }

  /** @param {Scene} scene */
  #noteForces({view}) {
    for (const {name, fence, time, by, identity} of view.forces.toReversed()) {
      const key = `${fence} ${name}`;
      if (time <= this.#began || this.#forces.has(key)) continue;
      this.#forces.add(key);
      this.#tell('force', `${by} forced the hold of ${identity} on ${name}`, dateOf(time));
    }
  }
}
