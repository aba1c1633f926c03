// The schedules of every site, for the Agents tab.

/** @import {Client} from '../js/client.js' */
/** @import {AgentScheduleRun, AgentScheduleStatus} from '../js/schema.js' */
import {askDock, stateBadge} from './dock.js';
import {badge, duration, table} from './parts.js';
import {h} from './patch.js';
import {Poll} from './watch.js';

const RUNS_SHOWN = 3;
const SHOWN = 100;

/** @param {bigint} nanoseconds */
const moment = (nanoseconds) => new Date(Number(nanoseconds / 1_000_000n)).toLocaleString('en-GB');

/** Keeps each site's schedules as it last told them. Each site is asked by itself, so that a silent one holds up no other. */
export class Schedules {
  /** @type {Map<string, {poll: Poll, list: AgentScheduleStatus[], failed: boolean}>} */ #sites = new Map();

  /** @param {Client} client @param {() => void} changed */
  constructor(client, changed) {
    this.client = client;
    this.changed = changed;
  }

  /** Asks these sites from now on, and no others. @param {string[]} names */
  follow(names) {
    for (const [name, site] of this.#sites) {
      if (names.includes(name)) continue;
      site.poll.stop();
      this.#sites.delete(name);
    }
    for (const name of names.filter((other) => !this.#sites.has(other))) {
      this.#sites.set(name, {poll: new Poll(() => this.#ask(name)), list: [], failed: false});
    }
  }

  /** @param {string} name */
  async #ask(name) {
    const answer = await askDock(this.client, name, {schedules: true}).catch(() => undefined); // its rows then say that they are old
    const site = this.#sites.get(name);
    if (!site) return;
    site.failed = !answer;
    site.list = answer?.schedules ?? site.list;
    if (site.list.length) this.changed();
  }

  /** @param {string} prefix @param {bigint} now @param {(id: string) => void} choose */
  render(prefix, now, choose) {
    const all = [...this.#sites.values()].flatMap(({list, failed}) => list.map((status) => ({status, failed, name: status.schedule?.name ?? ''})));
    const found = all.filter(({name}) => name.startsWith(prefix)).sort((a, b) => a.name.localeCompare(b.name) || a.status.site.localeCompare(b.status.site));
    const rows = found.slice(0, SHOWN).map(({status, failed, name}) => ({
      key: status.id,
      cells: [
        h('bdi', name), [h('code', status.schedule?.cron), h('small', ` ${status.schedule?.zone || 'UTC'}`)], status.site, status.owner,
        failed ? badge('no answer', 'warn') : next(status, now), !status.lost && runs(status.runs, choose),
      ],
    }));
    return rows.length > 0 && h('section.card.listing', {id: 'schedules', 'aria-label': 'Schedules'},
      table(['Schedule', 'When', 'Site', 'Owner', 'Next', 'Latest runs'], rows),
      found.length > SHOWN && h('p.note', 'There are more; “baton schedule list” has them.'));
  }
}

/** @param {AgentScheduleStatus} status @param {bigint} now */
function next(status, now) {
  if (status.stopped) return [badge(status.lost ? 'lost' : 'stopped', 'bad'), h('small', ` ${status.stopped}`)];
  return status.next ? h('span', {title: moment(status.next)}, `in ${duration(status.next - now)}`) : 'never';
}

/** Newest first. @param {AgentScheduleRun[]} list @param {(id: string) => void} choose */
function runs(list, choose) {
  if (!list.length) return h('span.soft', 'none yet');
  return h('span.runs', list.slice(-RUNS_SHOWN).reverse().map((run) => {
    const title = [moment(run.time), run.why].filter(Boolean).join(': ');
    return run.id ? h('button.link', {onclick: () => choose(run.id), title}, stateBadge(run.state)) : h('span', {title}, badge('skipped'));
  }));
}
